package image

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"vclab/inventory"
)

const (
	holeSize = 4096
	// defaultSpare is left free, since the ledger is on the same file system.
	defaultSpare = 512 * inventory.MiB
)

var zeros [holeSize]byte

// sparseFile writes a new file from its start, and leaves holes for zeros.
// A hole at the end needs a Truncate.
type sparseFile struct {
	file   *os.File
	spare  inventory.Bytes
	offset int64
	err    error
}

func (c Cache) sparse(file *os.File) *sparseFile {
	return &sparseFile{file: file, spare: cmp.Or(c.spare, defaultSpare)}
}

func (s *sparseFile) Write(p []byte) (int, error) {
	data := 0 // where the bytes that are yet to be written begin
	for at := 0; at < len(p); {
		end := min(at+holeSize-int((s.offset+int64(at))%holeSize), len(p))
		if bytes.Equal(p[at:end], zeros[:end-at]) {
			s.put(p[data:at], data)
			data = end
		}
		at = end
	}
	if s.put(p[data:], data); s.err != nil {
		return 0, s.err
	}
	s.offset += int64(len(p))
	return len(p), nil
}

func (s *sparseFile) put(p []byte, at int) {
	if len(p) == 0 || s.err != nil {
		return
	}
	var fs unix.Statfs_t
	if unix.Fstatfs(int(s.file.Fd()), &fs) == nil && fs.Blocks > 0 && inventory.Bytes(fs.Bavail)*inventory.Bytes(fs.Bsize) < s.spare {
		s.err = fmt.Errorf("less than %s is free in %s; make room there, or move state_dir", s.spare, filepath.Dir(s.file.Name()))
		return
	}
	_, s.err = s.file.WriteAt(p, s.offset+int64(at))
}
