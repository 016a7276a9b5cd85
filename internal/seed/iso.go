package seed

import (
	"os"
	"path/filepath"

	backend "github.com/diskfs/go-diskfs/backend/file"
	"github.com/diskfs/go-diskfs/filesystem/iso9660"
)

const blockSize = 2048

type file struct {
	name    string
	content []byte
}

// master returns an ISO image of the files. The library works only on disk, so
// they pass through a private temporary folder.
func master(files []file) ([]byte, error) {
	dir, err := os.MkdirTemp("", "vclab-seed-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	tree := filepath.Join(dir, "tree")
	if err := os.Mkdir(tree, 0o700); err != nil {
		return nil, err
	}
	for _, f := range files {
		if err := os.WriteFile(filepath.Join(tree, f.name), f.content, 0o600); err != nil {
			return nil, err
		}
	}
	out, err := os.Create(filepath.Join(dir, "seed.iso"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = out.Close() }()

	fs, err := iso9660.Create(backend.New(out, false), 0, 0, blockSize, tree)
	if err != nil {
		return nil, err
	}
	// Root must own the files, and not whoever has our uid in the guest.
	//nolint:misspell // the library's own names
	if err := fs.Finalize(iso9660.FinalizeOptions{RockRidge: true, Normalize: true, VolumeIdentifier: "cidata"}); err != nil {
		return nil, err
	}
	return os.ReadFile(out.Name())
}
