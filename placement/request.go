package placement

import (
	"fmt"
	"reflect"
	"slices"
)

// request is a Pod made ready for many looks at hosts.
type request struct {
	*Pod
	when  []int
	needs []need // without its files
	use   spread
	// quantile is how many deviations of headroom it asks for, or below 0 if its strategy is not stochastic.
	quantile float64
	strategy *strategy
	options  Options
	// count is how many pods of a batch it stands for.
	count int
	// neutral is set on one that stands for the first pod of any group.
	neutral bool
	// quota is made on first use, for SpreadOver.
	quota *quota
}

type need struct {
	slot   int
	amount int64
}

func (c *Cluster) compile(p *Pod) *request {
	r := &request{Pod: p, when: p.When, use: spreadOf(p), quantile: -1, strategy: p.Strategy.find(), count: 1}
	if p.When == nil {
		r.when = c.every
	}
	if r.strategy.stochastic {
		r.quantile = quantile(p.Overflow)
	}
	note := func(slot int, amount int64) {
		if amount != 0 {
			r.needs = append(r.needs, need{slot, amount})
		}
	}
	note(diskSlot, int64(p.Demand.Disk))
	for _, m := range r.when {
		for i, k := range timed {
			note(slot(m, i), p.Demand.Of(k))
		}
	}
	for i, amount := range p.Extra {
		note(c.extraSlot(i), amount)
	}
	return r
}

// alike is a quick test for two pods that are the same. It may miss some.
func alike(a, b *Pod) bool {
	return a.Group == b.Group && a.Demand == b.Demand && a.Use == b.Use && a.Home == b.Home && a.Returning == b.Returning && a.Waiting == b.Waiting &&
		(a.When == nil) == (b.When == nil) && slices.Equal(a.When, b.When) && slices.Equal(a.Files, b.Files) && slices.Equal(a.Extra, b.Extra) &&
		a.Only == b.Only && slices.Equal(a.Needs, b.Needs) && slices.Equal(a.Barred, b.Barred) && a.Networks == b.Networks && slices.Equal(a.Bridges, b.Bridges) && (a.Group != "" || reflect.DeepEqual(a, b))
}

// shape is the same for requests that any host would take or refuse, and rank,
// alike, but for where their groups already are.
func (r *request) shape() string {
	p := *r.Pod
	p.Group, p.With, p.Apart, p.MaxPerHost, p.GroupSize = "", nil, nil, 0, 0
	return fmt.Sprintf("%#v", p)
}

// quota is a group's limit on each value of the label that it is spread over.
type quota struct {
	limit int
	// used counts its pods by value, as of when the group had this many.
	used map[string]int
	of   *group
	pods int
}

// quota returns how the request's group stands against its SpreadOver.
func (c *Cluster) quota(r *request) *quota {
	g := c.group(r.Group)
	if r.quota == nil {
		r.quota = &quota{limit: c.limit(r, max(r.GroupSize, g.pods+1))}
	}
	if q := r.quota; q.pods != g.pods || q.of != g {
		q.used, q.of, q.pods = map[string]int{}, g, g.pods
		for _, i := range g.hosts {
			if value, ok := c.hosts[i].Labels[r.SpreadOver]; ok {
				q.used[value] += g.on[i].pods
			}
		}
	}
	return r.quota
}

// limit shares pods evenly over the label's values. A silent host's value counts: it will be back.
func (c *Cluster) limit(r *request, pods int) int {
	key := fmt.Sprintf("%q %q %q %q", r.SpreadOver, r.Require, r.Pin, r.Hypervisor)
	if _, ok := c.values[key]; !ok {
		values := map[string]bool{}
		for i := range c.hosts {
			h := &c.hosts[i]
			if value, ok := h.Labels[r.SpreadOver]; ok && h.Unfit == "" && !h.Draining && h.labelled(r) && h.pinned(r) && matches(r.Hypervisor, h.Hypervisor) {
				values[value] = true
			}
		}
		c.values[key] = max(len(values), 1)
	}
	return (pods + c.values[key] - 1) / c.values[key]
}
