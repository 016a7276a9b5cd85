package reconcile

import (
	"slices"

	"vclab/internal/image"
	"vclab/inventory"
)

// usedUp is whether a disposable machine still holds an earlier session's work
// as a new one opens. That happens after a missed run, or a stop --save.
func (pl *planner) usedUp(p *Pod, m *Machine, d inventory.Domain, want desire) bool {
	if !p.Disposable || !m.Used || !want.bell.After(m.Lease.Bell) || pl.Now.Before(m.Lease.Until) || !pl.wanted(p, m) {
		return false
	}
	if d.Power.Active() {
		// While any session is under way, somebody may be working on it.
		return !pl.inSession(p.Lab)
	}
	return d.Power == inventory.Saved || m.Boot.Released.IsZero()
}

// renew gives a fresh disk, on the lab's present image, to a disposable machine that vclab has turned off.
func (pl *planner) renew(t *Task, m *Machine, current image.Image) {
	p := &t.Pod
	d, _ := pl.domain(p, m)
	if !p.Disposable || !m.Used || !m.Live() || m.Boot.Released.IsZero() || d.Power.Active() || d.Power == inventory.Saved {
		return
	}
	m.Scrap = append(slices.Clip(m.Scrap), m.Disk, m.Seed)
	m.Image, m.Built, m.Used, m.Defined = current, false, false, ""
	m.newDisk(pl.site, p)
	t.change(Renew, m.Name)
}
