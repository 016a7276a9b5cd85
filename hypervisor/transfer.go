package hypervisor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"vclab/inventory"
)

// Verify reads f.Volume back, and returns ErrDiffers unless it is f.
func (h *Host) Verify(ctx context.Context, f File) error {
	return h.onVolume(ctx, h.await, f.Volume, func(p pool) error {
		v, err := p.need(f.Volume)
		if err != nil {
			return err
		}
		if v.length == f.Size {
			if same, err := h.holds(ctx, v, f); err != nil || same {
				return err
			}
		}
		return fmt.Errorf("volume %s %w", f.Volume, ErrDiffers)
	})
}

// Read streams a volume's file, and returns its length. The reader fails rather than end early.
func (h *Host) Read(ctx context.Context, name string) (io.ReadCloser, inventory.Bytes, error) {
	var v volume
	err := h.onVolume(ctx, h.await, name, func(p pool) (err error) {
		v, err = p.need(name)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	d := &download{PipeReader: r, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(d.ended)
		into := &outlet{pipe: w}
		err := h.await(ctx, func(c *conn) error {
			into.wire = c.wire
			return c.download(v.ref, into, 0)
		})
		if err == nil && into.written != v.length {
			err = fmt.Errorf("got %d of its %d bytes", into.written, v.length)
		}
		if err != nil {
			err = fmt.Errorf("read volume %s: %w", name, err)
		}
		_ = w.CloseWithError(err)
	}()
	return d, v.length, nil
}

// download is the reading end of a volume.
type download struct {
	*io.PipeReader
	cancel context.CancelFunc
	ended  chan struct{}
}

func (d *download) Close() error {
	d.cancel()
	_ = d.PipeReader.Close()
	<-d.ended
	return nil
}

// outlet never fails a write, which would deadlock the library.
type outlet struct {
	pipe    *io.PipeWriter
	wire    *wire
	written inventory.Bytes
}

func (o *outlet) Write(p []byte) (int, error) {
	// Nothing is heard from the daemon while we wait for a slow reader, but that is not its fault.
	o.wire.stalled.Store(true)
	n, _ := o.pipe.Write(p)
	o.wire.touch()
	o.wire.stalled.Store(false)
	o.written += inventory.Bytes(n)
	return len(p), nil
}

// PutDisk makes a new overlay from the file of another, on this host's copy of
// the base, and verifies it. It fails if there is a volume of that name, and
// otherwise tries to leave none behind when it fails.
func (h *Host) PutDisk(ctx context.Context, o Overlay, file io.Reader, length inventory.Bytes) error {
	made := false
	err := h.onVolume(ctx, h.await, o.Volume, func(p pool) error {
		basePath, err := p.basePath(o)
		if err != nil {
			return err
		}
		header, err := rebase(file, basePath, o.BaseFormat)
		if err != nil {
			return fmt.Errorf("read the source of %s: %w", o.Volume, err)
		}
		// Raw, so that it is blank. libvirt finds out what it is after each upload.
		var v volume
		if v, made, err = p.ensure(sparseVolume(o.Volume, "raw", length)); err != nil {
			return err
		}
		if !made {
			return fmt.Errorf("volume %s exists already", o.Volume)
		}
		return p.putOverlay(ctx, v, io.MultiReader(bytes.NewReader(header), file), basePath)
	})
	if err != nil && made {
		_ = h.DeleteVolume(ctx, o.Volume)
	}
	return err
}

func (p pool) putOverlay(ctx context.Context, v volume, file io.Reader, basePath string) error {
	digest := sha256.New()
	length, err := p.fill(v, io.TeeReader(io.LimitReader(file, int64(v.length)+1), digest), true, nil)
	if err != nil {
		return err
	}
	if length != v.length {
		return fmt.Errorf("the source of %s is not %d bytes long", v.ref.Name, v.length)
	}
	if err := p.checkSent(ctx, v, File{Volume: v.ref.Name, SHA256: hex.EncodeToString(digest.Sum(nil))}); err != nil {
		return err
	}
	return p.awaitOverlay(ctx, v, basePath)
}

// awaitOverlay waits until libvirt knows v for what it is: it would grow a raw
// volume by lengthening the file. It refuses to look while any volume is being made.
func (p pool) awaitOverlay(ctx context.Context, v volume, basePath string) error {
	ctx, cancel := context.WithTimeout(ctx, p.host.config.Deadline)
	defer cancel()
	for {
		err := p.checkOverlay(v, basePath)
		if err == nil || !sleep(ctx, paceEvery) {
			return err
		}
		p.rescan()
	}
}
