package search

import (
	"math"
	"slices"
)

const (
	mostPricedKinds = 100
	mostRows        = 1000
	// Pricing tries quickNodes first, and thoroughNodes only once that finds nothing.
	quickNodes, thoroughNodes = 200, 20_000
)

// master is the linear programme over whole bins, after Gilmore and Gomory. Its
// rows are the kinds, the quotas and the classes of bins, so its size does not grow
// with the number of like items or like bins.
type master struct {
	s     *solver
	p     *packing // what has been fixed so far
	ks    knapsack
	kinds []int
	empty [][]int // by class: the bins that are not fixed yet
	pool  []*column
}

// itemWorth is how many bins an item is worth: more than there are.
func (s *solver) itemWorth() float64 { return 16 * float64(len(s.Bins)+1) }

// tighten draws both bounds from relaxed.
func (s *solver) tighten() {
	if math.IsInf(s.relaxed, 1) {
		return
	}
	relaxed := s.relaxed*(1+1e-13) + 1e-4
	s.ceiling = min(s.ceiling, int((relaxed+float64(len(s.Bins)-s.open))/s.itemWorth()))
	if s.Fewest {
		s.floor = max(s.floor, s.open+int(math.Ceil(s.itemWorth()*float64(s.placed)-relaxed)))
	}
}

// generateColumns solves the relaxation, fixes the bins that it fills whole, and
// repeats that with the rest. It reports false if more steps would take it further.
func (s *solver) generateColumns() bool {
	if len(s.Kinds) > mostPricedKinds || len(s.Kinds)+len(s.Quotas)+len(s.classes) > mostRows ||
		len(s.Kinds) > smallItems && s.items < 3*len(s.Kinds) {
		return true
	}
	m := &master{s: s, p: newPacking(s.model, s.meter), kinds: indices(len(s.Kinds)), empty: slices.Clone(s.classes)}
	m.ks = knapsack{p: m.p, value: make([]float64, len(s.Kinds))}
	for root := true; !s.over() && m.p.placed < s.items; root = false {
		if !m.fix(m.relax(root)) {
			break
		}
		s.record(m.p)
	}
	return !s.out()
}

func (m *master) classRow(c int) int { return len(m.s.Kinds) + len(m.s.Quotas) + c }

// relax solves the programme for what is not fixed. At the root that yields bounds.
func (m *master) relax(root bool) *simplex {
	var limits []float64
	for _, n := range slices.Concat(m.p.left, m.p.quota) {
		limits = append(limits, float64(n))
	}
	for _, bins := range m.empty {
		limits = append(limits, float64(len(bins)))
	}
	m.pool = slices.DeleteFunc(m.pool, func(c *column) bool {
		return slices.ContainsFunc(c.cells, func(e cell) bool { return e.n > limits[e.row] })
	})
	lp := newSimplex(m.s.meter, limits)
	for nodes := quickNodes; !m.s.over(); {
		lp.optimise(m.pool)
		known := len(m.pool)
		bound := m.price(lp, nodes)
		if root && bound < m.s.relaxed {
			m.s.relaxed = bound
			m.s.tighten()
		}
		switch {
		case len(m.pool) > known:
			nodes = quickNodes
		case nodes == quickNodes && root && math.IsInf(bound, 1):
			nodes = thoroughNodes
		default:
			return lp
		}
	}
	return lp
}

// price adds the best column of each class, if it gains. It returns the Lagrangian
// bound, which holds for any prices, however inexact, or infinity if it cannot tell.
func (m *master) price(lp *simplex, nodes int) float64 {
	s, bound := m.s, 0.0
	prices := make([]float64, m.classRow(0))
	for i, n := range slices.Concat(m.p.left, m.p.quota) {
		prices[i] = max(lp.dual[i], 0)
		bound += prices[i] * float64(n)
	}
	for c, bins := range m.empty {
		if len(bins) == 0 {
			continue
		}
		for k := range s.Kinds {
			m.ks.value[k] = s.itemWorth() - prices[k]
			for _, q := range s.kindQuotas[k] {
				if s.limits(q, bins[0]) {
					m.ks.value[k] -= prices[len(s.Kinds)+q]
				}
			}
		}
		if !m.ks.solve(bins[0], m.kinds, nodes) {
			bound = math.Inf(1)
		}
		cost := float64(bit(s.Fewest && !s.Bins[bins[0]].Open))
		bound += float64(len(bins)) * max(0, m.ks.worth+1e-8-cost)
		if col := m.column(c, m.ks.best, cost); lp.gain(col) > 100*epsilon {
			m.pool = append(m.pool, col)
		}
		if s.out() {
			return math.Inf(1)
		}
	}
	return bound
}

func (m *master) column(class int, lots []lot, cost float64) *column {
	s := m.s
	c := &column{class: class, lots: slices.Clone(lots), worth: -cost, cells: []cell{{m.classRow(class), 1}}}
	for _, l := range lots {
		c.worth += s.itemWorth() * float64(l.n)
		c.cells = append(c.cells, cell{l.kind, float64(l.n)})
		for _, q := range s.kindQuotas[l.kind] {
			if s.limits(q, s.classes[class][0]) {
				c.cells = append(c.cells, cell{len(s.Kinds) + q, float64(l.n)})
			}
		}
	}
	s.spend(200)
	return c
}

// fix fills the bins that lp fills whole or, failing that, the one that it fills most.
func (m *master) fix(lp *simplex) bool {
	fixed, most := false, -1
	for i, c := range lp.basis {
		if c == nil || len(c.lots) == 0 {
			continue
		}
		for n := int(lp.level[i] + 1e-3); n > 0 && m.take(c); n-- {
			fixed = true
		}
		if most < 0 || lp.level[i] > lp.level[most] {
			most = i
		}
	}
	return fixed || most >= 0 && m.take(lp.basis[most])
}

func (m *master) take(c *column) bool {
	bins := m.empty[c.class]
	if len(bins) == 0 {
		return false
	}
	m.p.offer(bins[0], c.lots)
	m.empty[c.class] = bins[1:]
	return true
}
