package placement

import (
	"fmt"
	"slices"

	"vclab/placement/search"
)

// model is part of a batch, as a packing problem on what a cluster has left.
type model struct {
	*Cluster
	kinds []kind
	bins  []int // hosts
}

// kind is the pods of one group and shape.
type kind struct {
	*request
	pods []int
}

func (b *batch) newModel(c *Cluster, movable map[*request]bool) *model {
	type identity struct {
		group string
		shape int
	}
	m, at := &model{Cluster: c}, map[identity]int{}
	used, all := map[int]bool{}, true
	for _, i := range b.order {
		r := b.requests[i]
		if !movable[r] {
			continue
		}
		id := identity{r.Group, b.shapes[r]}
		if _, ok := at[id]; !ok {
			at[id], m.kinds = len(m.kinds), append(m.kinds, kind{request: r})
		}
		m.kinds[at[id]].pods = append(m.kinds[at[id]].pods, i)
		used[b.hosts[i]], all = true, all && b.hosts[i] >= 0
	}
	// A better packing needs no more empty hosts of one sort than this one uses in all.
	pinned := slices.ContainsFunc(m.kinds, func(k kind) bool { return len(k.Pin) > 0 || k.Home+k.Only != "" || len(k.Barred) > 0 })
	sorts := map[string]int{}
	for i := range c.hosts {
		if h := *c.hosts[i].Host; all && !pinned && c.hosts[i].pods == 0 {
			h.Name = ""
			sort := fmt.Sprint(h, c.hosts[i].used, c.hosts[i].files)
			if sorts[sort]++; sorts[sort] > len(used) && !used[i] {
				continue
			}
		}
		m.bins = append(m.bins, i)
	}
	return m
}

func (m *model) start(b *batch) [][]int {
	start := make([][]int, len(m.kinds))
	for k, kind := range m.kinds {
		for _, i := range kind.pods {
			bin, found := slices.BinarySearch(m.bins, b.hosts[i])
			if !found {
				bin = -1
			}
			start[k] = append(start[k], bin)
		}
	}
	return start
}

func (m *model) problem() search.Problem {
	p := search.Problem{Bins: make([]search.Bin, len(m.bins)), Kinds: make([]search.Kind, len(m.kinds))}
	for n, i := range m.bins {
		p.Bins[n].Open = m.hosts[i].pods > 0
	}
	for k, kind := range m.kinds {
		p.Kinds[k] = search.Kind{Count: len(kind.pods), Allowed: m.each(func(t trial) bool { return t.admits() }, kind.request)}
		if !slices.Contains(p.Kinds[k].Allowed, false) {
			p.Kinds[k].Allowed = nil
		}
	}
	m.addRoom(&p)
	m.addRelations(&p)
	m.addChance(&p)
	return p
}

func (m *model) each(test func(trial) bool, r *request) []bool {
	results := make([]bool, len(m.bins))
	for n, i := range m.bins {
		results[n] = test(m.trial(i, r))
	}
	return results
}

// addDimension adds one unless every bin has room for everything in it.
func (m *model) addDimension(p *search.Problem, sizes []int64, fixed int64, room func(host int) int64) bool {
	total := float64(fixed)
	for k, size := range sizes {
		total += float64(size) * float64(p.Kinds[k].Count)
	}
	if !slices.ContainsFunc(m.bins, func(i int) bool { return float64(max(room(i), 0)) < total }) {
		return false
	}
	for k, size := range sizes {
		p.Kinds[k].Size = append(p.Kinds[k].Size, size)
	}
	for n, i := range m.bins {
		p.Bins[n].Room = append(p.Bins[n].Room, max(int64(min(float64(room(i)), total)), 0))
	}
	return true
}

