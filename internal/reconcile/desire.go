package reconcile

import (
	"time"
)

// Cause is why a machine runs.
type Cause string

// The causes.
const (
	Always    Cause = "always" // its lab has no timetable
	ForClass  Cause = "session"
	OnRequest Cause = "request"
	Booked    Cause = "booking"
	Batch     Cause = "batch"      // on capacity that nobody else wants
	ByHand    Cause = "by hand"    // somebody started it without vclab
	Visit     Cause = "visit"      // a verb has work in it
	FirstBoot Cause = "first boot" // so that no class waits for its set-up
)

// desire is what should become of a machine's power.
type desire struct {
	wish Wish
	// intent is the id of the request that asks for it, until that is carried out.
	intent int64

	// The next fields apply if it is to run.

	cause Cause
	// arrived is when it became due, if that is known to be before this run.
	arrived time.Time
	// bell is that of the session that it is due for, and closes when that is over.
	bell, closes time.Time
	// lease is how long the request asks for, from when it is granted.
	lease time.Duration

	// rest is set if nothing asks for it to run. It is then stopped only if vclab
	// set it going: whoever starts a machine behind vclab's back keeps it.
	rest bool
	// errand is set if it is part of a verb's other work, which goes on in a lab that is paused.
	errand bool
}

func (v *view) desire(p *Pod, m *Machine) desire {
	if !m.Live() {
		// Saving loses nothing, not even work that is open in an editor.
		return desire{wish: WishSave}
	}
	if want, ok := v.swapping[m.ID]; ok {
		return want
	}
	if !m.Used && v.swapWish(p, m).Wish == WishImport {
		// There is no use in booting a disk that is about to go.
		return desire{wish: WishSave, rest: true}
	}
	return v.visited(p, m, v.asked(p, m))
}

// asked puts people's requests before the lab's own rule.
func (v *view) asked(p *Pod, m *Machine) desire {
	i := v.override(p, m)
	pending := i.Wish != "" && !i.Settled && i.ID > m.Obeyed
	want := v.rule(p, m)
	if m.Boot.Idled && want.cause != ForClass && want.cause != Booked && want.cause != Batch && !pending {
		want = v.rest(p, m)
	}
	due := want.wish.Run() && want.cause != FirstBoot
	switch {
	case pending && !i.Wish.Run():
		return desire{wish: i.Wish, intent: i.ID}
	case pending && (due || i.For > 0):
		if !due {
			want = desire{cause: OnRequest}
		}
		want.wish, want.intent, want.arrived, want.lease = i.Wish, i.ID, i.At, i.For
		return want
	case v.Now.Before(m.Lease.Until) && !due:
		return desire{wish: WishStart, cause: OnRequest}
	case v.Now.Before(m.Lease.Until):
		return want
	case want.cause == Booked && v.yields(p, m, i):
	case i.Wish != "" && !i.Wish.Run():
		return v.rest(p, m)
	}
	return want
}

// override returns the request about a machine's power that counts, if any does.
func (v *view) override(p *Pod, m *Machine) Intent {
	return v.intents.latest(p.TargetOf(m), func(i Intent) bool {
		switch {
		case i.For > 0 && i.ID <= m.Obeyed:
			return false // its lease has taken over
		case i.Wish == WishStart:
			return true
		case v.cycle(p.Lab) != nil && (i.ID < m.Obeyed || i.ID == m.Obeyed && i.Until.IsZero()):
			// A stop must not keep a class off once it has been started again, nor for ever.
			return false
		default:
			// Nobody could have meant to stop a machine that was not there.
			return i.Wish.Power() && !i.At.Before(m.Since)
		}
	})
}

// rule is what lab.toml alone asks of a machine now.
func (v *view) rule(p *Pod, m *Machine) desire {
	l, c := v.labs[p.Lab], v.cycle(p.Lab)
	if c != nil {
		if s, closes := c.session(v.Now, m.Lease.Bell); !closes.IsZero() {
			arrived := later(c.Opens(s), later(m.Since, m.Boot.Released))
			return desire{wish: WishStart, cause: ForClass, arrived: arrived, bell: s.Start, closes: closes}
		}
	}
	switch booking := v.booking(p); {
	case l == nil || c == nil && !l.OnRequest:
		return desire{wish: WishStart, cause: Always}
	case booking.ID != 0:
		return desire{wish: WishStart, cause: Booked, arrived: later(booking.opens(), later(booking.At, m.Boot.Released)), closes: booking.Until}
	case l.Batch && v.working(p) && m.Boot.Halted.IsZero():
		return desire{wish: WishStart, cause: Batch, arrived: p.Stint.Since}
	case l.Batch:
	case !m.Primed && m.Boot.Stuck == "" && (c == nil || !c.next.Start.IsZero()):
		return desire{wish: WishStart, cause: FirstBoot}
	}
	return v.rest(p, m)
}

func (v *view) rest(p *Pod, m *Machine) desire {
	want := desire{wish: WishSave, rest: true}
	switch l := v.labs[p.Lab]; {
	case m.Boot.Idled:
	case l != nil && l.Batch && !v.finished(p): // it will need its memory
	case v.disposes(p):
		want.wish = WishPowerOff
	// A shutdown might cut first-boot set-up short, and cloud-init never repeats it.
	case l != nil && l.ShutDown && m.Boot.Cause != FirstBoot:
		want.wish = WishShutdown
	}
	return want
}

// extension returns the request to put off a running machine's end, as a desire, if there is one.
func (v *view) extension(p *Pod, m *Machine, want desire) (desire, bool) {
	i := v.intents.latest(p.TargetOf(m), func(i Intent) bool { return i.Wish == WishExtend && i.ID > m.Obeyed })
	if i.Wish == "" || want.intent != 0 || want.cause == Always || v.batch(p) || !m.Boot.Released.IsZero() || !m.Live() || v.swapping[m.ID].errand {
		return want, false
	}
	if !want.wish.Run() || want.cause == FirstBoot || want.cause == Visit {
		want = desire{wish: WishStart, cause: OnRequest}
	}
	end := later(v.Now, later(want.closes, m.Lease.Until))
	want.intent, want.arrived, want.lease = i.ID, i.At, end.Sub(v.Now)+i.For
	return want, true
}
