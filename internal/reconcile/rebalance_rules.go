package reconcile

import (
	"fmt"
	"slices"
	"time"

	"vclab/inventory"
	"vclab/placement"
	"vclab/placement/balance"
)

// balancer is the state of one call of Rebalance.
type balancer struct {
	*planner
	RebalanceOptions
	// sites are all the hosts, and open those that take part.
	sites, open []placement.Host
	// forecast has the peaks that are balanced. Room is checked at all of view.peaks.
	forecast schedule
	labels   []string // of the moments of view.peaks
	tenants  []*tenant
	// moves are the tenants that have moved, in order.
	moves   []*tenant
	cooling int
	// sought has the labs that another must be with.
	sought map[string]bool
	barred map[string][]placement.Objection
	// err is the first fault that package balance found in a question.
	err error
}

// tenant is a pod, and where the plan so far has it.
type tenant struct {
	*Pod
	at    string
	claim placement.Pod
	use   *balance.Use
	fixed bool
}

func newBalancer(pl *planner, o RebalanceOptions) *balancer {
	b := &balancer{
		planner: pl, RebalanceOptions: o, sites: pl.placementHosts(), labels: pl.names(pl.peaks()),
		sought: map[string]bool{}, barred: map[string][]placement.Objection{},
		// Borrowed room is passing load, so the moments that matter only to it are left out.
		forecast: newSchedule(peaks(pl.peaks().moments, time.Time{})),
	}
	for i := range pl.Labs {
		for _, name := range pl.Labs[i].With {
			b.sought[name] = true
		}
	}
	open := map[string]bool{}
	for _, h := range b.sites {
		if h.Unavailable == "" && h.Unfit == "" && !h.Draining {
			b.open, open[h.Name] = append(b.open, h), true
		}
	}
	for i := range pl.Pods {
		p := &pl.Pods[i]
		t := &tenant{Pod: p, at: p.Host, claim: b.claim(p), fixed: !open[p.Host] || b.stays(p)}
		if !t.fixed && pl.Now.Sub(p.Moved.At) < o.Cooldown {
			t.fixed = true
			b.cooling++
		}
		if use := t.claim.Use; use != (placement.Use{}) {
			t.use = &balance.Use{CPUs: use.Mean.CPUs, Memory: use.Mean.Memory}
		}
		if p.Move != nil {
			t.at = p.Move.To
		}
		b.tenants = append(b.tenants, t)
	}
	return b
}

// stays is whether a pod must be left where it is, whatever the cooldown.
func (b *balancer) stays(p *Pod) bool {
	if b.Notice > 0 && b.opensBy(p.Lab, b.Now.Add(b.Notice)) {
		return true
	}
	_, doubled := b.twins[p.ID]
	obstacle, _ := b.immovable(p, b.Now)
	wished := b.intents.latest(p.Target(), func(i Intent) bool { return i.Wish == WishMove && !i.Settled })
	return !p.Live() || p.Move != nil || p.Loan || p.Lent || doubled || obstacle != "" || wished.Wish != "" ||
		b.pause(p.Target()).Wish != "" || b.unsure(p.Lab) || b.rival != nil || b.outdated != nil
}

// from is the host that the tenant has left or is leaving, if it is not at home.
func (t *tenant) from() string {
	if t.Move != nil {
		return t.Move.From
	}
	return t.Host
}

func (t *tenant) movable() bool { return !t.fixed && t.at == t.Host }

// books adds up the promises to some of the tenants, where the plan so far has them.
func (b *balancer) books(counts func(*tenant) bool) *placement.Cluster {
	c := placement.NewCluster(b.sites, b.labels)
	for _, t := range b.tenants {
		if !counts(t) {
			continue
		}
		c.Add(t.at, t.claim)
		switch {
		case t.Move != nil:
			c.Add(t.from(), placement.Pod{Demand: t.claim.Demand, Files: t.claim.Files, When: t.claim.When})
		case t.at != t.Host:
			// The disks that it leaves are kept.
			c.Add(t.from(), placement.Pod{Demand: inventory.Resources{Disk: t.claim.Demand.Disk}, Files: t.claim.Files})
		}
	}
	return c
}

// try adds a move to the plan if the rules of placement allow it now.
func (b *balancer) try(t *tenant, to string) bool {
	request := t.claim
	request.Only, request.Barred = to, b.bars(t.Pod)
	books := b.books(func(o *tenant) bool { return o != t && (o.at == to || o.from() == to || o.Lab == t.Lab) })
	if books.Feasible(request) == 0 || b.reliedOn(t) {
		return false
	}
	t.at, b.moves = to, append(b.moves, t)
	return true
}

// reliedOn is whether the tenant is the last of its lab on a host where another must be with that lab.
func (b *balancer) reliedOn(t *tenant) bool {
	if !b.sought[t.Lab] {
		return false
	}
	relied := false
	for _, o := range b.tenants {
		if o == t || o.at != t.at {
			continue
		}
		if o.claim.Group == t.Lab {
			return false
		}
		relied = relied || slices.Contains(o.claim.With, t.Lab)
	}
	return relied
}

// undo takes back all but the first n moves.
func (b *balancer) undo(n int) {
	for _, t := range b.moves[n:] {
		t.at = t.Host
	}
	b.moves = b.moves[:n]
}

// destinations returns a function that lists the hosts that a tenant could go to
// as things stand. It only guides a search: every move must still get past try.
func (b *balancer) destinations() func(*tenant) []string {
	all, taking := b.books(func(*tenant) bool { return true }), map[string][]string{}
	return func(t *tenant) []string {
		request := t.claim
		key := fmt.Sprint(t.Lab, request.Demand, request.When, request.Files, request.Bridges)
		share := b.hosts[t.at].Labels[request.SpreadOver]
		hosts, known := taking[key+share]
		if !known {
			for _, h := range b.open {
				if all.Feasible(b.towards(t.claim, t.at, h.Name)) > 0 {
					hosts = append(hosts, h.Name)
				}
			}
			taking[key+share] = hosts
		}
		bars := b.likelyBars(t.Pod)
		// It is never nil, which would allow every host.
		return slices.DeleteFunc(append([]string{}, hosts...), func(host string) bool {
			return slices.ContainsFunc(bars, func(o placement.Objection) bool { return o.Host == host })
		})
	}
}

// likelyBars shares the work of bars among pods that are alike.
func (b *balancer) likelyBars(p *Pod) []placement.Objection {
	key := fmt.Sprint(p.Host, p.Strays)
	for i := range p.Machines {
		m := &p.Machines[i]
		d, _ := b.domain(p, m)
		key += fmt.Sprint(d.Power, m.CPUModel, m.MachineType)
	}
	if _, known := b.barred[key]; !known {
		b.barred[key] = b.bars(p)
	}
	return b.barred[key]
}
