package reconcile

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"vclab/inventory"
	"vclab/placement"
	"vclab/placement/balance"
)

// Package balance knows one moment and no rules. The searches here put the site
// to it one peak at a time, and keep of its answers what the real rules allow.

// A plan for fewest hosts takes at most maxRounds. One for even load gets roundsPerPeak
// more for each peak, since each peak takes a few, and may unsettle another.
const maxRounds, roundsPerPeak = 64, 8

// runs is whether the tenant is promised room at a peak of the forecast.
func (b *balancer) runs(t *tenant, peak int) bool {
	when := b.when(b.forecast, t.Lab)
	return t.Live() && (when == nil || slices.Contains(when, peak))
}

// cluster is the open hosts at one peak. Each tenant that may move is a VM, named by
// its index; all else on a host is one fixed VM. With a nil mayMove, none may.
func (b *balancer) cluster(peak int, mayMove func(*tenant) bool) balance.Cluster {
	var c balance.Cluster
	var destinations func(*tenant) []string
	if mayMove != nil {
		destinations = b.destinations()
	}
	rest, occupied := make(map[string]*balance.VM, len(b.open)), map[string]bool{}
	for _, h := range b.open {
		rest[h.Name] = &balance.VM{Host: h.Name, Promised: h.Foreign, Fixed: true, Use: &balance.Use{CPUs: float64(h.Foreign.CPUs), Memory: h.Foreign.Memory}}
		occupied[h.Name] = h.Foreign.CPUs > 0 || h.Foreign.Memory > 0
	}
	for i, t := range b.tenants {
		others := rest[t.at]
		if others == nil {
			continue
		}
		size, use := inventory.Resources{Disk: t.claim.Demand.Disk}, balance.Use{}
		if b.runs(t, peak) {
			size = t.claim.Demand
			use = *cmp.Or(t.use, &balance.Use{CPUs: float64(size.CPUs), Memory: size.Memory})
		}
		if mayMove != nil && t.movable() && mayMove(t) {
			c.VMs = append(c.VMs, balance.VM{Name: strconv.Itoa(i), Host: t.at, Promised: size, Use: new(use), Allowed: destinations(t)})
			continue
		}
		others.Promised, others.Use.CPUs, others.Use.Memory = others.Promised.Add(size), others.Use.CPUs+use.CPUs, others.Use.Memory+use.Memory
		occupied[t.at] = occupied[t.at] || t.Live()
	}
	for _, h := range b.open {
		// Storage alone keeps no host in use.
		if occupied[h.Name] {
			c.VMs = append(c.VMs, *rest[h.Name])
		} else {
			h.Capacity.Disk = max(h.Capacity.Disk-rest[h.Name].Promised.Disk, 0)
		}
		c.Hosts = append(c.Hosts, balance.Host{Name: h.Name, Capacity: h.Capacity})
	}
	return c
}

func (b *balancer) measure() evenness {
	e := make(evenness, len(b.forecast.moments))
	for peak := range e {
		f, err := balance.Measure(b.cluster(peak, nil), b.By)
		e[peak], b.err = f, cmp.Or(b.err, err)
	}
	return e
}

// left is how many more pods may move.
func (b *balancer) left() int {
	if b.MaxMoves == nil {
		return len(b.tenants) - len(b.moves)
	}
	return min(*b.MaxMoves, len(b.tenants)) - len(b.moves)
}

// proposal is a move that has yet to be tried against the rules.
type proposal struct {
	*tenant
	to string
}

func (b *balancer) propose(peak, limit int, mayMove func(*tenant) bool) []proposal {
	if !slices.ContainsFunc(b.tenants, func(t *tenant) bool { return t.movable() && mayMove(t) }) {
		return nil
	}
	c, o := b.cluster(peak, mayMove), b.Options
	// The minimum gain is asked of the whole plan. The budget is small because there may be many searches.
	o.MaxMoves, o.MinGain, o.Steps = &limit, 0, cmp.Or(o.Steps, min(max(1000*len(c.VMs), 20_000), 1_000_000))
	r, err := balance.Plan(c, o)
	b.err = cmp.Or(b.err, err)
	proposals := make([]proposal, len(r.Moves))
	for n, m := range r.Moves {
		i, _ := strconv.Atoi(m.VM) // only the VMs that cluster numbered can move
		proposals[n] = proposal{b.tenants[i], m.To}
	}
	return proposals
}

