package balance

import (
	"cmp"
	"math"
	"slices"

	"vclab/inventory"
)

// consolidate empties hosts one at a time, in several ways, and keeps the best result.
func (m *model) consolidate(steps int) []move {
	cheapest := func(a, b int) int { return m.hosts[a].vms - m.hosts[b].vms }
	smallest := func(a, b int) int {
		x, y := m.hosts[a].per, m.hosts[b].per
		return cmp.Or(cmp.Compare(y[0]*y[1], x[0]*x[1]), cheapest(a, b))
	}
	var best []move
	kept := m.after(nil)
	for _, way := range []struct {
		first func(a, b int) int
		// Filling an empty host pays if it is large enough to free two others.
		useEmpty bool
	}{{cheapest, false}, {smallest, false}, {smallest, true}} {
		p := packer{state: m.after(nil), open: make([]bool, len(m.hosts)), steps: steps}
		var candidates []int
		for h := range m.hosts {
			p.open[h] = way.useEmpty || m.hosts[h].vms > 0
			if p.open[h] && m.canEmpty(h) {
				candidates = append(candidates, h)
			}
		}
		slices.SortStableFunc(candidates, way.first)
		for _, h := range candidates {
			p.empty(h)
		}
		p.tidy()
		moves := m.order(p.net())
		if s := m.after(moves); cmp.Or(s.inUse()-kept.inUse(), s.spent-kept.spent) < 0 {
			best, kept = moves, s
		}
	}
	return best
}

func (m *model) canEmpty(h int) bool {
	movable := 0
	for _, i := range m.residents[h] {
		movable += len(m.units[i].vms)
	}
	return movable == m.hosts[h].vms
}

// tidy takes back the moves that emptied nothing.
func (s *state) tidy() {
	for before := -1; before != len(s.away); {
		before = len(s.away)
		for _, mv := range s.net() {
			if home := s.units[mv.unit].home; s.on[home].vms > 0 && (s.on[home].guests == 0 || s.hasRoom(mv.unit, home)) {
				s.put(mv.unit, home)
			}
		}
	}
}

type packer struct {
	*state
	random
	// open says which hosts may still take units.
	open []bool
	// steps is what is left of the budget for repairs.
	steps int
}

// empty closes host h if its units can be found room, and otherwise changes nothing.
func (p *packer) empty(h int) {
	var leaving []int
	extra := 0
	for i, at := range p.at {
		if at == h {
			leaving, extra = append(leaving, i), extra+p.extra(i, none)
		}
	}
	if p.open[h] = false; p.spent+extra > p.limit || !p.enoughRoom() {
		p.open[h] = true
		return
	}
	slices.SortStableFunc(leaving, func(i, j int) int { return cmp.Compare(p.bulk(h, p.units[j].size), p.bulk(h, p.units[i].size)) })
	before, placed, crowded := p.net(), true, false
	for _, i := range leaving {
		to := p.roomiest(i)
		if placed = to != none; !placed {
			break
		}
		p.put(i, to)
		crowded = crowded || !p.sound(to)
	}
	if placed && (!crowded || p.repair() && len(p.order(p.net())) == len(p.away)) {
		return
	}
	p.state, p.open[h] = p.after(before), true
}

// enoughRoom is whether the open hosts could hold everything if VMs could be cut up.
func (p *packer) enoughRoom() bool {
	var free inventory.Resources
	for h, t := range p.on {
		if free = free.Sub(t.promised); p.open[h] {
			c := p.hosts[h].capacity
			free = free.Add(t.promised.Max(inventory.Resources{CPUs: c.CPUs, Memory: c.Memory}))
		}
	}
	return free.CPUs >= 0 && free.Memory >= 0
}

// bulk is the largest part that r takes of any resource of host h.
func (m *model) bulk(h int, r inventory.Resources) float64 {
	c := &m.hosts[h].capacity
	return max(float64(r.CPUs)/float64(c.CPUs), float64(r.Memory)/float64(c.Memory),
		float64(r.Disk)/float64(max(c.Disk, 1)), float64(r.Bandwidth)/float64(max(c.Bandwidth, 1)))
}

// roomiest is the open host that unit i leaves least full, even if that is too full.
func (p *packer) roomiest(i int) int {
	best, least, u := none, math.Inf(1), &p.units[i]
	for h, open := range p.open {
		if open && u.allows(h) {
			if full := p.bulk(h, p.on[h].promised.Add(u.size)); full < least {
				best, least = h, full
			}
		}
	}
	return best
}

// excess is how far a host is from being sound. The constant favours having few such hosts.
func (p *packer) excess(h int) float64 {
	if p.sound(h) {
		return 0
	}
	return p.bulk(h, p.on[h].promised) - 1 + 0.005
}

// repair shifts and swaps units among the open hosts until none is too full, or its part of the budget is gone.
func (p *packer) repair() bool {
	const heat, price = 0.002, 0.008
	var open []int
	unsound := 0
	for h := range p.hosts {
		if p.open[h] {
			open, unsound = append(open, h), unsound+p.unsound(h)
		}
	}
	for floor := p.steps - p.steps/4; unsound > 0 && p.steps > floor; p.steps-- {
		i, j, to := p.below(len(p.units)), none, open[p.below(len(open))]
		if len(p.away) > 0 && p.below(4) > 0 {
			i = p.away[p.below(len(p.away))]
		}
		if p.below(3) > 0 {
			j = p.below(len(p.units))
			to = p.at[j]
		}
		from := p.at[i]
		if from == to || !p.open[from] || !p.open[to] || !p.units[i].allows(to) || j != none && !p.units[j].allows(from) {
			continue
		}
		was, wasUnsound := p.excess(from)+p.excess(to)+price*float64(p.spent), p.unsound(from)+p.unsound(to)
		if p.put(i, to); j != none {
			p.put(j, from)
		}
		worse := p.excess(from) + p.excess(to) + price*float64(p.spent) - was
		if p.spent <= p.limit && (worse <= 0 || worse < 8*heat && p.fraction() < math.Exp(-worse/heat)) {
			unsound += p.unsound(from) + p.unsound(to) - wasUnsound
		} else if p.put(i, from); j != none {
			p.put(j, to)
		}
	}
	return unsound == 0
}

func (p *packer) unsound(h int) int {
	if p.sound(h) {
		return 0
	}
	return 1
}
