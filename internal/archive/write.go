package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"vclab/inventory"
)

// partialName is the folder in which an archive is written. Only a whole and verified one gets its own name.
const partialName = ".partial"

// draft is an archive that is being written.
type draft struct {
	Archive
	// previous is the seat's latest, or nil.
	previous *Archive
}

func newDraft(seatDir string, m Manifest, previous *Archive) (*draft, error) {
	d := &draft{Archive{filepath.Join(seatDir, partialName), m}, previous}
	if err := os.RemoveAll(d.Dir); err != nil {
		return nil, err
	}
	return d, os.MkdirAll(d.Dir, 0o700)
}

// reuse links a file of the previous archive, where the file system allows.
func (d *draft) reuse(f File, name string) (File, bool) {
	err := os.Link(d.previous.locate(f).Path, filepath.Join(d.Dir, name))
	f.Name = name
	return f, err == nil
}

// add writes a file, and reads it back from its disk.
func (d *draft) add(ctx context.Context, name string, content io.Reader) (File, error) {
	sum := sha256.New()
	size, err := d.write(name, io.TeeReader(content, sum))
	f := File{name, hex.EncodeToString(sum.Sum(nil)), size}
	if err != nil {
		return f, err
	}
	return f, d.verify(ctx, f)
}

func (d *draft) write(name string, content io.Reader) (inventory.Bytes, error) {
	f, err := os.OpenFile(filepath.Join(d.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := io.Copy(f, content)
	err = cmp.Or(err, f.Sync())
	// With the file out of the cache, reading it back tests the disk.
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
	return inventory.Bytes(n), cmp.Or(err, f.Close())
}

// commit gives the archive its manifest and its name, which is later than any other of its seat's.
func (d *draft) commit() error {
	var sums strings.Builder
	for _, f := range d.files() {
		fmt.Fprintf(&sums, "%s  %s\n", f.SHA256, f.Name)
	}
	manifest, err := json.MarshalIndent(d.Manifest, "", "  ")
	if err != nil {
		return err
	}
	for name, text := range map[string]string{sumsName: sums.String(), manifestName: string(manifest) + "\n"} {
		if _, err := d.write(name, strings.NewReader(text)); err != nil {
			return err
		}
	}
	seatDir, at := filepath.Dir(d.Dir), d.Taken.UTC().Truncate(time.Second)
	if dirs, _ := history(seatDir); len(dirs) > 0 {
		if last, _ := time.Parse(stampLayout, filepath.Base(dirs[len(dirs)-1])); !at.After(last) {
			at = last.Add(time.Second)
		}
	}
	final := filepath.Join(seatDir, at.Format(stampLayout))
	if err := syncDir(d.Dir); err != nil {
		return err
	}
	if err := os.Rename(d.Dir, final); err != nil {
		return err
	}
	d.Dir = final
	return syncDir(seatDir)
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return cmp.Or(f.Sync(), f.Close())
}

// prune removes all but the latest so many of a seat's archives. With 0 it keeps all.
func prune(seatDir string, keep int) error {
	dirs, err := history(seatDir)
	// A loan begins blank, and the archive from before it may be all that is left of the student's work.
	own := lastOwn(dirs)
	for i := 0; keep > 0 && i < len(dirs)-keep; i++ {
		if dirs[i] == own {
			continue
		}
		// Half of one must not pass for an archive.
		doomed := filepath.Join(seatDir, partialName+"-old")
		err = errors.Join(err, cmp.Or(os.RemoveAll(doomed), os.Rename(dirs[i], doomed), os.RemoveAll(doomed)))
	}
	return err
}
