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

// boot waits for the pod's turn, sets its machines going, and waits for their guests.
func (j *job) boot(ctx context.Context, steps []reconcile.Step) error {
	pacer := &j.host.pacer
	launched := slices.DeleteFunc(slices.Clone(steps), func(s reconcile.Step) bool { return s.Action == reconcile.Watch })
	if len(launched) > 0 {
		if err := pacer.enter(j.waits, j.turn, len(launched)); err != nil {
			return err
		}
		pacer.noteStarting(len(launched))
	}
	j.meter.count(len(steps), 0)
	return j.each(steps, func(s reconcile.Step) error {
		defer j.meter.count(-1, 0)
		p := j.current()
		m := p.Machine(s.Machine)
		if s.Action == reconcile.Watch {
			return j.watch(ctx, m)
		}
		leave := sync.OnceFunc(func() { pacer.leave(1) })
		defer leave()
		defer time.AfterFunc(longBoot, leave).Stop()
		boot, err := j.launch(ctx, m, s.Action)
		pacer.noteStarting(-1)
		switch {
		case err != nil:
			return err
		case boot == nil:
			return j.watch(ctx, m)
		}
		return j.await(boot, m, m.Ready.Timeout, leave)
	})
}

// launch starts or resumes a machine. Only a start has a Boot.
func (j *job) launch(ctx context.Context, m *reconcile.Machine, a reconcile.Action) (hypervisor.Boot, error) {
	m.Boot.Dispatched = j.Now()
	if err := j.note(store.Dispatched, m, string(a)); err != nil {
		return nil, err
	}
	var boot hypervisor.Boot
	var err error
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
	if err != nil && boot != nil {
		boot.Close()
	}
	return boot, err
}

// watch sees to a machine that is active already.
func (j *job) watch(ctx context.Context, m *reconcile.Machine) error {
	if m.Boot.Answered {
		return j.ready(m)
	}
	boot, err := j.host.Watch(ctx, m.UUID, probe(m))
	if err != nil {
		return err
	}
	began := m.Boot.Dispatched
	if began.IsZero() {
		began = m.Boot.Requested
	}
	return j.await(boot, m, max(m.Ready.Timeout-j.Now().Sub(began), min(recheck, m.Ready.Timeout)), func() {})
}

// await waits for a guest's answer, and calls over the moment that the wait ends.
func (j *job) await(boot hypervisor.Boot, m *reconcile.Machine, timeout time.Duration, over func()) error {
	defer boot.Close()
	patience, cancel := context.WithTimeout(j.waits, timeout)
	defer cancel()
	err := boot.Wait(patience)
	over()
	var notReady *hypervisor.NotReady
	switch {
	case err == nil:
		return j.ready(m)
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

func (j *job) ready(m *reconcile.Machine) error {
	b := &m.Boot
	b.Answered, b.Stuck, b.Probed = true, "", time.Time{}
	if !b.Ready.IsZero() {
		return j.note("", m, "")
	}
	b.Ready = j.Now()
	j.meter.count(0, 1)
	return j.note(store.Ready, m, fmt.Sprintf("%s after the request", b.Ready.Sub(b.Requested).Round(10*time.Millisecond)))
}

// note stores the machine's Boot.
func (j *job) note(kind store.Kind, m *reconcile.Machine, detail string) error {
	return j.record(kind, m.Name, detail, func(p *reconcile.Pod) { p.Machine(m.Name).Boot = m.Boot })
}
