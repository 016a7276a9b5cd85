package search

import (
	"cmp"
	"slices"
)

const (
	// mostRemembered caps each table of the branch and bound, at some tens of megabytes.
	mostRemembered = 1 << 19
	// deepest caps bins times kinds, which is the depth of its recursion.
	deepest = 100_000
)

// tree is an exact branch and bound that fills one bin after another, trying the
// contents of each in falling lexicographic order. Each of its cuts spares the
// lexicographically greatest of the optimal packings, so they may be combined.
type tree struct {
	s           *solver
	p           *packing
	bins, kinds []int // in the order of search
	// twin is whether the bin at each position is interchangeable with the one before.
	twin []bool
	// opened, closed and largest are, from each position on, the room of the open
	// bins, the room of the others, and the most that one of those has.
	opened, closed, largest [][]float64
	// seats is, from each position on, how many of each kind could be placed.
	seats [][]int
	// expires is the last position that each quota covers.
	expires []int
	// seen has the fewest bins with which a state was reached, and verdicts what
	// Accept said of a bin. The keys are 64-bit hashes made from salts.
	seen                         map[uint64]int
	verdicts                     map[uint64]bool
	kindSalt, binSalt, quotaSalt []uint64
	counts                       []int
	cut                          bool // by the budget
}

// branch searches exhaustively, and closes the bounds if it gets to the end.
func (s *solver) branch() {
	if len(s.Bins)*len(s.Kinds) > deepest || len(s.Bins)*len(s.Kinds)*s.dims > boundWork {
		return
	}
	t := newTree(s)
	t.enter(0)
	if !t.cut {
		s.ceiling = s.placed
		if s.Fewest {
			s.floor = s.used
		}
	}
}

func newTree(s *solver) *tree {
	t := &tree{
		s: s, p: newPacking(s.model, s.meter), kinds: indices(len(s.Kinds)),
		seen: map[uint64]int{}, verdicts: map[uint64]bool{},
		counts: make([]int, len(s.Kinds)), expires: make([]int, len(s.Quotas)),
		kindSalt: s.salts(len(s.Kinds)), binSalt: s.salts(len(s.Bins)), quotaSalt: s.salts(len(s.Quotas)),
	}
	slices.SortStableFunc(t.kinds, func(a, b int) int { return cmp.Compare(s.bulk[b], s.bulk[a]) })
	for _, class := range s.classes {
		for i, b := range class {
			for _, q := range s.binQuotas[b] {
				t.expires[q] = len(t.bins)
			}
			t.bins, t.twin = append(t.bins, b), append(t.twin, i > 0 && s.Accept == nil)
		}
	}
	n := len(t.bins)
	t.opened, t.closed, t.largest = grid[float64](n+1, s.dims), grid[float64](n+1, s.dims), grid[float64](n+1, s.dims)
	t.seats = grid[int](n+1, len(s.Kinds))
	for i, b := range slices.Backward(t.bins) {
		for d, v := range s.room[b] {
			open := float64(v) * float64(bit(s.Bins[b].Open))
			t.opened[i][d] = t.opened[i+1][d] + open
			t.closed[i][d] = t.closed[i+1][d] + (float64(v) - open)
			t.largest[i][d] = max(t.largest[i+1][d], float64(v)-open)
		}
		for k, kind := range s.Kinds {
			t.seats[i][k] = t.seats[i+1][k] + t.p.fit(b, k, kind.Count)
		}
	}
	return t
}

func (m *meter) salts(n int) []uint64 {
	salts := make([]uint64, n)
	for i := range salts {
		salts[i] = m.random()
	}
	return salts
}

// enter searches the bins from position i on.
func (t *tree) enter(i int) {
	t.s.record(t.p)
	if i < len(t.bins) && t.promising(i) && t.fresh(i) {
		t.fill(i, 0, t.twin[i])
	}
}

