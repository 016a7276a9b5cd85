package placement

import (
	"cmp"
	"slices"
)

// Place promises p room on the best feasible host. If there is none it promises
// nothing, and says what each host lacks.
func (c *Cluster) Place(p Pod) (string, Refusal) {
	r := c.compile(&p)
	i := c.scan(r, c.candidates(r))
	if i < 0 {
		return "", c.refusal(r)
	}
	c.add(i, r)
	return c.hosts[i].Name, nil
}

// PlaceAll promises room to as many of the pods as it can. Each strategy takes
// its own pods in its own order; then, if that leaves some out or they are to be
// packed, the optimiser tries for better.
func (c *Cluster) PlaceAll(pods []Pod, o Options) Result {
	b := c.newBatch(pods, o)
	before := c.clone()
	index, hurried := newIndex(c, b), false
	b.run(c, func(r *request) int {
		if hurried = hurried || o.Stop != nil && o.Stop(); hurried {
			return c.nextFit(r)
		}
		return index.best(r)
	})
	bound, optimised := b.optimise(before, c, o)
	result := Result{Hosts: make([]string, len(pods)), Refusals: make([]Refusal, len(pods)), Turns: make([]int, len(pods)), Optimised: optimised}
	refusals := map[*request]Refusal{}
	for turn, i := range b.order {
		result.Turns[i] = turn
		if r := b.requests[i]; b.hosts[i] >= 0 {
			result.Hosts[i] = c.hosts[b.hosts[i]].Name
		} else if result.Refusals[i] = refusals[r]; refusals[r] == nil {
			refusals[r] = c.refusal(r)
			result.Refusals[i] = refusals[r]
		}
	}
	result.Used, result.LowerBound = c.inUse(), max(bound, c.bound(before))
	return result
}

// batch is the pods of one PlaceAll.
type batch struct {
	// requests has one for each pod. Neighbours that are alike share theirs.
	requests []*request
	shapes   map[*request]int
	order    []int
	hosts    []int // -1 for none
}

func (c *Cluster) newBatch(pods []Pod, o Options) *batch {
	b := &batch{requests: make([]*request, len(pods)), shapes: map[*request]int{}, hosts: make([]int, len(pods))}
	type run struct {
		first, depth, strategy int
		size                   float64
	}
	var runs []run
	shapes, sizes, with := map[string]int{}, map[string]int{}, map[string][]string{}
	firstUse := map[*strategy]int{}
	yardstick := c.yardstick()
	for i := range pods {
		sizes[pods[i].Group]++
		if i > 0 && alike(&pods[i], &pods[i-1]) {
			b.requests[i] = b.requests[i-1]
			b.requests[i].count++
			continue
		}
		r := c.compile(new(pods[i]))
		r.options, b.requests[i], with[r.Group] = o, r, r.With
		shape := r.shape()
		if _, ok := shapes[shape]; !ok {
			shapes[shape] = len(shapes)
		}
		if _, ok := firstUse[r.strategy]; !ok {
			firstUse[r.strategy] = i
		}
		b.shapes[r], runs = shapes[shape], append(runs, run{first: i, strategy: firstUse[r.strategy]})
	}
	for n := range runs {
		r := b.requests[runs[n].first]
		r.GroupSize = max(r.GroupSize, c.group(r.Group).pods+sizes[r.Group])
		// One that runs only on request goes where the others have left it room to.
		if runs[n].depth = 2 * depth(r.Group, with, 0); len(r.when) == 0 {
			runs[n].depth++
		}
		if r.strategy.size != nil {
			runs[n].size = r.strategy.size(yardstick.trial(0, r).axes())
		}
	}
	slices.SortStableFunc(runs, func(x, y run) int {
		order := cmp.Or(cmp.Compare(x.depth, y.depth), cmp.Compare(x.strategy, y.strategy), cmp.Compare(y.size, x.size))
		if rx, ry := b.requests[x.first], b.requests[y.first]; order == 0 && rx.strategy.size != nil {
			return cmp.Compare(b.shapes[rx], b.shapes[ry])
		}
		return order
	})
	for _, run := range runs {
		for i := range b.requests[run.first].count {
			b.order = append(b.order, run.first+i)
		}
	}
	return b
}

