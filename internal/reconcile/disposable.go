package reconcile

import (
	"slices"

	"vclab/internal/lab"
	"vclab/inventory"
)

// disposes is whether a pod's disks may be destroyed. While its lab cannot be
// read, the admin may have taken that back.
func (v *view) disposes(p *Pod) bool { return p.Disposable && !v.unsure(p.Lab) }

// spent is whether the session or the lease for which a disposable machine's disk was used is over.
func (pl *planner) spent(p *Pod, m *Machine) bool {
	if !pl.disposes(p) || !m.Used || !pl.wanted(p, m) || pl.Now.Before(m.Lease.Until) || pl.booking(p).ID != 0 || pl.pause(p.Target()).Wish != "" {
		return false
	}
	if c := pl.cycle(p.Lab); c != nil {
		s, ok := c.At(m.Lease.Bell)
		return !ok || !c.Closes(s).After(pl.Now)
	}
	return true
}

// usedUp is whether a disposable machine still holds an earlier session's work
// as a new one opens. That happens after a missed run, or a stop --save.
func (pl *planner) usedUp(p *Pod, m *Machine, d inventory.Domain, want desire) bool {
	if !want.bell.After(m.Lease.Bell) || !pl.spent(p, m) {
		return false
	}
	if d.Power.Active() {
		// While any session is under way, somebody may be working on it.
		return !pl.inSession(p.Lab)
	}
	return d.Power == inventory.Saved || m.Boot.Released.IsZero()
}

// renew gives a fresh disk, on the lab's present image, to a spent machine that vclab has turned off.
func (pl *planner) renew(t *Task, m *Machine, spec lab.Machine) {
	p := &t.Pod
	d, _ := pl.domain(p, m)
	if !m.Live() || m.Boot.Released.IsZero() || d.Power.Active() || d.Power == inventory.Saved || !pl.spent(p, m) {
		return
	}
	had := m.Volumes()
	pl.blank(p, m, spec)
	m.Scrap = append(slices.Clip(m.Scrap), slices.DeleteFunc(had, func(v string) bool { return slices.Contains(m.Disks(), v) })...)
	t.change(Renew, m.Name)
}
