package search

import "math"

// tenure is the most moves for which an item must stay where it was put.
const tenure = 3

// overload keeps every item in a bin and lets bins overflow. It moves and swaps items
// to lessen the weighted overflow; a dimension of a bin gains weight while it overflows.
type overload struct {
	*plainSearch
	size [][]int64 // by item
	bins [][]int
	// excess is load less room, and price the weight of a unit of it, by bin and dimension.
	excess [][]int64
	price  [][]float64
	unit   []float64 // by dimension: the least price
	cost   []float64 // by bin
	full   []int     // the bins that overflow
	tabu   []int     // by item: the last move at which it may not leave its bin
	moves  int
	// mine and theirs are scratch: the excess of two bins once an item has gone from one to the other.
	mine, theirs []int64
}

// swap moves an item to a bin, and another back unless that is -1.
type swap struct {
	item, bin, back int
	change          float64
}

func newOverload(ps *plainSearch) *overload {
	o := &overload{plainSearch: ps, tabu: make([]int, len(ps.kind)), mine: make([]int64, ps.s.dims), theirs: make([]int64, ps.s.dims)}
	for _, k := range ps.kind {
		o.size = append(o.size, ps.s.size[k])
	}
	for _, room := range ps.s.room[0] {
		o.unit = append(o.unit, 1/float64(max(room, 1)))
	}
	return o
}

func (o *overload) run() {
	for !o.s.over() {
		if len(o.bins) != o.s.used-1 {
			o.reset()
		}
		if len(o.full) == 0 {
			o.record(o.bins)
		} else {
			o.step()
		}
	}
}

func (o *overload) reset() {
	s := o.s
	bins, rest := o.shrink()
	o.bins, o.full, o.cost = make([][]int, len(bins)), nil, make([]float64, len(bins))
	o.excess, o.price = grid[int64](len(bins), s.dims), grid[float64](len(bins), s.dims)
	for b, items := range bins {
		for d, room := range s.room[0] {
			o.excess[b][d], o.price[b][d] = -room, o.unit[d]
		}
		for _, i := range items {
			o.put(i, b)
		}
	}
	for _, i := range rest {
		o.put(i, s.intn(len(bins)))
	}
}

func (o *overload) put(item, b int) {
	o.bins[b] = append(o.bins[b], item)
	for d, v := range o.size[item] {
		o.excess[b][d] += v
	}
	o.reprice(b)
}

func (o *overload) take(item, b int) {
	o.bins[b] = without(o.bins[b], item)
	for d, v := range o.size[item] {
		o.excess[b][d] -= v
	}
	o.reprice(b)
}

func (o *overload) reprice(b int) {
	was := o.cost[b] > 0
	o.cost[b] = overflow(o.excess[b], o.price[b])
	if is := o.cost[b] > 0; is && !was {
		o.full = append(o.full, b)
	} else if was && !is {
		o.full = without(o.full, b)
	}
	o.s.spend(20 + 3*o.s.dims)
}

func overflow(excess []int64, price []float64) float64 {
	cost := 0.0
	for d, v := range excess {
		cost += price[d] * float64(max(v, 0))
	}
	return cost
}

func (o *overload) step() {
	s := o.s
	o.moves++
	a := o.full[s.intn(len(o.full))]
	best := swap{item: -1, change: math.Inf(1)}
	for _, item := range o.bins[a] {
		if o.tabu[item] < o.moves && !s.out() {
			o.consider(item, a, &best)
		}
	}
	if best.change > -1e-12 {
		for d, v := range o.excess[a] {
			if v > 0 {
				o.price[a][d] += 2 * o.unit[d]
			}
		}
		o.reprice(a)
	}
	if o.moves%100 == 0 {
		o.forget()
	}
	if best.item < 0 {
		return
	}
	o.take(best.item, a)
	o.put(best.item, best.bin)
	o.tabu[best.item] = o.moves + 1 + s.intn(tenure)
	if best.back >= 0 {
		o.take(best.back, best.bin)
		o.put(best.back, a)
		o.tabu[best.back] = o.moves + 1 + s.intn(tenure)
	}
}

// forget lets the weights fall back, so that they tell of recent trouble.
func (o *overload) forget() {
	for b, prices := range o.price {
		for d, unit := range o.unit {
			prices[d] = 0.95*prices[d] + 0.05*unit
		}
		o.reprice(b)
	}
}

// consider replaces best if there is a better way for item to leave bin a.
func (o *overload) consider(item, a int, best *swap) {
	size, mine := o.size[item], o.mine
	theirs, myPrice := o.theirs[:len(mine)], o.price[a][:len(mine)]
	for d, v := range size {
		mine[d] = o.excess[a][d] - v
	}
	relief := overflow(mine, myPrice) - o.cost[a]
	work, b := 0, o.s.intn(len(o.bins))
	for range o.bins {
		if b++; b == len(o.bins) {
			b = 0
		}
		work += 3
		if b == a || relief-o.cost[b] >= best.change {
			continue
		}
		price, excess := o.price[b][:len(mine)], o.excess[b][:len(mine)]
		for d, v := range size {
			theirs[d] = excess[d] + v
		}
		if change := relief + overflow(theirs, price) - o.cost[b]; change < best.change {
			*best = swap{item, b, -1, change}
		}
		before := o.cost[a] + o.cost[b]
		for _, back := range o.bins[b] {
			change := -before
			for d, v := range o.size[back][:len(mine)] {
				change += myPrice[d]*float64(max(mine[d]+v, 0)) + price[d]*float64(max(theirs[d]-v, 0))
			}
			if change < best.change && o.tabu[back] < o.moves && o.kind[back] != o.kind[item] {
				*best = swap{item, b, back, change}
			}
		}
		work += (1 + len(o.bins[b])) * (3 + 2*len(mine))
	}
	o.s.spend(work)
}
