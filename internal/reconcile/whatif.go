package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/inventory"
	"vclab/placement"
)

// The functions here answer questions with the very code that Next places pods
// with. Their Input must have a survey of each host that answers.

// Fitting is where Next would put the seats that have no pod.
type Fitting struct {
	// Placed has the new pods, and Unplaced a hold for each seat that would get none.
	Placed   []Pod
	Unplaced []Hold
	// Shortfalls are the promises to existing pods that a host cannot keep.
	Shortfalls []Hold
	// Used counts the hosts that would have a pod, and LowerBound is the fewest
	// that could. Both are 0 if there is no seat to place.
	Used, LowerBound int
}

// Fit places the seats that have no pod. It takes no notice of pauses, nor of the guard on retirement.
func Fit(in Input) Fitting {
	in.Scope, in.Intents = nil, nil
	pl := newPlanner(in)
	// What existing pods are about to grow by comes first, as in Next.
	for i := range pl.Pods {
		if p := &pl.Pods[i]; pl.hosts[p.Host].doubt == nil && !p.Lent {
			pl.amend(&Task{Pod: p.Clone()}, p)
		}
	}
	pl.plan.Holds = nil
	var f Fitting
	for _, t := range pl.enrol() {
		f.Placed = append(f.Placed, t.Pod)
	}
	f.Unplaced, f.Used, f.LowerBound, pl.plan.Holds = pl.plan.Holds, pl.placed.Used, pl.placed.LowerBound, nil
	pl.forecast()
	f.Shortfalls = pl.plan.Holds
	return f
}

// Decision is how a seat's host was, or would be, chosen.
type Decision struct {
	Target
	// Host is empty if it fits nowhere.
	Host string `json:"host"`
	// Placed is when it was; it is zero if that is yet to happen.
	Placed   time.Time           `json:"placed,omitzero"`
	PlacedBy string              `json:"placed_by,omitempty"`
	Demand   inventory.Resources `json:"demand"`
	placement.Explanation
}

// Explain replays the choice of a seat's host: on the hosts as they are now, with
// the pods that were placed before it. It returns false if there is no such seat.
func Explain(in Input, seat Target) (Decision, bool) {
	pl := newPlanner(in)
	pods := slices.Concat(pl.Pods, Fit(in).Placed)
	decision := Decision{Target: seat}
	var p Pod
	if i := slices.IndexFunc(pods, func(p Pod) bool { return p.Target() == seat }); i >= 0 {
		p = pods[i].Clone()
		if decision.Host, decision.PlacedBy = p.Host, p.PlacedBy; i < len(pl.Pods) {
			decision.Placed = p.Created
		}
		for j := range p.Machines {
			if !pods[i].Live() {
				p.Machines[j].Retired = time.Time{}
			}
		}
		// The optimiser takes no turns: each pod's host must hold it beside all the others.
		pods = slices.DeleteFunc(pods, func(o Pod) bool {
			order := cmp.Or(o.Created.Compare(p.Created), cmp.Compare(o.Turn, p.Turn))
			return o.ID == p.ID || order > 0 && (p.PlacedBy != ByOptimiser || o.Created.After(p.Created))
		})
	} else if pl.seats[seat] {
		p = pl.newPod(pl.labs[seat.Lab], seat.Seat)
	} else {
		return decision, false
	}
	// The hosts and the timetable are worked out with every pod there.
	hosts, when := pl.placementHosts(), pl.peaks()
	cluster := placement.NewCluster(hosts, pl.names(when))
	for i := range pods {
		cluster.Add(pods[i].Host, pl.demand(&pods[i]))
	}
	request := pl.request(&p)
	decision.Demand, decision.Explanation = request.Demand, cluster.Explain(request, pl.options())
	return decision, true
}

// Admits is whether a host could be given one of a lab's pods, were it up and empty.
func Admits(in Input, name, host string) bool {
	pl := newPlanner(in)
	p := pl.newPod(pl.labs[name], "")
	request := pl.request(&p)
	request.Only = host
	hosts := pl.placementHosts()
	draining := slices.ContainsFunc(hosts, func(h placement.Host) bool { return h.Name == host && h.Draining })
	return !draining && !slices.ContainsFunc(placement.NewCluster(hosts, pl.names(pl.peaks())).Refuses(request), func(o placement.Objection) bool { return o.Never })
}

// Load is what is promised to running pods, from a time until that of the next Load.
type Load struct {
	At time.Time `json:"at"`
	// Labs are those with a timetable that then run.
	Labs []string `json:"labs"`
	// Promised has other people's domains in it, and all storage.
	Promised inventory.Resources `json:"promised"`
}

// Timeline returns the whole site's load from now until a time, with the seats
// that have no pod counted in, and what the hosts can promise in all.
func Timeline(in Input, until time.Time) ([]Load, inventory.Resources) {
	pl := newPlanner(in)
	var capacity, base inventory.Resources
	for _, h := range pl.placementHosts() {
		if h.Unavailable == "" && h.Unfit == "" {
			h.Capacity.Bandwidth %= inventory.Unlimited
			capacity, base = capacity.Add(h.Capacity), base.Add(h.Foreign)
		}
	}
	byLab := map[string]inventory.Resources{}
	count := func(p *Pod) {
		d := pl.demand(p)
		base.Disk, d.Demand.Disk = base.Disk+d.Demand.Disk, 0
		if d.When == nil {
			base = base.Add(d.Demand)
		}
		byLab[p.Lab] = byLab[p.Lab].Add(d.Demand)
	}
	for i := range pl.Pods {
		count(&pl.Pods[i])
	}
	times := []time.Time{in.Now}
	for i := range pl.Labs {
		l := &pl.Labs[i]
		for _, seat := range l.Seats {
			if pl.pods[Target{Lab: l.Name, Seat: seat}] == nil {
				count(new(pl.newPod(l, seat)))
			}
		}
		for j, c := 0, pl.cycle(l.Name); c != nil && j < len(c.Sessions); j++ {
			times = append(times, c.Opens(c.Sessions[j]), c.Closes(c.Sessions[j]))
		}
	}
	bookings := slices.DeleteFunc(slices.Clone(pl.Intents), func(i Intent) bool { return i.Wish != WishBook || pl.pods[i.Target] == nil })
	for _, i := range bookings {
		times = append(times, i.opens(), i.Until)
	}
	times = slices.DeleteFunc(times, func(t time.Time) bool { return t.Before(in.Now) || !t.Before(until) })
	slices.SortFunc(times, time.Time.Compare)
	var loads []Load
	for _, at := range slices.CompactFunc(times, time.Time.Equal) {
		load := Load{At: at, Labs: []string{}, Promised: base}
		for i := range pl.Labs {
			if name := pl.Labs[i].Name; pl.cycle(name) != nil && len(pl.cycle(name).Open(at)) > 0 {
				load.Labs, load.Promised = append(load.Labs, name), load.Promised.Add(byLab[name])
			}
		}
		booked := map[Target]bool{}
		for _, i := range bookings {
			if !at.Before(i.opens()) && !i.Lapsed(at) && !slices.Contains(load.Labs, i.Target.Lab) && !booked[i.Target] {
				load.Promised, booked[i.Target] = load.Promised.Add(pl.pods[i.Target].size()), true
			}
		}
		loads = append(loads, load)
	}
	return loads, capacity
}
