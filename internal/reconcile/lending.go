package reconcile

import (
	"slices"
	"time"

	"vclab/inventory"
	"vclab/placement"
)

// firstBootLease is the time for which a first boot needs room that no class does.
const firstBootLease = 15 * time.Minute

// lending decides whether there is room for machines to run.
type lending struct {
	*planner
	// active is what runs now. It may be more than was promised, if a host has
	// shrunk or other people's domains have grown.
	active *placement.Cluster
	// firm is the same without the batch pods, which give way, and with whatever is waiting for them to.
	firm *placement.Cluster
	// ahead is what is promised or lent, at each moment up to the end of the longest bid.
	ahead *placement.Cluster
	times schedule
	// steady is what always runs.
	steady *placement.Cluster

	capacity  map[string]inventory.Resources // by host
	residents map[string][]*Pod              // by host
	// held is what each lab has running, or has been granted.
	// spared is the part of that which is batch pods' turns.
	held, spared map[string]inventory.Resources
	// leaving are the batch pods whose turns have ended, and which still hold memory.
	leaving []*Pod
	// lentAt and bookedAt are what requests and bookings take of the labs' quotas, at the moments of times.
	lentAt, bookedAt quotaUse
}

func (pl *planner) newLending() *lending {
	horizon := pl.Now.Add(RebalanceNotice)
	for _, b := range pl.bids {
		for _, s := range b.starts {
			horizon = later(horizon, pl.until(s))
		}
	}
	hosts := pl.placementHosts()
	l := &lending{planner: pl, active: placement.NewCluster(hosts, nil), times: newSchedule(pl.moments(horizon))}
	l.ahead, l.steady = placement.NewCluster(hosts, pl.names(l.times)), placement.NewCluster(hosts, nil)
	l.firm, l.capacity = placement.NewCluster(hosts, nil), map[string]inventory.Resources{}
	l.residents, l.held = map[string][]*Pod{}, map[string]inventory.Resources{}
	l.spared, l.lentAt, l.bookedAt = map[string]inventory.Resources{}, quotaUse{}, quotaUse{}
	for _, h := range hosts {
		l.capacity[h.Name] = h.Capacity
	}
	for _, p := range pl.latest() {
		p = new(p.Clone())
		l.residents[p.Host] = append(l.residents[p.Host], p)
		if !p.Stint.Turn.Ended.IsZero() && l.sliceable(p) {
			l.leaving = append(l.leaving, p)
		}
		l.count(p, p.Host)
		l.countQuota(p)
		if p.Move != nil {
			l.count(p, p.Away())
		}
	}
	return l
}

func (l *lending) count(p *Pod, host string) {
	for i := range p.Machines {
		m := &p.Machines[i]
		size := m.Hardware.running()
		if l.mayRun(p, m) {
			l.active.Add(host, placement.Pod{Demand: size})
			if !l.sliceable(p) {
				l.firm.Add(host, placement.Pod{Demand: size})
			}
			if host == p.Host && p.Stint.Turn.Ended.IsZero() {
				l.book(p.Lab, size, l.sliceable(p))
			}
		}
		if m.Live() && l.when(l.times, p.Lab) == nil {
			l.steady.Add(host, placement.Pod{Demand: size})
		}
		if m.Live() {
			l.ahead.Add(host, placement.Pod{Demand: size, When: l.when(l.times, p.Lab)})
			l.ahead.Add(host, placement.Pod{Demand: size, When: l.borrowed(l.times, p.Lab, l.Now, l.lentUntil(p, m))})
			l.ahead.Add(host, placement.Pod{Demand: size, When: l.booked(l.times, p, l.lentUntil(p, m))})
		}
	}
}

// mayRun is whether a machine holds memory, or is about to. A busy pod may start any of its machines.
func (v *view) mayRun(p *Pod, m *Machine) bool {
	if p.Move != nil {
		return slices.ContainsFunc(p.Move.Cargo, func(c Cargo) bool { return c.Machine == m.ID && c.Power != inventory.Off })
	}
	d, _ := v.domain(p, m)
	return d.Power.Active() || v.Busy[p.ID] && m.Live() && (!v.batch(p) || !p.Stint.Turn.Granted.IsZero())
}

// lentUntil is when a machine gives back the room that it has beyond its lab's promise.
func (pl *planner) lentUntil(p *Pod, m *Machine) time.Time {
	switch d, _ := pl.domain(p, m); {
	case !m.Boot.Released.IsZero() || !d.Power.Active() && !pl.Busy[p.ID]:
	case m.Boot.Cause == FirstBoot:
		return later(m.Lease.Until, pl.Now.Add(firstBootLease))
	case m.Boot.PutBack != "":
		return later(m.Lease.Until, pl.Now.Add(pl.visitLength(p, m)))
	}
	return m.Lease.Until
}

