package search

import (
	"math"
	"slices"
)

const (
	// smallItems is the size up to which a problem is left to branch and bound.
	smallItems = 14
	// A problem of at most fewKinds that leaves items out is given up after patience
	// steps without gain. That is a full lab, which is asked about again and again.
	fewKinds = 5
	patience = 20_000_000
)

// solver holds the best packing so far and what is proven about it. The searches share it.
type solver struct {
	*bounds
	*meter
	best         [][]lot // by bin
	placed, used int
	// ceiling is the most items that can be placed, and floor the fewest bins that hold placed of them.
	ceiling, floor int
	// relaxed bounds itemWorth*placed - (used - open), if the problem asks for the fewest bins.
	relaxed float64
}

// Solve improves on start, a feasible packing shaped like Solution.Bins or nil: it
// places more items, and then, if p.Fewest, uses fewer bins. The result is never
// worse, and depends only on the arguments unless b.Stop ends the search. With an
// empty Budget it only finds bounds.
func Solve(p Problem, start [][]int, b Budget) Solution {
	s := newSolver(p, start, b)
	s.run()
	return s.solution()
}

func newSolver(p Problem, start [][]int, b Budget) *solver {
	s := &solver{bounds: newBounds(newModel(p)), meter: newMeter(b), placed: -1, relaxed: math.Inf(1)}
	s.ceiling = s.most(len(p.Bins) - s.open)
	first := newPacking(s.model, &meter{})
	for k, bins := range start {
		for _, bin := range bins {
			if bin >= 0 {
				first.add(bin, k, 1)
			}
		}
	}
	s.record(first)
	return s
}

// run gives each search a turn, and doubles the turns for as long as there is budget.
func (s *solver) run() {
	if s.items <= smallItems {
		s.turn(100_000, s.refill)
		s.turn(200_000, s.branch)
		s.turn(2_000_000, func() { s.generateColumns() })
		s.turn(2_000_000, s.refill)
		s.turn(math.MaxInt64, s.branch)
		return
	}
	var plain *plainSearch
	priced := false
	for steps := int64(patience / 4); !s.over(); steps = min(2*steps, 1<<40) {
		before := s.placed
		if !priced {
			s.turn(2*steps, func() { priced = s.generateColumns() })
		}
		if s.plain && s.Fewest && s.placed == s.items {
			if plain == nil {
				plain = newPlainSearch(s)
			}
			plain.round(steps)
			continue
		}
		s.turn(steps*3/2, s.refill)
		s.turn(steps/2, s.branch)
		if len(s.Kinds) <= fewKinds && s.placed < s.items && s.placed == before {
			return
		}
	}
}

func (s *solver) turn(steps int64, search func()) {
	if !s.over() {
		s.within(steps, search)
	}
}

func (s *solver) optimal() bool {
	return s.placed >= s.ceiling && (!s.Fewest || s.used <= s.floor)
}

func (s *solver) over() bool { return s.optimal() || s.out() }

// record keeps p, which must be feasible, if it is the best so far.
func (s *solver) record(p *packing) bool {
	if p.placed < s.placed || p.placed == s.placed && (!s.Fewest || p.used >= s.used) {
		return false
	}
	s.keep(p)
	return true
}

func (s *solver) keep(p *packing) {
	if s.best == nil {
		s.best = make([][]lot, len(s.Bins))
	}
	for b, lots := range p.held {
		s.best[b] = append(s.best[b][:0], lots...)
		s.spend(10 + len(lots))
	}
	if p.placed > s.placed {
		s.placed = p.placed
		s.floor = max(s.floor, s.fewest(s.placed))
		s.spend(20 * len(s.Kinds) * (s.dims + 1))
		s.tighten()
	}
	s.used = p.used
}

// restore returns a copy of the best packing.
func (s *solver) restore() *packing {
	p := newPacking(s.model, s.meter)
	for b, lots := range s.best {
		p.put(b, lots)
	}
	return p
}

func (s *solver) solution() Solution {
	bins := make([][]int, len(s.Kinds))
	for b, lots := range s.best {
		for _, l := range lots {
			bins[l.kind] = append(bins[l.kind], slices.Repeat([]int{b}, l.n)...)
		}
	}
	for k, kind := range s.Kinds {
		bins[k] = append(bins[k], slices.Repeat([]int{-1}, kind.Count-len(bins[k]))...)
	}
	return Solution{Bins: bins, Used: s.used, LowerBound: s.floor, Optimal: s.optimal()}
}
