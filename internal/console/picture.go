package console

import (
	"context"
	"errors"
	"time"

	"vclab/internal/reconcile"
)

// pictureLife is how long a screenshot, or the failure to take one, serves everybody.
const pictureLife = 4 * time.Second

// ErrNotRunning means that a machine has nothing to show.
var ErrNotRunning = errors.New("the machine is not running")

// picture is a screenshot, once taken is closed.
type picture struct {
	taken chan struct{}
	png   []byte
	err   error
}

// Picture returns a small, recent PNG of a machine's screen, which must not be changed.
func (d *Desk) Picture(ctx context.Context, t reconcile.Target) ([]byte, error) {
	run := d.Locate(t).Run
	if run.ID == 0 {
		return nil, ErrNotRunning
	}
	d.lock()
	p := d.pictures[run]
	if p == nil {
		p = &picture{taken: make(chan struct{})}
		d.pictures[run] = p
		// It is everybody's, so it does not end with whoever asked first. The host's deadline bounds it.
		go d.take(context.WithoutCancel(ctx), run, p)
	}
	d.mu.Unlock()
	select {
	case <-p.taken:
		return p.png, p.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d *Desk) take(ctx context.Context, run Run, p *picture) {
	p.png, p.err = d.shoot(ctx, run)
	close(p.taken)
	time.AfterFunc(pictureLife, func() {
		d.lock()
		defer d.mu.Unlock()
		delete(d.pictures, run)
	})
}

func (d *Desk) shoot(ctx context.Context, run Run) ([]byte, error) {
	host, done, err := d.borrow(run.Host)
	if err != nil {
		return nil, err
	}
	defer done()
	leave, err := host.cameras.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return host.Screenshot(ctx, run.UUID)
}
