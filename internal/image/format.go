package image

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"vclab/inventory"
)

const sector = 512

var errEmpty = errors.New("the file is empty")

// foreign are the formats that would pass for a raw disk, and never boot.
var foreign = []struct {
	offset       int // from the end, if negative
	magic        string
	kind, remedy string
}{
	{0, "KDMV", "a VMDK disk", convert("vmdk")},
	{0, "COWD", "a VMDK disk", convert("vmdk")},
	{0, "# Disk DescriptorFile", "a VMDK descriptor", convert("vmdk")},
	{64, "\x7f\x10\xda\xbe", "a VirtualBox disk", convert("vdi")},
	{0, "vhdxfile", "a VHDX disk", convert("vhdx")},
	{0, "conectix", "a VHD disk", convert("vpc")},
	{-sector, "conectix", "a VHD disk", convert("vpc")},
	{0, "QED\x00", "a QED disk", convert("qed")},
	{0, "WithoutFreeSpace", "a Parallels disk", convert("parallels")},
	{0, "WithouFreSpacExt", "a Parallels disk", convert("parallels")},
	{-sector, "koly\x00\x00\x00\x04", "an Apple disk image", convert("dmg")},
	{0, "VMA\x00", "a Proxmox backup", "unpack it with: vma extract FILE FOLDER"},
	{0, "QFI\xfb\x00\x00\x00\x01", "a disk in the old qcow format", convert("qcow")},
	{0, "LUKS\xba\xbe", "encrypted", "use an unencrypted copy"},
	{0, "\x1f\x8b\x08", "compressed with gzip", "unpack it with: gunzip -c FILE > disk.img"},
	{0, "\xfd7zXZ\x00", "compressed with xz", "unpack it with: xz -dc FILE > disk.img"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it with: zstd -dc FILE > disk.img"},
	{0, "BZh", "compressed with bzip2", "unpack it with: bzip2 -dc FILE > disk.img"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4", "unpack it with: lz4 -dc FILE > disk.img"},
	{0, "\x89LZO\x00", "compressed with lzop", "unpack it with: lzop -dc FILE > disk.img"},
	{0, "LZIP\x01", "compressed with lzip", "unpack it with: lzip -dc FILE > disk.img"},
	{0, "Rar!\x1a\x07", "a RAR archive", "unpack it with: unrar x FILE"},
	{0, "PK\x03\x04", "a zip archive", "unpack it with: unzip FILE"},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "unpack it with: 7z x FILE"},
	{257, "ustar", "a tar or OVA archive", "unpack it with: tar -xf FILE"},
	{0, "version https://git-lfs", "a Git LFS pointer", "fetch the disk with: git lfs pull"},
}

func convert(format string) string {
	return fmt.Sprintf("convert it with: qemu-img convert -f %s -O qcow2 FILE disk.qcow2", format)
}

// Inspect returns the format of a disk and the size that a guest sees, or says why no host may have it.
func Inspect(path string) (format string, virtual inventory.Bytes, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return "", 0, err
	}
	return inspect(io.NewSectionReader(f, 0, info.Size()))
}

// inspect returns a disk's format and the size that a guest sees, or says why
// it cannot be a base image.
func inspect(disk *io.SectionReader) (format string, virtual inventory.Bytes, err error) {
	if disk.Size() == 0 {
		return "", 0, errEmpty
	}
	head := make([]byte, min(disk.Size(), sector))
	tail := make([]byte, len(head))
	if _, err := disk.ReadAt(head, 0); err != nil {
		return "", 0, err
	}
	if _, err := disk.ReadAt(tail, disk.Size()-int64(len(tail))); err != nil {
		return "", 0, err
	}
	for _, f := range foreign {
		at := tail
		if f.offset >= 0 {
			at = head[min(f.offset, len(head)):]
		}
		if bytes.HasPrefix(at, []byte(f.magic)) {
			return "", 0, fmt.Errorf("is %s, not a qcow2 or raw disk; %s", f.kind, f.remedy)
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte(qcow2Magic)):
		virtual, err = inspectQcow2(disk)
		return "qcow2", virtual, err
	case isWebPage(head):
		return "", 0, errors.New("is a web page, not a disk; download the disk itself with: curl -fLO DIRECT-LINK")
	case len(head) < sector:
		return "", 0, fmt.Errorf("has only %d bytes, too few for a disk", len(head))
	}
	return "raw", wholeSectors(disk.Size()), nil
}

func isWebPage(head []byte) bool {
	text := bytes.ToLower(bytes.TrimLeft(head, "\ufeff \t\r\n"))
	for _, start := range []string{"<!doctype", "<html", "<head", "<?xml", "<!--"} {
		if bytes.HasPrefix(text, []byte(start)) {
			return true
		}
	}
	return false
}

func wholeSectors(size int64) inventory.Bytes {
	return inventory.Bytes((size + sector - 1) / sector * sector)
}
