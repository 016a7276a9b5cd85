package placement

import (
	"maps"
	"slices"

	"vclab/inventory"
)

// Cluster is a set of hosts and what has been promised on them.
type Cluster struct {
	hosts   []load
	byName  map[string]int
	moments []string
	every   []int // all the moments' indexes
	all     []int // all the hosts' indexes
	groups  map[string]*group
	// values remembers how many values of a label there are to spread over.
	values map[string]int
	// last is the host that most lately got a pod.
	last int
	// changed and gained log the hosts that got a pod, and those that got a file with it.
	changed, gained []int
	// scratch is reused by the strategies.
	scratch []axis
}

// A host's account is one vector: storage, then each timed resource at each moment, then the extras.
const diskSlot = 0

var timed = [...]inventory.Resource{inventory.CPUs, inventory.Memory, inventory.Bandwidth}

func slot(moment, resource int) int { return 1 + moment*len(timed) + resource }

func (c *Cluster) extraSlot(i int) int { return slot(len(c.moments), i) }

// load is a host with its promises.
type load struct {
	*Host
	whole, used []int64
	// steady is the part of each timed resource that is used at all times.
	steady inventory.Resources
	pods   int
	files  []string
	// use has, for each moment, the summed means and variances of what its pods use.
	use []spread
	// quantile is that of the most cautious stochastic pod on it, or below 0 if there is none.
	quantile float64
}

// group is a lab's presence in the cluster.
type group struct {
	name  string
	pods  int
	on    map[int]presence
	hosts []int // the keys of on
	// apart has the groups that it avoids, and those that avoid it.
	apart []string
	when  []int
}

type presence struct {
	pods   int
	demand inventory.Resources
}

// NewCluster returns a cluster with nothing promised. Ties go to the earlier host.
// moments names the times at which load peaks; with none, there is just one.
func NewCluster(hosts []Host, moments []string) *Cluster {
	if len(moments) == 0 {
		moments = []string{""}
	}
	c := &Cluster{hosts: make([]load, len(hosts)), byName: make(map[string]int, len(hosts)), moments: moments, groups: map[string]*group{}, values: map[string]int{}, last: -1}
	for m := range moments {
		c.every = append(c.every, m)
	}
	hosts = slices.Clone(hosts)
	for i := range hosts {
		h := &hosts[i]
		l := load{Host: h, whole: c.vector(h.Capacity, h.Extra), used: c.vector(h.Foreign, make([]int64, len(h.Extra))), steady: h.Foreign, quantile: -1}
		l.use = slices.Repeat([]spread{certain(h.Foreign)}, len(moments))
		c.hosts[i], c.byName[h.Name], c.all = l, i, append(c.all, i)
	}
	return c
}

func (c *Cluster) vector(r inventory.Resources, extra []int64) []int64 {
	v := append(make([]int64, 0, c.extraSlot(len(extra))), int64(r.Disk))
	for range c.moments {
		for _, k := range timed {
			v = append(v, r.Of(k))
		}
	}
	return append(v, extra...)
}

func (c *Cluster) clone() *Cluster {
	d := *c
	d.hosts, d.groups = slices.Clone(c.hosts), make(map[string]*group, len(c.groups))
	d.changed, d.gained, d.scratch = nil, nil, nil
	for i := range d.hosts {
		h := &d.hosts[i]
		h.used, h.use, h.files = slices.Clone(h.used), slices.Clone(h.use), slices.Clip(h.files)
	}
	for name, g := range c.groups {
		d.groups[name] = &group{name, g.pods, maps.Clone(g.on), slices.Clip(g.hosts), slices.Clip(g.apart), g.when}
	}
	return &d
}

func (c *Cluster) group(name string) *group {
	g := c.groups[name]
	if g == nil {
		g = &group{name: name, on: map[int]presence{}}
		c.groups[name] = g
	}
	return g
}

// Add records a promise that was already made, whether or not it fits. One with
// no Group takes room, but does not count as a pod.
func (c *Cluster) Add(host string, p Pod) {
	if i, ok := c.byName[host]; ok {
		c.add(i, c.compile(&p))
	}
}

func (c *Cluster) add(i int, r *request) {
	h := &c.hosts[i]
	for _, n := range r.needs {
		if n.slot < len(h.used) {
			h.used[n.slot] += n.amount
		}
	}
	for _, f := range r.Files {
		if !slices.Contains(h.files, f.Digest) {
			h.used[diskSlot], h.files, c.gained = h.used[diskSlot]+int64(f.Size), append(h.files, f.Digest), append(c.gained, i)
		}
	}
	if r.When == nil {
		h.steady = h.steady.Add(r.Demand)
	}
	for _, m := range r.when {
		h.use[m] = h.use[m].plus(r.use, 1)
	}
	h.quantile, c.changed = max(h.quantile, r.quantile), append(c.changed, i)
	if r.Group == "" {
		return
	}
	g := c.group(r.Group)
	p, present := g.on[i]
	if !present {
		g.hosts = append(g.hosts, i)
	}
	g.on[i], g.when = presence{p.pods + 1, p.demand.Add(r.Demand)}, r.when
	if q := r.quota; q != nil && q.of == g && q.pods == g.pods {
		q.used[h.Labels[r.SpreadOver]]++
		q.pods++
	}
	g.pods, h.pods, c.last = g.pods+1, h.pods+1, i
	for _, name := range r.Apart {
		if other := c.group(name); !slices.Contains(g.apart, name) {
			g.apart, other.apart = append(g.apart, name), append(other.apart, g.name)
		}
	}
}

// Used returns the most that is promised on a host at any moment, to anybody.
func (c *Cluster) Used(host string) inventory.Resources {
	i, ok := c.byName[host]
	if !ok {
		return inventory.Resources{}
	}
	h := &c.hosts[i]
	peak := func(k int) int64 { return h.used[slot(h.peak(k, c.every), k)] }
	return inventory.Resources{CPUs: peak(0), Memory: inventory.Bytes(peak(1)), Bandwidth: inventory.BitRate(peak(2)), Disk: inventory.Bytes(h.used[diskSlot])}
}

// peak returns the first of the moments at which most of a timed resource is used.
func (h *load) peak(resource int, moments []int) int {
	worst := moments[0]
	for _, m := range moments[1:] {
		if h.used[slot(m, resource)] > h.used[slot(worst, resource)] {
			worst = m
		}
	}
	return worst
}

// toCopy is the size of the files that the host does not have yet.
func (h *load) toCopy(r *request) (size int64) {
	for _, f := range r.Files {
		if !slices.Contains(h.files, f.Digest) {
			size += int64(f.Size)
		}
	}
	return size
}

// Shortfalls returns the promises that cannot be kept, by host and then moment.
func (c *Cluster) Shortfalls() []Shortfall {
	var all []Shortfall
	names := slices.Sorted(maps.Keys(c.groups))
	for i := range c.hosts {
		h := &c.hosts[i]
		check := func(moment, at int, k inventory.Resource) {
			if h.Unavailable != "" || h.used[at] <= h.whole[at] {
				return
			}
			s := Shortfall{Host: h.Name, Moment: moment, Resource: k, Needed: h.used[at], Capacity: h.whole[at]}
			for _, name := range names {
				if g := c.groups[name]; g.on[i].pods > 0 && (moment < 0 || slices.Contains(g.when, moment)) {
					s.Groups = append(s.Groups, name)
				}
			}
			all = append(all, s)
		}
		check(-1, diskSlot, inventory.Disk)
		for m := range c.moments {
			for r, k := range timed {
				check(m, slot(m, r), k)
			}
		}
	}
	return all
}
