package search

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// generate makes a problem in which each sort of rule appears about half the time.
func generate(r *rand.Rand, items, kinds, bins int, room int64) Problem {
	dims := 1 + r.IntN(3)
	vector := func(least, most int64) []int64 {
		v := make([]int64, dims)
		for d := range v {
			v[d] = least + r.Int64N(most-least+1)
		}
		return v
	}
	some := func(n int) []int { return r.Perm(n)[:1+r.IntN(n)] }
	mask := func(tenths int) []bool {
		m := make([]bool, bins)
		for b := range m {
			m[b] = r.IntN(10) < tenths
		}
		return m
	}
	p := Problem{Fewest: r.IntN(3) > 0, Setups: [][]int64{vector(0, 3), vector(0, 3)}}
	rules := r.IntN(256)
	has := func(rule, oneIn int) bool { return rules>>rule&1 == 1 && r.IntN(oneIn) == 0 }
	for b := range bins {
		bin := Bin{Room: vector(room/2, room), Open: has(0, 3)}
		if b > 0 && r.IntN(2) == 0 {
			bin.Room = p.Bins[b-1].Room
		}
		if has(1, 3) {
			bin.Paid = some(2)
		}
		p.Bins = append(p.Bins, bin)
	}
	p.Kinds = make([]Kind, kinds)
	for i := range items {
		p.Kinds[i%kinds].Count++
	}
	for k := range p.Kinds {
		kind := &p.Kinds[k]
		kind.Size = vector(0, 9)
		if has(1, 2) {
			kind.Setups = some(2)
		}
		if has(2, 2) {
			kind.Allowed = mask(7)
		}
		if other := r.IntN(kinds); other != k && has(3, 2) {
			kind.Conflicts, p.Kinds[other].Conflicts = append(kind.Conflicts, other), append(p.Kinds[other].Conflicts, k)
		}
		if has(4, 3) {
			kind.Needs = []Need{{Kinds: []int{r.IntN(kinds)}, Met: mask(2)}}
		}
	}
	for range 3 {
		if has(5, 1) {
			p.Quotas = append(p.Quotas, Quota{Kinds: some(kinds), Bins: some(bins), Max: r.IntN(1 + items/2)})
		}
	}
	if has(6, 1) {
		p.Accept = func(bin int, counts []int) bool {
			load := 0
			for k, n := range counts {
				load += n * (1 + (k+bin)%3)
			}
			return load <= int(room)/2
		}
	}
	return p
}

// judge shares no code with the solver. It says which rule a packing breaks, Needs only if whole.
func judge(p Problem, bins [][]int, whole bool) (placed, used int, err error) {
	counts := make([][]int, len(p.Bins))
	for b := range counts {
		counts[b] = make([]int, len(p.Kinds))
	}
	for k, kind := range p.Kinds {
		if len(bins[k]) != kind.Count {
			return 0, 0, fmt.Errorf("kind %d has %d items", k, len(bins[k]))
		}
		for _, b := range bins[k] {
			if b >= 0 {
				counts[b][k]++
				placed++
			}
		}
	}
	for b, bin := range p.Bins {
		if bin.Open || slices.Max(counts[b]) > 0 {
			used++
		}
		if rule := broken(p, b, counts[b], whole); rule != "" {
			return 0, 0, fmt.Errorf("bin %d breaks %s", b, rule)
		}
	}
	for q, quota := range p.Quotas {
		n := 0
		for _, b := range quota.Bins {
			for _, k := range quota.Kinds {
				n += counts[b][k]
			}
		}
		if n > quota.Max {
			return 0, 0, fmt.Errorf("quota %d is exceeded", q)
		}
	}
	return placed, used, nil
}

func broken(p Problem, b int, counts []int, whole bool) string {
	room, paid := slices.Clone(p.Bins[b].Room), slices.Clone(p.Bins[b].Paid)
	present := func(k int) bool { return counts[k] > 0 }
	for k, kind := range p.Kinds {
		if !present(k) {
			continue
		}
		for d := range room {
			room[d] -= int64(counts[k]) * kind.Size[d]
			for _, s := range kind.Setups {
				if !slices.Contains(paid, s) {
					room[d] -= p.Setups[s][d]
				}
			}
		}
		paid = append(paid, kind.Setups...)
		if kind.Allowed != nil && !kind.Allowed[b] || slices.ContainsFunc(kind.Conflicts, present) {
			return "Allowed or Conflicts"
		}
		for _, need := range kind.Needs {
			if whole && !need.Met[b] && !slices.ContainsFunc(need.Kinds, present) {
				return "Needs"
			}
		}
	}
	if slices.Min(room) < 0 || p.Accept != nil && !p.Accept(b, counts) {
		return "Room or Accept"
	}
	return ""
}

func nothingPlaced(p Problem) [][]int {
	bins := make([][]int, len(p.Kinds))
	for k, kind := range p.Kinds {
		bins[k] = slices.Repeat([]int{-1}, kind.Count)
	}
	return bins
}

