package image

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"vclab/inventory"
)

// clockTick is more than the step of the clock that stamps files. A file that
// changed this recently could change again and keep its times.
const clockTick = 20 * time.Millisecond

var errChanged = errors.New("changed while it was read; try again once it is complete")

// version tells one content of a file from another without reading it. Changed
// catches a copy that preserves the time of modification.
type version struct {
	Size     int64  `json:"size"`
	Inode    uint64 `json:"inode"`
	Modified int64  `json:"modified_ns"`
	Changed  int64  `json:"changed_ns"`
}

// memo is the digest of one version of a file.
type memo struct {
	Version version `json:"version"`
	SHA256  string  `json:"sha256"`
}

func versionOf(path string) (version, error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return version{}, err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		return version{}, errors.New("is not a regular file")
	}
	return version{Size: st.Size, Inode: st.Ino, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()}, nil
}

// digest hashes a local file, unless it remembers this version of it.
func (c Cache) digest(ctx context.Context, name, path string) (File, error) {
	before, err := versionOf(path)
	if err != nil {
		return File{}, err
	}
	if f, ok := c.untouched(path); ok {
		return f, nil
	}
	time.Sleep(min(time.Until(time.Unix(0, before.Changed).Add(clockTick)), clockTick))

	f, err := os.Open(path)
	if err != nil {
		return File{}, errors.Unwrap(err) // the caller names the file
	}
	defer func() { _ = f.Close() }()
	file, err := c.hash(ctx, name, f, inventory.Bytes(before.Size))
	if err != nil {
		return File{}, err
	}
	if after, err := versionOf(path); err != nil || after != before {
		return File{}, errChanged
	}
	file.Path = path
	c.remember(path, memo{before, file.SHA256})
	return file, nil
}

// hash reads r to its end in constant memory. The result has no Path.
func (c Cache) hash(ctx context.Context, name string, r io.Reader, total inventory.Bytes) (File, error) {
	sum, buffer := sha256.New(), make([]byte, 256*inventory.KiB)
	var done inventory.Bytes
	for ctx.Err() == nil {
		n, err := r.Read(buffer)
		sum.Write(buffer[:n])
		done += inventory.Bytes(n)
		if errors.Is(err, io.EOF) {
			c.report(name, done, done)
			return File{SHA256: hex.EncodeToString(sum.Sum(nil)), Size: done}, nil
		}
		if err != nil {
			return File{}, err
		}
		if done != total {
			c.report(name, done, total)
		}
	}
	return File{}, context.Cause(ctx)
}

func (c Cache) report(name string, done, total inventory.Bytes) {
	if c.Progress != nil {
		c.Progress(name, done, total)
	}
}

func isDigest(s string) bool {
	b, err := hex.DecodeString(s)
	return err == nil && len(b) == sha256.Size
}

func (c Cache) memoPath(path string) string {
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(c.Dir, hex.EncodeToString(sum[:16])+".json")
}

// recall returns the zero memo if there is none, or it is damaged.
func (c Cache) recall(path string) memo {
	var m memo
	data, err := os.ReadFile(c.memoPath(path))
	if err != nil || json.Unmarshal(data, &m) != nil {
		return memo{}
	}
	return m
}

// remember may fail: that, or a torn write, costs only another reading of the
// file. It makes no folder above Dir, so that a verb which only looks leaves no
// state behind.
func (c Cache) remember(path string, m memo) {
	if err := os.Mkdir(c.Dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return
	}
	if data, err := json.Marshal(m); err == nil {
		_ = os.WriteFile(c.memoPath(path), data, 0o600)
	}
}

// untouched returns a file that is as it was when its digest was remembered.
func (c Cache) untouched(path string) (File, bool) {
	v, err := versionOf(path)
	m := c.recall(path)
	return File{SHA256: m.SHA256, Size: inventory.Bytes(v.Size), Path: path}, err == nil && m.Version == v && isDigest(m.SHA256)
}