// depth puts a group after those that it must be with. A longer chain, or a cycle, is left to the optimiser.
func depth(group string, with map[string][]string, above int) (d int) {
	const longest = 3
	for _, other := range with[group] {
		if above < longest {
			d = max(d, 1+depth(other, with, above+1))
		}
	}
	return d
}

// yardstick is an empty host with the most of everything, against which pods are sized.
func (c *Cluster) yardstick() *Cluster {
	var most Host
	for i := range c.hosts {
		h := c.hosts[i].Host
		capacity := h.Capacity
		if !limited(int64(capacity.Bandwidth)) {
			capacity.Bandwidth = 0
		}
		most.Capacity = most.Capacity.Max(capacity)
		for j, amount := range h.Extra {
			if j == len(most.Extra) {
				most.Extra = append(most.Extra, 0)
			}
			most.Extra[j] = max(most.Extra[j], amount)
		}
	}
	return NewCluster([]Host{most}, c.moments)
}

// run is the loop that every strategy shares.
func (b *batch) run(c *Cluster, best func(*request) int) {
	for _, i := range b.order {
		if b.hosts[i] = best(b.requests[i]); b.hosts[i] >= 0 {
			c.add(b.hosts[i], b.requests[i])
		}
	}
}

// choice is a feasible host with its rank.
type choice struct {
	host int
	rank rank
}

// cursor is the host at which the request's strategy begins its order.
func (c *Cluster) cursor(r *request) int {
	if r.strategy.step == 0 {
		return 0
	}
	return max(c.last+r.strategy.step-1, 0)
}

func (c *Cluster) compare(a, b choice, cursor int) int {
	n := len(c.hosts)
	return cmp.Or(slices.Compare(a.rank[:], b.rank[:]), cmp.Compare((a.host-cursor+n)%n, (b.host-cursor+n)%n))
}

// scan returns the best feasible one of some hosts, or -1.
func (c *Cluster) scan(r *request, hosts []int) int {
	best, rules, cursor := choice{host: -1}, r.rules(), c.cursor(r)
	for _, i := range hosts {
		if t := c.trial(i, r); t.passes(rules) {
			if this := (choice{i, t.rank()}); best.host < 0 || c.compare(this, best, cursor) < 0 {
				best = this
			}
		}
	}
	return best.host
}

// nextFit returns the first feasible host from the last one used, or -1. It is for when time is up.
func (c *Cluster) nextFit(r *request) int {
	hosts := c.candidates(r)
	for n := range hosts {
		if i := hosts[(max(c.last, 0)+n)%len(hosts)]; c.trial(i, r).passes(r.rules()) {
			return i
		}
	}
	return -1
}

func (c *Cluster) inUse() (n int) {
	for i := range c.hosts {
		n += min(c.hosts[i].pods, 1)
	}
	return n
}

// bound is the fewest hosts whose room, added up, could hold what was placed since before.
func (c *Cluster) bound(before *Cluster) int {
	most := 0
	var rooms []int64
	for s := range len(c.yardstick().hosts[0].whole) {
		var placed int64
		rooms = rooms[:0]
		for i := range c.hosts {
			was := &before.hosts[i]
			if s >= len(was.used) || s == diskSlot {
				continue
			}
			placed += c.hosts[i].used[s] - was.used[s]
			if room := min(max(was.whole[s]-was.used[s], 0), 1<<46); was.pods > 0 {
				placed -= room
			} else {
				rooms = append(rooms, room)
			}
		}
		if placed > 0 {
			slices.Sort(rooms)
		}
		n := 0
		for ; placed > 0 && n < len(rooms); n++ {
			placed -= rooms[len(rooms)-1-n]
		}
		most = max(most, n)
	}
	return min(max(before.inUse()+most, 1), c.inUse())
}
