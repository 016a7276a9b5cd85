package reconcile

import (
	"cmp"
	"fmt"
	"time"

	"vclab/inventory"
)

// A machine that keeps dying is started again only so often.
const (
	restartLimit  = 3
	restartWindow = time.Hour
)

// start is a machine that needs its host's leave to run, or to go on running.
type start struct {
	machine *Machine
	action  Action // Start, Resume, or Extend for one that is running
	desire
	restart bool // it was found dead
}

// power plans the steps that stop or watch a machine, or returns it as due to start.
func (pl *planner) power(t *Task, m *Machine) (start, bool) {
	p := &t.Pod
	want := pl.desire(p, m)
	d, defined := pl.domain(p, m)
	if !defined {
		d.Power = inventory.Off
	}
	if longer, ok := pl.extension(p, m, want); ok && d.Power.Active() {
		return start{machine: m, action: Extend, desire: longer}, true
	}
	if want.intent == 0 && !want.errand && m.Live() && pl.pause(p.Target()).Wish != "" && !m.Boot.interrupted() {
		return start{}, false
	}
	if !want.wish.Run() {
		pl.stop(t, m, d, want)
		return start{}, false
	}
	s, asked := start{machine: m, action: Start, desire: want}, want.intent != 0
	switch {
	case d.Power == inventory.Saved && want.wish == WishCold, pl.usedUp(p, m, d, want):
		// The next plan finds it off, and gives it any new hardware or disk before it starts.
		if p.Disposable && m.Boot.Requested.IsZero() {
			m.Boot.Requested = pl.Now // a recovered machine has no boot to release, and only a released one is renewed
		}
		pl.stop(t, m, d, desire{wish: WishPowerOff})
		return s, false
	case d.Power == inventory.Off:
		return pl.revivable(t, s, d)
	case d.Power == inventory.Saved, held(m, d) && (asked || m.Boot.Resumed && m.Boot.Run == 0):
		s.action = Resume
		return s, true
	case asked && want.lease > 0:
		s.action = Extend
		return s, true
	case asked || want.bell.After(m.Lease.Bell):
		m.grant(want, pl.Now)
		t.change(Amend, m.Name)
	}
	pl.watch(t, m, d, want)
	return s, false
}

// grant notes in the record what the machine now runs for.
func (m *Machine) grant(want desire, now time.Time) {
	m.Obeyed, m.Lease.Bell = max(m.Obeyed, want.intent), later(m.Lease.Bell, want.bell)
	m.Boot.PutBack = ""
	if want.lease > 0 && want.cause != Visit {
		m.Lease.Until = later(m.Lease.Until, now.Add(want.lease))
	}
}

func (pl *planner) stop(t *Task, m *Machine, d inventory.Domain, want desire) {
	b := &m.Boot
	released := !b.Requested.IsZero() && b.Released.IsZero()
	if want.rest && !m.Primed && b.Stuck != "" {
		pl.plan.Holds = append(pl.plan.Holds, stuck(&t.Pod, m))
	}
	var action Action
	switch {
	case want.rest && (!d.Power.Active() || !released && d.Run != b.Run):
	case want.rest && d.Reason == inventory.IOError:
		// Saving it needs the very room that it lacks.
		pl.hold(paused(&t.Pod, m, d))
		return
	case want.wish == WishPowerOff && d.Power != inventory.Off:
		action = PowerOff
	case want.wish == WishShutdown && d.Power == inventory.Running:
		action = Shutdown
	case want.wish == wishQuit:
		action = Quit
	case d.Power.Active():
		action = Save
	}
	if released {
		b.Released = pl.Now
	}
	if want.intent != 0 {
		m.Lease.Until = time.Time{}
	}
	switch {
	case action != "":
		b.Answered, b.Flushed = b.Answered && sameBoot(m, d), b.Flushed && !d.Power.Active()
		b.Run = cmp.Or(d.Run, b.Run)
		t.step(action, m.Name)
	case released || want.intent != 0:
		m.Obeyed = max(m.Obeyed, want.intent)
		t.change(Amend, m.Name)
	}
}

