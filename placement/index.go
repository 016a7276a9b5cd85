package placement

import (
	"fmt"
	"slices"
)

// index finds the host that a scan would, without looking at them all. For each
// shape of pod it keeps the hosts in a tournament. Load only grows, so what it
// remembers of a host is never worse than the truth, except under the strategies
// that favour a fuller host, whose changes it replays. It therefore checks just the winner.
type index struct {
	*Cluster
	batch *batch
	// left counts each shape's pods that are yet to come.
	left    []int
	leagues []*league
	layouts map[string]*layout
}

// worthIndexing is the fewest pods of one shape that pay for ranking every host once.
const worthIndexing = 4

func newIndex(c *Cluster, b *batch) *index {
	x := &index{Cluster: c, batch: b, left: make([]int, len(b.shapes)), leagues: make([]*league, len(b.shapes)), layouts: map[string]*layout{}}
	for r, shape := range b.shapes {
		x.left[shape] += r.count
	}
	return x
}

// league is one shape's tournaments, a division for each part of its layout.
type league struct {
	*layout
	divisions []*division
	// changed and gained say how much of the cluster's logs it has seen.
	changed, gained int
	// judge is the request by which the judged hosts were last ranked. What holds
	// against its group must be forgotten before another's turn.
	judge  *request
	judged []int
}

type seat struct {
	*division
	leaf int
}

// division is a tournament tree: node i has the better of nodes 2i and 2i+1, and the leaves come last.
type division struct {
	value   string
	choices []choice
	// nodes has indexes of choices, or -1 where there is no feasible host.
	nodes []int32
}

func (x *index) best(r *request) int {
	shape := x.batch.shapes[r]
	l := x.leagues[shape]
	if x.left[shape]--; x.left[shape] == 0 {
		x.leagues[shape] = nil
	}
	switch {
	case len(r.With) > 0 && r.Home+r.Only == "":
		return x.scan(r, x.group(r.With[0]).hosts)
	case r.Home+r.Only != "" || l == nil && x.left[shape] < worthIndexing:
		return x.scan(r, x.candidates(r))
	case l == nil:
		l = x.newLeague(r)
		x.leagues[shape] = l
	}
	x.catchUp(l, r)
	best, cursor := choice{host: -1}, x.cursor(r)
	for _, d := range l.divisions {
		if r.SpreadOver != "" && x.quota(r).used[d.value] >= x.quota(r).limit {
			continue
		}
		if this := x.winner(l, d, r, cursor); this.host >= 0 && (best.host < 0 || x.compare(this, best, cursor) < 0) {
			best = this
		}
	}
	return best.host
}

// anyone is the request as if it were its group's first pod.
func anyone(r *request) *request {
	p, neutral := *r.Pod, *r
	p.Group, p.Apart, p.MaxPerHost, p.SpreadOver = "", nil, 0, ""
	neutral.Pod, neutral.neutral = &p, true
	return &neutral
}

// layout is the hosts that pass one set of fixed rules, split by the label spread over. Many shapes share one.
type layout struct {
	values []string
	hosts  [][]int
	// at has each host's place, or a division of -1.
	at []struct{ division, leaf int32 }
}

func (x *index) layout(r *request) *layout {
	fixed := r.Rules
	fixed.With, fixed.Apart, fixed.MaxPerHost, fixed.GroupSize = nil, nil, 0, 0
	key := fmt.Sprintf("%#v", fixed)
	if l := x.layouts[key]; l != nil {
		return l
	}
	l, byValue := &layout{at: make([]struct{ division, leaf int32 }, len(x.hosts))}, map[string]int{}
	for i := range x.hosts {
		t := x.trial(i, r)
		if l.at[i].division = -1; !t.passes(abilityRules) || !t.passes(choiceRules) {
			continue
		}
		value := t.h.Labels[r.SpreadOver]
		d, ok := byValue[value]
		if !ok {
			d, byValue[value] = len(l.values), len(l.values)
			l.values, l.hosts = append(l.values, value), append(l.hosts, nil)
		}
		l.at[i].division, l.at[i].leaf, l.hosts[d] = int32(d), int32(len(l.hosts[d])), append(l.hosts[d], i)
	}
	x.layouts[key] = l
	return l
}

