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

// enter waits for weight slots. A pod that needs more slots than there are has
// the gate to itself. On success the caller must leave, with the same weight.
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

func (g *gate) leave(weight int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside -= weight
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

// pacer is the gate through which a host's guests boot.
type pacer struct {
	gate
	// starting counts the guests inside that are not yet running. mu guards it.
	starting int
}

const (
	// sampleEvery is long enough for the kernel's 10 ms ticks to give a fair reading.
	sampleEvery = 200 * time.Millisecond
	// longBoot is when a guest that may never answer stops holding up the others.
	longBoot = 2 * time.Minute
)

func (p *pacer) noteStarting(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starting += n
}

// pace fits the gate to the host's idle processors until ctx ends.
func (p *pacer) pace(ctx context.Context, h Host, cpus int) {
	last, err := h.Load(ctx)
	for !errors.Is(err, hypervisor.ErrUnsupported) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sampleEvery):
		}
		before := last
		if last, err = h.Load(ctx); err == nil && before.Total > 0 && last.Total > before.Total {
			p.fit(cpus, float64(cpus)*float64(last.Idle-before.Idle)/float64(last.Total-before.Total))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slots = cpus
	p.admit()
}

func (p *pacer) fit(cpus int, idle float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slots = sched.Headroom{CPUs: cpus, Idle: idle, Booting: p.inside, Starting: p.starting}.Slots()
	p.admit()
}
