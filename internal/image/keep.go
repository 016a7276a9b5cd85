package image

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"vclab/internal/lab"
)

// Origin is where a source is, without any secret that its URL has.
func Origin(src lab.Source) string {
	if src.IsURL() {
		return redact(src.Location)
	}
	return src.Location
}

// Find gives a capture the Path that it has now, since the state folder may have been moved or restored elsewhere.
func (c Cache) Find(f File) File {
	if name := capturedName(f.SHA256); filepath.Base(f.Path) == name {
		path, err := filepath.Abs(filepath.Join(c.Dir, name))
		if _, missing := versionOf(path); err == nil && missing == nil {
			f.Path = path
		}
	}
	return f
}

// Gives is whether a source is known to be that file, without reading either.
func (c Cache) Gives(src lab.Source, f File) bool {
	name := filepath.Base(f.Path)
	if src.SHA256 != "" && (src.SHA256 == f.SHA256 || name == src.SHA256+".unpacked") {
		return true
	}
	// Only a name that is a digest says what a file holds now.
	named, err := os.Stat(src.Location)
	own, missing := os.Stat(c.Find(f).Path)
	return name == capturedName(f.SHA256) && err == nil && missing == nil && os.SameFile(named, own)
}

// Intact is whether a file's content is still where Find says.
func (c Cache) Intact(ctx context.Context, name string, f File) bool {
	f = c.Find(f)
	if v, err := versionOf(f.Path); err != nil || v.Size != int64(f.Size) {
		return false
	}
	now, err := c.digest(ctx, name, f.Path)
	return err == nil && now.SHA256 == f.SHA256
}

// Holds is whether a file is there and is the cache's own, and not one of the admin's.
func (c Cache) Holds(f File) bool {
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return false
	}
	path, _ := filepath.Abs(c.Find(f).Path)
	_, err = versionOf(path)
	name := filepath.Base(path)
	own := name == f.SHA256 || name == capturedName(f.SHA256) || strings.HasSuffix(name, ".unpacked")
	return err == nil && own && filepath.Dir(path) == dir
}

// Remove destroys a file that the cache Holds, with the download that it was unpacked from.
func (c Cache) Remove(f File) error {
	if f = c.Find(f); !c.Holds(f) {
		return nil
	}
	for _, path := range []string{strings.TrimSuffix(f.Path, ".unpacked"), f.Path} {
		if err := errors.Join(remove(c.memoPath(path)), remove(path)); err != nil {
			return err
		}
	}
	return nil
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func capturedName(digest string) string { return digest + ".qcow2" }

func (c Cache) incoming() string { return filepath.Join(c.Dir, "capture") }

// Keep stores a captured disk under its digest, if it is sound and check accepts it. The image has only a disk.
func (c Cache) Keep(ctx context.Context, name string, disk io.Reader, check func(File) error) (Image, error) {
	part, err := openPart(ctx, c.incoming())
	if err != nil {
		return Image{}, err
	}
	defer part.close()
	img := Image{Name: name}
	if img.Disk, err = c.hash(ctx, name, io.TeeReader(disk, c.sparse(part.file)), 0); err != nil {
		return Image{}, err
	}
	if err := part.file.Truncate(int64(img.Disk.Size)); err != nil {
		return Image{}, err
	}
	img.Disk.Path = part.file.Name()
	if img.Format, img.VirtualSize, err = Inspect(img.Disk.Path); err != nil {
		return Image{}, err
	}
	if err := check(img.Disk); err != nil {
		return Image{}, err
	}
	if part.target, err = filepath.Abs(filepath.Join(c.Dir, capturedName(img.Disk.SHA256))); err != nil {
		return Image{}, err
	}
	img.Disk, err = c.shelve(part, img.Disk)
	return img, err
}

// Abandon removes what a Keep that was killed has left.
func (c Cache) Abandon() error { return remove(c.incoming() + ".part") }
