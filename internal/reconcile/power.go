package reconcile

import (
	"fmt"
	"time"

	"vclab/inventory"
)

// A machine that keeps dying is started again only so often.
const (
	restartLimit  = 3
	restartWindow = time.Hour
)

// desire is what should become of a machine's power.
type desire struct {
	// wish is empty if the machine is to be left as it is.
	wish Wish
	// since is when a person asked for it. It is zero for the lab's own standing wish.
	since time.Time
	// intent is the id of their request.
	intent int64
}

func (v *view) desire(p *Pod, m *Machine) desire {
	if !m.Live() {
		// Saving loses nothing, not even work that is open in an editor.
		return desire{wish: WishSave}
	}
	switch i := v.intents.latest(p.TargetOf(m), Wish.Power); {
	case i.Wish == "" || i.At.Before(m.Since):
		// Nobody who asked could have meant a machine that was not there.
		return desire{wish: WishStart}
	case !i.Settled && i.ID > m.Obeyed:
		return desire{i.Wish, i.At, i.ID}
	case i.Wish.Run():
		return desire{wish: WishStart}
	default:
		// Whoever starts a stopped machine behind vclab's back keeps it.
		return desire{}
	}
}

// start is a machine that is due to run.
type start struct {
	machine *Machine
	action  Action // Start or Resume
	// due is when a person asked, if one did; arrived is when the wait began.
	due, arrived time.Time
	restart      bool // it was found dead
}

// power plans the steps that stop or watch a machine, or returns it as due to start.
func (pl *planner) power(t *Task, m *Machine) (start, bool) {
	want := pl.desire(&t.Pod, m)
	d, defined := pl.domain(&t.Pod, m)
	if !defined {
		d.Power = inventory.Off
	}
	if !want.wish.Run() {
		pl.stop(t, m, d, want)
		return start{}, false
	}
	s := start{machine: m, action: Start, due: want.since, arrived: pl.Began}
	asked := want.since.After(m.Boot.Requested)
	if asked {
		s.arrived = want.since
	}
	switch {
	case d.Power == inventory.Off:
		return pl.revivable(t, s, d, asked)
	case d.Power == inventory.Saved && want.wish == WishCold && asked:
		// The next plan finds it off, and gives it any pending hardware before it starts.
		t.step(PowerOff, m.Name)
		return start{}, false
	case d.Power == inventory.Saved, held(m, d) && (asked || m.Boot.Resumed && m.Boot.Run == 0):
		s.action = Resume
		return s, true
	}
	pl.watch(t, m, d)
	return start{}, false
}

func (pl *planner) stop(t *Task, m *Machine, d inventory.Domain, want desire) {
	wish := want.wish
	var action Action
	switch {
	case wish == WishPowerOff && d.Power != inventory.Off:
		action = PowerOff
	case wish == WishShutdown && d.Power == inventory.Running:
		action = Shutdown
	case wish != "" && d.Power.Active():
		action = Save
	}
	released := wish != "" && !m.Boot.Requested.IsZero() && m.Boot.Released.IsZero()
	if released {
		m.Boot.Released = pl.Now
	}
	switch {
	case action != "":
		m.Boot.Answered = m.Boot.Answered && sameBoot(m, d)
		t.step(action, m.Name)
	case released || want.intent != 0:
		m.Obeyed = max(m.Obeyed, want.intent)
		t.change(Amend, m.Name)
	}
}

// revivable decides about a machine that is off although it is due to run.
func (pl *planner) revivable(t *Task, s start, d inventory.Domain, asked bool) (start, bool) {
	p, m := &t.Pod, s.machine
	switch b := &m.Boot; {
	case asked || b.Run == 0 || !b.Released.IsZero():
		return s, true
	case b.Halted:
	case d.Reason == inventory.ShutDown:
		b.Halted = true
		t.change(Halt, m.Name)
	case len(b.Restarts) >= restartLimit && pl.Now.Sub(b.Restarts[0]) < restartWindow:
		pl.hold(Hold{
			Target: p.TargetOf(m), Host: p.Host,
			Reason: fmt.Sprintf("it has died again after %d restarts within an hour", restartLimit),
			Remedy: "see its log in /var/log/libvirt/qemu on the host; vclab start tries once more",
		})
		return s, false
	default:
		s.restart = true
		return s, true
	}
	note := Hold{Target: p.TargetOf(m), Reason: "it was powered off from inside, and is left off", Remedy: "vclab start"}
	if m.Boot.Answered {
		pl.plan.Notes = append(pl.plan.Notes, note)
	} else {
		note.Reason = "it powered itself off before it was ready"
		pl.hold(note)
	}
	return s, false
}

// sameBoot is whether the guest that is there is the one that the record is about.
func sameBoot(m *Machine, d inventory.Domain) bool {
	return !d.Power.Active() || d.Run == m.Boot.Run || d.Reason == inventory.Continued
}

// watch decides about a machine that is due to run, and is active.
func (pl *planner) watch(t *Task, m *Machine, d inventory.Domain) {
	b := &m.Boot
	if !sameBoot(m, d) && (b.Run != 0 || !b.Resumed) || !b.Released.IsZero() {
		answered := b.Answered && sameBoot(m, d)
		if b.Run != 0 || b.Dispatched.IsZero() {
			// Somebody else started it, so there are no times to record.
			*b = Boot{Restarts: b.Restarts, Requested: pl.Now}
		}
		b.Answered, b.Released = answered, time.Time{}
	}
	switch {
	case held(m, d):
		pl.hold(paused(&t.Pod, m, d))
	case b.Stuck != "" && !b.Probed.Before(pl.Began):
		pl.hold(stuck(&t.Pod, m))
	case !b.Answered || b.Ready.IsZero() || b.Run != d.Run:
		b.Run = d.Run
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
