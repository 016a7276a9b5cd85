package reconcile

import (
	"cmp"
	"slices"
	"time"
)

// A visit has a machine run for as long as a verb has work in it, on room that nobody
// is waiting for. Afterwards it is put back as it was found.

// visit returns the one that stands, or the zero Intent.
func (v *view) visit(p *Pod, m *Machine) Intent {
	return v.intents.latest(p.TargetOf(m), func(i Intent) bool { return i.Wish == WishVisit })
}

// visited changes what is otherwise wanted of a machine that has a visitor, or has just had one.
func (v *view) visited(p *Pod, m *Machine, want desire) desire {
	visit := v.visit(p, m)
	switch due := want.wish.Run() && want.cause != FirstBoot; {
	case want.intent != 0:
	case visit.ID != 0 && due:
		want.arrived, want.errand = later(want.arrived, visit.At), true
	case visit.ID != 0:
		want = desire{wish: WishStart, cause: Visit, arrived: visit.At, lease: visit.For, errand: true}
	case !due && m.Boot.PutBack != "" && m.Boot.Released.IsZero():
		want = desire{wish: m.Boot.PutBack, rest: true, errand: true}
	}
	return want
}

// putBack is how a machine that is about to be started for a visit is stopped afterwards.
func (v *view) putBack(p *Pod, m *Machine, resumed bool) Wish {
	switch {
	case !resumed && v.disposes(p):
		return WishPowerOff
	case resumed || !m.Primed: // a shutdown might cut its first-boot set-up short
		return WishSave
	}
	return WishShutdown
}

// visitLength is for how long a machine that runs for a visit may yet need its room.
func (v *view) visitLength(p *Pod, m *Machine) time.Duration {
	return cmp.Or(v.visit(p, m).For, time.Minute)
}

// borrowedByVerb is whether a verb is at work in one of a pod's machines, or is reading its disks.
func (v *view) borrowedByVerb(p *Pod) bool {
	return slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.Still != nil || v.visit(p, &m).ID != 0 })
}
