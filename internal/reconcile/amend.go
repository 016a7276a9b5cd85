package reconcile

import (
	"slices"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/placement"
)

// amend brings a pod's record into line with the spec and with people's wishes.
func (pl *planner) amend(t *Task, old *Pod) {
	l := pl.labs[old.Lab]
	for i := range t.Pod.Machines {
		pl.amendTrash(t, &t.Pod.Machines[i])
		pl.tidyRemnants(t, &t.Pod.Machines[i])
	}
	if l != nil && (!slices.Equal(old.Allow, l.Allow) || !slices.Equal(old.Deny, pl.Site.Uplink.Deny) || old.Hosts != pl.fleet) {
		t.Pod.Allow, t.Pod.Deny, t.Pod.Hosts = l.Allow, pl.Site.Uplink.Deny, pl.fleet
		t.change(Amend, "")
	}
	// A pod is disposable only if it was created so, and has been ever since.
	if old.Disposable && l != nil && !l.Disposable {
		t.Pod.Disposable = false
		t.change(Amend, "")
	}
	// All that may need more of the host is admitted together, or not at all.
	more := Task{Pod: t.Pod.Clone()}
	for i := range more.Pod.Machines {
		pl.revive(&more, &more.Pod.Machines[i])
	}
	pl.swaps(&more, old)
	// But a guest that was stopped for a swap must get it, even if new hardware is refused.
	var swapped Task
	if slices.ContainsFunc(more.Changes, func(s Step) bool { return s.Action != Restore }) {
		swapped = Task{Pod: more.Pod.Clone(), Changes: slices.Clone(more.Changes)}
	}
	if pl.seats[old.Target()] {
		pl.refit(&more, l)
	}
	switch {
	case len(more.Changes) > 0 && pl.admit(&more, old):
		t.Pod, t.Changes = more.Pod, append(t.Changes, more.Changes...)
	case len(swapped.Changes) > 0 && len(swapped.Changes) < len(more.Changes) && pl.admit(&swapped, old):
		t.Pod, t.Changes = swapped.Pod, append(t.Changes, swapped.Changes...)
	}
}

// wanted is whether lab.toml asks for the machine.
func (pl *planner) wanted(p *Pod, m *Machine) bool {
	return pl.seats[p.Target()] && slices.ContainsFunc(pl.labs[p.Lab].Machines, func(spec lab.Machine) bool { return spec.Name == m.Name })
}

// leaving is whether a live machine is no longer asked for by anybody.
func (pl *planner) leaving(p *Pod, m *Machine) bool {
	return m.Live() && !pl.wanted(p, m) && (!m.Kept || pl.trashWish(p, m) == WishDiscard)
}

// trashWish is the latest wish about a machine's place in the trash.
func (pl *planner) trashWish(p *Pod, m *Machine) Wish {
	i := pl.intents.latest(p.TargetOf(m), func(i Intent) bool {
		// A loan and its seat's own pod have one name in turn.
		return i.Wish == WishRestore || i.Wish == WishDiscard || i.Wish == WishPurge && (i.Name == "" || i.Name == m.ID)
	})
	// A wish is about the machine as its author saw it, not about a later retirement.
	if i.At.Before(m.Retired) {
		return ""
	}
	return i.Wish
}

// inClass is whether retiring a machine would cut into a session with no person to answer for it.
func (pl *planner) inClass(p *Pod, m *Machine) bool {
	d, _ := pl.domain(p, m)
	return pl.Unattended && d.Power.Active() && (pl.inSession(p.Lab) || pl.Now.Before(m.Lease.Until)) && !pl.approved(p.Lab)
}

// purgeInUse is whether somebody has started a machine that is about to be purged.
func (pl *planner) purgeInUse(p *Pod, m *Machine) bool {
	d, _ := pl.domain(p, m)
	return !m.Live() && !m.Purging && d.Power.Active() && pl.trashWish(p, m) == WishPurge
}

func (pl *planner) amendTrash(t *Task, m *Machine) {
	wanted := pl.wanted(&t.Pod, m)
	switch {
	case pl.leaving(&t.Pod, m) && pl.inClass(&t.Pod, m):
		pl.plan.Notes = append(pl.plan.Notes, Hold{Target: t.Pod.TargetOf(m), Reason: "it will be retired after the session"})
	case pl.leaving(&t.Pod, m) && (m.Kept || !pl.byHand(t.Pod.Target()) && !pl.guarded[t.Pod.Lab]):
		m.Approved = m.Kept || pl.approved(t.Pod.Lab)
		m.Retired, m.Kept = pl.Now, false
		t.change(Retire, m.Name)
	case m.Kept && wanted:
		m.Kept = false
		t.change(Amend, m.Name)
	case !m.Live() && !m.Purging && !wanted && pl.trashWish(&t.Pod, m) == WishPurge:
		// Unless its lab has been read whole, the seat may be on its way back.
		if pl.unsure(t.Pod.Lab) {
			pl.leaveOpen(t.Pod.Target())
			return
		}
		// Without its record, that domain would look like the work of another ledger.
		if i := slices.IndexFunc(t.Pod.Strays, func(s Stray) bool { return slices.Contains(s.Domains, m.UUID) }); i >= 0 {
			pl.hold(Hold{Target: t.Pod.TargetOf(m), Reason: "it is not purged until its old copy on " + t.Pod.Strays[i].Host + " has been cleared"})
			return
		}
		m.Purging = true
		t.change(Amend, m.Name)
	}
}

