package reconcile

import (
	"cmp"
	"fmt"
	"slices"
)

// When a host is dead, each of its pods steps aside under another seat's name,
// and its seat gets a loan. When the host is restored the two change places.
// Only labels change, so both keep their disks and their saved memory.

// seat is the seat that the pod belongs to, even while it has stepped aside.
func (p *Pod) seat() Target { return Target{Lab: p.Lab, Seat: cmp.Or(p.For, p.Seat)} }

// alias returns a name for a pod that has stepped aside, which no seat has.
func alias(p *Pod, role string, taken func(Target) bool) string {
	stem := []rune(p.seat().Seat)
	for n := 1; ; n++ {
		t := Target{Lab: p.Lab, Seat: string(stem[:min(len(stem), aliasStem)]) + "." + role}
		if n > 1 {
			t.Seat += fmt.Sprint(n)
		}
		if !taken(t) {
			return t.Seat
		}
	}
}

// aliasStem leaves room for the role within the length of a seat's name.
const aliasStem = 110

func (pl *planner) relabelAs(t *Task, role string) {
	t.Pod.Seat = alias(&t.Pod, role, func(name Target) bool { return pl.pods[name] != nil || pl.seats[name] || pl.aliases[name] })
	pl.aliases[t.Pod.Target()] = true
}

// lend has a pod on a dead host step aside. It is the one thing done without its host's word.
func (pl *planner) lend(p *Pod) {
	// Only a survey lists the disks that the dead host made on a store.
	if !p.Lent && len(pl.sharers(pl.hosts[p.Host])) > 0 && !pl.surveyed(pl.Site.Hosts...) {
		pl.leaveOpen(p.Target())
		return
	}
	t := pl.newTask(p)
	pl.tended = append(pl.tended, p)
	if p.Move != nil {
		pl.abandon(&t)
	}
	if pl.stranded(p) {
		pl.marooned = append(pl.marooned, p)
		pl.leaveOpen(p.Target())
	} else if p.Live() && !p.Lent && pl.seats[p.Target()] {
		t.Pod.Lent, t.Pod.For = true, p.Seat
		pl.relabelAs(&t, "original")
		for i := range t.Pod.Machines {
			if b := &t.Pod.Machines[i].Boot; !b.Requested.IsZero() && b.Released.IsZero() {
				b.Released = pl.Now
			}
			t.change(SetAside, p.Machines[i].Name)
		}
	}
	pl.add(&t)
}

// inherit shows a loan the earlier disks that its seat has on living hosts, so that one can be restored to it.
func (v *view) inherit(loan, own *Pod) {
	for i := range loan.Machines {
		m := &loan.Machines[i]
		if old := own.Machine(m.Name); old != nil {
			m.Left = slices.DeleteFunc(slices.Clone(old.Left), func(r Remnant) bool { return r.Host == own.Host })
		}
	}
}

// back is whether a pod that stepped aside may have its seat again.
func (v *view) back(p *Pod) bool {
	h := v.hosts[p.Host]
	return p.Lent && h.dead.Wish == "" && h.doubt == nil
}

// unsettled is whether a pod that stepped aside may be about to take its seat back, so that no loan is due.
func (v *view) unsettled(p *Pod) bool { return v.hosts[p.Host].dead.Wish == "" }

// tendLent plans for a pod that has stepped aside, and whose host answers.
func (pl *planner) tendLent(p *Pod) {
	t := pl.newTask(p)
	switch holder := pl.pods[p.seat()]; {
	case !pl.back(p):
	case holder == nil && !pl.aliases[p.seat()]:
		t.Pod.Seat, t.Pod.Lent, t.Pod.For, pl.aliases[p.seat()] = p.For, false, "", true
		for i := range p.Machines {
			t.change(Reinstate, p.Machines[i].Name)
		}
		pl.finish(&t)
		return
	case holder != nil && !holder.Loan:
		// It was a loan itself, and the pod that it stood in for is back already.
		pl.dismiss(&t)
		return
	default:
		pl.leaveOpen(p.seat())
	}
	// A host that was only cut off comes back with its guests running.
	for i := range t.Pod.Machines {
		if d, _ := pl.domain(p, &p.Machines[i]); d.Power.Active() {
			t.step(Save, p.Machines[i].Name)
		}
	}
	pl.add(&t)
}

// displaced is whether a loan is to give its seat back now.
func (pl *planner) displaced(p *Pod) bool {
	return p.Loan && slices.ContainsFunc(pl.lent[p.Target()], pl.back) &&
		!slices.ContainsFunc(p.Machines, func(m Machine) bool { return pl.inClass(p, &m) })
}

// dismiss sends a loan to the trash, from which it can be restored beside the seat's own pod.
func (pl *planner) dismiss(t *Task) {
	pl.leaveOpen(t.Pod.seat())
	pl.relabelAs(t, "loan")
	t.Pod.Lent, t.Pod.For = false, ""
	t.change(Amend, "")
	for i := range t.Pod.Machines {
		m := &t.Pod.Machines[i]
		// The disks that it inherited are still its seat's own pod's.
		m.Left = m.left(m.owns)
		if m.Live() {
			m.Retired, m.Approved, m.Kept = pl.Now, true, false
			t.change(Retire, m.Name)
		}
	}
	pl.finish(t)
}

// loanNote marks a pod that is a loan.
func (v *view) loanNote(p *Pod) string {
	switch own := v.lent[p.Target()]; {
	case p.Loan && len(own) > 0:
		return "a loan; its own pod is on " + own[0].Host
	case p.Loan:
		return "a loan"
	}
	return ""
}
