package hypervisor

import (
	"context"
	"crypto/sha256"
	"io"
	"sync"
	"sync/atomic"

	"vclab/inventory"
)

const (
	// uploadLag is more than the buffers between us and a host's disk hold.
	uploadLag = 12 * inventory.MiB
	// A stretch costs a round trip. It is bounded because virt-ssh-helper keeps
	// in memory whatever the link has not yet taken.
	minStretch, maxStretch = 8 * inventory.MiB, 32 * inventory.MiB
	// stretchesPerConn bounds the files that the daemon keeps open until we hang up.
	stretchesPerConn = 32
)

// follower reads a blank volume back while it is being filled, since a link
// carries both directions at once.
type follower struct {
	// written is how much should be in the file by now.
	written atomic.Int64
	moved   chan struct{}
	size    inventory.Bytes
	cancel  context.CancelFunc
	reader  sync.WaitGroup
	same    bool
}

func (h *Host) followUpload(ctx context.Context, v volume, f File) *follower {
	r := &follower{moved: make(chan struct{}, 1), size: f.Size}
	ctx, r.cancel = context.WithCancel(ctx)
	r.reader.Go(func() {
		digest := sha256.New()
		var at inventory.Bytes
		var err error
		for at < f.Size && err == nil {
			err = h.await(ctx, func(c *conn) (err error) {
				at, err = r.read(ctx, c, v, at, digest)
				return err
			})
		}
		r.same = err == nil && matches(digest, f)
	})
	return r
}

// read takes as many stretches as one connection should, and returns where they end.
func (r *follower) read(ctx context.Context, c *conn, v volume, at inventory.Bytes, into io.Writer) (inventory.Bytes, error) {
	defer c.discard()
	for n := 0; n < stretchesPerConn && at < r.size; n++ {
		for inventory.Bytes(r.written.Load()) < min(at+minStretch, r.size) {
			select {
			case <-r.moved:
			case <-ctx.Done():
				return at, ctx.Err()
			}
		}
		offset, length := at, min(inventory.Bytes(r.written.Load())-at, maxStretch)
		if err := <-c.stream(func() error { return c.StorageVolDownload(v.ref, into, unsigned(offset), unsigned(length), 0) }); err != nil {
			return at, err
		}
		at += length
	}
	return at, nil
}

// sent notes the upload's progress.
func (r *follower) sent(n inventory.Bytes) { r.allow(n - uploadLag) }

func (r *follower) allow(n inventory.Bytes) {
	r.written.Store(int64(n))
	select {
	case r.moved <- struct{}{}:
	default:
	}
}

// confirms reads the rest, once the upload has ended. False is no verdict: the
// follower may have overtaken the upload.
func (r *follower) confirms() bool {
	r.allow(r.size)
	r.reader.Wait()
	return r.same
}

func (r *follower) stop() {
	r.cancel()
	r.reader.Wait()
}