func (pl *planner) revive(t *Task, m *Machine) {
	if m.Live() || m.Purging {
		return
	}
	if wanted := pl.wanted(&t.Pod, m); wanted && pl.mayGrow(t.Pod.Target()) || pl.trashWish(&t.Pod, m) == WishRestore {
		m.Since, m.Retired, m.Approved, m.Kept = pl.Now, time.Time{}, false, !wanted
		t.change(Restore, m.Name)
	}
}

const pendingHardware = "new hardware is pending until the next cold boot"

// refit adds the machines that the pod lacks, and changes those that are off.
func (pl *planner) refit(t *Task, l *Lab) {
	p := &t.Pod
	for _, spec := range l.Machines {
		m := p.Machine(spec.Name)
		if m == nil {
			// While the old machines wait for a person, so do their replacements.
			if pl.outdated == nil && !pl.guarded[p.Lab] && pl.mayGrow(p.Target()) && !pl.orphaned(p.Target(), spec.Name) {
				p.Machines = append(p.Machines, pl.newMachine(l, p, spec))
				t.change(Create, spec.Name)
			}
			continue
		}
		pl.renew(t, m, spec)
		if m.Ready != spec.Image.Ready && m.Image.Name == spec.Image.Name {
			m.Ready = spec.Image.Ready
			t.change(Amend, m.Name)
		}
		// Until it has a disk a machine is bound to no image, and after that to no path.
		if current := l.image(spec.Image.Name); m.Image != current && !m.Purging && pl.lacksImage(p, m) {
			if unbuilt := !m.Built && !pl.hosts[p.Host].pool.Has(m.Disk); unbuilt || m.Image.Same(current) {
				m.Image, m.Ready = current, spec.Image.Ready
				t.change(Amend, m.Name)
			}
		}
		want := pl.hardware(l, spec, m)
		if m.Purging || want.equal(m.Hardware) {
			continue
		}
		if d, defined := pl.domain(p, m); defined && d.Power != inventory.Off {
			remedy := "vclab stop, then vclab start"
			if d.Power == inventory.Saved {
				remedy = "vclab start --cold, which discards its saved memory; or start, stop and start it"
			}
			pl.plan.Notes = append(pl.plan.Notes, Hold{Target: p.TargetOf(m), Reason: pendingHardware, Remedy: remedy})
			continue
		}
		for _, n := range m.Hardware.NICs {
			if !slices.Contains(want.NICs, n) {
				p.Unplugged = append(p.Unplugged, n)
			}
		}
		if want.Devices.Modern() != m.Hardware.Devices.Modern() {
			m.MachineType = "" // it is pinned anew
		}
		m.Hardware = want
		t.change(Refit, m.Name)
	}
}

// fits returns what a task needs of the pod's host beyond the old record, and whether the host has it.
func (pl *planner) fits(t *Task, old *Pod) (placement.Pod, bool) {
	p := &t.Pod
	if !pl.surveyed(pl.hosts[p.Host].Host) {
		pl.leaveOpen(p.Target())
		return placement.Pod{}, false
	}
	request := pl.demand(p)
	whole := placement.Pod{Home: p.Host, Demand: request.Demand, When: []int{}}
	whole.Demand.Disk = 0
	// What the pod gives up is not counted free until the ledger says so.
	request.Demand = request.Demand.Sub(pl.demand(old).Demand).Max(inventory.Resources{})
	all := func(Remnant) bool { return true }
	request.Demand.Disk += max(pl.keepsakes(p, p.Host, all)-pl.keepsakes(old, p.Host, all), 0)
	request.Home, request.Returning = p.Host, !old.Live() && p.Live()
	refusal := pl.promises().Refuses(request)
	if refusal == nil && len(request.When) == 0 && request.When != nil {
		refusal = pl.promises().Refuses(whole)
	}
	if refusal != nil {
		pl.hold(Hold{
			Target: p.Target(), Host: p.Host, Reason: "its host cannot take it back, or take it larger", Refusal: refusal,
			Remedy: "free some room on that host, relax the rule or vclab move the pod; then apply again",
		})
	}
	return request, refusal == nil
}

// admit has the pod's host promise what the task needs, if it can.
func (pl *planner) admit(t *Task, old *Pod) bool {
	p := &t.Pod
	request, fits := pl.fits(t, old)
	if !fits {
		return false
	}
	// A machine is pinned to what all the hosts can run.
	if slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.MachineType == "" }) && !pl.surveyed(pl.Site.Hosts...) {
		pl.leaveOpen(p.Target())
		return false
	}
	if problem := pl.address(p); problem != nil {
		pl.hold(*problem)
		return false
	}
	if old.Live() {
		request.Group = "" // it is counted already
	}
	pl.promises().Add(p.Host, request)
	for i := range p.Machines {
		if p.Machines[i].MachineType == "" {
			pl.pin(&p.Machines[i], p.Host)
		}
	}
	return true
}
