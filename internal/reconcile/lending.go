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
	// ahead is what is promised or lent, at each moment up to the end of the longest bid.
	ahead *placement.Cluster
	times schedule
	// steady is what always runs.
	steady *placement.Cluster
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
	for _, p := range pl.latest() {
		l.count(p, p.Host)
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
		}
		if m.Live() && l.when(l.times, p.Lab) == nil {
			l.steady.Add(host, placement.Pod{Demand: size})
		}
		if m.Live() {
			l.ahead.Add(host, placement.Pod{Demand: size, When: l.when(l.times, p.Lab)})
			l.ahead.Add(host, placement.Pod{Demand: size, When: l.borrowed(l.times, p.Lab, l.Now, l.lentUntil(p, m))})
		}
	}
}

// mayRun is whether a machine holds memory, or is about to. A busy pod may start any of its machines.
func (v *view) mayRun(p *Pod, m *Machine) bool {
	if p.Move != nil {
		return slices.ContainsFunc(p.Move.Cargo, func(c Cargo) bool { return c.Machine == m.ID && c.Power != inventory.Off })
	}
	d, _ := v.domain(p, m)
	return d.Power.Active() || v.Busy[p.ID] && m.Live()
}

// lentUntil is when a machine gives back the room that it has beyond its lab's promise.
func (pl *planner) lentUntil(p *Pod, m *Machine) time.Time {
	if d, _ := pl.domain(p, m); m.Boot.Cause == FirstBoot && m.Boot.Released.IsZero() && (d.Power.Active() || pl.Busy[p.ID]) {
		return later(m.Lease.Until, pl.Now.Add(firstBootLease))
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

// hopeless is whether a bid would not fit even with every class and request out of the way.
func (l *lending) hopeless(b *bid) bool {
	p := &b.task.Pod
	return l.when(l.times, p.Lab) != nil && l.steady.Refuses(placement.Pod{Home: p.Host, Demand: l.needs(b)}) != nil
}

// lend takes room for a bid, or says why there is none. A running machine is
// never stopped for another, so a request must fit beside every class until its end.
func (l *lending) lend(b *bid) (string, placement.Refusal) {
	p := &b.task.Pod
	now := placement.Pod{Home: p.Host, Demand: l.needs(b)}
	if refusal := l.active.Refuses(now); refusal != nil {
		return "its host has no room to run it now", refusal
	}
	loan, from, until := placement.Pod{Home: p.Host}, time.Time{}, l.Now
	for _, s := range b.starts {
		if lent := later(l.Now, l.lentUntil(p, s.machine)); l.until(s).After(lent) {
			loan.Demand, until = loan.Demand.Add(s.machine.Hardware.running()), later(until, l.until(s))
			if from.IsZero() || lent.Before(from) {
				from = lent
			}
		}
	}
	if loan.When = l.borrowed(l.times, p.Lab, from, until); len(loan.When) > 0 {
		if refusal := l.ahead.Refuses(loan); refusal != nil {
			return "the room on its host is promised to others for part of that time", refusal
		}
		l.ahead.Add(p.Host, loan)
	}
	l.active.Add(p.Host, now)
	return "", nil
}

// ferry takes the room that a move needs on both its hosts, or says why there is
// none. Saved memory is loaded to be sent, and must not take what a class is about to need.
func (l *lending) ferry(p *Pod, to string) placement.Refusal {
	saved, when := l.load(p, inventory.Saved), l.borrowed(l.times, p.Lab, l.Now, l.arrives(p))
	needs := []struct {
		on *placement.Cluster
		placement.Pod
	}{
		{l.active, placement.Pod{Home: p.Host, Demand: saved}},
		{l.active, placement.Pod{Home: to, Demand: saved.Add(l.load(p, inventory.Running))}},
		{l.ahead, placement.Pod{Home: p.Host, Demand: saved, When: when}},
		{l.ahead, placement.Pod{Home: to, Demand: saved, When: when}},
	}
	for _, need := range needs {
		if refusal := need.on.Refuses(need.Pod); refusal != nil && need.Demand.Memory > 0 {
			return refusal
		}
	}
	for _, need := range needs {
		need.on.Add(need.Home, need.Pod)
	}
	return nil
}
