package console

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
)

// Status is what a viewer is told.
type Status struct {
	Open  bool            `json:"open"`
	State reconcile.State `json:"state,omitempty"`
	// Text says why it is not open. Fault is a host's own account, which is not for students.
	Text  string `json:"text,omitempty"`
	Fault string `json:"fault,omitempty"`
}

var whyShut = map[reconcile.State]string{
	reconcile.StateUnknown: "The machine's host is not answering.",
	reconcile.StatePending: "The machine is being made.",
	reconcile.StateMissing: "The machine is missing from its host.",
	reconcile.StateStopped: "The machine is off.",
	reconcile.StateSaved:   "The machine is saved. It carries on where it was when it is started.",
	reconcile.StatePaused:  "The machine is paused.",
	reconcile.StateMoving:  "The machine is moving to another host.",
	reconcile.StateBooting: "The machine is starting. This console opens by itself in a moment.",
}

// attempt is all on which the opening of a console depends.
type attempt struct {
	Run
	// booting is set while the reconciler may be listening there for the guest's first answer.
	booting bool
}

// attempt is zero if there is nothing to open. A machine that is moving or paused may yet have to answer.
func (p Place) attempt(kind Kind) attempt {
	switch {
	case p.ID == 0:
	case kind == Screen, p.State == reconcile.StateReady, p.State == reconcile.StateStuck:
		return attempt{Run: p.Run}
	case p.State == reconcile.StateBooting:
		return attempt{p.Run, true}
	}
	return attempt{}
}

func shut(p Place) Status {
	return Status{State: p.State, Text: cmp.Or(whyShut[p.State], "The machine is not running.")}
}

func failure(p Place, err error) Status {
	if why, ok := errors.AsType[hypervisor.NoScreen](err); ok {
		return Status{State: p.State, Text: "This machine has no screen here: " + string(why) + ". Use its serial console."}
	}
	if errors.Is(err, hypervisor.ErrConsoleBusy) {
		return Status{State: p.State, Text: "The serial console is in use outside the portal. It opens here once it is free."}
	}
	return Status{State: p.State, Text: "The console cannot be reached. Trying again; if this goes on, tell your lab's staff.", Fault: err.Error()}
}

const (
	firstRetry = 500 * time.Millisecond
	lastRetry  = 8 * time.Second
)

// link is an open console.
type link struct {
	io.ReadWriteCloser
	run  Run
	done func()
}

// connect waits until a console can be opened, and tells why not meanwhile.
func (d *Desk) connect(ctx context.Context, m machine, kind Kind, tell func(Status) error) (*link, error) {
	var (
		told  Status
		tried attempt
		wait  time.Duration
		retry <-chan time.Time // nil unless tried has just failed
	)
	for {
		p, status := d.Locate(m.Target), told
		if p.UUID != m.uuid {
			p = Place{Stale: p.Stale}
		}
		switch next := p.attempt(kind); {
		case next == attempt{}:
			status, tried, retry = shut(p), next, nil
		case retry == nil || next != tried:
			l, err := d.open(ctx, next, kind)
			if err == nil {
				return l, nil
			}
			// A first failure is mostly that of a machine that has just stopped or moved, which we have yet to hear.
			if next == tried {
				status, wait = failure(p, err), min(2*wait, lastRetry)
			} else {
				tried, wait = next, firstRetry
			}
			if next.booting {
				status = shut(p)
			}
			retry = time.After(wait)
		}
		if status != told {
			if err := tell(status); err != nil {
				return nil, err
			}
			told = status
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-p.Stale:
		case <-retry:
			retry = nil
		}
	}
}

func (d *Desk) open(ctx context.Context, a attempt, kind Kind) (*link, error) {
	host, done, err := d.borrow(a.Host)
	if err != nil {
		return nil, err
	}
	leave, err := host.doors.enter(ctx)
	if err != nil {
		done()
		return nil, err
	}
	defer leave()
	l := &link{run: a.Run, done: done}
	if kind == Screen {
		l.ReadWriteCloser, err = host.Screen(ctx, a.UUID)
	} else {
		l.ReadWriteCloser, err = host.Serial(ctx, a.UUID, a.ID, a.booting)
	}
	if err != nil {
		done()
		return nil, err
	}
	return l, nil
}

// while returns once something no longer holds of t's place, or ctx ends.
func (d *Desk) while(ctx context.Context, t reconcile.Target, holds func(Place) bool) {
	for p := d.Locate(t); holds(p) && ctx.Err() == nil; p = d.Locate(t) {
		select {
		case <-p.Stale:
		case <-ctx.Done():
		}
	}
}

// carry joins a link to keys and show, and closes it when it fails, its run is over, or ctx ends.
func (d *Desk) carry(ctx context.Context, t reconcile.Target, l *link, keys <-chan []byte, show func([]byte) error) {
	defer l.done()
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	wg.Go(func() {
		// The stream of a host that has lost its power would never end by itself.
		d.while(ctx, t, func(p Place) bool { return p.Run == l.run })
		_ = l.Close()
	})
	wg.Go(func() {
		for {
			select {
			case typed := <-keys:
				_, _ = l.Write(typed) // the reader hears of a failure too
			case <-ctx.Done():
				return
			}
		}
	})
	for buffer := make([]byte, 32<<10); ; {
		n, err := l.Read(buffer)
		if n > 0 && show(buffer[:n]) != nil || err != nil {
			return
		}
	}
}

// screen needs no buffer of ours: QEMU serves each viewer at the pace at which it reads.
func (d *Desk) screen(ctx context.Context, m machine, v Viewer) error {
	l, err := d.connect(ctx, m, Screen, v.Tell)
	if err != nil {
		return err
	}
	if err := v.Tell(Status{Open: true}); err != nil {
		_ = l.Close()
		l.done()
		return err
	}
	d.carry(ctx, m.Target, l, v.Keys, v.Show)
	return ctx.Err()
}
