package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/internal/seed"
	"vclab/internal/store"
)

// job carries out one task. While it runs, it alone writes the pod's record.
type job struct {
	*shared
	task reconcile.Task
	host *station
	turn int
	// stations are all the hosts that it works on; unseen, which belongs to the loop, counts those not observed since it ended.
	stations []*station
	unseen   int
	// expected are the uplink cards of the tasks that were begun with this one.
	expected expectations
	// waits ends the job's waiting, for its turn or for a guest, but no call that is under way.
	waits     context.Context //nolint:containedctx // a second lifetime beside that of the calls
	interrupt context.CancelCauseFunc
	abort     context.CancelCauseFunc

	mu           sync.Mutex
	pod          reconcile.Pod
	done         []reconcile.Step
	notes, holds []reconcile.Hold
	journeys     []Journey
	err          error
}

// errInterrupted ends a job that has been overtaken by events. It is no failure.
var errInterrupted = errors.New("interrupted")

// run takes the steps in order, and those of one kind together: a pod's machines
// start and stop as one.
func (j *job) run(ctx context.Context) error {
	for steps := j.task.Steps; len(steps) > 0; {
		switch first := steps[0].Action; {
		case boots(first):
			return j.boot(ctx, steps)
		case first == reconcile.Carry:
			return j.move(ctx)
		case first == reconcile.Land:
			return j.settle(ctx)
		case first == reconcile.Sweep:
			return j.sweep(ctx)
		case first == reconcile.CopyDisks:
			return j.copyDisks(ctx)
		}
		n := 1
		for n < len(steps) && steps[n].Action == steps[0].Action {
			n++
		}
		if err := j.each(steps[:n], func(s reconcile.Step) error { return j.take(ctx, s) }); err != nil {
			return err
		}
		steps = steps[n:]
	}
	return nil
}

// each does the steps at once, and returns the first one's error.
func (j *job) each(steps []reconcile.Step, do func(reconcile.Step) error) error {
	return together(steps, func(s reconcile.Step) error {
		if err := do(s); err != nil {
			return &stepError{s, err}
		}
		return nil
	})
}

// together does something to each item at once, and returns the first one's error.
func together[T reconcile.Step | reconcile.Cargo | string](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		if i == len(items)-1 { // most pods have one machine, and a campus many pods
			errs[i] = do(item)
		} else {
			wg.Go(func() { errs[i] = do(item) })
		}
	}
	wg.Wait()
	return cmp.Or(errs...)
}

type stepError struct {
	step reconcile.Step
	err  error
}

func (e *stepError) Error() string { return fmt.Sprintf("could not %s it: %v", e.step.Action, e.err) }
func (e *stepError) Unwrap() error { return e.err }

// record changes the pod's record and stores it, with an event unless kind is empty.
func (j *job) record(kind store.Kind, machine, detail string, change func(*reconcile.Pod)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.pod)
	var events []store.Event
	if kind != "" {
		events = append(events, j.event(&j.pod, kind, machine, detail))
	}
	if err := j.Store.PutPods([]reconcile.Pod{j.pod}, events); err != nil {
		return &ledgerError{err}
	}
	return nil
}

// ledgerError ends the whole run: nothing may be done that cannot be written down.
type ledgerError struct{ error }

func (j *job) current() reconcile.Pod {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.pod.Clone()
}

// take does one step that needs no turn at the boot gate.
func (j *job) take(ctx context.Context, s reconcile.Step) error {
	p := j.current()
	m := p.Machine(s.Machine)
	var err error
	var detail string
	switch s.Action {
	case reconcile.Shutdown:
		if detail, err = j.shutdown(ctx, m); detail != "" {
			s.Action = reconcile.Save
		}
	case reconcile.Save:
		err = j.save(ctx, m)
	case reconcile.Quit:
		err = j.quit(ctx, m)
	case reconcile.EndCopy:
		err = j.host.EndMirrors(ctx, m.UUID)
	case reconcile.PowerOff:
		err = j.host.PowerOff(ctx, m.UUID)
	case reconcile.Scrap:
		err = j.destroy(ctx, j.host, m.Scrap...)
	case reconcile.Purge:
		err = j.purge(ctx, m)
	case reconcile.Unplug:
		err = j.unplug(ctx, j.host, &p, p.Unplugged, p.NICs())
	case reconcile.Build:
		err = j.build(ctx, m)
	case reconcile.Define:
		err = j.inTurn(j.host, func() error { return j.define(ctx, &p, m) })
	case reconcile.Restamp:
		err = j.host.Restamp(ctx, p.Stamp(j.site, m))
	case reconcile.Connect:
		err = j.connect(ctx, j.host, &p)
	default:
		err = errors.New("no such step")
	}
	if err != nil {
		return err
	}
	var kind store.Kind
	if s.Action.Notable() {
		kind = store.Kind(s.Action)
	}
	return j.record(kind, s.Machine, detail, func(p *reconcile.Pod) {
		if detail != "" {
			j.notes = append(j.notes, reconcile.Hold{Target: p.TargetOf(m), Reason: detail, Remedy: "vclab stop --force pulls the plug"})
		}
		j.done = append(j.done, s)
		p.Done(j.site, s)
		if s.Action == reconcile.Save || s.Action == reconcile.Shutdown {
			p.Machine(s.Machine).Boot.Flushed = m.Boot.Flushed
			p.Vacate(j.Now())
		}
	})
}

