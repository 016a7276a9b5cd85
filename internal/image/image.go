// Package image finds, downloads and checks the files that machines boot from.
package image

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"

	"vclab/inventory"
)

// Image is an [images.NAME] table whose files have been read. Machines pin it
// in the ledger, so its tags are a stored format.
type Image struct {
	Name   string `json:"name"`
	Disk   File   `json:"disk"`
	Format string `json:"format"` // "qcow2" or "raw"
	// VirtualSize is the size of the disk as a guest sees it.
	VirtualSize inventory.Bytes `json:"virtual_size"`
	Kernel      File            `json:"kernel,omitzero"`
	Initrd      File            `json:"initrd,omitzero"`
	Cmdline     string          `json:"cmdline,omitempty"`
}

// File is content, named by its digest.
type File struct {
	SHA256 string          `json:"sha256"`
	Size   inventory.Bytes `json:"size"`
	// Path is where the content was when it was read. It may have changed since.
	Path string `json:"path"`
}

// Same is whether two images boot the same content, wherever their files are.
func (i Image) Same(o Image) bool {
	i.Name, i.Disk.Path, i.Kernel.Path, i.Initrd.Path = o.Name, o.Disk.Path, o.Kernel.Path, o.Initrd.Path
	return i == o
}

// Files returns the disk, the kernel and the initrd, of those that it has. A machine that was imported has no Disk.
func (i Image) Files() (files []File) {
	for _, f := range []File{i.Disk, i.Kernel, i.Initrd} {
		if f.SHA256 != "" {
			files = append(files, f)
		}
	}
	return files
}

var errDigest = errors.New("its content is not what its checksum says")

// Open returns a reader of the file that fails, in place of its last bytes, unless all of it was as its digest says.
func (f File) Open() (io.ReadCloser, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	return &checked{file: file, want: f, digest: sha256.New()}, nil
}

type checked struct {
	file   *os.File
	want   File
	digest hash.Hash
	read   inventory.Bytes
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.file.Read(p)
	c.digest.Write(p[:n])
	if c.read += inventory.Bytes(n); (c.read >= c.want.Size || errors.Is(err, io.EOF)) && hex.EncodeToString(c.digest.Sum(nil)) != c.want.SHA256 {
		return 0, errDigest
	}
	return n, err
}

func (c *checked) Close() error { return c.file.Close() }
