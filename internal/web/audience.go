package web

import (
	"context"
	"sync"

	"vclab/internal/portal"
)

// audience is the pages that are open. One goroutine shows each Board to them all, and wakes only
// those that it changes: thousands that woke at once would hold up every request behind them.
type audience struct {
	mu      sync.Mutex
	viewers map[*viewer]bool
	// dismiss ends that goroutine, which runs while there are viewers.
	dismiss context.CancelFunc
}

type viewer struct {
	caller  caller
	changed func(caller) bool
	// news has the caller as of the latest Board that may look different.
	news chan caller
	// expel is called once the caller may no longer see the page.
	expel func()
}

// join shows the viewer the present Board and each later one, until it leaves.
func (a *audience) join(p *portal.Portal, v *viewer) (leave func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	b := p.Board()
	if len(a.viewers) == 0 {
		ctx, cancel := context.WithCancel(context.Background())
		a.viewers, a.dismiss = map[*viewer]bool{}, cancel
		go a.attend(ctx, p, b.Stale)
	}
	a.viewers[v] = true
	v.show(b)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if delete(a.viewers, v); len(a.viewers) == 0 {
			a.dismiss()
		}
	}
}

func (a *audience) attend(ctx context.Context, p *portal.Portal, stale <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-stale:
		}
		a.mu.Lock()
		b := p.Board()
		for v := range a.viewers {
			v.show(b)
		}
		a.mu.Unlock()
		stale = b.Stale
	}
}

func (v *viewer) show(b *portal.Board) {
	if moved, allowed := v.caller.on(b); !allowed {
		v.expel()
	} else if v.caller = moved; v.changed(moved) {
		select {
		case <-v.news:
		default:
		}
		v.news <- moved
	}
}

// on looks the caller up in a newer Board. It is false if their lab or seat has gone, or their role is less:
// the guard would notice too, but not before the next update had been sent.
func (c caller) on(b *portal.Board) (caller, bool) {
	var lab, seat string
	if c.Lab != nil {
		if lab, c.Lab = c.Lab.Name, b.Lab(c.Lab.Name); c.Lab == nil {
			return c, false
		}
	}
	if c.Pod != nil {
		if seat, c.Pod = c.Pod.Seat, b.Pod(lab, c.Pod.Seat); c.Pod == nil {
			return c, false
		}
	}
	had := c.Board.Role(c.Person, lab, seat)
	c.Board, c.Role = b, b.Role(c.Person, lab, seat)
	return c, c.Role >= had
}