func (t *tree) promising(i int) bool {
	s, p := t.s, t.p
	reach := p.placed + t.most(i, len(t.bins))
	if min(reach, s.ceiling) > s.placed {
		return true
	}
	spare := s.used - 1 - p.used
	return s.Fewest && reach >= s.placed && spare >= 0 && p.placed+t.most(i, spare) >= s.placed
}

// most bounds the items that the open bins from position i on, and n others, can still take.
func (t *tree) most(i, n int) int {
	t.s.spend(5 + len(t.kinds)*(t.s.dims+1))
	total := 0
	for k, left := range t.p.left {
		t.counts[k] = min(left, t.seats[i][k])
		total += t.counts[k]
	}
	for d := range t.s.dims {
		room := t.opened[i][d] + min(t.closed[i][d], float64(n)*t.largest[i][d])
		total = min(total, t.s.smallestIn(d, room, t.counts))
	}
	return total
}

// fresh is whether no earlier path left the same to do with as few bins.
func (t *tree) fresh(i int) bool {
	t.s.spend(25 + len(t.kinds) + len(t.expires))
	key := t.binSalt[i]
	for k, left := range t.p.left {
		key += t.kindSalt[k] * uint64(left)
	}
	for q, last := range t.expires {
		if last >= i {
			key += t.quotaSalt[q] * uint64(min(t.p.quota[q], t.demand(q)))
		}
	}
	used, known := t.seen[key]
	if known && (used <= t.p.used || !t.s.Fewest) {
		return false
	}
	if known || len(t.seen) < mostRemembered {
		t.seen[key] = t.p.used
	}
	return true
}

// fill chooses how many of the j-th and later kinds go into the bin at position i.
// While tied, that bin equals its twin so far, and may not exceed it.
func (t *tree) fill(i, j int, tied bool) {
	p, b := t.p, t.bins[i]
	for ; j < len(t.kinds); j++ {
		k, limit := t.kinds[j], -1
		n := p.left[k]
		if tied {
			limit = p.count(t.bins[i-1], k)
			n = min(n, limit)
		}
		if n > 0 {
			n = p.fit(b, k, n)
		}
		for p.add(b, k, n); n > 0; n-- {
			if t.cut = t.cut || t.s.over(); t.cut {
				p.add(b, k, -n)
				return
			}
			if t.accepted(b) {
				t.fill(i, j+1, n == limit)
			}
			p.add(b, k, -1)
		}
		tied = limit == 0
	}
	t.s.spend(5 + len(t.kinds))
	if !t.cut && p.needsMet(b) && t.maximal(b) {
		t.enter(i + 1)
	}
}

// maximal is false if b has room for an item that no later bin could be the worse for losing.
func (t *tree) maximal(b int) bool {
	p := t.p
	if p.Fewest && !p.inUse(b) {
		return true
	}
	for _, k := range slices.Backward(t.kinds) {
		if p.left[k] == 0 || p.needed[k] || p.fit(b, k, 1) == 0 ||
			slices.ContainsFunc(p.kindQuotas[k], func(q int) bool { return p.limits(q, b) && p.quota[q] < t.demand(q) }) {
			continue
		}
		p.add(b, k, 1)
		fits := p.needsMet(b) && t.accepted(b)
		p.add(b, k, -1)
		if fits {
			return false
		}
	}
	return true
}

// demand is the most that could still be drawn on quota q.
func (t *tree) demand(q int) int {
	total := 0
	for _, k := range t.s.Quotas[q].Kinds {
		total += t.p.left[k]
	}
	t.s.spend(len(t.s.Quotas[q].Kinds))
	return total
}

// accepted asks Accept only once about the same bin and contents.
func (t *tree) accepted(b int) bool {
	if t.s.Accept == nil {
		return true
	}
	t.s.spend(20)
	key := t.binSalt[b]
	for _, l := range t.p.held[b] {
		key += t.kindSalt[l.kind] * uint64(l.n)
	}
	ok, known := t.verdicts[key]
	if !known {
		ok = t.p.accepted(b)
		if len(t.verdicts) < mostRemembered {
			t.verdicts[key] = ok
		}
	}
	return ok
}