func (x *index) newLeague(r *request) *league {
	l := &league{layout: x.layout(r), changed: len(x.changed), gained: len(x.gained)}
	neutral := anyone(r)
	for v, hosts := range l.hosts {
		n := len(hosts)
		d := &division{l.values[v], make([]choice, n), make([]int32, 2*n)}
		for leaf, host := range hosts {
			d.choices[leaf].host = host
			d.nodes[n+leaf] = x.judge(d, leaf, neutral)
		}
		for i := n - 1; i > 0; i-- {
			d.nodes[i] = d.better(d.nodes[2*i], d.nodes[2*i+1])
		}
		l.divisions = append(l.divisions, d)
	}
	return l
}

// judge ranks a host afresh, and returns what its leaf should hold.
func (x *index) judge(d *division, leaf int, r *request) int32 {
	t := x.trial(d.choices[leaf].host, r)
	if !t.passes(roomRules) || !r.neutral && !t.passes(groupRules) {
		return -1
	}
	d.choices[leaf].rank = t.rank()
	return int32(leaf)
}

func (x *index) rejudge(s seat, r *request) {
	i := len(s.choices) + s.leaf
	for s.nodes[i] = x.judge(s.division, s.leaf, r); i > 1; {
		i /= 2
		s.nodes[i] = s.better(s.nodes[2*i], s.nodes[2*i+1])
	}
}

func (d *division) better(a, b int32) int32 {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	for i, x := range &d.choices[a].rank {
		if y := d.choices[b].rank[i]; x < y {
			return a
		} else if x > y {
			return b
		}
	}
	return min(a, b)
}

// catchUp ranks again the hosts that may now be better than they are remembered.
func (x *index) catchUp(l *league, r *request) {
	stale := slices.Clone(x.gained[l.gained:])
	if r.strategy.fills {
		stale = append(stale, x.changed[l.changed:]...)
	}
	if l.judge != r {
		stale, l.judge, l.judged = append(stale, l.judged...), r, l.judged[:0]
	}
	l.changed, l.gained = len(x.changed), len(x.gained)
	if len(stale) == 0 {
		return
	}
	slices.Sort(stale)
	neutral := anyone(r)
	for _, host := range slices.Compact(stale) {
		if at := l.at[host]; at.division >= 0 {
			x.rejudge(seat{l.divisions[at.division], int(at.leaf)}, neutral)
		}
	}
}

// winner returns the division's best host. Of equals, those from the cursor on come first.
func (x *index) winner(l *league, d *division, r *request, cursor int) choice {
	from, _ := slices.BinarySearchFunc(d.choices, cursor, func(c choice, host int) int { return c.host - host })
	for {
		leaf, before := d.among(from, len(d.choices)), d.among(0, from)
		if leaf < 0 || before >= 0 && x.compare(d.choices[before], d.choices[leaf], cursor) < 0 {
			leaf = before
		}
		if leaf < 0 {
			return choice{host: -1}
		}
		was := d.choices[leaf]
		if x.judge(d, int(leaf), r) == leaf && d.choices[leaf] == was {
			return was
		}
		x.rejudge(seat{d, int(leaf)}, r)
		l.judged = append(l.judged, was.host)
	}
}

// among returns the best of the leaves from one up to another.
func (d *division) among(from, to int) int32 {
	n, best := len(d.choices), int32(-1)
	if from == 0 && to == n {
		return d.nodes[1]
	}
	for from, to = from+n, to+n; from < to; from, to = from/2, to/2 {
		if from%2 == 1 {
			best, from = d.better(best, d.nodes[from]), from+1
		}
		if to%2 == 1 {
			best, to = d.better(best, d.nodes[to-1]), to-1
		}
	}
	return best
}
