package placement

import (
	"cmp"
	"slices"

	"vclab/placement/search"
)

const (
	defaultSteps = 500_000_000
	// largestProblem bounds kinds times hosts, and so the optimiser's memory.
	largestProblem = 5_000_000
)

// optimise tries to better the batch's placement, which c has and before lacks. It
// returns a bound on the hosts needed, if it has one, and whether it changed anything.
func (b *batch) optimise(before, c *Cluster, o Options) (bound int, bettered bool) {
	movable, fewest := b.movable(before)
	if o.Steps < 0 || len(movable) == 0 || o.Stop != nil && o.Stop() {
		return 0, false
	}
	base, fixed := before.clone(), 0
	for _, i := range b.order {
		if !movable[b.requests[i]] && b.hosts[i] >= 0 {
			base.add(b.hosts[i], b.requests[i])
			fixed++
		}
	}
	m := b.newModel(base, movable)
	if len(m.kinds)*len(m.bins) > largestProblem {
		return 0, false
	}
	problem, start := m.problem(), m.start(b)
	problem.Fewest = fewest
	budget := search.Budget{Steps: o.Steps, Stop: o.Stop}
	if o.Stop == nil {
		budget.Steps = cmp.Or(o.Steps, defaultSteps)
	}
	solution := search.Solve(problem, start, budget)
	gained := placed(solution.Bins) - placed(start)
	if fixed == 0 && fewest {
		bound = solution.LowerBound
	}
	if gained == 0 && (!fewest || solution.Used >= c.inUse()) {
		return bound, false
	}
	for k, kind := range m.kinds {
		// Those left out are the last in order, and the rest fill the hosts in order.
		bins := slices.SortedFunc(slices.Values(solution.Bins[k]), func(x, y int) int { return cmp.Compare(uint(x), uint(y)) })
		for n, i := range kind.pods {
			if b.hosts[i] = -1; bins[n] >= 0 {
				b.hosts[i] = m.bins[bins[n]]
				base.add(b.hosts[i], b.requests[i])
			}
		}
	}
	*c = *base
	return bound, true
}

func placed(bins [][]int) (n int) {
	for _, kind := range bins {
		for _, bin := range kind {
			n += min(bin+1, 1)
		}
	}
	return n
}

// movable returns the requests that the optimiser may move, and whether its aim
// is the fewest hosts. To make room for a pod it may move any; otherwise, only those that ask to be packed.
func (b *batch) movable(before *Cluster) (movable map[*request]bool, fewest bool) {
	hopeless, short := map[*request]bool{}, false
	for i, r := range b.requests {
		if _, known := hopeless[r]; b.hosts[i] < 0 && !known {
			hopeless[r] = !slices.ContainsFunc(before.candidates(r), func(i int) bool { return before.trial(i, r).admits() })
			short = short || !hopeless[r]
		}
	}
	needed := map[string]bool{}
	for r := range b.shapes {
		for _, name := range r.With {
			needed[name] = needed[name] || r.strategy.name != Pack
		}
	}
	movable, fewest = map[*request]bool{}, true
	for r := range b.shapes {
		if !hopeless[r] && (short || r.strategy.name == Pack && !needed[r.Group]) {
			movable[r], fewest = true, fewest && r.strategy.name == Pack
		}
	}
	return movable, fewest
}

// admits is whether the host could take the pod if the right others came with it.
func (t trial) admits() bool {
	return !slices.ContainsFunc(t.r.rules(), func(r rule) bool { return r.name != "affinity" && !r.accepts(t) })
}
