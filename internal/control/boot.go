package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// recheck is how long a guest that is overdue gets to answer in each later run.
const recheck = 10 * time.Second

func boots(a reconcile.Action) bool {
	return a == reconcile.Start || a == reconcile.Resume || a == reconcile.Watch
}

// boot sets the pod's machines up, lets them go together when their turn comes,
// and waits for their guests.
func (j *job) boot(ctx context.Context, steps []reconcile.Step) error {
	boots := map[string]hypervisor.Boot{}
	defer func() {
		for _, b := range boots {
			b.Close()
		}
	}()
	if err := j.setUp(ctx, steps, boots); err != nil {
		return err
	}
	j.meter.count(len(steps), 0)
	return j.each(steps, func(s reconcile.Step) error {
		defer j.meter.count(-1, 0)
		p := j.current()
		m, boot := p.Machine(s.Machine), boots[s.Machine]
		if boot == nil {
			return j.ready(ctx, m)
		}
		leave := sync.OnceFunc(func() { j.host.pacer.boot.leave(1) })
		defer leave()
		defer time.AfterFunc(longBoot, leave).Stop()
		timeout := m.Ready.Timeout
		if s.Action == reconcile.Start {
			m.Boot.Dispatched = j.Now()
		} else if m.Boot.Stuck != "" {
			timeout = min(recheck, timeout)
		}
		if err := boot.Go(ctx); err != nil {
			return err
		}
		return j.await(ctx, boot, m, timeout, leave)
	})
}

// setUp fills boots with the machines whose guests have yet to answer. On
// success each of those has a slot at the boot gate.
func (j *job) setUp(ctx context.Context, steps []reconcile.Step, boots map[string]hypervisor.Boot) error {
	pacer := &j.host.pacer
	if err := pacer.setup.enter(j.waits, j.turn, len(steps)); err != nil {
		return err
	}
	defer pacer.setup.leave(len(steps))
	err := j.each(steps, func(s reconcile.Step) error {
		p := j.current()
		boot, err := j.launch(ctx, p.Machine(s.Machine), s.Action)
		if boot != nil {
			j.mu.Lock()
			defer j.mu.Unlock()
			boots[s.Machine] = boot
		}
		return err
	})
	switch {
	case err != nil || len(boots) == 0:
		return err
	case slices.ContainsFunc(steps, func(s reconcile.Step) bool { return s.Action == reconcile.Start }):
		return pacer.boot.enter(j.waits, j.turn, len(boots))
	}
	// These are running already, so there is no use in their waiting.
	pacer.boot.push(len(boots))
	return nil
}

// launch starts or resumes a machine, and returns its Boot unless its guest has answered before.
func (j *job) launch(ctx context.Context, m *reconcile.Machine, a reconcile.Action) (boot hypervisor.Boot, err error) {
	if a != reconcile.Watch {
		m.Boot.Dispatched = j.Now()
		if err := j.note(store.Dispatched, m, string(a)); err != nil {
			return nil, err
		}
		if a == reconcile.Resume {
			m.Boot.Run, err = j.host.Resume(ctx, m.UUID)
		} else if boot, err = j.host.Start(ctx, m.UUID, probe(m)); err == nil {
			m.Boot.Run = boot.Run()
		}
		if err != nil {
			return nil, err
		}
		err = j.record("", "", "", func(p *reconcile.Pod) {
			p.Machine(m.Name).Boot = m.Boot
			j.done = append(j.done, reconcile.Step{Action: a, Machine: m.Name})
		})
	}
	if err == nil {
		err = j.weigh(ctx, j.host, m)
	}
	if err != nil || boot != nil || m.Boot.Answered {
		return boot, err
	}
	return j.host.Watch(ctx, m.UUID, probe(m))
}

// weigh splits one seat's share of the processors among its pod's machines.
func (j *job) weigh(ctx context.Context, h *station, m *reconcile.Machine) error {
	parts := len(slices.DeleteFunc(slices.Clone(j.task.Pod.Machines), func(m reconcile.Machine) bool { return !m.Live() }))
	if parts < 2 {
		return nil
	}
	return h.Share(ctx, m.UUID, parts)
}

// await waits for a guest's answer, and calls over the moment that the wait ends.
func (j *job) await(ctx context.Context, boot hypervisor.Boot, m *reconcile.Machine, timeout time.Duration, over func()) error {
	patience, cancel := context.WithTimeout(j.waits, timeout)
	defer cancel()
	err := boot.Wait(patience)
	over()
	boot.Close()
	var notReady *hypervisor.NotReady
	switch {
	case err == nil:
		return j.ready(ctx, m)
	case j.waits.Err() != nil:
		return context.Cause(j.waits)
	case !errors.As(err, &notReady):
		return err
	case notReady.Stopped:
		// The next plan sees why it stopped, and whether to try again.
		return j.note(store.Failed, m, notReady.Error())
	}
	kind := store.Stuck
	if m.Boot.Stuck != "" {
		kind = ""
	} else {
		// Later looks see less: what the guest printed has gone by.
		m.Boot.Stuck = notReady.Stage
	}
	m.Boot.Probed = j.Now()
	return j.note(kind, m, notReady.Error())
}

func (j *job) ready(ctx context.Context, m *reconcile.Machine) error {
	b := &m.Boot
	b.Answered, b.Stuck, b.Probed = true, "", time.Time{}
	if b.Ready.IsZero() {
		if b.Resumed {
			if err := j.host.SetClock(ctx, m.UUID, j.Now); err != nil {
				return fmt.Errorf("set its clock: %w", err)
			}
		}
		b.Ready, m.Primed = j.Now(), m.Primed || !j.task.Prime
		j.meter.count(0, 1)
		detail := fmt.Sprintf("%s after the request", b.Ready.Sub(b.Requested).Round(10*time.Millisecond))
		if err := j.note(store.Ready, m, detail); err != nil || m.Primed {
			return err
		}
	}
	if j.task.Prime {
		if err := j.calm(ctx, m); err != nil {
			return err
		}
	}
	m.Primed = true
	return j.note("", m, "")
}

// note stores the machine's Progress.
func (j *job) note(kind store.Kind, m *reconcile.Machine, detail string) error {
	return j.record(kind, m.Name, detail, func(p *reconcile.Pod) { p.Machine(m.Name).Progress = m.Progress })
}
