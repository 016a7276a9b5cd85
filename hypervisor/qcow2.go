package hypervisor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// The layout of a qcow2 file's first cluster: a header, its extensions, and the name of the base.
const (
	qcowMagic = "QFI\xfb"

	atVersion      = 4
	atBaseOffset   = 8
	atBaseLength   = 16
	atClusterBits  = 20
	atIncompatible = 72
	atHeaderLength = 100
	shortestHeader = 104

	hasDataFile = 1 << 2 // among the incompatible features

	endExtension        = 0
	baseFormatExtension = 0xe2792aca
	dataFileExtension   = 0x44415441

	longestBaseName = 1023
)

var (
	errNoOverlay = errors.New("it is not a qcow2 overlay")
	// QEMU would open that file on the destination, whatever it is.
	errDataFile = errors.New("it keeps its data in another file")
	errHasBase  = errors.New("it has a base, which a data disk must not")
)

// rebase reads an overlay's first cluster, and returns it with another base.
// With no basePath, the file must have no base either.
func rebase(file io.Reader, basePath, baseFormat string) ([]byte, error) {
	be := binary.BigEndian
	old, err := firstCluster(file)
	if err != nil {
		return nil, err
	}
	if be.Uint64(old[atIncompatible:])&hasDataFile != 0 {
		return nil, errDataFile
	}
	if basePath == "" {
		if be.Uint64(old[atBaseOffset:]) != 0 {
			return nil, errHasBase
		}
		return old, nil
	}
	start, end := uint64(be.Uint32(old[atHeaderLength:])), be.Uint64(old[atBaseOffset:])
	if start < shortestHeader || start%8 != 0 || end < start || end > uint64(len(old)) || be.Uint32(old[atBaseLength:]) == 0 {
		return nil, errNoOverlay
	}
	cluster := appendExtension(slices.Clone(old[:start]), baseFormatExtension, []byte(baseFormat))
	for rest := old[start:end]; len(rest) >= 8 && be.Uint32(rest) != endExtension; {
		kind, length := be.Uint32(rest), uint64(be.Uint32(rest[4:]))
		next := 8 + length + -length%8
		switch {
		case next > uint64(len(rest)):
			return nil, errNoOverlay
		case kind == dataFileExtension:
			return nil, errDataFile
		case kind != baseFormatExtension:
			cluster = appendExtension(cluster, kind, rest[8:8+length])
		}
		rest = rest[next:]
	}
	cluster = appendExtension(cluster, endExtension, nil)
	be.PutUint64(cluster[atBaseOffset:], uint64(len(cluster)))
	be.PutUint32(cluster[atBaseLength:], uint32(len(basePath)))
	cluster = append(cluster, basePath...)
	if len(basePath) > longestBaseName || len(cluster) > len(old) {
		return nil, fmt.Errorf("its header has no room for the path %s", basePath)
	}
	return append(cluster, make([]byte, len(old)-len(cluster))...), nil
}

// firstCluster takes only version 3, which is what CreateDisk makes.
func firstCluster(file io.Reader) ([]byte, error) {
	read := func(p []byte) error {
		_, err := io.ReadFull(file, p)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errNoOverlay
		}
		return err
	}
	header := make([]byte, shortestHeader)
	if err := read(header); err != nil {
		return nil, err
	}
	bits := binary.BigEndian.Uint32(header[atClusterBits:])
	if string(header[:len(qcowMagic)]) != qcowMagic || binary.BigEndian.Uint32(header[atVersion:]) != 3 || bits < 9 || bits > 21 {
		return nil, errNoOverlay
	}
	cluster := slices.Concat(header, make([]byte, 1<<bits-shortestHeader))
	return cluster, read(cluster[shortestHeader:])
}

func appendExtension(to []byte, kind uint32, data []byte) []byte {
	to = binary.BigEndian.AppendUint32(to, kind)
	to = binary.BigEndian.AppendUint32(to, uint32(len(data)))
	return append(append(to, data...), make([]byte, -uint(len(data))%8)...)
}
