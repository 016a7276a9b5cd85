package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"vclab/hypervisor"
	"vclab/sched"
)

// gate lets a limited number through at a time, in the order of their turns.
type gate struct {
	mu      sync.Mutex
	slots   int
	inside  int
	waiting []*ticket // by turn
}

type ticket struct {
	turn, weight int
	granted      chan struct{}
}

// enter takes weight slots. On success the caller must leave, with the same weight.
func (g *gate) enter(ctx context.Context, turn, weight int) error {
	t := &ticket{turn, weight, make(chan struct{})}
	g.mu.Lock()
	at, _ := slices.BinarySearchFunc(g.waiting, turn, func(t *ticket, turn int) int { return cmp.Compare(t.turn, turn) })
	g.waiting = slices.Insert(g.waiting, at, t)
	g.admit()
	g.mu.Unlock()
	select {
	case <-t.granted:
		return nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if at := slices.Index(g.waiting, t); at >= 0 {
		g.waiting = slices.Delete(g.waiting, at, at+1)
	} else {
		g.inside -= weight
	}
	g.admit()
	return context.Cause(ctx)
}

// push takes slots whether or not they are free.
func (g *gate) push(weight int) { g.leave(-weight) }

func (g *gate) leave(weight int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside -= weight
	g.admit()
}

func (g *gate) resize(slots func(inside int) int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.slots = slots(g.inside)
	g.admit()
}

// admit lets a pod in as soon as one slot is free, rather than leave that
// processor idle until there is one for each of its machines.
func (g *gate) admit() {
	for len(g.waiting) > 0 && g.inside < g.slots {
		t := g.waiting[0]
		g.waiting = g.waiting[1:]
		g.inside += t.weight
		close(t.granted)
	}
}

// pacer orders and paces a host's boots. Setting a machine up is mostly waiting,
// for filters and for QEMU, so the next few are set up, paused, while others boot.
type pacer struct {
	setup, boot gate
}

// minSetups is enough to have a machine waiting whenever a small host has room for one.
const minSetups = 3

const (
	// sampleEvery is long enough for the kernel's 10 ms ticks to give a fair reading.
	sampleEvery = 200 * time.Millisecond
	// longBoot is when a guest that may never answer stops holding up the others.
	longBoot = 2 * time.Minute
)

// pace fits the gates to the host's idle processors until ctx ends.
func (p *pacer) pace(ctx context.Context, h Host, cpus int) {
	p.setup.resize(func(int) int { return max(minSetups, cpus/2) })
	last, err := h.Load(ctx)
	for !errors.Is(err, hypervisor.ErrUnsupported) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sampleEvery):
		}
		before := last
		if last, err = h.Load(ctx); err == nil && before.Total > 0 && last.Total > before.Total {
			idle := float64(cpus) * float64(last.Idle-before.Idle) / float64(last.Total-before.Total)
			p.boot.resize(func(inside int) int { return sched.Headroom{CPUs: cpus, Idle: idle, Booting: inside}.Slots() })
		}
	}
	p.boot.resize(func(int) int { return cpus })
}
