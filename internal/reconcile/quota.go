package reconcile

import (
	"slices"

	"vclab/inventory"
)

// ration shares each lab's quota among its batch pods on all the hosts. Left to each
// host's scheduler, a quota would stay for ever on the host that first had it.
func (pl *planner) ration(rotas []*rota) {
	for i := range pl.Labs {
		if l := &pl.Labs[i]; l.Batch && pl.hasQuota(l.Name) {
			pl.rationLab(l.Name, rotas)
		}
	}
}

func (pl *planner) rationLab(lab string, rotas []*rota) {
	type entry struct {
		*rota
		pod *Pod
	}
	var holders, waiters []entry
	for _, r := range rotas {
		for _, p := range r.holders {
			if p.Lab == lab {
				holders = append(holders, entry{r, p})
			}
		}
		for _, b := range r.waiters {
			// The quota is not kept for one that its host may never get round to.
			if p := &b.task.Pod; p.Lab == lab && r.within(p.size()) {
				waiters = append(waiters, entry{r, p})
			}
		}
	}
	slices.SortStableFunc(holders, func(a, b entry) int { return a.pod.Stint.Turn.Granted.Compare(b.pod.Stint.Turn.Granted) })
	slices.SortStableFunc(waiters, func(a, b entry) int { return a.pod.Stint.compare(b.pod.Stint) })
	room := pl.room()
	// allot gives what is left to those that have waited longest, and counts the rest.
	allot := func() (wanting int) {
		taken := room.held[lab]
		for _, w := range waiters {
			with := taken.Add(w.pod.size())
			if w.rationed[w.pod.ID] = room.exceeds(lab, with); w.rationed[w.pod.ID] {
				wanting++
			} else {
				taken = with
			}
		}
		return wanting
	}
	wanting := allot()
	defer allot()
	for _, h := range holders {
		// A request or a lower quota may have put the lab over it.
		turn := h.running(0, h.pod)
		due := wanting > 0 && len(pl.Scope) == 0 && turn.Until <= since(pl.Now)
		if !due && !room.exceeds(lab, room.held[lab]) {
			if wanting > 0 {
				pl.againAt(turn.Until)
			}
			continue
		}
		wanting--
		h.evict(h.pod)
		h.holders = slices.DeleteFunc(h.holders, func(p *Pod) bool { return p == h.pod })
	}
}

// within is whether a pod of some size could have a turn here before long.
func (r *rota) within(size inventory.Resources) bool {
	for i := 0; !r.config.Policy.Slices() && i < len(r.holders); i++ {
		size = size.Add(r.holders[i].size())
	}
	return fits(size, r.spare)
}

func fits(size, room inventory.Resources) bool { return size.Max(room) == room }

// exceeds is whether an amount is more than a lab's quota.
func (v *view) exceeds(lab string, amount inventory.Resources) bool {
	return v.labs[lab] != nil && slices.ContainsFunc(inventory.AllResources[:], func(k inventory.Resource) bool {
		limit := v.labs[lab].Quota.Of(k)
		return limit > 0 && amount.Of(k) > limit
	})
}

// quotaUse is what labs hold at moments to come.
type quotaUse map[labMoment]inventory.Resources

type labMoment struct {
	lab    string
	moment int
}

func (u quotaUse) add(lab string, when []int, size inventory.Resources) {
	for _, m := range when {
		u[labMoment{lab, m}] = u[labMoment{lab, m}].Add(size)
	}
}

func (l *lending) countQuota(p *Pod) {
	if !l.hasQuota(p.Lab) {
		return
	}
	for i := range p.Machines {
		if m := &p.Machines[i]; m.Live() {
			l.lentAt.add(p.Lab, l.borrowed(l.times, p.Lab, l.Now, l.lentUntil(p, m)), m.Hardware.running())
			l.bookedAt.add(p.Lab, l.booked(l.times, p, l.lentUntil(p, m)), m.Hardware.running())
		}
	}
}

func (v *view) hasQuota(lab string) bool {
	return v.labs[lab] != nil && v.labs[lab].Quota != inventory.Resources{}
}

const quotaBooked = "others have booked its lab's quota for part of that time"

// crowds is whether a request would run into a booking, and take its lab over its quota then.
func (l *lending) crowds(b *bid) bool {
	lab := b.task.Pod.Lab
	if !l.hasQuota(lab) || b.cause == Visit || b.cause == FirstBoot {
		return false
	}
	loan := l.loan(b)
	return slices.ContainsFunc(loan.When, func(m int) bool {
		booked, has := l.bookedAt[labMoment{lab, m}]
		return has && l.exceeds(lab, booked.Add(l.lentAt[labMoment{lab, m}]).Add(loan.Demand))
	})
}
