package search

import "math"

// ejector keeps every bin feasible and some items out. It puts one of those in at a
// time, in place of up to two of the least weight. Items gain weight while they wait.
type ejector struct {
	*plainSearch
	size    [][]int64 // by item
	weight  []float64 // by item
	tabu    []int     // by item: the last move at which it may not be taken out
	bins    [][]int
	free    [][]int64
	waiting []int
	short   []int64 // scratch
	moves   int
}

// exchange puts an item into a bin in place of others, which are -1 if there is none.
type exchange struct {
	item, bin int
	out       [2]int
	gain      float64
}

func newEjector(ps *plainSearch) *ejector {
	e := &ejector{plainSearch: ps, tabu: make([]int, len(ps.kind)), weight: make([]float64, len(ps.kind)), short: make([]int64, ps.s.dims)}
	for _, k := range ps.kind {
		e.size = append(e.size, ps.s.size[k])
	}
	return e
}

func (e *ejector) run() {
	for !e.s.over() {
		if len(e.bins) != e.s.used-1 {
			e.reset()
		}
		e.step()
		if len(e.waiting) == 0 {
			e.record(e.bins)
		}
	}
}

func (e *ejector) reset() {
	e.bins, e.waiting = e.shrink()
	e.free = grid[int64](len(e.bins), e.s.dims)
	for b, items := range e.bins {
		copy(e.free[b], e.s.room[0])
		for _, i := range items {
			e.charge(b, i, 1)
		}
	}
	for i, k := range e.kind {
		e.weight[i] = e.s.bulk[k]
	}
}

func (e *ejector) charge(b, item int, sign int64) {
	for d, v := range e.size[item] {
		e.free[b][d] -= sign * v
	}
}

func (e *ejector) step() {
	s := e.s
	e.moves++
	best := exchange{item: -1, gain: math.Inf(-1)}
	for n := range min(len(e.waiting), int(T[4])) {
		j := n + s.intn(len(e.waiting)-n)
		e.waiting[n], e.waiting[j] = e.waiting[j], e.waiting[n]
		item, b := e.waiting[n], s.intn(len(e.bins))
		for range e.bins {
			e.consider(item, b, &best)
			if b++; b == len(e.bins) {
				b = 0
			}
		}
		if best.gain <= 0 {
			e.weight[item] += T[2] * s.bulk[e.kind[item]] * (0.5 + s.float())
		}
	}
	if best.item < 0 || best.gain <= 0 && T[8] == 0 {
		return
	}
	e.waiting = without(e.waiting, best.item)
	for _, i := range best.out {
		if i >= 0 {
			e.bins[best.bin] = without(e.bins[best.bin], i)
			e.charge(best.bin, i, -1)
			e.waiting = append(e.waiting, i)
		}
	}
	e.bins[best.bin] = append(e.bins[best.bin], best.item)
	e.charge(best.bin, best.item, 1)
	e.tabu[best.item] = e.moves + 1 + s.intn(int(T[3]))
}

// consider replaces best if item can enter bin b with more gain.
func (e *ejector) consider(item, b int, best *exchange) {
	short, items, worst := e.short, e.bins[b], int64(0)
	for d, v := range e.size[item] {
		short[d] = v - e.free[b][d]
		worst = max(worst, short[d])
	}
	work := 8 + 2*len(short)
	if w := e.weight[item]; worst == 0 && w > best.gain {
		*best = exchange{item, b, [2]int{-1, -1}, w}
	}
	for x, i := range items {
		gain := e.weight[item] - e.weight[i]
		work += 4
		if gain <= best.gain || e.tabu[i] >= e.moves || e.kind[i] == e.kind[item] {
			continue
		}
		first := e.size[i]
		work += 5 + len(short) + 3*x
		if atMost(short, first) {
			*best = exchange{item, b, [2]int{i, -1}, gain}
			continue
		}
		for _, j := range items[:x] {
			if g := gain - e.weight[j]; g > best.gain && e.tabu[j] < e.moves && covers(first, e.size[j], short) {
				*best = exchange{item, b, [2]int{i, j}, g}
			}
		}
	}
	e.s.spend(work)
}

// covers is whether a and b together are at least short.
func covers(a, b, short []int64) bool {
	for d, v := range short {
		if a[d]+b[d] < v {
			return false
		}
	}
	return true
}
