package search

import "slices"

// lot is a number of items of one kind.
type lot struct{ kind, n int }

// packing is a packing in the making. Whoever adds no more than fit allows keeps
// every rule but Needs and Accept, which are asked of a bin as a whole.
type packing struct {
	*model
	*meter
	held         [][]lot   // by bin
	free         [][]int64 // by bin
	left         []int     // by kind: the items without a bin
	quota        []int     // what is left of each
	placed, used int
	counts       []int   // all zero between calls of Accept
	spare        []int64 // scratch for fit
}

func newPacking(m *model, work *meter) *packing {
	p := &packing{
		model: m, meter: work, used: m.open,
		held: make([][]lot, len(m.Bins)), free: grid[int64](len(m.Bins), m.dims),
		left: make([]int, len(m.Kinds)), quota: make([]int, len(m.Quotas)),
		counts: make([]int, len(m.Kinds)), spare: make([]int64, m.dims),
	}
	for b := range m.Bins {
		copy(p.free[b], m.room[b])
	}
	for k, kind := range m.Kinds {
		p.left[k] = kind.Count
	}
	for q, quota := range m.Quotas {
		p.quota[q] = max(quota.Max, 0)
	}
	work.spend(len(m.Bins)*(m.dims+10) + 4*len(m.Kinds))
	return p
}

func (p *packing) find(b, k int) int {
	for i, l := range p.held[b] {
		if l.kind == k {
			return i
		}
	}
	return -1
}

func (p *packing) count(b, k int) int {
	if i := p.find(b, k); i >= 0 {
		return p.held[b][i].n
	}
	return 0
}

func (p *packing) paid(b, setup int) bool {
	p.spend(5 + 3*len(p.held[b]))
	return slices.Contains(p.Bins[b].Paid, setup) ||
		slices.ContainsFunc(p.held[b], func(l lot) bool { return slices.Contains(p.Kinds[l.kind].Setups, setup) })
}

// pay takes from free, or with a sign of -1 gives back, the setups of k that nothing in b has paid.
func (p *packing) pay(free []int64, b, k int, sign int64) {
	setups := p.Kinds[k].Setups
	for i, s := range setups {
		if !p.paid(b, s) && !slices.Contains(setups[:i], s) {
			p.spend(p.dims)
			for d, v := range p.setup[s] {
				free[d] -= sign * v
			}
		}
	}
}

// fit returns how many more items of kind k, up to n, can go into bin b.
func (p *packing) fit(b, k, n int) int {
	p.spend(10 + 2*p.dims)
	if n == 0 || !p.allowed(k, b) {
		return 0
	}
	free := p.free[b]
	if len(p.Kinds[k].Setups) > 0 {
		free = append(p.spare[:0], free...)
		p.pay(free, b, k, 1)
	}
	for d, v := range p.size[k] {
		if v > free[d] {
			return 0
		}
		if n > 1 && v > 0 {
			n = int(min(int64(n), free[d]/v))
		}
	}
	for _, other := range p.Kinds[k].Conflicts {
		p.spend(2 + len(p.held[b]))
		if other != k && p.find(b, other) >= 0 {
			return 0
		}
	}
	for _, q := range p.kindQuotas[k] {
		p.spend(5)
		if p.limits(q, b) {
			n = min(n, p.quota[q])
		}
	}
	return n
}

// add puts n items of kind k into bin b, or takes them out if n is negative.
func (p *packing) add(b, k, n int) {
	if n == 0 {
		return
	}
	p.spend(15 + p.dims + len(p.held[b]) + 5*len(p.kindQuotas[k]))
	p.used -= int(bit(p.inUse(b)))
	switch i := p.find(b, k); {
	case i < 0:
		p.pay(p.free[b], b, k, 1)
		p.held[b] = append(p.held[b], lot{k, n})
	case p.held[b][i].n == -n:
		p.held[b] = slices.Delete(p.held[b], i, i+1)
		p.pay(p.free[b], b, k, -1)
	default:
		p.held[b][i].n += n
	}
	p.used += int(bit(p.inUse(b)))
	free := p.free[b]
	for d, v := range p.size[k] {
		free[d] -= int64(n) * v
	}
	for _, q := range p.kindQuotas[k] {
		if p.limits(q, b) {
			p.quota[q] -= n
		}
	}
	p.left[k] -= n
	p.placed += n
}

func (p *packing) inUse(b int) bool { return len(p.held[b]) > 0 || p.Bins[b].Open }

func (p *packing) put(b int, lots []lot) {
	for _, l := range lots {
		p.add(b, l.kind, l.n)
	}
}

func (p *packing) empty(b int) {
	for len(p.held[b]) > 0 {
		l := p.held[b][len(p.held[b])-1]
		p.add(b, l.kind, -l.n)
	}
}

// needsMet is whether every item in b has the company that it needs.
func (p *packing) needsMet(b int) bool {
	for _, l := range p.held[b] {
		for _, need := range p.Kinds[l.kind].Needs {
			p.spend(5 + len(need.Kinds)*len(p.held[b]))
			met := need.Met != nil && need.Met[b]
			if !met && !slices.ContainsFunc(need.Kinds, func(k int) bool { return p.find(b, k) >= 0 }) {
				return false
			}
		}
	}
	return true
}

// accepted asks Accept about b. What it costs is a guess.
func (p *packing) accepted(b int) bool {
	if p.Accept == nil || len(p.held[b]) == 0 {
		return true
	}
	p.spend(200 + len(p.Kinds)*(2+len(p.Bins[b].Room)))
	for _, l := range p.held[b] {
		p.counts[l.kind] = l.n
	}
	ok := p.Accept(b, p.counts)
	clear(p.counts)
	return ok
}

// acceptable returns the most items of k, up to n, that Accept lets into b.
func (p *packing) acceptable(b, k, n int) int {
	if p.Accept == nil {
		return n
	}
	good := 0
	for try := n; good < n; try = (good + n + 1) / 2 {
		p.add(b, k, try)
		if p.accepted(b) {
			good = try
		} else {
			n = try - 1
		}
		p.add(b, k, -try)
	}
	return good
}

// offer puts as much of lots into the empty bin b as the rules allow.
func (p *packing) offer(b int, lots []lot) {
	for _, l := range lots {
		p.add(b, l.kind, p.acceptable(b, l.kind, p.fit(b, l.kind, min(l.n, p.left[l.kind]))))
	}
	if !p.needsMet(b) {
		p.empty(b)
	}
}
