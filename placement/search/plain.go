package search

// plainSearch runs the searches that serve only like bins without rules, and keeps
// their state from one round to the next.
type plainSearch struct {
	s        *solver
	kind     []int // by item
	overload *overload
	listed   bool
	scaling  *scaling // nil until listed, and after that if the patterns were too many
	cover    *cover   // nil until there have been steps enough to list its sets
}

func newPlainSearch(s *solver) *plainSearch {
	ps := &plainSearch{s: s}
	for k, kind := range s.Kinds {
		for range kind.Count {
			ps.kind = append(ps.kind, k)
		}
	}
	ps.overload = newOverload(ps)
	return ps
}

// round gives a turn to each search that applies. Those that cannot be resumed
// wait for a round that is long enough, and then get what they need.
func (ps *plainSearch) round(steps int64) {
	const shortest, listing, dive = 10_000_000, 200_000_000, 1_000_000_000
	s := ps.s
	if ps.cover == nil {
		s.turn(4*steps, func() { ps.cover = newCover(s) })
	}
	if ps.cover != nil {
		s.turn(8*steps, ps.cover.run)
	}
	s.turn(2*steps, ps.overload.run)
	if !ps.listed && steps >= shortest && s.items <= mostInFill*s.used {
		ps.listed = true
		s.turn(listing, func() { ps.scaling = newScaling(s) })
	}
	if ps.scaling != nil {
		s.turn(dive, ps.dive)
		s.turn(steps, ps.overload.run)
		s.turn(dive, ps.dive)
	}
	if s.items <= 4*smallItems {
		s.turn(steps/2, s.branch)
	}
}

// dive also takes a packing that is only as good as the best, since it is a better one to go on from.
func (ps *plainSearch) dive() {
	if p := ps.scaling.dive(); p.placed == ps.s.items && p.used <= ps.s.used {
		ps.s.keep(p)
		ps.overload.bins = nil
	}
}

// shrink returns the items in each bin of the best packing but the lightest, and the items of that.
func (ps *plainSearch) shrink() (bins [][]int, rest []int) {
	s := ps.s
	next := make([]int, len(s.Kinds))
	for k := 1; k < len(next); k++ {
		next[k] = next[k-1] + s.Kinds[k-1].Count
	}
	lightest, least := 0, 2.0
	for _, lots := range s.best {
		var items []int
		load := 0.0
		for _, l := range lots {
			for range l.n {
				items = append(items, next[l.kind])
				next[l.kind]++
				load += s.bulk[l.kind]
			}
		}
		if len(items) > 0 {
			if load < least {
				lightest, least = len(bins), load
			}
			bins = append(bins, items)
		}
	}
	s.spend(30 * s.items)
	rest, bins[lightest] = bins[lightest], bins[len(bins)-1]
	return bins[:len(bins)-1], rest
}

// record offers the solver a packing, given as the items in each bin.
func (ps *plainSearch) record(bins [][]int) {
	p := newPacking(ps.s.model, ps.s.meter)
	for b, items := range bins {
		for _, i := range items {
			p.add(b, ps.kind[i], p.fit(b, ps.kind[i], 1))
		}
	}
	ps.s.record(p)
}

// without removes v from list, and does not keep the order.
func without(list []int, v int) []int {
	last := len(list) - 1
	for i, w := range list {
		if w == v {
			list[i] = list[last]
			break
		}
	}
	return list[:last]
}