func (m *model) addRoom(p *search.Problem) {
	sizes := make([][]int64, len(m.yardstick().hosts[0].whole))
	sizes[diskSlot] = make([]int64, len(m.kinds))
	var files []File
	var fileSize int64
	for k, kind := range m.kinds {
		for _, n := range kind.needs {
			if sizes[n.slot] == nil {
				sizes[n.slot] = make([]int64, len(m.kinds))
			}
			sizes[n.slot][k] = n.amount
		}
		for _, f := range kind.Files {
			if !slices.Contains(files, f) {
				files, fileSize = append(files, f), fileSize+int64(f.Size)
			}
		}
	}
	room := func(slot int) func(int) int64 {
		return func(i int) int64 {
			if h := &m.hosts[i]; slot < len(h.whole) {
				return h.whole[slot] - h.used[slot]
			}
			return 0
		}
	}
	if !m.addDimension(p, sizes[diskSlot], fileSize, room(diskSlot)) {
		files = nil
	}
	for slot := diskSlot + 1; slot < len(sizes); slot++ {
		if sizes[slot] != nil {
			m.addDimension(p, sizes[slot], 0, room(slot))
		}
	}
	m.addLimits(p)
	// Storage, if it can run short, is the first dimension.
	for s, f := range files {
		setup := make([]int64, len(p.Kinds[0].Size))
		setup[0], p.Setups = int64(f.Size), append(p.Setups, setup)
		for k, kind := range m.kinds {
			if slices.Contains(kind.Files, f) {
				p.Kinds[k].Setups = append(p.Kinds[k].Setups, s)
			}
		}
		for n, i := range m.bins {
			if slices.Contains(m.hosts[i].files, f.Digest) {
				p.Bins[n].Paid = append(p.Bins[n].Paid, s)
			}
		}
	}
}

// members returns each group's kinds.
func (m *model) members() map[string][]int {
	members := map[string][]int{}
	for k, kind := range m.kinds {
		members[kind.Group] = append(members[kind.Group], k)
	}
	return members
}

// addLimits makes a dimension of each MaxPerHost, and quotas of each SpreadOver.
func (m *model) addLimits(p *search.Problem) {
	members := m.members()
	for k, kind := range m.kinds {
		own := members[kind.Group]
		if own[0] != k {
			continue
		}
		if kind.MaxPerHost > 0 {
			ones := make([]int64, len(m.kinds))
			for _, k := range own {
				ones[k] = 1
			}
			m.addDimension(p, ones, 0, func(i int) int64 { return int64(kind.MaxPerHost - m.group(kind.Group).on[i].pods) })
		}
		if kind.SpreadOver == "" {
			continue
		}
		at, q := map[string]int{}, m.quota(kind.request)
		for n, i := range m.bins {
			value := m.hosts[i].Labels[kind.SpreadOver]
			if _, ok := at[value]; !ok {
				at[value], p.Quotas = len(p.Quotas), append(p.Quotas, search.Quota{Kinds: own, Max: max(q.limit-q.used[value], 0)})
			}
			p.Quotas[at[value]].Bins = append(p.Quotas[at[value]].Bins, n)
		}
	}
}

func (m *model) addRelations(p *search.Problem) {
	members := m.members()
	for k, kind := range m.kinds {
		for _, name := range kind.With {
			met := m.each(func(t trial) bool { return t.present(name).pods > 0 }, kind.request)
			p.Kinds[k].Needs = append(p.Kinds[k].Needs, search.Need{Kinds: members[name], Met: met})
		}
		for _, name := range slices.Concat(kind.Apart, m.group(kind.Group).apart) {
			for _, other := range members[name] {
				if other != k && !slices.Contains(p.Kinds[k].Conflicts, other) {
					p.Kinds[k].Conflicts, p.Kinds[other].Conflicts = append(p.Kinds[k].Conflicts, other), append(p.Kinds[other].Conflicts, k)
				}
			}
		}
	}
}

// addChance has the optimiser keep the stochastic strategies' bound, which is no sum.
func (m *model) addChance(p *search.Problem) {
	if !slices.ContainsFunc(m.kinds, func(k kind) bool { return k.quantile >= 0 }) &&
		!slices.ContainsFunc(m.bins, func(i int) bool { return m.hosts[i].quantile >= 0 }) {
		return
	}
	use, touched := make([]spread, len(m.moments)), make([]bool, len(m.moments))
	p.Accept = func(bin int, counts []int) bool {
		h := &m.hosts[m.bins[bin]]
		quantile := h.quantile
		copy(use, h.use)
		clear(touched)
		for k, n := range counts {
			if n == 0 {
				continue
			}
			quantile = max(quantile, m.kinds[k].quantile)
			for _, moment := range m.kinds[k].when {
				use[moment], touched[moment] = use[moment].plus(m.kinds[k].use, n), true
			}
		}
		for moment := range use {
			if quantile >= 0 && (touched[moment] || quantile > h.quantile) && h.overflows(use[moment], quantile) >= 0 {
				return false
			}
		}
		return true
	}
}
