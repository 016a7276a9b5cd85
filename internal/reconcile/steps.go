package reconcile

import (
	"fmt"
	"slices"

	"vclab/internal/image"
	"vclab/inventory"
	"vclab/placement"
)

// steps works out what the host must do so that it matches the task's record.
func (pl *planner) steps(t *Task) {
	p := &t.Pod
	if len(p.Unplugged) > 0 || slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.Purging }) {
		t.step(Unplug, "")
	}
	var starts []start
	for i := range p.Machines {
		m := &p.Machines[i]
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
	// A host may have restarted, or been tidied, since the networks were last made.
	started := pl.launch(t, starts)
	if p.Live() && (started || p.Filtered != p.rulesHash()) {
		t.step(Connect, "")
	}
}

// provide plans the machine's disk and definition, and says whether it will have both.
func (pl *planner) provide(t *Task, m *Machine) bool {
	p := &t.Pod
	pool := pl.hosts[p.Host].pool
	_, defined := pl.domain(p, m)
	switch {
	case m.Built && !pool.Has(m.Disk):
		if m.Live() {
			pl.hold(Hold{
				Target: p.TargetOf(m), Host: p.Host,
				Reason: fmt.Sprintf("its disk %s is gone from the pool; vclab will not put a blank one in its place", m.Disk),
				Remedy: "put the file back and run virsh pool-refresh; or remove the seat, purge it and add it again",
			})
			return false
		}
		return defined
	case !m.Live() && !defined:
		return false
	case !m.Built, m.Live() && pl.lacksImage(p, m):
		t.step(Build, m.Name)
	}
	d, _ := pl.domain(p, m)
	switch stale := m.Defined != m.definitionHash() || !pool.Has(m.Seed); {
	case !defined || stale && d.Power == inventory.Off:
		t.step(Define, m.Name)
	case m.Stamped != p.stampHash(pl.site, m):
		t.step(Restamp, m.Name)
	}
	return true
}

// lacksImage is whether any of the files that a machine boots from is not on its host.
func (v *view) lacksImage(p *Pod, m *Machine) bool {
	pool := v.hosts[p.Host].pool
	return slices.ContainsFunc(m.Image.Files(), func(f image.File) bool {
		volume, mark := FileVolume(v.site, f)
		return !pool.Has(volume) || !pool.Has(mark)
	})
}

// launch starts all of the pod's machines that are due, or none of them.
func (pl *planner) launch(t *Task, starts []start) bool {
	if len(starts) == 0 {
		return false
	}
	p := &t.Pod
	if !pl.surveyed(pl.hosts[p.Host].Host) {
		pl.leaveOpen(p.Target())
		return false
	}
	request := placement.Pod{Pin: p.Host}
	for _, s := range starts {
		if d, _ := pl.domain(p, s.machine); !d.Power.Active() {
			request.Demand = request.Demand.Add(s.machine.Hardware.running())
		}
	}
	if host, refusal := pl.room().active.Place(request); host == "" {
		pl.hold(Hold{
			Target: p.Target(), Host: p.Host, Reason: "its host has no room to run it now", Refusal: refusal,
			Remedy: "stop something on that host, then apply again",
		})
		return false
	}
	for _, s := range starts {
		m := s.machine
		if s.restart {
			recent := m.Boot.Restarts[max(len(m.Boot.Restarts)-restartLimit+1, 0):]
			m.Boot.Restarts = append(slices.Clone(recent), pl.Now)
			t.change(Restart, m.Name)
		}
		// A request that was interrupted keeps its place in the queue, and its time.
		if waiting := !m.Boot.Requested.IsZero() && m.Boot.Ready.IsZero() && m.Boot.Released.IsZero() && m.Boot.Run == 0; !waiting || s.due.After(m.Boot.Requested) {
			m.Boot = Boot{Requested: s.arrived, Restarts: m.Boot.Restarts, Answered: m.Boot.Answered}
		}
		m.Boot.Resumed = s.action == Resume
		m.Boot.Answered = m.Boot.Answered && m.Boot.Resumed
		t.Arrived = m.Boot.Requested
		t.step(s.action, m.Name)
	}
	return true
}
