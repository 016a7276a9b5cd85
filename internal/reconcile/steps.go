package reconcile

import (
	"fmt"
	"slices"

	"vclab/internal/image"
	"vclab/inventory"
)

// steps works out what the host must do so that it matches the task's record,
// and returns the machines that need its leave to run.
func (pl *planner) steps(t *Task) []start {
	p := &t.Pod
	if len(p.Unplugged) > 0 || slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.Purging }) {
		t.step(Unplug, "")
	}
	pl.idle(t)
	pl.clockIn(t)
	var starts []start
	for i := range p.Machines {
		m := &p.Machines[i]
		if m.Copying {
			t.step(EndCopy, m.Name)
		}
		if len(m.Scrap) > 0 {
			t.step(Scrap, m.Name)
		}
		if m.Purging {
			t.step(Purge, m.Name)
			continue
		}
		if pl.provide(t, m) {
			if s, ok := pl.power(t, m); ok {
				starts = append(starts, s)
			}
		}
	}
	return starts
}

// provide plans the machine's disk and definition, and says whether it will have both.
func (pl *planner) provide(t *Task, m *Machine) bool {
	p := &t.Pod
	pool := pl.hosts[p.Host].pool
	_, defined := pl.domain(p, m)
	switch {
	case m.missing(pool) != "":
		if m.Live() && pl.swapping[m.ID].wish != WishPowerOff {
			pl.hold(Hold{
				Target: p.TargetOf(m), Host: p.Host,
				Reason: fmt.Sprintf("its disk %s is gone from the pool; vclab will not put a blank one in its place", m.missing(pool)),
				Remedy: "put the file back and run virsh pool-refresh; or remove the seat, purge it and add it again",
			})
			return false
		}
		return defined
	case !m.Live() && !defined:
		return false
	case !defined && m.Defined != "" && !pl.nowhereElse(p, m):
		return false
	case !m.Built, len(m.DataBuilt) < len(m.Hardware.Data), m.Live() && pl.lacksImage(p, m):
		t.step(Build, m.Name)
	}
	d, _ := pl.domain(p, m)
	if m.Live() && (!defined || d.Power == inventory.Off) {
		m.Hardware.Screen = true // memory, running or saved, fits only the devices that it was booted with
	}
	switch stale := m.Defined != m.definitionHash() || !pool.Has(m.Seed); {
	case !defined || stale && d.Power == inventory.Off:
		m.Revision++
		t.step(Define, m.Name)
	case m.Stamped != p.stampHash(pl.site, m):
		m.Revision++
		t.step(Restamp, m.Name)
	}
	return true
}

// nowhereElse is whether every host has shown that it lacks a domain that has
// vanished. If this ledger is an old backup, the machine may have moved there since.
func (pl *planner) nowhereElse(p *Pod, m *Machine) bool {
	for _, o := range pl.unknownDisks() {
		if o.follows(m) {
			pl.hold(Hold{
				Target: p.TargetOf(m), Host: o.Host, Reason: "its domain is gone, and disk " + o.Volume + " may have later work than " + m.Disk,
				Remedy: "keep that file somewhere outside the pool, and the machine carries on from the earlier disk",
			})
			return false
		}
	}
	sure := true
	for _, spec := range pl.Site.Hosts {
		if h := pl.hosts[spec.Name]; h.doubt != nil && h.dead.Wish == "" {
			pl.hold(Hold{Target: p.TargetOf(m), Host: p.Host, Reason: "its domain is gone, and is not defined again until " + h.Name + " has shown that it did not move there"})
			return false
		}
		sure = pl.awake(spec.Name) && sure
	}
	if !sure {
		pl.leaveOpen(p.Target())
	}
	return sure
}

// lacksImage is whether any of the files that a machine boots from is not on its host.
func (v *view) lacksImage(p *Pod, m *Machine) bool {
	pool := v.hosts[p.Host].pool
	return slices.ContainsFunc(m.Files(), func(f image.File) bool {
		volume, mark := FileVolume(v.site, f)
		return !pool.Has(volume) || !pool.Has(mark)
	})
}
