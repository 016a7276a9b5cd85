package search

import "slices"

// refiller is the local search that keeps every rule. It empties a few bins and
// fills them again with the most valuable items to hand. Kinds that stay out gain
// value, until they displace others that are easier to place.
type refiller struct {
	s      *solver
	p      *packing
	ks     knapsack
	weight []float64 // by kind
	// active are the bins that may be used, and idle the others.
	active, idle []int
	waiting      []int // the kinds with items left out
	kinds        []int // scratch
	before       [4][]lot
}

// refill looks for room for more items, and then for a way to do with fewer bins.
func (s *solver) refill() {
	if s.placed < s.ceiling {
		share := s.limit - s.spent
		if s.Fewest {
			share /= 2
		}
		// Weights in step with size find a place for everything, if there is one. Level
		// weights leave out the fewest otherwise.
		s.turn(share/2, func() { newRefiller(s, 0).placeMore() })
		s.turn(share/2, func() { newRefiller(s, 4).placeMore() })
	}
	if s.Fewest && !s.over() {
		newRefiller(s, 0).useFewer()
	}
}

func newRefiller(s *solver, level float64) *refiller {
	r := &refiller{s: s, p: s.restore(), weight: make([]float64, len(s.Kinds)), active: indices(len(s.Bins))}
	r.ks = knapsack{p: r.p, value: make([]float64, len(s.Kinds)), strict: true}
	for k, bulk := range s.bulk {
		r.weight[k] = level + bulk
	}
	r.listWaiting()
	return r
}

func (r *refiller) listWaiting() {
	r.waiting = r.waiting[:0]
	for k, left := range r.p.left {
		if left > 0 {
			r.waiting = append(r.waiting, k)
		}
	}
	r.s.spend(len(r.p.left))
}

func (r *refiller) placeMore() {
	// One sweep takes the easy gains, which are too many to record one by one.
	for b := 0; b < len(r.active) && r.p.placed < r.s.ceiling && !r.s.out(); b++ {
		if len(r.p.held[b]) == 0 {
			r.repack([]int{b}, []int{b})
		}
	}
	for r.s.record(r.p); r.s.placed < r.s.ceiling && !r.s.out(); r.s.record(r.p) {
		r.step()
	}
}

func (r *refiller) useFewer() {
	for r.s.used > r.s.floor && !r.s.out() {
		r.closeLightest()
		for !r.s.record(r.p) && len(r.active) > 0 && !r.s.out() {
			r.step()
		}
		if len(r.active) == 0 {
			return
		}
	}
}

// closeLightest empties one bin and sets it aside with those that are not in use.
func (r *refiller) closeLightest() {
	p := r.p
	lightest, least := -1, 0.0
	for b, lots := range p.held {
		if len(lots) > 0 && !p.Bins[b].Open {
			if load := r.worth(b) * (1 + r.s.float()/2); lightest < 0 || load < least {
				lightest, least = b, load
			}
		}
	}
	p.empty(lightest)
	r.active, r.idle = r.active[:0], r.idle[:0]
	for b := range p.Bins {
		if p.inUse(b) {
			r.active = append(r.active, b)
		} else {
			r.idle = append(r.idle, b)
		}
	}
	r.s.spend(20 * len(p.Bins))
	r.listWaiting()
}

func (r *refiller) worth(b int) float64 {
	total := 0.0
	for _, l := range r.p.held[b] {
		total += r.weight[l.kind] * float64(l.n)
	}
	return total
}

// step repacks a few bins, at times trading one of them for an idle one.
func (r *refiller) step() {
	s := r.s
	n := min(1+s.intn(len(r.before)-1), len(r.active))
	for i := range n {
		j := i + s.intn(len(r.active)-i)
		r.active[i], r.active[j] = r.active[j], r.active[i]
	}
	var buffer [len(r.before)]int
	from := append(buffer[:0], r.active[:n]...)
	if len(r.idle) > 0 && !s.Bins[from[0]].Open && s.intn(4) == 0 {
		i := s.intn(len(r.idle))
		r.active[0], r.idle[i] = r.idle[i], r.active[0]
		if !r.repack(from, r.active[:n]) {
			r.active[0], r.idle[i] = r.idle[i], r.active[0]
		}
	} else {
		r.repack(from, from)
	}
	if len(r.waiting) > 0 {
		k := r.waiting[s.intn(len(r.waiting))]
		r.weight[k] += s.bulk[k] / float64(2*len(r.active))
	}
}

// repack empties the bins from and fills the bins to. It undoes that if value was lost.
func (r *refiller) repack(from, to []int) bool {
	const mostWaiting, nodes = 24, 60
	s, p := r.s, r.p
	gain := 0.0
	r.kinds = r.kinds[:0]
	for i, b := range from {
		gain -= r.worth(b)
		r.before[i] = append(r.before[i][:0], p.held[b]...)
		for _, l := range p.held[b] {
			r.kinds = append(r.kinds, l.kind)
		}
		p.empty(b)
	}
	for i := range min(len(r.waiting), mostWaiting) {
		j := i + s.intn(len(r.waiting)-i)
		r.waiting[i], r.waiting[j] = r.waiting[j], r.waiting[i]
		r.kinds = append(r.kinds, r.waiting[i])
	}
	slices.Sort(r.kinds)
	r.kinds = slices.Compact(r.kinds)
	s.spend(100 + 30*len(r.kinds))
	for _, b := range to {
		for _, k := range r.kinds {
			r.ks.value[k] = r.weight[k] * (1 + 0.2*s.float())
		}
		r.ks.solve(b, r.kinds, nodes+len(r.kinds))
		p.put(b, r.ks.best)
		gain += r.worth(b)
	}
	if gain >= -1e-9 {
		r.listWaiting()
		return true
	}
	for _, b := range to {
		p.empty(b)
	}
	for i, b := range from {
		p.put(b, r.before[i])
	}
	return false
}
