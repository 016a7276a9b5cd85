package hypervisor

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"vclab/inventory"
)

const (
	// packetSize is small enough that a slow link shows progress within a deadline.
	packetSize = 256 << 10
	// holeSize is the shortest run of zeros worth skipping: each costs a new
	// stream, and libvirt refreshes the pool after every one.
	holeSize = 4 << 20
)

// Stage copies f into the pool, verifies it and then makes its mark, unless
// both are there. It reports the bytes sent so far, if sent is not nil.
func (h *Host) Stage(ctx context.Context, f File, sent func(inventory.Bytes)) error {
	// A stream keeps no worker busy, so it takes no job's place.
	return h.onVolume(ctx, h.await, f.Volume, func(p pool) error {
		mark, err := p.find(f.Mark)
		if err != nil {
			return err
		}
		if mark.exists {
			if v, err := p.find(f.Volume); err != nil || v.exists {
				return err
			}
			// It would vouch for the new copy before that is whole.
			if err := p.remove(mark); err != nil {
				return err
			}
		}
		if err := p.copyIn(ctx, f, sent); err != nil {
			return err
		}
		return p.mark(f.Mark)
	})
}

func (p pool) copyIn(ctx context.Context, f File, sent func(inventory.Bytes)) error {
	def := sparseVolume(f.Volume, "raw", f.Size)
	if f.Public {
		def.Target.Permissions.Mode = "0644"
	}
	v, made, err := p.ensure(def)
	if err != nil {
		return err
	}
	switch {
	case !made && v.length == f.Size:
		// Only the mark may be missing, and overlays may be running on the rest.
		if same, err := p.host.holds(ctx, v, f); err != nil || same {
			return err
		}
	case v.length > f.Size:
		// No interrupted copy leaves that, and libvirt cannot shorten it.
		return fmt.Errorf("volume %s exists, but is longer than its source: move it out of the pool", f.Volume)
	}
	if made && f.Size > uploadLag+stretch {
		return p.sendFollowed(ctx, v, f, sent)
	}
	if err := p.send(v, f, made, sent); err != nil {
		return err
	}
	return p.checkSent(ctx, v, f)
}

// sendFollowed overlaps the upload and its check. The volume must be blank, or
// what it held before could pass for what was sent.
func (p pool) sendFollowed(ctx context.Context, v volume, f File, sent func(inventory.Bytes)) error {
	check := p.host.followUpload(ctx, v, f)
	defer check.stop()
	err := p.send(v, f, true, func(n inventory.Bytes) {
		check.sent(n)
		if sent != nil {
			sent(n)
		}
	})
	if err != nil || check.confirms() {
		return err
	}
	return p.checkSent(ctx, v, f)
}

func (p pool) checkSent(ctx context.Context, v volume, f File) error {
	same, err := p.host.holds(ctx, v, f)
	if err == nil && !same {
		err = fmt.Errorf("volume %s differs from what was sent: check the pool's disk and free space, and try again", f.Volume)
	}
	return err
}

func (p pool) send(v volume, f File, blank bool, sent func(inventory.Bytes)) error {
	file, err := f.Open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	digest := sha256.New()
	length, err := p.fill(v, io.TeeReader(io.LimitReader(file, int64(f.Size)), digest), blank, sent)
	if err != nil {
		return err
	}
	if surplus, _ := io.ReadFull(file, make([]byte, 1)); surplus > 0 || length != f.Size || !matches(digest, f) {
		return fmt.Errorf("the source of %s changed after it was checked: try again once nothing writes to it", f.Volume)
	}
	return nil
}

// fill writes all of source to v, and returns its length. It skips runs of
// zeros if the volume is blank, which keeps it thin.
func (p pool) fill(v volume, source io.Reader, blank bool, sent func(inventory.Bytes)) (inventory.Bytes, error) {
	src := &extents{source: bufio.NewReaderSize(source, holeSize), thin: blank, report: sent}
	for {
		more, err := src.next()
		if err != nil {
			return 0, fmt.Errorf("read the source of %s: %w", v.ref.Name, err)
		}
		if !more {
			return src.offset, nil
		}
		if err := p.upload(v, src.offset, src); err != nil {
			return 0, err
		}
	}
}

func matches(digest hash.Hash, f File) bool {
	return strings.EqualFold(hex.EncodeToString(digest.Sum(nil)), f.SHA256)
}

// extents reads a source as the stretches between its holes. Read ends with each one.
type extents struct {
	source *bufio.Reader
	thin   bool
	report func(inventory.Bytes)
	offset inventory.Bytes
}

// atHole looks only at aligned blocks, so that each byte is looked at once.
func (e *extents) atHole() (bool, error) {
	if !e.thin || e.offset%holeSize != 0 {
		return false, nil
	}
	block, err := e.source.Peek(holeSize)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil && bytes.Count(block, []byte{0}) == holeSize, err
}

// next moves to the start of an extent, and reports whether there is one.
func (e *extents) next() (bool, error) {
	for {
		hole, err := e.atHole()
		if err != nil {
			return false, err
		}
		if !hole {
			break
		}
		n, _ := e.source.Discard(holeSize) // it is all in the buffer
		e.advance(n)
	}
	_, err := e.source.Peek(1)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil, err
}

func (e *extents) Read(p []byte) (int, error) {
	if hole, err := e.atHole(); err != nil {
		return 0, err
	} else if hole {
		return 0, io.EOF
	}
	n, err := e.source.Read(p[:min(len(p), int(holeSize-e.offset%holeSize))])
	e.advance(n)
	return n, err
}

func (e *extents) advance(n int) {
	e.offset += inventory.Bytes(n)
	if e.report != nil && n > 0 {
		e.report(e.offset)
	}
}

// upload reads src on the caller's goroutine, so that it is left alone once this returns.
func (p pool) upload(v volume, offset inventory.Bytes, src io.Reader) error {
	r, w := io.Pipe()
	// Never the sparse flag: the library does not speak that form of stream.
	outcome := p.stream(func() error { return p.StorageVolUpload(v.ref, r, unsigned(offset), 0, 0) })
	done := make(chan error, 1)
	go func() {
		err := <-outcome
		_ = r.Close()
		done <- err
	}()
	_, unread := io.CopyBuffer(w, src, make([]byte, packetSize))
	_ = w.Close() // even after a failed read: the daemon does not answer an abort
	if err := <-done; err != nil {
		p.discard() // packets of the failed stream may still be on their way
		return fmt.Errorf("write volume %s: %w", v.ref.Name, err)
	}
	if unread != nil {
		return fmt.Errorf("read the source of %s: %w", v.ref.Name, unread)
	}
	return nil
}

// holds reads a volume back, and reports whether it is f.
func (h *Host) holds(ctx context.Context, v volume, f File) (bool, error) {
	digest := sha256.New()
	err := h.await(ctx, func(c *conn) error { return c.download(v.ref, digest, 0) })
	if err != nil {
		return false, fmt.Errorf("read back volume %s: %w", f.Volume, err)
	}
	return matches(digest, f), nil
}
