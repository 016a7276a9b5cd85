package image

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"vclab/inventory"
)

const (
	defaultMaxUnpacked = 256 * inventory.GiB
	// zstdWindow is what the zstd program accepts without being asked for more.
	zstdWindow = 128 << 20
)

// packing is a way to compress one file.
type packing struct {
	name, magic string
	open        func(io.Reader) (io.ReadCloser, error)
}

var packings = []packing{
	{"gzip", "\x1f\x8b\x08", func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	{"bzip2", "BZh", func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
	{"xz", "\xfd7zXZ\x00", func(r io.Reader) (io.ReadCloser, error) {
		plain, err := xz.NewReader(r)
		return io.NopCloser(plain), err
	}},
	{"zstd", "\x28\xb5\x2f\xfd", openZstd},
	{"zstd", "\x50\x2a\x4d\x18", openZstd}, // pzstd begins with a frame to skip
}

func openZstd(r io.Reader) (io.ReadCloser, error) {
	plain, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(zstdWindow))
	if err != nil {
		return nil, err
	}
	return plain.IOReadCloser(), nil
}

// unpacked returns the content of a compressed file, and any other file as it is.
func (c Cache) unpacked(ctx context.Context, name string, published File) (File, error) {
	f, err := os.Open(published.Path)
	if err != nil {
		return File{}, errors.Unwrap(err) // the caller names the file
	}
	defer func() { _ = f.Close() }()
	head := make([]byte, 8)
	n, _ := f.ReadAt(head, 0) // whoever reads it next reports a failure
	for _, p := range packings {
		if bytes.HasPrefix(head[:n], []byte(p.magic)) {
			plain, err := c.unpackOnce(ctx, name, p, f, published)
			if err != nil {
				return File{}, fmt.Errorf("unpack with %s: %w", p.name, err)
			}
			return plain, nil
		}
	}
	return published, nil
}

func (c Cache) unpackOnce(ctx context.Context, name string, p packing, from io.Reader, published File) (File, error) {
	path := filepath.Join(c.Dir, published.SHA256+".unpacked")
	// Nothing else vouches for an unpacked file.
	if f, ok := c.untouched(path); ok {
		return f, nil
	}
	part, err := openPart(ctx, path)
	if err != nil {
		return File{}, err
	}
	defer part.close()
	// Whoever held the lock may have done the work.
	if f, ok := c.untouched(path); ok {
		return f, nil
	}
	f, err := c.unpack(ctx, name, p, from, part.file)
	if err != nil {
		return File{}, err
	}
	if now, err := c.digest(ctx, name, published.Path); err != nil || now != published {
		return File{}, cmp.Or(err, errChanged)
	}
	return c.shelve(part, f)
}

func (c Cache) unpack(ctx context.Context, name string, p packing, from io.Reader, to *os.File) (File, error) {
	plain, err := p.open(bufio.NewReaderSize(from, 1<<20))
	if err != nil {
		return File{}, unreadable(err)
	}
	defer func() { _ = plain.Close() }()
	limit := cmp.Or(c.maxUnpacked, defaultMaxUnpacked)
	out := c.sparse(to)
	f, err := c.hash(ctx, name, io.TeeReader(io.LimitReader(plain, int64(limit)+1), out), 0)
	switch {
	case out.err != nil || ctx.Err() != nil:
		return File{}, cmp.Or(out.err, context.Cause(ctx))
	case err != nil:
		return File{}, unreadable(err)
	case f.Size > limit:
		return File{}, fmt.Errorf("it holds more than the limit of %s; if that is meant, unpack it yourself", limit)
	}
	return f, to.Truncate(int64(f.Size))
}

func unreadable(err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return errors.New("it takes too much memory to unpack here; unpack it with: zstd -dc --long=31 FILE > disk.img")
	}
	return fmt.Errorf("the file is damaged or cut short (%w); download it again", err)
}
