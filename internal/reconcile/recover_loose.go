package reconcile

import (
	"net/netip"
	"slices"
	"strings"

	"vclab/inventory"
)

// spareCopies keeps every volume of a machine that has no domain. If the ledger is a backup, a copy that it saw begun
// may since have become a snapshot, and a disk that it saw begun may have been worked on, and no stamp can say so.
func spareCopies(in Input, pods map[string]*Pod, changed map[string]bool) {
	defined := in.defined()
	for _, p := range pods {
		for i := range p.Machines {
			m := &p.Machines[i]
			if defined[m.UUID] {
				continue
			}
			if len(m.Scrap) > 0 || m.Next != nil {
				m.Scrap, m.Next, changed[p.ID] = nil, nil, true
			}
			changed[p.ID] = m.adopt(in.Surveys[p.Host].Pool) || changed[p.ID]
		}
	}
}

// adopt counts as used those of the machine's disks that exist although it does not know of it. It says whether there were any.
func (m *Machine) adopt(pool inventory.Pool) (some bool) {
	if !m.Built && pool.Has(m.Disk) {
		m.Built, m.Used, some = true, true, true
	}
	for _, d := range m.Hardware.Data {
		if !m.Made(d) && pool.Has(d.Volume) {
			m.DataBuilt, some = append(slices.Clip(m.DataBuilt), d.Name), true
		}
	}
	return some
}

// defined returns the UUIDs of the domains on all the hosts.
func (in *Input) defined() map[string]bool {
	defined := map[string]bool{}
	for _, survey := range in.Surveys {
		for _, d := range survey.Domains {
			defined[d.UUID] = true
		}
	}
	return defined
}

// forgetGhosts drops a machine of which nothing is left, and whose address another has. Only a
// purge frees an address. Left in its pod, it would open that pod's filters to the other.
func forgetGhosts(in Input, pods map[string]*Pod, changed map[string]bool) {
	defined, holders := in.defined(), map[netip.Prefix]int{}
	for _, p := range pods {
		for _, n := range p.NICs() {
			if n.Uplink() {
				holders[n.Address]++
			}
		}
	}
	for _, p := range pods {
		before := len(p.Machines)
		p.Machines = slices.DeleteFunc(p.Machines, func(m Machine) bool {
			return !defined[m.UUID] && !slices.ContainsFunc(m.Volumes(), in.Surveys[p.Host].Pool.Has) &&
				!slices.ContainsFunc(m.Left, func(r Remnant) bool { return m.owns(r) && in.Surveys[r.Host].Pool.Has(r.Disk) }) &&
				slices.ContainsFunc(m.Hardware.NICs, func(n NIC) bool { return n.Uplink() && holders[n.Address] > 1 })
		})
		if len(p.Machines) == before {
			continue
		}
		if changed[p.ID] = true; p.Move != nil {
			move := *p.Move
			move.Cargo, p.Move = slices.DeleteFunc(slices.Clone(move.Cargo), func(c Cargo) bool { return p.ByID(c.Machine) == nil }), &move
		}
		if len(p.Machines) == 0 {
			p.Move, p.Strays, p.Unplugged = nil, nil, nil
		}
	}
}

// bequeath gives a machine the earlier disks that only its loan's stamp has: its own host was dead when they were left.
func bequeath(in Input, pods map[string]*Pod, changed map[string]bool) {
	for _, loan := range pods {
		for i := 0; loan.Loan && i < len(loan.Machines); i++ {
			for _, r := range loan.Machines[i].Left {
				p, m := ownerOf(pods, r.Disk)
				known := func(o Remnant) bool { return o.Disk == r.Disk }
				if p != nil && p != loan && m == nil {
					// Its machine is lost, so it is listed with that machine's other disks.
					loan.Machines[i].forget(r.ID)
					changed[loan.ID] = true
				}
				if m != nil && p != loan && in.Surveys[r.Host].Pool.Has(r.Disk) && !slices.Contains(m.Disks(), r.Disk) && !slices.ContainsFunc(m.Left, known) {
					m.leave(r)
					changed[p.ID] = true
				}
			}
		}
	}
}

// suspectMirrors has the next apply end any copying into a volume that no record names. It would keep a guest from being saved or moved.
func suspectMirrors(in Input, pods map[string]*Pod, changed map[string]bool) {
	for name, survey := range in.Surveys {
		for _, v := range survey.Pool.Volumes {
			p, m := ownerOf(pods, v.Name)
			if m != nil && p.Host == name && !slices.Contains(append(p.working(), p.resting()...), located{name, v.Name}) {
				m.Copying, changed[p.ID] = true, true
			}
		}
	}
}

// ownerOf finds a machine by the ids in the name of one of its volumes.
func ownerOf(pods map[string]*Pod, volume string) (*Pod, *Machine) {
	parts := strings.Split(volume, ".")
	for i, id := range parts[:len(parts)-1] {
		if p := pods[id]; p != nil {
			return p, p.ByID(parts[i+1])
		}
	}
	return nil, nil
}