// revivable decides about a machine that is off although it is due to run. It
// is started once for each session or request, and again only if it died.
func (pl *planner) revivable(t *Task, s start, d inventory.Domain) (start, bool) {
	p, m := &t.Pod, s.machine
	switch b := &m.Boot; {
	case s.intent != 0 || s.bell.After(m.Lease.Bell) || b.Run == 0 || !b.Released.IsZero() || s.errand && b.Requested.Before(s.arrived):
		return s, true
	case !b.Halted.IsZero() && b.Halted.Before(s.bell) && !s.bell.After(pl.Now):
		// It was powered off at the end of one session, as the next was warming up.
		s.arrived = s.bell
		return s, true
	case s.cause == Booked && b.Requested.Before(s.arrived) && b.Halted.Before(s.arrived):
		return s, true
	case !b.Halted.IsZero():
	case d.Reason == inventory.ShutDown, d.Reason == inventory.Destroyed && s.cause != Always:
		b.Halted = pl.Now
		t.change(Halt, m.Name)
	case len(b.Restarts) >= restartLimit && pl.Now.Sub(b.Restarts[0]) < restartWindow:
		pl.hold(Hold{
			Target: p.TargetOf(m), Host: p.Host,
			Reason: fmt.Sprintf("it has died again after %d restarts within an hour", restartLimit),
			Remedy: "see its log in /var/log/libvirt/qemu on the host; vclab start tries once more",
		})
		return s, false
	default:
		s.restart, s.arrived = true, pl.Now
		return s, true
	}
	note := Hold{Target: p.TargetOf(m), Reason: "somebody powered it off, and it is left off", Remedy: "vclab start"}
	if m.Boot.Answered {
		pl.plan.Notes = append(pl.plan.Notes, note)
	} else {
		note.Reason = "it was powered off before it was ready"
		pl.hold(note)
	}
	return s, false
}

// sameBoot is whether the guest that is there is the one that the record is about.
func sameBoot(m *Machine, d inventory.Domain) bool {
	return !d.Power.Active() || d.Run == m.Boot.Run || d.Reason == inventory.Continued
}

// watch decides about a machine that is due to run, and is active.
func (pl *planner) watch(t *Task, m *Machine, d inventory.Domain, want desire) {
	b := &m.Boot
	if !sameBoot(m, d) && (b.Run != 0 || !b.Resumed) || !b.Released.IsZero() || b.Requested.IsZero() {
		answered := b.Answered && sameBoot(m, d)
		if b.Run != 0 || b.Dispatched.IsZero() {
			// Somebody else started it, so its times count from when it was found.
			*b = Boot{Restarts: b.Restarts, Requested: pl.Now, Cause: ByHand}
		}
		b.Answered, b.Released = answered, time.Time{}
	}
	switch {
	case held(m, d):
		pl.hold(paused(&t.Pod, m, d))
	case b.Stuck != "" && !b.Probed.Before(pl.Began):
		pl.hold(stuck(&t.Pod, m))
	case !b.Answered || b.Ready.IsZero() || b.Run != d.Run || want.cause == FirstBoot:
		b.Run, t.Prime = d.Run, want.cause == FirstBoot
		t.step(Watch, m.Name)
	}
}

// held is whether a machine is paused, other than for the moment after its start.
func held(m *Machine, d inventory.Domain) bool {
	return d.Power == inventory.Paused && (m.Boot.Answered || d.Reason != inventory.Suspended)
}

func paused(p *Pod, m *Machine, d inventory.Domain) Hold {
	h := Hold{Target: p.TargetOf(m), Host: p.Host, Reason: "it has been paused", Remedy: "vclab start"}
	if d.Reason == inventory.IOError {
		h.Reason, h.Remedy = "it is paused on a disk error; the pool may be full", "make room in the pool, then vclab start"
	}
	return h
}

func stuck(p *Pod, m *Machine) Hold {
	return Hold{
		Target: p.TargetOf(m), Host: p.Host,
		Reason: fmt.Sprintf("not ready after %s: the guest %s", m.Ready.Timeout, m.Boot.Stuck),
		Remedy: "look with vclab console, and check the image's ready and ready_timeout",
	}
}
