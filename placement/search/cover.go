package search

import (
	"cmp"
	"math"
	"slices"
)

// cover serves when the bound leaves no room to spare, so that every bin must be
// filled exactly. It looks for an exact cover of the items by such fills, depth
// first and with restarts. Belief propagation says which fill to try first.
type cover struct {
	s *solver
	p *packing
	// sets are the exact fills. message has, for each lot of each, how free its kind is to join it.
	sets    [][]lot
	message [][mostInFill]float64
	belief  []float64 // by set
	total   []float64 // by kind: the sum of what its sets offer it
	choices []int     // by kind: the number of its sets
	// failures is how many more dead ends the present descent may meet.
	failures int
	rounds   int // of propagation at each choice
}

// newCover returns nil if the steps ran out.
func newCover(s *solver) *cover {
	sets := s.exactFills()
	if s.out() {
		return nil
	}
	return &cover{
		s: s, p: newPacking(s.model, s.meter), sets: sets,
		message: make([][mostInFill]float64, len(sets)), belief: make([]float64, len(sets)),
		total: make([]float64, len(s.Kinds)), choices: make([]int, len(s.Kinds)),
	}
}

func (c *cover) run() {
	for len(c.sets) > 0 && !c.s.over() {
		for i := range c.message {
			for j := range c.message[i] {
				c.message[i][j] = 0.5 + c.s.float()
			}
		}
		live := indices(len(c.sets))
		c.propagate(live, 20)
		c.failures, c.rounds = 200, 1<<c.s.intn(4) // no one number of rounds suits every case
		if c.descend(live); c.failures > 0 && !c.s.out() {
			c.sets = nil // every way was tried
		}
	}
}

// descend fills the next bin with each of the sets that could hold some one kind.
func (c *cover) descend(candidates []int) {
	p, bin := c.p, c.p.used
	if p.placed == p.items {
		c.s.record(p)
		return
	}
	live := c.possible(candidates)
	kind := c.scarcest()
	if c.choices[kind] == 0 || bin >= c.s.floor {
		c.failures--
		return
	}
	if c.choices[kind] > 1 {
		c.propagate(live, c.rounds)
		kind = c.surest(live)
	}
	var options []int
	for _, i := range live {
		if slices.ContainsFunc(c.sets[i], func(l lot) bool { return l.kind == kind }) {
			options = append(options, i)
		}
	}
	c.s.spend(100 + 5*len(live))
	slices.SortStableFunc(options, func(a, b int) int { return cmp.Compare(c.belief[b], c.belief[a]) })
	for _, i := range options {
		if c.failures <= 0 || c.s.over() {
			return
		}
		p.offer(bin, c.sets[i])
		c.descend(live)
		p.empty(bin)
		live = without(live, i)
	}
}

// possible returns the candidates whose items are left, and counts them in choices.
func (c *cover) possible(candidates []int) []int {
	clear(c.choices)
	live := make([]int, 0, len(candidates))
	for _, i := range candidates {
		if !slices.ContainsFunc(c.sets[i], func(l lot) bool { return l.n > c.p.left[l.kind] }) {
			live = append(live, i)
			for _, l := range c.sets[i] {
				c.choices[l.kind]++
			}
		}
	}
	c.s.spend(10*len(candidates) + 2*len(c.choices))
	return live
}

func (c *cover) scarcest() int {
	best := -1
	for k, n := range c.choices {
		if c.p.left[k] > 0 && (best < 0 || n < c.choices[best]) {
			best = k
		}
	}
	return best
}

// surest returns the kind with the fewest choices in the set that is most believed.
func (c *cover) surest(live []int) int {
	set := slices.MaxFunc(live, func(a, b int) int { return cmp.Compare(c.belief[a], c.belief[b]) })
	return slices.MinFunc(c.sets[set], func(a, b lot) int { return c.choices[a.kind] - c.choices[b.kind] }).kind
}

// propagate updates the odds that each live set is part of a cover. It is belief
// propagation for kinds of one item, and tends to proportional scaling for many.
func (c *cover) propagate(live []int, rounds int) {
	const tiny = 1e-9
	for range rounds {
		clear(c.total)
		for _, i := range live {
			odds := 1.0
			for j, l := range c.sets[i] {
				for range l.n {
					odds *= c.message[i][j]
				}
			}
			c.belief[i] = odds
			for j, l := range c.sets[i] {
				c.total[l.kind] += float64(l.n) * odds / c.message[i][j]
			}
		}
		for _, i := range live {
			for j, l := range c.sets[i] {
				old, left := c.message[i][j], float64(c.p.left[l.kind])
				others := max(c.total[l.kind]-c.belief[i]/old/left, tiny)
				c.message[i][j] = math.Sqrt(old * max(left/others, tiny)) // damped, or it oscillates
			}
		}
		c.s.spend(30*len(live) + len(c.total))
	}
}
