// Package placement decides which host a pod lives on. Each rule gives the set
// of hosts that it accepts, the intersection of those sets is feasible, and a
// strategy picks one feasible host. It is pure: the same calls in the same order
// give the same result.
package placement

import (
	"vclab/inventory"
)

// Host is a host as placement sees it.
type Host struct {
	Name string
	// Unavailable, if set, says why the host can take nothing at present.
	Unavailable string
	// Unfit, if set, says why the host can run no guest at all.
	Unfit    string
	Labels   map[string]string
	Networks bool // it can make private networks
	Bridges  []string
	Capacity inventory.Resources
	// Foreign is what other people's domains and volumes take of Capacity.
	Foreign inventory.Resources
}

// Pod is a request for room.
type Pod struct {
	// Group is the pod's lab. Spreading keeps a group's pods apart.
	Group  string
	Demand inventory.Resources
	// OnRequest is set if it is promised storage alone. The rest of Demand need only fit an empty host.
	OnRequest bool
	// Files take storage once on a host, however many pods use them.
	Files    []File
	Require  map[string]string
	Networks bool // it needs private networks
	Bridges  []string
	// Pin, if set, is the only host to consider.
	Pin      string
	Strategy Strategy
}

// File is an image's content.
type File struct {
	Digest string
	Size   inventory.Bytes
}

// Cluster is a set of hosts and what has been promised on them.
type Cluster struct {
	hosts  []*load
	byName map[string]*load
}

// load is a host with its promises.
type load struct {
	Host
	used   inventory.Resources // Foreign included
	groups map[string]inventory.Resources
	files  map[string]bool
}

// NewCluster returns a cluster with nothing promised. Ties go to the earlier host.
func NewCluster(hosts []Host) *Cluster {
	c := &Cluster{byName: make(map[string]*load, len(hosts))}
	for _, h := range hosts {
		l := &load{Host: h, used: h.Foreign, groups: map[string]inventory.Resources{}, files: map[string]bool{}}
		c.hosts = append(c.hosts, l)
		c.byName[h.Name] = l
	}
	return c
}

// Add records a promise that was already made, whether or not it fits.
func (c *Cluster) Add(host string, p Pod) {
	h := c.byName[host]
	if h == nil {
		return
	}
	h.used = h.used.Add(h.cost(p))
	h.groups[p.Group] = h.groups[p.Group].Add(p.Demand)
	for _, f := range p.Files {
		h.files[f.Digest] = true
	}
}

// Used returns all that is promised on a host, to anybody.
func (c *Cluster) Used(host string) inventory.Resources {
	if h := c.byName[host]; h != nil {
		return h.used
	}
	return inventory.Resources{}
}

// Place promises p room on the best feasible host. If there is none it promises
// nothing, and says what each host lacks.
func (c *Cluster) Place(p Pod) (string, Refusal) {
	var best *load
	var bestRank rank
	for _, h := range c.candidates(p) {
		if !h.feasible(p) {
			continue
		}
		if r := p.Strategy.rank(h, p); best == nil || r.before(bestRank) {
			best, bestRank = h, r
		}
	}
	if best == nil {
		return "", c.refuse(p)
	}
	c.Add(best.Name, p)
	return best.Name, nil
}

// Feasible counts the hosts that could take p.
func (c *Cluster) Feasible(p Pod) (n int) {
	for _, h := range c.candidates(p) {
		if h.feasible(p) {
			n++
		}
	}
	return n
}

// Refuses returns nil if some host could take p, and otherwise what each lacks.
func (c *Cluster) Refuses(p Pod) Refusal {
	if c.Feasible(p) > 0 {
		return nil
	}
	return c.refuse(p)
}

func (c *Cluster) candidates(p Pod) []*load {
	if p.Pin == "" {
		return c.hosts
	}
	if h := c.byName[p.Pin]; h != nil {
		return []*load{h}
	}
	return nil
}

// cost is p's demand, with the files that the host does not have yet.
func (h *load) cost(p Pod) inventory.Resources {
	cost := p.Demand
	if p.OnRequest {
		cost = inventory.Resources{Disk: cost.Disk}
	}
	for _, f := range p.Files {
		if !h.files[f.Digest] {
			cost.Disk += f.Size
		}
	}
	return cost
}
