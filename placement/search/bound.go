package search

import (
	"cmp"
	"slices"
	"sort"
)

// loose widens sums of floats, so that rounding can weaken a bound but not break it.
const loose = 1 + 1e-10

// boundWork is the most that any one of the dearer bounds may cost.
const boundWork = 2_000_000

// LowerBound returns a number of bins, open ones included, below which no packing
// holds all the items. It is at most len(p.Bins), even if those cannot hold them.
func LowerBound(p Problem) int {
	m := newModel(p)
	return newBounds(m).fewest(m.items)
}

// bounds answers how many items the open bins and n others could hold at most.
type bounds struct {
	*model
	// ascending lists the kinds from the smallest, for each dimension.
	ascending [][]int
	// volume[d][n] is the most room in dimension d that the open bins and n others have.
	volume [][]float64
	// seats[k][n] is the same, counted in items of kind k. It is nil for a huge problem.
	seats [][]float64
	// apart is the size of a set of items of which no two share a bin.
	apart int
}

func newBounds(m *model) *bounds {
	bs := &bounds{model: m}
	each := make([]float64, len(m.Bins))
	for d := range m.dims {
		order := indices(len(m.Kinds))
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(m.size[a][d], m.size[b][d]) })
		for b := range each {
			each[b] = float64(m.room[b][d])
		}
		bs.ascending, bs.volume = append(bs.ascending, order), append(bs.volume, bs.largestFirst(each))
	}
	if len(m.Kinds)*(len(m.Bins)+len(m.classes)*m.dims) <= boundWork && (!m.plain || len(m.Kinds) < 100) {
		p := newPacking(m, &meter{})
		for k, kind := range m.Kinds {
			for _, class := range m.classes {
				n := p.fit(class[0], k, kind.Count)
				for _, b := range class {
					each[b] = float64(n)
				}
			}
			bs.seats = append(bs.seats, bs.largestFirst(each))
		}
	}
	if m.plain {
		bs.apart = m.clique()
	}
	return bs
}

// largestFirst returns running sums: of the open bins, and then of the others from the largest.
func (bs *bounds) largestFirst(each []float64) []float64 {
	sums := make([]float64, 1, len(each)+1)
	for b, v := range each {
		if bs.Bins[b].Open {
			sums[0] += v
		} else {
			sums = append(sums, v)
		}
	}
	slices.Sort(sums[1:])
	slices.Reverse(sums[1:])
	for i := 1; i < len(sums); i++ {
		sums[i] += sums[i-1]
	}
	return sums
}

// most bounds the items that the open bins and n others hold.
func (bs *bounds) most(n int) int {
	if n+bs.open == 0 {
		return 0
	}
	counts, total := make([]int, len(bs.Kinds)), 0
	for k, kind := range bs.Kinds {
		counts[k] = kind.Count
		if bs.seats != nil {
			counts[k] = min(kind.Count, int(bs.seats[k][n]))
		}
		total += counts[k]
	}
	for d := range bs.dims {
		total = min(total, bs.smallestIn(d, bs.volume[d][n], counts))
	}
	return min(total, bs.items-max(0, bs.apart-n))
}

// smallestIn returns how many of counts fit into room in dimension d, taking the smallest first.
func (bs *bounds) smallestIn(d int, room float64, counts []int) int {
	room *= loose
	total := 0
	for _, k := range bs.ascending[d] {
		size := float64(bs.size[k][d])
		if size*float64(counts[k]) > room {
			return total + int(room/size)
		}
		room -= size * float64(counts[k])
		total += counts[k]
	}
	return total
}

// fewest bounds the bins that hold so many items.
func (bs *bounds) fewest(items int) int {
	return bs.open + sort.Search(len(bs.Bins)-bs.open, func(n int) bool { return bs.most(n) >= items })
}

// clique greedily finds items of a plain problem that are too large to share a bin.
func (m *model) clique() int {
	order := indices(len(m.Kinds))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(m.bulk[b], m.bulk[a]) })
	var members []int
	total, work := 0, 0
	for _, k := range order {
		if m.Kinds[k].Count == 0 || slices.ContainsFunc(members, func(j int) bool { work += m.dims; return m.pair(j, k) }) {
			continue
		}
		members = append(members, k)
		if m.pair(k, k) {
			total++
		} else {
			total += m.Kinds[k].Count
		}
		if work > boundWork {
			break
		}
	}
	return total
}

// pair is whether two kinds of a plain problem fit into one bin.
func (m *model) pair(j, k int) bool {
	for d, room := range m.room[0] {
		if m.size[j][d] > room-m.size[k][d] {
			return false
		}
	}
	return true
}