// replay makes the moves that it can, and returns the rest. One move may clear the way for an earlier one.
func replay(proposals []proposal, move func(proposal) bool) []proposal {
	for before := -1; before != len(proposals); {
		var refused []proposal
		for _, p := range proposals {
			if !move(p) {
				refused = append(refused, p)
			}
		}
		before, proposals = len(proposals), refused
	}
	return proposals
}

// even works on the worst peak that can still be bettered, until there is none.
func (b *balancer) even(now evenness) {
	stuck := make([]bool, len(now))
	for range maxRounds + roundsPerPeak*len(now) {
		worst, total := -1, 0.0
		for peak, f := range now {
			if !stuck[peak] && f.Imbalance > b.Above {
				if total += f.Imbalance; worst < 0 || f.Imbalance > now[worst].Imbalance {
					worst = peak
				}
			}
		}
		if worst < 0 || b.left() <= 0 {
			return
		}
		// The peaks share a limit by how uneven they are. A swap takes two.
		limit := b.left()
		if b.MaxMoves != nil {
			limit = min(limit, max(2, int(math.Ceil(float64(limit)*now[worst].Imbalance/total))))
		}
		next := b.improve(now, worst, limit)
		if stuck[worst] = next == nil; next != nil {
			now = next
		}
	}
}

// improve evens out one peak if that betters the forecast as a whole, and returns the new figures, or nil.
func (b *balancer) improve(now evenness, peak, limit int) evenness {
	running := func(t *tenant) bool { return b.runs(t, peak) && !b.reliedOn(t) }
	choices := []func(*tenant) bool{running}
	// Moving a pod that runs at other peaks too may do more harm there than good here.
	alone := func(t *tenant) bool { return running(t) && len(b.when(b.forecast, t.Lab)) == 1 }
	if len(now) > 1 && slices.ContainsFunc(b.tenants, func(t *tenant) bool { return t.movable() && running(t) && !alone(t) }) {
		choices = append(choices, alone)
	}
	for _, mayMove := range choices {
		kept := len(b.moves)
		replay(b.propose(peak, limit, mayMove), func(p proposal) bool { return b.try(p.tenant, p.to) })
		if len(b.moves) == kept {
			return nil
		}
		if next := b.measure(); next.betters(now) {
			return next
		}
		b.undo(kept)
	}
	return nil
}

// consolidate empties hosts, each wholly or not at all. When the rules or another
// peak keep it from emptying one that was proposed, it asks again without that one.
func (b *balancer) consolidate() {
	peak, keep := b.fullest(), map[string]bool{}
	var best []proposal
	fewest := b.hostsInUse()
	for range maxRounds {
		proposals := b.propose(peak, b.left(), func(t *tenant) bool { return !keep[t.at] })
		refused := b.evacuate(proposals)
		if len(refused) > 0 {
			keep[refused[0].Host] = true
		}
		// What is left of this proposal may be all that can be had.
		for rest := refused; len(rest) > 0; rest = b.evacuate(proposals) {
			b.undo(0)
			proposals = slices.DeleteFunc(proposals, func(p proposal) bool { return p.Host == rest[0].Host })
		}
		if n := b.hostsInUse(); n < fewest {
			fewest, best = n, nil
			for _, t := range b.moves {
				best = append(best, proposal{t, t.at})
			}
		}
		if b.undo(0); len(refused) == 0 {
			break
		}
	}
	for _, p := range best {
		p.at, b.moves = p.to, append(b.moves, p.tenant)
	}
}

// evacuate makes the proposed moves, and returns those that it could not. A pod that
// its proposed host refuses may go to any other that is to stay in use.
func (b *balancer) evacuate(proposals []proposal) []proposal {
	moving, staying := map[*tenant]bool{}, map[string]bool{}
	for _, p := range proposals {
		moving[p.tenant], staying[p.to] = true, true
	}
	for _, t := range b.tenants {
		staying[t.at] = staying[t.at] || t.Live() && !moving[t]
	}
	return replay(proposals, func(p proposal) bool {
		return b.try(p.tenant, p.to) || slices.ContainsFunc(b.open, func(h placement.Host) bool {
			return (staying[h.Name] || h.Foreign.Memory > 0) && h.Name != p.to && b.try(p.tenant, h.Name)
		})
	})
}

func (b *balancer) hostsInUse() int { return len(b.cluster(0, nil).VMs) }

// fullest returns the peak at which most memory is promised.
func (b *balancer) fullest() int {
	memory := make([]inventory.Bytes, len(b.forecast.moments))
	for peak := range memory {
		for _, vm := range b.cluster(peak, nil).VMs {
			memory[peak] += vm.Promised.Memory
		}
	}
	return slices.Index(memory, slices.Max(memory))
}
