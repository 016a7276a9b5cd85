package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// part is a download, or an unpacking, in progress. The file is its own lock and has a fixed
// name, so whatever a killed process leaves is taken over by the next.
type part struct {
	file   *os.File
	target string
	kept   bool
}

// openPart waits until nobody else is writing target.
func openPart(ctx context.Context, target string) (*part, error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return nil, err
	}
	for {
		f, err := os.OpenFile(target+".part", os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil && stillNamed(f) {
			p := &part{file: f, target: target}
			if err := f.Truncate(0); err != nil {
				p.close()
				return nil, err
			}
			return p, nil
		}
		_ = f.Close()
		if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, fmt.Errorf("lock %s: %w", f.Name(), err)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// stillNamed is false if the last holder renamed or removed f after it was opened.
func stillNamed(f *os.File) bool {
	opened, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(f.Name())
	return err == nil && os.SameFile(opened, named)
}

// shelve gives a part, whose content is f, its final name, and remembers its digest.
func (c Cache) shelve(p *part, f File) (File, error) {
	if err := p.file.Sync(); err != nil {
		return File{}, err
	}
	if err := os.Rename(p.file.Name(), p.target); err != nil {
		return File{}, err
	}
	p.kept, f.Path = true, p.target
	if v, err := versionOf(f.Path); err == nil {
		c.remember(f.Path, memo{v, f.SHA256})
	}
	// A capture exists nowhere else, and the ledger is about to name it.
	dir, err := os.Open(filepath.Dir(f.Path))
	if err != nil {
		return File{}, err
	}
	return f, cmp.Or(dir.Sync(), dir.Close())
}

// close removes the file, unless it was kept, and then frees the lock.
func (p *part) close() {
	if !p.kept {
		_ = os.Remove(p.file.Name())
	}
	_ = p.file.Close()
}
