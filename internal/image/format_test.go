package image

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vclab/inventory"
)

// qemuImg runs a command that makes the file "out", beside the full 1 MiB disk "in".
func qemuImg(t *testing.T, command string) []byte {
	t.Helper()
	if _, err := exec.LookPath("qemu-img"); err != nil {
		t.Fatal("needs qemu-img")
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, "in"), bytes.Repeat([]byte("disk"), 1<<18))
	cmd := exec.Command("qemu-img", strings.Fields(command)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("qemu-img %s: %v\n%s", command, err, out)
	}
	data, err := os.ReadFile(filepath.Join(dir, "out"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func inspectBytes(data []byte) (string, inventory.Bytes, error) {
	return inspect(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

func refused(t *testing.T, data []byte, want string) {
	t.Helper()
	_, _, err := inspectBytes(data)
	fails(t, err, want)
}

func TestUsableDisksGiveTheirVirtualSize(t *testing.T) {
	for _, c := range []struct {
		command, format string
		size            inventory.Bytes
	}{
		{"create -f qcow2 out 20G", "qcow2", 20 * inventory.GiB},
		{"create -f qcow2 -o preallocation=metadata out 8M", "qcow2", 8 * inventory.MiB},
		{"convert -O qcow2 -o compat=0.10 in out", "qcow2", inventory.MiB},
		{"convert -O qcow2 -o cluster_size=512 in out", "qcow2", inventory.MiB},
		{"convert -O qcow2 -o extended_l2=on in out", "qcow2", inventory.MiB},
		{"convert -O qcow2 -c in out", "qcow2", inventory.MiB},
		{"convert -O qcow2 -c -o compression_type=zstd in out", "qcow2", inventory.MiB},
		{"convert -O raw in out", "raw", inventory.MiB},
	} {
		if format, size, err := inspectBytes(qemuImg(t, c.command)); format != c.format || size != c.size || err != nil {
			t.Errorf("%s gave %s, %s, %v", c.command, format, size, err)
		}
	}
}

func TestUnusableDisksAreRefusedWithARemedy(t *testing.T) {
	for command, want := range map[string]string{
		"create -f qcow2 -b in -F raw out":         "backing file",
		"create -f qcow2 -o data_file=data out 1M": "data file",
		"create -f qcow2 --object secret,id=s,data=x -o encrypt.format=aes,encrypt.key-secret=s out 1M": "encrypted",
		"create -f qcow2 out 0":                   "size 0",
		"create -f vmdk out 1M":                   "qemu-img convert -f vmdk",
		"create -f vdi out 1M":                    "qemu-img convert -f vdi",
		"create -f vhdx out 1M":                   "qemu-img convert -f vhdx",
		"create -f vpc out 1M":                    "qemu-img convert -f vpc",
		"create -f vpc -o subformat=fixed out 1M": "qemu-img convert -f vpc",
		"create -f parallels out 1M":              "qemu-img convert -f parallels",
		"create -f qed out 1M":                    "qemu-img convert -f qed",
		"create -f qcow out 1M":                   "qemu-img convert -f qcow ",
	} {
		refused(t, qemuImg(t, command), want)
	}
}

func TestWhatIsNoDiskIsRefused(t *testing.T) {
	var zipped bytes.Buffer
	if err := gzip.NewWriter(&zipped).Close(); err != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{
		"":                        "empty",
		"\x04\x22\x4d\x18":        "lz4 -dc",
		"Rar!\x1a\x07\x01":        "unrar",
		"hello":                   "too few",
		zipped.String():           "gunzip",
		"\xfd7zXZ\x00":            "xz -dc",
		"\x28\xb5\x2f\xfd":        "zstd -dc",
		"PK\x03\x04":              "unzip",
		"\n<!DOCTYPE html><html>": "web page",
	} {
		refused(t, []byte(content), want)
	}
}

func TestACutQcow2IsRefused(t *testing.T) {
	disk := qemuImg(t, "convert -O qcow2 in out")
	for size := 4; size < len(disk)-1<<16; size += size/4 + 1 {
		refused(t, disk[:size], "cut short")
	}
}

func TestADamagedQcow2IsRefused(t *testing.T) {
	disk := qemuImg(t, "create -f qcow2 out 1G")
	for _, c := range []struct {
		offset int
		value  byte
		want   string
	}{{7, 9, "damaged"}, {23, 63, "damaged"}, {24, 0xff, "limit"}, {39, 0, "damaged"}, {47, 1, "damaged"}, {79, featureCorrupt, "corrupt"}, {72, 1, "unknown"}} {
		damaged := bytes.Clone(disk)
		damaged[c.offset] = c.value
		refused(t, damaged, c.want)
	}
}

func TestADataFileIsRefusedEvenWithoutItsFlag(t *testing.T) {
	disk := qemuImg(t, "create -f qcow2 -o data_file=data out 1M")
	disk[79] &^= featureDataFile
	refused(t, disk, "data file")
}

func FuzzInspect(f *testing.F) {
	small := make([]byte, 4*sector)
	if _, err := binary.Encode(small, binary.BigEndian, qcow2Header{
		Magic: binary.BigEndian.Uint32([]byte(qcow2Magic)), Version: 3, ClusterBits: 9, Size: 4096, Length: v3HeaderLength,
		RefcountOffset: sector, RefcountClusters: 1, L1Offset: 2 * sector, L1Entries: 1,
	}); err != nil {
		f.Fatal(err)
	}
	binary.BigEndian.PutUint64(small[2*sector:], 3*sector)
	f.Add(small)
	f.Fuzz(func(t *testing.T, data []byte) {
		format, size, err := inspectBytes(data)
		if err != nil {
			return
		}
		if size <= 0 || size%sector != 0 || (format == "qcow2") != bytes.HasPrefix(data, []byte(qcow2Magic)) {
			t.Errorf("accepted as %s of size %d", format, size)
		}
		if format == "qcow2" && binary.BigEndian.Uint64(data[8:]) != 0 {
			t.Error("accepted a backing file")
		}
	})
}
