package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// move is one call of Migrate.
type move struct {
	Migration
	from, to *Host
	legs     []*leg
	convoy   *convoy

	// wanted ends at the first failure, which is its cause, or when the caller gives up.
	wanted context.Context
	fail   context.CancelCauseFunc
	// life ends a little later, so that the daemons can still be told.
	life context.Context
}

// courier has the phases of a leg in which the drivers differ.
type courier interface {
	prepare() error
	// copy leaves the machine whole on the destination, and running on neither host.
	copy() error
	// cancel undoes what it can of those two.
	cancel()
	// takeOver comes between the commit and the machine's resumption, and confirm after that.
	takeOver()
	confirm()
}

// Migrate copies active machines to another host. On success they run there,
// as transient domains, and are off here. If it fails before m.Commit, none has
// run there. If m.Commit fails, they are left paused on both. It removes no volume.
func (h *Host) Migrate(ctx context.Context, to Destination, m Migration) (Handover, error) {
	destination, ok := to.(*Host)
	if !ok {
		return Handover{}, fmt.Errorf("migrate from %s to a host of another kind: %w", h.config.Name, ErrUnsupported)
	}
	if err := ctx.Err(); err != nil {
		return Handover{}, err
	}
	mv := &move{Migration: m, from: h, to: destination, convoy: newConvoy(m.Machines, m.Progress)}
	for i, machine := range m.Machines {
		l := &leg{move: mv, index: i, machine: machine}
		l.courier = h.driver().courier(l)
		mv.legs = append(mv.legs, l)
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	mv.life = life
	mv.wanted, mv.fail = context.WithCancelCause(ctx)
	var reaper sync.WaitGroup
	reaper.Go(func() {
		<-mv.wanted.Done()
		sleep(life, h.config.Deadline)
		end()
	})
	defer func() {
		mv.each((*leg).close)
		mv.fail(nil)
		end()
		reaper.Wait()
	}()
	return mv.run()
}

// run is a two-phase commit. Each step ends for all machines before the next
// begins, which also lets their copies start together.
func (mv *move) run() (Handover, error) {
	mv.step(maxJobs, courier.prepare)
	mv.step(len(mv.legs), courier.copy)
	if err := context.Cause(mv.wanted); err != nil {
		mv.each(func(l *leg) { l.courier.cancel() })
		return Handover{}, err
	}
	if err := mv.Commit(); err != nil {
		// It may have taken effect all the same, so neither side may run.
		return Handover{}, fmt.Errorf("commit the move: %w", err)
	}
	mv.each(func(l *leg) { l.courier.takeOver() })
	mv.each((*leg).resume)
	mv.each(func(l *leg) { l.courier.confirm() })
	for _, l := range mv.legs {
		if l.late != nil {
			return mv.handover(), l.blame(l.late)
		}
	}
	return mv.handover(), nil
}

// step runs op for each machine, so many at a time, unless the move has failed.
func (mv *move) step(width int, op func(courier) error) {
	var g errgroup.Group
	g.SetLimit(width)
	for _, l := range mv.legs {
		g.Go(func() error {
			if mv.wanted.Err() == nil {
				l.check(op(l.courier))
			}
			return nil
		})
	}
	_ = g.Wait() // the first error is the cause of mv.wanted
}

func (mv *move) each(op func(*leg)) {
	var wg sync.WaitGroup
	for _, l := range mv.legs {
		wg.Go(func() { op(l) })
	}
	wg.Wait()
}

// handover leaves out of its times the machines that were paused to begin with.
func (mv *move) handover() Handover {
	var cost Handover
	for _, l := range mv.legs {
		cost.Sent += l.sent
		if l.stopped.IsZero() {
			continue
		}
		cost.Downtime = max(cost.Downtime, l.resumed.Sub(l.stopped))
		for _, other := range mv.legs {
			if len(mv.legs) > 1 {
				cost.Split = max(cost.Split, other.resumed.Sub(l.stopped))
			}
		}
	}
	return cost
}

// sleep reports whether it slept its fill before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// side is a machine's own connection to one of the hosts. libvirt ties a
// migration to it, and undoes what is unfinished when it closes.
type side struct {
	*conn
	host *Host
	done func()
}

// side takes no job's place: a machine that waited for one would hold up siblings that have theirs.
func (h *Host) side(ctx context.Context) (*side, error) {
	c, done, err := h.borrow(ctx, h.patience(), always)
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", h.config.Name, err)
	}
	return &side{c, h, done}, nil
}

// failed says which host an error came from.
func (s *side) failed(err error) error {
	if err = s.explain(err); err == nil {
		return nil
	}
	s.host.note(err)
	if errors.Is(err, context.Canceled) {
		err = silent(errors.New("the move was given up")) // by the end of its life, which is not the caller's context
	}
	return fmt.Errorf("on %s: %w", s.host.config.Name, err)
}

func (s *side) close(reusable bool) {
	if s == nil {
		return
	}
	if !reusable {
		s.discard()
	}
	s.done()
	s.host.release(s.conn)
}
