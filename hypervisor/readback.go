package hypervisor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"hash"

	"golang.org/x/sync/errgroup"

	"vclab/inventory"
)

const (
	// uploadLag is more than the buffers between us and a host's disk hold.
	uploadLag = 12 * inventory.MiB
	// stretch bounds a download, because virt-ssh-helper keeps in memory whatever the link has not yet taken.
	stretch = 6 * inventory.MiB
	// lanes take the stretches in turn, so that the link is busy while one of them asks for its next.
	lanes = 2
	// stretchesPerConn bounds the files that the daemon keeps open until we hang up.
	stretchesPerConn = 64
)

// follower reads a blank volume back while it is being filled, since a link
// carries both directions at once.
type follower struct {
	volume volume
	file   File
	// due has, for each lane, the offsets of the stretches that should be in the file by now.
	due  [lanes]chan inventory.Bytes
	next inventory.Bytes
	// turn hands the digest from lane to lane, which keeps the stretches in order.
	turn    [lanes]chan hash.Hash
	digest  hash.Hash
	cancel  context.CancelFunc
	readers *errgroup.Group
}

func (h *Host) followUpload(ctx context.Context, v volume, f File) *follower {
	r := &follower{volume: v, file: f, digest: sha256.New()}
	ctx, r.cancel = context.WithCancel(ctx)
	r.readers, ctx = errgroup.WithContext(ctx)
	for lane := range lanes {
		r.due[lane], r.turn[lane] = make(chan inventory.Bytes, f.Size/stretch+1), make(chan hash.Hash, 1)
	}
	r.turn[0] <- r.digest
	for lane := range lanes {
		r.readers.Go(func() (err error) {
			for more := true; more && err == nil; {
				err = h.await(ctx, func(c *conn) (err error) { more, err = r.read(ctx, c, lane); return err })
			}
			return err
		})
	}
	return r
}

// read takes as many of a lane's stretches as one connection should.
func (r *follower) read(ctx context.Context, c *conn, lane int) (more bool, err error) {
	defer c.discard()
	data := bytes.NewBuffer(make([]byte, 0, stretch))
	for range stretchesPerConn {
		var at inventory.Bytes
		select {
		case at, more = <-r.due[lane]:
		case <-ctx.Done():
			return false, ctx.Err()
		}
		if !more {
			return false, nil
		}
		data.Reset()
		if err := <-c.stream(func() error { return c.StorageVolDownload(r.volume.ref, data, unsigned(at), unsigned(stretch), 0) }); err != nil {
			return false, err
		}
		select {
		case digest := <-r.turn[lane]:
			digest.Write(data.Bytes())
			r.turn[(lane+1)%lanes] <- digest
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	return true, nil
}

// sent notes the upload's progress.
func (r *follower) sent(n inventory.Bytes) { r.release(n - uploadLag - stretch) }

// release makes due the stretches that begin before offset.
func (r *follower) release(offset inventory.Bytes) {
	for ; r.next < offset; r.next += stretch {
		r.due[r.next/stretch%lanes] <- r.next
	}
}

// confirms reads the rest, once the upload has ended. False is no verdict: the
// follower may have overtaken the upload.
func (r *follower) confirms() bool {
	r.release(r.file.Size)
	for _, due := range r.due {
		close(due)
	}
	return r.readers.Wait() == nil && matches(r.digest, r.file)
}

func (r *follower) stop() {
	r.cancel()
	_ = r.readers.Wait() // confirms has told, or the upload's own error matters more
}
