package guest

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // the scripts
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"vclab/inventory"
)

var (
	//go:embed home.sh
	homeScript string
	//go:embed list.sh
	listScript string
)

// Place is a path in a guest. Unless it is absolute, it starts at the home of User, or of root if there is no such user.
type Place struct{ Path, User string }

// Limits bound what one Fetch may write. A field that is zero is as in DefaultLimits.
type Limits struct {
	Size inventory.Bytes
	// Files counts folders too.
	Files, Depth int
	// Free is the space to leave on the local disk.
	Free inventory.Bytes
}

// DefaultLimits suit coursework.
var DefaultLimits = Limits{Size: 100 * inventory.MiB, Files: 2000, Depth: 20, Free: inventory.GiB}

// Manifest says what was fetched.
type Manifest struct {
	Files   []File `json:"files"`
	Skipped []Skip `json:"skipped"`
}

// File is one that was fetched. Modified is only the guest's word; the rest was seen here.
type File struct {
	Path      string          `json:"path"`
	Size      inventory.Bytes `json:"size_bytes"`
	SHA256    string          `json:"sha256"`
	Modified  time.Time       `json:"modified"`
	Collected time.Time       `json:"collected"`
}

// Skip is something that was left out. Its Path is Printable.
type Skip struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Size is that of all the files.
func (m Manifest) Size() (total inventory.Bytes) {
	for _, f := range m.Files {
		total += f.Size
	}
	return total
}

func (m *Manifest) skip(path, reason string) {
	m.Skipped = append(m.Skipped, Skip{Printable(path[:min(len(path), maxPath)]), reason})
}

// ErrNoRoom is this machine's fault, and not a guest's.
var ErrNoRoom = errors.New("this machine's disk is too full")

var errTooBig = errors.New("it is over the limit on size")

// Fetch copies a file, or what is in a folder, into an empty local folder. It makes only plain
// files and folders. What it cannot or may not take is Skipped; after an error, discard the folder.
func (g Guest) Fetch(ctx context.Context, from Place, into *os.Root, l Limits) (Manifest, error) {
	d := DefaultLimits
	l = Limits{cmp.Or(l.Size, d.Size), cmp.Or(l.Files, d.Files), cmp.Or(l.Depth, d.Depth), cmp.Or(l.Free, d.Free)}
	m := Manifest{Files: []File{}, Skipped: []Skip{}}
	listed, err := g.script(ctx, homeScript+listScript, from.Path, from.User, strconv.Itoa(l.Depth+1))
	if err != nil && (len(listed.Stdout) == 0 || ctx.Err() != nil) {
		return m, err
	}
	if listed.Truncated {
		m.skip(".", "it has too many files to list them all")
	} else if err != nil {
		m.skip(".", "not all of it could be listed: "+err.Error())
	}
	folder, entries, err := parseListing(string(listed.Stdout))
	if err != nil {
		return m, err
	}
	// What is near the top comes first, so that a tree of libraries does not crowd out the work.
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(strings.Count(a.path, "/"), strings.Count(b.path, "/")), cmp.Compare(a.path, b.path))
	})
	for _, e := range entries {
		why := e.objection(l.Depth)
		switch {
		case why != "":
		case l.Files == 0:
			why = "it is over the limit on files"
		default:
			if why, err = g.take(ctx, folder, e, into, &l, &m); err != nil {
				return m, err
			}
		}
		if why != "" {
			m.skip(e.path, why)
		}
	}
	return m, nil
}

// take makes one file or folder and charges it to left, or says why not.
func (g Guest) take(ctx context.Context, folder string, e entry, into *os.Root, left *Limits, m *Manifest) (why string, err error) {
	if e.is(unix.S_IFREG) && e.size > left.Size {
		return errTooBig.Error(), nil
	}
	left.Files--
	var local *os.File
	if e.is(unix.S_IFDIR) {
		err = into.Mkdir(e.path, 0o700)
	} else {
		local, err = into.OpenFile(e.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(e.mode&0o100))
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return "its name is taken", nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ENAMETOOLONG):
		return "its folder was skipped", nil
	case err != nil || local == nil:
		return "", err
	}
	hash, out := sha256.New(), &bounded{file: local, left: left}
	remote, err := g.open(ctx, folder+"/"+e.path, "r")
	if err == nil {
		err = remote.close(ctx, remote.copyTo(ctx, io.MultiWriter(out, hash)))
	}
	switch err = cmp.Or(err, local.Close()); {
	case errors.Is(err, errTooBig):
		return err.Error(), into.Remove(e.path)
	case errors.Is(err, ErrRefused):
		return "it could not be read", into.Remove(e.path)
	case err != nil:
		return "", err
	}
	m.Files = append(m.Files, File{e.path, out.written, hex.EncodeToString(hash.Sum(nil)), e.modified, time.Now().UTC()})
	return "", into.Chtimes(e.path, time.Time{}, e.modified)
}

// bounded counts what really arrives, since a listing may lie.
type bounded struct {
	file    *os.File
	left    *Limits
	written inventory.Bytes
}

func (b *bounded) Write(p []byte) (int, error) {
	n := inventory.Bytes(len(p))
	if n > b.left.Size {
		return 0, errTooBig
	}
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(b.file.Fd()), &disk); err != nil {
		return 0, err
	}
	if inventory.Bytes(disk.Bavail)*inventory.Bytes(disk.Bsize)-n < b.left.Free {
		return 0, fmt.Errorf("%w: less than %s would be left free", ErrNoRoom, b.left.Free)
	}
	b.left.Size -= n
	b.written += n
	return b.file.Write(p)
}