// bruteForce returns the most items that can be placed, and the fewest bins for so many.
func bruteForce(p Problem) (most, fewest int) {
	bins := nothingPlaced(p)
	most = -1
	var try func(k, i, from int)
	try = func(k, i, from int) {
		placed, used, err := judge(p, bins, k == len(bins))
		switch {
		case err != nil:
		case k == len(bins):
			if placed > most || placed == most && used < fewest {
				most, fewest = placed, used
			}
		case i == len(bins[k]):
			try(k+1, 0, -1)
		default:
			for b := from; b < len(p.Bins); b++ {
				bins[k][i] = b
				try(k, i+1, b)
			}
			bins[k][i] = -1
		}
	}
	try(0, 0, -1)
	return most, fewest
}

// solve checks what must hold of any result, and returns it with the number of items placed.
func solve(t *testing.T, p Problem, start [][]int, steps int64) (Solution, int) {
	t.Helper()
	got := Solve(p, start, Budget{Steps: steps})
	placed, used, err := judge(p, got.Bins, true)
	if err != nil || used != got.Used || got.LowerBound > used {
		t.Fatalf("%v; %d bins are used in %+v", err, used, got)
	}
	if start != nil {
		before, usedBefore, _ := judge(p, start, true)
		if placed < before || placed == before && p.Fewest && used > usedBefore {
			t.Fatalf("%d items in %d bins became %d in %d", before, usedBefore, placed, used)
		}
	}
	return got, placed
}

func seeds(t *testing.T, n int, test func(t *testing.T, r *rand.Rand)) {
	for seed := range n {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(seed), 1))) })
	}
}

func TestSmallCasesEqualBruteForce(t *testing.T) {
	seeds(t, 500, func(t *testing.T, r *rand.Rand) {
		items := 1 + r.IntN(7)
		p := generate(r, items, 1+r.IntN(items), 1+r.IntN(4), 20)
		most, fewest := bruteForce(p)
		got, placed := solve(t, p, nothingPlaced(p), 200_000_000)
		if !got.Optimal || placed != most || p.Fewest && got.Used != fewest || got.LowerBound > fewest {
			t.Errorf("got %+v, want %d items in %d bins", got, most, fewest)
		}
		if bound := LowerBound(p); most == items && bound > fewest {
			t.Errorf("the bound is %d, but %d bins do", bound, fewest)
		}
	})
}

func TestTwelveItemsOnFiveBinsAreProven(t *testing.T) {
	seeds(t, 200, func(t *testing.T, r *rand.Rand) {
		p := generate(r, 12, 6+r.IntN(7), 5, 10+r.Int64N(40))
		if got, _ := solve(t, p, nil, 200_000_000); !got.Optimal {
			t.Errorf("not proven: %+v", got)
		}
	})
}

// Solve leaves small cases to branch and bound, so the other searches are called by name.
func TestEachSearchAgreesWithBranchAndBound(t *testing.T) {
	seeds(t, 400, func(t *testing.T, r *rand.Rand) {
		p := generate(r, 12, 1+r.IntN(5), 1+r.IntN(5), 30)
		want, most := solve(t, p, nil, 200_000_000)
		for _, search := range []func(*solver){(*solver).branch, (*solver).refill, func(s *solver) { s.generateColumns() }} {
			s := newSolver(p, nil, Budget{Steps: 500_000})
			search(s)
			if _, _, err := judge(p, s.solution().Bins, true); err != nil {
				t.Fatal(err)
			}
			if s.placed > most || s.ceiling < most || s.floor > want.Used {
				t.Errorf("placed %d, at most %d in at least %d bins; the best is %d in %d", s.placed, s.ceiling, s.floor, most, want.Used)
			}
		}
	})
}

func TestLargerCasesAreFeasibleNoWorseAndRepeatable(t *testing.T) {
	seeds(t, 40, func(t *testing.T, r *rand.Rand) {
		p := generate(r, 40+r.IntN(100), 1+r.IntN(30), 5+r.IntN(30), 40)
		start, _ := solve(t, p, nil, 200_000)
		got, _ := solve(t, p, start.Bins, 15_000_000)
		if again, _ := solve(t, p, start.Bins, 15_000_000); !reflect.DeepEqual(got, again) {
			t.Errorf("got %+v, then %+v", got, again)
		}
	})
}

func TestEmptyProblemsAreSolved(t *testing.T) {
	for _, p := range []Problem{
		{},
		{Fewest: true, Bins: []Bin{{Room: []int64{1}}}},
		{Fewest: true, Kinds: []Kind{{Size: []int64{1}, Count: 20}}},
		{Fewest: true, Kinds: []Kind{{Size: []int64{0}, Count: 20}}, Bins: []Bin{{Room: []int64{0}}, {Room: []int64{0}}}},
	} {
		if got := Solve(p, nil, Budget{Steps: 1_000_000}); !got.Optimal {
			t.Errorf("%+v: got %+v", p, got)
		}
	}
}
