package search

import (
	"cmp"
	"math"
	"slices"
)

const (
	sharpest                     = 180
	settlingSweeps, divingSweeps = 25, 35
	// A pattern used less than coreUse is left out of a sweep, and less than negligibleUse out of the dives.
	coreUse, negligibleUse = 1e-4, 1e-15
)

// scaling serves when bins hold so few items that all their patterns can be listed.
// It solves the covering programme over them roughly, smoothed by entropy: a pattern
// is used exp(sharpness*(price of its items - 1)) times, and each price is scaled
// until its kind is covered. It then fixes the most used patterns, a few at a time.
type scaling struct {
	s         *solver
	all, core patterns
	sharpness float64
	factor    []float64 // by kind: exp(sharpness*price), at least 1
	use       []float64 // by pattern of core
	// holders lists the patterns of core that hold each kind, once for each item.
	holders [][]int32
	left    []int
}

// newScaling returns nil if the patterns are too many.
func newScaling(s *solver) *scaling {
	all, ok := s.maximalPatterns()
	if !ok {
		return nil
	}
	return &scaling{s: s, all: all}
}

// settle finds the prices, from blunt to sharp.
func (sc *scaling) settle() {
	s := sc.s
	sc.sharpness, sc.factor = 10, make([]float64, len(s.Kinds))
	sc.left, sc.holders = make([]int, len(s.Kinds)), make([][]int32, len(s.Kinds))
	for k, kind := range s.Kinds {
		sc.left[k], sc.factor[k] = kind.Count, math.Exp(sc.sharpness*s.bulk[k]/2)
	}
	for sc.sharpness < sharpest && !s.out() {
		sc.sharpen(1.2)
		sc.chooseCore(coreUse)
		sc.sweep(settlingSweeps)
	}
	// No dive moves the prices so far that it would want the rest.
	sc.chooseCore(negligibleUse)
	sc.all, sc.core = sc.core, patterns{}
}

func (sc *scaling) sharpen(by float64) {
	sc.sharpness *= by
	for k, f := range sc.factor {
		sc.factor[k] = math.Pow(f, by)
	}
}

// chooseCore keeps the patterns that are used enough to matter, without the items that are placed.
func (sc *scaling) chooseCore(least float64) {
	sc.core, sc.use = patterns{sc.core.kinds[:0], sc.core.ends[:0]}, sc.use[:0]
	for k := range sc.holders {
		sc.holders[k] = sc.holders[k][:0]
	}
	base := math.Exp(-sc.sharpness)
	var kept []int32
	for i := range sc.all.ends {
		use, run := base, 0
		kept = kept[:0]
		for _, k := range sc.all.at(i) {
			if len(kept) == 0 || kept[len(kept)-1] != k {
				run = 0
			}
			if run++; run <= sc.left[k] {
				kept = append(kept, k)
				use *= sc.factor[k]
			}
		}
		if len(kept) > 0 && (use > least || len(sc.holders[kept[0]]) == 0 || len(sc.holders[kept[len(kept)-1]]) == 0) {
			for _, k := range kept {
				sc.holders[k] = append(sc.holders[k], int32(len(sc.use)))
			}
			sc.core.add(kept)
			sc.use = append(sc.use, use)
		}
	}
	sc.s.spend(4*len(sc.all.kinds) + 6*len(sc.core.kinds))
}

func (sc *scaling) sweep(rounds int) {
	for ; rounds > 0 && !sc.s.out(); rounds-- {
		for k, holders := range sc.holders {
			if sc.left[k] == 0 || len(holders) == 0 {
				continue
			}
			covered := 1e-30
			for _, i := range holders {
				covered += sc.use[i]
			}
			by := float64(sc.left[k]) / covered
			if sc.left[k] > 1 {
				by = math.Sqrt(by) // a pattern may hold it twice, and would overshoot
			}
			sc.rescale(k, max(min(by, 20), 1/sc.factor[k]))
			sc.s.spend(20 + 2*len(holders))
		}
	}
}

func (sc *scaling) rescale(k int, by float64) {
	sc.factor[k] *= by
	for _, i := range sc.holders[k] {
		sc.use[i] *= by
	}
}

// dive packs everything, and leaves the prices as it found them.
func (sc *scaling) dive() *packing {
	if sc.factor == nil {
		sc.settle()
	}
	s, p := sc.s, newPacking(sc.s.model, sc.s.meter)
	settled := slices.Clone(sc.factor)
	defer func() { sc.factor = settled }()
	for sc.left = p.left; p.placed < s.items && p.used < len(s.Bins) && !s.out(); {
		sc.chooseCore(coreUse)
		sc.sweep(divingSweeps)
		if !sc.fix(p, 1+(s.used-p.used)/25) {
			break
		}
	}
	return p
}

// fix fills bins with the most used patterns that do not overlap: n of them, and any that are near certain.
func (sc *scaling) fix(p *packing, n int) bool {
	var order []int
	least := slices.Max(append(sc.use, 0)) / 3
	for i, use := range sc.use {
		if use >= least {
			order, sc.use[i] = append(order, i), use*(1+0.1*sc.s.float())
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sc.use[b], sc.use[a]) })
	sc.s.spend(2*len(sc.use) + 200*len(order))
	before := p.used
	for _, i := range order {
		bin, kinds := p.used, sc.core.at(i)
		if bin == len(p.Bins) || bin >= before+n && sc.use[i] < 0.95 {
			break
		}
		if !slices.ContainsFunc(kinds, func(k int32) bool { return p.left[k] == 0 }) {
			for _, k := range kinds {
				p.add(bin, int(k), min(1, p.left[k]))
			}
		}
	}
	return p.used > before
}
