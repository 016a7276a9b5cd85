package search

import (
	"cmp"
	"slices"
)

const (
	// mostInFill is the most items in a bin for which exact fills are listed.
	mostInFill = 4
	mostFills  = 100_000
)

// tightDimensions returns the dimensions in which floor bins would have no room to spare.
func (s *solver) tightDimensions() []int {
	var tight []int
	for d, room := range s.room[0] {
		total := 0.0
		for k, kind := range s.Kinds {
			total += float64(kind.Count) * float64(s.size[k][d])
		}
		if total == float64(room)*float64(s.floor) {
			tight = append(tight, d)
		}
	}
	return tight
}

// filler lists the sets of items that fit a bin and fill its tight dimensions exactly.
type filler struct {
	*solver
	p     *packing
	tight []int
	salts []uint64
	order []int // the kinds, from the largest in the first tight dimension
	// bySize has the positions in order of the kinds with a given hash of their tight sizes.
	bySize map[uint64][]int
	sets   [][]lot
}

// exactFills returns none if they are of no use or too many, and some if the steps run out.
func (s *solver) exactFills() [][]lot {
	f := &filler{solver: s, tight: s.tightDimensions(), bySize: map[uint64][]int{}}
	if len(f.tight) == 0 || s.items > mostInFill*s.floor {
		return nil
	}
	f.p, f.salts, f.order = newPacking(s.model, s.meter), s.salts(s.dims), indices(len(s.Kinds))
	d := f.tight[0]
	slices.SortStableFunc(f.order, func(a, b int) int { return cmp.Compare(s.size[b][d], s.size[a][d]) })
	for at, k := range f.order {
		key := f.hash(s.size[k])
		f.bySize[key] = append(f.bySize[key], at)
	}
	f.extend(0, (s.items+s.floor-1)/s.floor)
	if len(f.sets) > mostFills {
		return nil
	}
	return f.sets
}

func (f *filler) hash(size []int64) uint64 {
	var key uint64
	for _, d := range f.tight {
		key += f.salts[d] * uint64(size[d])
	}
	return key
}

// extend adds up to places more items to the first bin, from a position in order on.
func (f *filler) extend(from, places int) {
	p, d := f.p, f.tight[0]
	f.spend(20)
	for _, at := range f.bySize[f.hash(p.free[0])] {
		if k := f.order[at]; at >= from && p.fit(0, k, min(p.left[k], 1)) > 0 {
			p.add(0, k, 1)
			f.sets = append(f.sets, slices.Clone(p.held[0]))
			p.add(0, k, -1)
		}
	}
	for at := from; places > 1 && at < len(f.order) && len(f.sets) <= mostFills && !f.out(); at++ {
		k := f.order[at]
		if f.size[k][d] < p.free[0][d]/int64(places) {
			return
		}
		if p.fit(0, k, min(p.left[k], 1)) > 0 {
			p.add(0, k, 1)
			f.extend(at, places-1)
			p.add(0, k, -1)
		}
	}
}
