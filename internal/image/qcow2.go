package image

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"vclab/inventory"
)

const qcow2Magic = "QFI\xfb"

// qcow2Header is laid out as in QEMU's docs/interop/qcow2.
type qcow2Header struct {
	Magic, Version   uint32
	BackingOffset    uint64
	BackingSize      uint32
	ClusterBits      uint32
	Size             uint64
	Encryption       uint32
	L1Entries        uint32
	L1Offset         uint64
	RefcountOffset   uint64
	RefcountClusters uint32
	Snapshots        uint32
	SnapshotsOffset  uint64
	// Version 2 has none of the rest.
	Incompatible, Compatible, Autoclear uint64
	RefcountOrder, Length               uint32
}

// The bits of qcow2Header.Incompatible.
const (
	featureDirty = 1 << iota
	featureCorrupt
	featureDataFile
	featureCompression
	featureExtendedL2

	knownFeatures = featureDirty | featureCorrupt | featureDataFile | featureCompression | featureExtendedL2
)

const (
	v2HeaderLength = 72
	v3HeaderLength = 104
	maxL1Entries   = 4 << 20 // QEMU's own limit
	maxVirtualSize = 64 * inventory.TiB

	dataFileExtension = 0x44415441

	// In an entry of an L1 or L2 table.
	offsetMask     = 0x00ff_ffff_ffff_fe00
	compressedFlag = 1 << 62
	zeroFlag       = 1

	flatten = "make a self-contained copy with: qemu-img convert -O qcow2 FILE disk.qcow2"
)

var (
	errTruncated = errors.New("is a qcow2 disk that was cut short; copy or download it again")
	errDamaged   = errors.New("is a qcow2 disk with a damaged header; copy or download it again")
	errDataFile  = errors.New("keeps its data in an external data file; " + flatten)
)

// inspectQcow2 returns the virtual size. It refuses a disk that names another
// file, because a host would open that file and show it to the guest.
func inspectQcow2(disk *io.SectionReader) (inventory.Bytes, error) {
	var h qcow2Header
	if err := binary.Read(io.NewSectionReader(disk, 0, disk.Size()), binary.BigEndian, &h); err != nil {
		return 0, shortRead(err)
	}
	if h.Version == 2 {
		h.Incompatible, h.Length = 0, v2HeaderLength
	}
	if err := h.check(); err != nil {
		return 0, err
	}
	if err := h.checkExtensions(disk); err != nil {
		return 0, err
	}
	if err := h.checkExtent(disk); err != nil {
		return 0, err
	}
	return wholeSectors(int64(h.Size)), nil
}

func (h qcow2Header) cluster() uint64 { return 1 << h.ClusterBits }

func (h qcow2Header) l2EntrySize() uint64 {
	if h.Incompatible&featureExtendedL2 != 0 {
		return 16
	}
	return 8
}

func (h qcow2Header) check() error {
	switch {
	case h.Version != 2 && h.Version != 3, h.ClusterBits < 9, h.ClusterBits > 21:
		return errDamaged
	case h.BackingOffset != 0:
		return errors.New("names a backing file; " + flatten)
	case h.Incompatible&featureDataFile != 0:
		return errDataFile
	case h.Encryption != 0:
		return errors.New("is encrypted; use an unencrypted copy")
	case h.Incompatible&featureCorrupt != 0:
		return errors.New("is marked as corrupt; repair it with: qemu-img check -r all FILE")
	case h.Incompatible&^knownFeatures != 0:
		return errors.New("uses unknown qcow2 features; " + flatten)
	case h.Size == 0:
		return errors.New("is a disk of size 0")
	case h.Size > uint64(maxVirtualSize):
		return fmt.Errorf("is a disk larger than the limit of %s", maxVirtualSize)
	case h.Version == 3 && h.Length < v3HeaderLength, uint64(h.Length) > h.cluster(),
		h.L1Entries > maxL1Entries, h.RefcountClusters == 0,
		h.L1Offset == 0, h.L1Offset%h.cluster() != 0, h.RefcountOffset%h.cluster() != 0,
		(h.Size-1)/(h.cluster()*h.cluster()/h.l2EntrySize()) >= uint64(h.L1Entries):
		return errDamaged
	}
	return nil
}

// checkExtensions looks for the name of a data file, which libvirt reads even
// without the feature bit.
func (h qcow2Header) checkExtensions(disk *io.SectionReader) error {
	first := make([]byte, h.cluster())
	if _, err := disk.ReadAt(first, 0); err != nil {
		return shortRead(err)
	}
	for at := uint64(h.Length); at+8 <= h.cluster(); {
		kind, length := binary.BigEndian.Uint32(first[at:]), binary.BigEndian.Uint32(first[at+4:])
		switch kind {
		case 0:
			return nil
		case dataFileExtension:
			return errDataFile
		}
		if at += 8 + (uint64(length)+7)&^7; at > h.cluster() {
			return errDamaged
		}
	}
	return nil
}

// checkExtent catches an interrupted copy, whose missing part QEMU would read as
// zeros. A disk grows at its end, so the last L2 table is the one to look at.
func (h qcow2Header) checkExtent(disk *io.SectionReader) error {
	size := uint64(disk.Size())
	if h.L1Offset >= size || h.RefcountOffset >= size {
		return errTruncated
	}
	lastL2, err := highest(disk, h.L1Offset, uint64(h.L1Entries), 8, func(e uint64) uint64 { return e & offsetMask })
	if err != nil || lastL2 == 0 {
		return err
	}
	lastData, err := highest(disk, lastL2, h.cluster()/h.l2EntrySize(), h.l2EntrySize(), h.dataOffset)
	if err == nil && lastData >= size {
		return errTruncated
	}
	return err
}

// dataOffset is where the data of an L2 entry begins, or 0 if it has none.
func (h qcow2Header) dataOffset(entry uint64) uint64 {
	switch {
	case entry&compressedFlag != 0:
		return entry & (1<<(70-h.ClusterBits) - 1)
	case entry&zeroFlag != 0:
		return 0
	}
	return entry & offsetMask
}

// highest returns the largest offset in the table that begins at start.
func highest(disk io.ReaderAt, start, entries, entrySize uint64, offset func(entry uint64) uint64) (uint64, error) {
	table := bufio.NewReader(io.NewSectionReader(disk, int64(start), int64(entries*entrySize)))
	entry, most := make([]byte, entrySize), uint64(0)
	for range entries {
		if _, err := io.ReadFull(table, entry); err != nil {
			return 0, shortRead(err)
		}
		most = max(most, offset(binary.BigEndian.Uint64(entry)))
	}
	return most, nil
}

func shortRead(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}
