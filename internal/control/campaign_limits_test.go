package control_test

import (
	"cmp"
	"slices"
	"strings"

	"vclab/hypervisor/hypervisortest"
	"vclab/internal/reconcile"
)

// These keep out of a term the histories in which no controller could know better. docs/fault-tests.md states them.

// blind is whether the state file lacks some domain where it is, and silence could hide that from vclab.
func (c *campaign) blind() bool {
	unmarked := func(host string) bool {
		return !slices.ContainsFunc(c.hosts[host].Volumes(), func(v hypervisortest.Volume) bool {
			id, marker := strings.CutPrefix(v.Name, reconcile.Marker("default", ""))
			return marker && id != c.ledger.Controller
		})
	}
	if !slices.ContainsFunc(c.names, unmarked) || c.ledger.Unproven && !slices.ContainsFunc(c.names, c.declaredDead) {
		return false
	}
	return slices.ContainsFunc(c.domains(""), func(d placed) bool {
		return !slices.ContainsFunc(c.ledger.Pods, func(p reconcile.Pod) bool {
			return p.Host == d.on && p.Move == nil && slices.ContainsFunc(p.Machines, func(m reconcile.Machine) bool { return m.UUID == d.UUID })
		})
	})
}

// misleads is whether old records, with the domains but for one, would be wrong with nothing to show it: about which
// disk a machine last ran on, or about room that has since been promised to another.
func (c *campaign) misleads(old []reconcile.Pod, without string) bool {
	all, latest := slices.DeleteFunc(c.domains(""), func(d placed) bool { return d.UUID == without }), map[string]int{}
	for _, d := range all {
		latest[d.UUID] = max(latest[d.UUID], d.Stamp.Revision)
	}
	var believed []reconcile.Pod
	homes := map[string]string{}
	for _, d := range all {
		if d.Stamp.Revision == latest[d.UUID] {
			homes[c.stamped(d.Domain.Domain).ID] = d.on
			believed = append(believed, reconcile.Pod{Lab: d.target.Lab, Host: d.on, Machines: c.stamped(d.Domain.Domain).Machines})
		}
	}
	// Where a record is later than its stamp, either may be believed.
	ahead := map[string]reconcile.Machine{}
	for _, p := range old {
		for _, m := range p.Machines {
			if revision, defined := latest[m.UUID]; defined {
				if m.Revision >= revision {
					ahead[m.UUID] = m
				}
				continue
			}
			if g := c.guests[m.UUID]; g != nil && slices.ContainsFunc(m.Left, func(r reconcile.Remnant) bool { return slices.Contains(g.volumes, r.Disk) }) {
				return true
			}
			believed = append(believed, reconcile.Pod{Lab: p.Lab, Host: cmp.Or(homes[p.ID], p.Host), Machines: []reconcile.Machine{m}})
		}
	}
	byStamps := c.overpromised(believed, c.promisedLabs())
	for i, p := range believed {
		if m, ok := ahead[p.Machines[0].UUID]; ok {
			believed[i].Machines = []reconcile.Machine{m}
		}
	}
	return len(byStamps)+len(c.overpromised(believed, c.promisedLabs())) > 0
}

// halfDefined is whether a move is under way with a machine that was never defined on the host that it leaves.
func (c *campaign) halfDefined() bool {
	return slices.ContainsFunc(c.ledger.Pods, func(p reconcile.Pod) bool {
		return p.Move != nil && slices.ContainsFunc(p.Move.Cargo, func(cargo reconcile.Cargo) bool {
			uuid := p.ByID(cargo.Machine).UUID
			_, defined := c.hosts[p.Move.From].Domain(uuid)
			return !defined && !c.unstamped[uuid]
		})
	})
}
