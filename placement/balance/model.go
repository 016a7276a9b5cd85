package balance

import (
	"fmt"
	"slices"

	"vclab/inventory"
)

// demand is load in the two things that are balanced: processors and memory.
type demand [2]float64

type host struct {
	name     string
	capacity inventory.Resources
	// per turns a demand into a share of this host.
	per demand
	// These three are of the snapshot, and include the VMs that cannot move.
	promised inventory.Resources
	load     demand
	vms      int
}

// unit is what moves as one: a pod, or a VM that is in none.
type unit struct {
	size inventory.Resources
	load demand
	home int
	vms  []int
	// allowed is sorted, and nil allows every host.
	allowed []int
	fixed   bool
}

// model is a cluster by numbers, without its closed hosts and with only the units that can move.
type model struct {
	hosts []host
	units []unit
	// residents lists the units of each host in the snapshot.
	residents [][]int
	limit     int
}

type move struct{ unit, to int }

const closed = -1

func newModel(c Cluster, o Options) (*model, error) {
	m, index := &model{limit: len(c.VMs)}, map[string]int{}
	if o.MaxMoves != nil {
		m.limit = min(m.limit, *o.MaxMoves)
	}
	for _, h := range c.Hosts {
		if _, twice := index[h.Name]; twice {
			return nil, fmt.Errorf("the host %q is listed twice", h.Name)
		}
		index[h.Name] = closed
		if size := h.Capacity; !h.Closed && size.CPUs > 0 && size.Memory > 0 {
			index[h.Name] = len(m.hosts)
			m.hosts = append(m.hosts, host{name: h.Name, capacity: size, per: demand{1 / float64(size.CPUs), 1 / float64(size.Memory)}})
		}
	}
	pods := map[[2]string]int{}
	for i, vm := range c.VMs {
		home, known := index[vm.Host]
		if !known {
			return nil, fmt.Errorf("%q is on %q, which is not among the hosts", vm.Name, vm.Host)
		}
		if home == closed {
			continue
		}
		at, joins := pods[[2]string{vm.Host, vm.Pod}]
		if !joins {
			at, m.units = len(m.units), append(m.units, unit{home: home})
		}
		if vm.Pod != "" {
			pods[[2]string{vm.Host, vm.Pod}] = at
		}
		u, h, load := &m.units[at], &m.hosts[home], vm.demand(o.By)
		u.size, u.load, u.vms, u.fixed = u.size.Add(vm.Promised), u.load.plus(load, 1), append(u.vms, i), u.fixed || vm.Fixed
		h.promised, h.load, h.vms = h.promised.Add(vm.Promised), h.load.plus(load, 1), h.vms+1
		if err := u.restrict(vm, index); err != nil {
			return nil, err
		}
	}
	m.units = slices.DeleteFunc(m.units, func(u unit) bool { return u.fixed || len(u.vms) > m.limit })
	m.residents = make([][]int, len(m.hosts))
	for i, u := range m.units {
		m.residents[u.home] = append(m.residents[u.home], i)
	}
	return m, nil
}

func (vm VM) demand(by Basis) demand {
	if by == ByUse && vm.Use != nil {
		return demand{vm.Use.CPUs, float64(vm.Use.Memory)}
	}
	return demand{float64(vm.Promised.CPUs), float64(vm.Promised.Memory)}
}

// restrict leaves the unit only those hosts that this machine of it allows too.
func (u *unit) restrict(vm VM, index map[string]int) error {
	if vm.Allowed == nil {
		return nil
	}
	both := []int{}
	for _, name := range vm.Allowed {
		h, known := index[name]
		if !known {
			return fmt.Errorf("%q is allowed on %.80q, which is not among the hosts", vm.Name, name)
		}
		if h != closed && u.allows(h) {
			both = append(both, h)
		}
	}
	slices.Sort(both)
	u.allowed = both
	return nil
}

func (u *unit) allows(h int) bool {
	if u.allowed == nil || h == u.home {
		return true
	}
	_, found := slices.BinarySearch(u.allowed, h)
	return found
}

func (d demand) plus(o demand, times float64) demand {
	return demand{d[0] + times*o[0], d[1] + times*o[1]}
}

// share is the mean of the parts that d takes of the host's processors and of its memory.
func (h *host) share(d demand) float64 { return (d[0]*h.per[0] + d[1]*h.per[1]) / 2 }

func (h *host) holds(r inventory.Resources) bool {
	c := &h.capacity
	return r.CPUs <= c.CPUs && r.Memory <= c.Memory && r.Disk <= c.Disk && r.Bandwidth <= c.Bandwidth
}

// grain is about how much one well-chosen move of an average unit changes the imbalance.
// Temperatures and prices are multiples of it, so that they suit any size of VM and of cluster.
func (m *model) grain() float64 {
	var total float64
	for _, u := range m.units {
		total += 2 * m.hosts[u.home].share(u.load)
	}
	return total / float64(len(m.units)) / float64(len(m.hosts))
}

// random is SplitMix64. It is here so that it inlines, and so that plans do not change with Go's library.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) below(n int) int { return int(r.next() >> 32 * uint64(n) >> 32) }

func (r *random) fraction() float64 { return float64(r.next()>>11) / (1 << 53) }
