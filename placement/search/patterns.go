package search

import (
	"cmp"
	"slices"
)

// mostPatterns caps the list of patterns, at about ten megabytes.
const mostPatterns = 400_000

// patterns is a list of contents for a bin, each a sorted run of kinds with repeats.
type patterns struct {
	kinds []int32
	ends  []int32
}

func (ps *patterns) add(kinds []int32) {
	ps.kinds = append(ps.kinds, kinds...)
	ps.ends = append(ps.ends, int32(len(ps.kinds)))
}

func (ps *patterns) at(i int) []int32 {
	if i == 0 {
		return ps.kinds[:ps.ends[0]]
	}
	return ps.kinds[ps.ends[i-1]:ps.ends[i]]
}

// lister lists the contents of a plain bin to which nothing can be added.
type lister struct {
	*solver
	found  patterns
	chosen []int32
	free   []int64
	left   []int
	rank   []int   // by kind, from the bulkiest
	stack  []int32 // for each depth, the kinds that still fit
}

// maximalPatterns reports false if there are too many for the steps or for memory.
func (s *solver) maximalPatterns() (patterns, bool) {
	l := &lister{solver: s, free: slices.Clone(s.room[0]), rank: make([]int, len(s.Kinds))}
	for k, kind := range s.Kinds {
		l.left = append(l.left, kind.Count)
		if kind.Count > 0 {
			l.stack = append(l.stack, int32(k))
		}
	}
	slices.SortStableFunc(l.stack, func(a, b int32) int { return cmp.Compare(s.bulk[b], s.bulk[a]) })
	for i, k := range l.stack {
		l.rank[k] = i
	}
	ok := l.extend(0, 0)
	return l.found, ok
}

// extend adds each kind of at least the given rank among those that fit, which are stack[from:].
func (l *lister) extend(from, rank int) bool {
	const longest = 12
	end := len(l.stack)
	if from == end {
		l.found.add(l.chosen)
		return len(l.found.ends) < mostPatterns
	}
	for _, k := range l.stack[from:end] {
		if l.rank[k] < rank {
			continue
		}
		l.take(k, 1)
		for _, other := range l.stack[from:end] {
			if l.left[other] > 0 && atMost(l.size[other], l.free) {
				l.stack = append(l.stack, other)
			}
		}
		l.spend(30 + 6*(end-from))
		l.chosen = append(l.chosen, k)
		if l.out() || len(l.chosen) > longest || !l.extend(end, l.rank[k]) {
			return false
		}
		l.chosen, l.stack = l.chosen[:len(l.chosen)-1], l.stack[:end]
		l.take(k, -1)
	}
	return true
}

func (l *lister) take(k int32, n int) {
	l.left[k] -= n
	for d, v := range l.size[k] {
		l.free[d] -= int64(n) * v
	}
}