// inTurn keeps the first pods from waiting for the preparation of all the others.
func (j *job) inTurn(h *station, do func() error) error {
	if err := h.workshop.enter(j.waits, j.turn, 1); err != nil {
		return err
	}
	defer h.workshop.leave(1)
	return do()
}

func (j *job) build(ctx context.Context, m *reconcile.Machine) error {
	if err := j.supply(ctx, j.host, m.Image, m.Files()); err != nil {
		return err
	}
	for _, d := range m.Hardware.Data {
		if m.Made(d) {
			continue
		}
		if err := j.host.CreateDisk(ctx, blank(d)); err != nil {
			return err
		}
	}
	if m.Built {
		return nil
	}
	return j.inTurn(j.host, func() error { return j.host.CreateDisk(ctx, overlay(j.site, m)) })
}

func (j *job) define(ctx context.Context, p *reconcile.Pod, m *reconcile.Machine) error {
	described := definition(j.site, p, m)
	for _, disk := range append([]hypervisor.Overlay{described.Disk}, described.Data...) {
		if disk.Volume == "" { // it is detached
			continue
		}
		if err := j.host.GrowDisk(ctx, disk); err != nil {
			return err
		}
	}
	iso, err := seed.ISO(seedConfig(p, m, j.task.UserData))
	if err != nil {
		return err
	}
	if err := j.host.PutSeed(ctx, m.Seed, iso); err != nil {
		return err
	}
	return j.host.Define(ctx, described)
}

func (j *job) connect(ctx context.Context, h *station, p *reconcile.Pod) error {
	nics := p.NICs()
	if len(nics) == 0 {
		return nil
	}
	hosts, err := j.hostAddresses(ctx, h)
	if err != nil {
		return err
	}
	described := cards(j.site, p, nics, hosts)
	for i := range described {
		described[i].Expected = j.expected[h.name][described[i].Network.Subnet]
	}
	return j.inTurn(h, func() error { return h.Connect(ctx, described) })
}

func (j *job) purge(ctx context.Context, m *reconcile.Machine) error {
	if err := j.host.Undefine(ctx, m.UUID); err != nil {
		return err
	}
	return j.destroy(ctx, j.host, m.Volumes()...)
}

// destroy is the one place that destroys a disk. Only purge, disposable pods and copies that never ran reach it.
func (j *job) destroy(ctx context.Context, h *station, volumes ...string) error {
	for _, v := range volumes {
		if err := h.DeleteVolume(ctx, v); err != nil {
			return err
		}
	}
	return nil
}

// unplug removes from a host what some cards had, and the networks that only they were on.
func (j *job) unplug(ctx context.Context, h *station, p *reconcile.Pod, gone, kept []reconcile.NIC) error {
	unplugged := cards(j.site, p, gone, nil)
	for i := range unplugged {
		unplugged[i].KeepAddress = h.name != p.Host
	}
	if err := h.Disconnect(ctx, unplugged); err != nil {
		return err
	}
	inUse := cards(j.site, p, kept, nil)
	for _, card := range unplugged {
		private := card.Bridge == "" && !card.Network.Gateway.IsValid()
		if private && !slices.ContainsFunc(inUse, func(o hypervisor.NIC) bool { return o.Network.Name == card.Network.Name }) {
			if err := h.RemoveNetwork(ctx, card.Network); err != nil {
				return err
			}
		}
	}
	return nil
}