// until is how long a start needs room for, beyond what its lab is promised.
func (pl *planner) until(s start) time.Time {
	if s.cause == FirstBoot {
		return pl.Now.Add(firstBootLease)
	}
	return pl.Now.Add(s.lease)
}

// hopeless is whether a refused bid would not fit even with every class and request out of the way.
func (l *lending) hopeless(b *bid, refusal placement.Refusal) bool {
	p := &b.task.Pod
	return len(refusal) > 0 && (refusal.Never() || l.when(l.times, p.Lab) != nil && l.steady.Refuses(placement.Pod{Home: p.Host, Demand: l.needs(b)}) != nil)
}

// refuses says why there is no room for a bid, if there is none. A student's machine
// is never stopped for another, so a request must fit beside every class until its end.
func (l *lending) refuses(b *bid) (string, placement.Refusal) {
	if refusal := l.firm.Refuses(placement.Pod{Home: b.task.Pod.Host, Demand: l.needs(b)}); refusal != nil {
		return "its host has no room to run it now", refusal
	}
	if loan := l.loan(b); len(loan.When) > 0 {
		if refusal := l.ahead.Refuses(loan); refusal != nil {
			return "the room on its host is promised to others for part of that time", refusal
		}
	}
	if l.crowds(b) {
		return quotaBooked, nil
	}
	return "", nil
}

// loan is what a bid needs beyond what it has been promised or lent.
func (l *lending) loan(b *bid) placement.Pod {
	p := &b.task.Pod
	loan, from, until := placement.Pod{Home: p.Host}, time.Time{}, l.Now
	for _, s := range b.starts {
		if lent := later(l.Now, l.lentUntil(p, s.machine)); l.until(s).After(lent) {
			loan.Demand, until = loan.Demand.Add(s.machine.Hardware.running()), later(until, l.until(s))
			if from.IsZero() || lent.Before(from) {
				from = lent
			}
		}
	}
	booked := l.booked(l.times, p, time.Time{})
	loan.When = slices.DeleteFunc(l.borrowed(l.times, p.Lab, from, until), func(m int) bool { return slices.Contains(booked, m) })
	return loan
}

// lend books room for a bid that is not refused, and says whether it is free yet.
func (l *lending) lend(b *bid) bool {
	p, needs := &b.task.Pod, l.needs(b)
	loan := l.loan(b)
	l.ahead.Add(p.Host, loan)
	l.lentAt.add(p.Lab, loan.When, loan.Demand)
	l.firm.Add(p.Host, placement.Pod{Demand: needs})
	l.book(p.Lab, needs, false)
	return needs == inventory.Resources{} || l.occupy(p, needs) == nil
}

// occupy takes room that nothing is running in, or says why there is none.
func (l *lending) occupy(p *Pod, needs inventory.Resources) placement.Refusal {
	refusal := l.active.Refuses(placement.Pod{Home: p.Host, Demand: needs})
	if refusal == nil {
		l.active.Add(p.Host, placement.Pod{Demand: needs})
	}
	return refusal
}

// ferry books the room that a move needs on both its hosts, or says why there is none. Saved
// memory is loaded to be sent, and must not take what a class is about to need. The room is
// not free while batch pods are in it.
func (l *lending) ferry(p *Pod, to string) (free bool, refusal placement.Refusal) {
	saved, when := l.load(p, inventory.Saved), l.borrowed(l.times, p.Lab, l.Now, l.arrives(p))
	now := []placement.Pod{{Home: p.Host, Demand: saved}, {Home: to, Demand: saved.Add(l.load(p, inventory.Running))}}
	soon := []placement.Pod{{Home: p.Host, Demand: saved, When: when}, {Home: to, Demand: saved, When: when}}
	refuses := func(c *placement.Cluster, needs []placement.Pod) (all placement.Refusal) {
		for _, need := range needs {
			if need.Demand.Memory > 0 {
				all = append(all, c.Refuses(need)...)
			}
		}
		return all
	}
	if refusal = append(refuses(l.firm, now), refuses(l.ahead, soon)...); refusal != nil {
		return false, refusal
	}
	free = refuses(l.active, now) == nil
	for i, host := range []string{p.Host, to} {
		l.firm.Add(host, now[i])
		l.active.Add(host, now[i])
		l.ahead.Add(host, soon[i])
	}
	return free, nil
}
