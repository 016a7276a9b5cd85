package search

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// lab makes mixed hosts, and kinds that take memory and processors at some peaks of
// the week. There are more items than fit.
func lab(r *rand.Rand, kinds, bins, peaks int) Problem {
	var p Problem
	for range bins {
		room := slices.Repeat([]int64{64 + r.Int64N(192), 32 + r.Int64N(64)}, peaks)
		for d := range room {
			room[d] -= r.Int64N(20) // what other labs take
		}
		p.Bins = append(p.Bins, Bin{Room: room})
	}
	for k := range kinds {
		memory, processors := 4+r.Int64N(20), 2+r.Int64N(6)
		kind := Kind{Count: 40 * bins / kinds}
		for peak := range peaks {
			on := int64(bit(peak == k%peaks || r.IntN(2) == 0))
			kind.Size = append(kind.Size, on*memory, on*processors)
		}
		p.Kinds = append(p.Kinds, kind)
	}
	return p
}

func TestFullLabIsProvenOrGivenUpQuickly(t *testing.T) {
	seeds(t, 10, func(t *testing.T, r *rand.Rand) {
		p := lab(r, 1+r.IntN(fewKinds), 3+r.IntN(200), 100)
		start, _ := solve(t, p, nil, 10_000_000_000)
		s := newSolver(p, start.Bins, Budget{Steps: 10_000_000_000})
		if s.run(); s.spent > 3*patience || s.ceiling-s.placed > 1+s.placed/100 {
			t.Errorf("placed %d of at most %d in %d steps", s.placed, s.ceiling, s.spent)
		}
	})
}

func TestHugeProblemKeepsToItsBudget(t *testing.T) {
	const steps = 50_000_000
	p := lab(rand.New(rand.NewPCG(1, 1)), 2000, 2000, 50)
	s := newSolver(p, nil, Budget{Steps: steps})
	if s.run(); s.spent > steps*3/2 || s.placed == 0 {
		t.Errorf("placed %d in %d steps", s.placed, s.spent)
	}
}

func TestStopEndsASearchWithoutSteps(t *testing.T) {
	calls := 0
	Solve(lab(rand.New(rand.NewPCG(1, 1)), 50, 50, 5), nil, Budget{Stop: func() bool { calls++; return calls == 5 }})
	if calls != 5 {
		t.Errorf("Stop was called %d times", calls)
	}
}

// planted cuts full bins into parts, and starts with each part in a bin of its own.
func planted(r *rand.Rand, bins, parts, dims int, spare int64) (Problem, [][]int) {
	const room = 1000
	p := Problem{Fewest: true}
	var start [][]int
	for range bins {
		rest := slices.Repeat([]int64{room - spare}, dims)
		for part := parts; part > 0; part-- {
			size := slices.Clone(rest)
			for d := 0; d < dims && part > 1; d++ {
				size[d] = rest[d] * (75 + r.Int64N(50)) / 100 / int64(part)
				rest[d] -= size[d]
			}
			start = append(start, []int{len(p.Bins)})
			p.Kinds = append(p.Kinds, Kind{Size: size, Count: 1})
			p.Bins = append(p.Bins, Bin{Room: slices.Repeat([]int64{room}, dims)})
		}
	}
	return p, start
}

func TestPlantedPackingsAreFound(t *testing.T) {
	seeds(t, 12, func(t *testing.T, r *rand.Rand) {
		const bins = 20
		p, start := planted(r, bins, 2+r.IntN(2), 1+r.IntN(3), 10*r.Int64N(2))
		if got, _ := solve(t, p, start, 1_000_000_000); got.Used != bins || !got.Optimal || LowerBound(p) != bins {
			t.Errorf("%d bins, bounds %d and %d", got.Used, got.LowerBound, LowerBound(p))
		}
	})
}

func TestThousandsOfFewKindsComeWithinOneBin(t *testing.T) {
	seeds(t, 5, func(t *testing.T, r *rand.Rand) {
		p := lab(r, 5, 100, 1)
		p.Fewest, p.Bins = true, slices.Repeat(p.Bins[:2], 1000)
		if got, placed := solve(t, p, nil, 50_000_000); placed != 4000 || got.Used > got.LowerBound+1 {
			t.Errorf("%d items in %d bins, bound %d", placed, got.Used, got.LowerBound)
		}
	})
}
