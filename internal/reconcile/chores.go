package reconcile

import (
	"net/netip"
	"slices"
)

// chores claims hosts, and keeps each host's list of uplinks in step with its pods.
func (pl *planner) chores() {
	uplinks := map[string][]netip.Prefix{}
	use := func(host string, n NIC) {
		if subnet := n.Address.Masked(); n.Uplink() && !slices.Contains(uplinks[host], subnet) {
			uplinks[host] = append(uplinks[host], subnet)
		}
	}
	note := func(p *Pod) {
		for _, n := range append(p.NICs(), p.Unplugged...) {
			use(p.Host, n)
			use(p.Away(), n)
		}
		for _, s := range p.Strays {
			for _, n := range s.NICs {
				use(s.Host, n)
			}
		}
	}
	for i := range pl.Pods {
		note(&pl.Pods[i])
	}
	for i := range pl.plan.Tasks {
		note(&pl.plan.Tasks[i].Pod)
	}
	for _, spec := range pl.Site.Hosts {
		h := pl.hosts[spec.Name]
		// Even a host that gets no pod is claimed: its marker may be the only sign
		// of a lost ledger while the hosts with pods are silent.
		if h.doubt != nil || pl.Seen[h.Name].Sleep != "" || h.record == nil && len(pl.plan.Tasks) == 0 {
			continue
		}
		c := Chore{Host: HostRecord{Name: h.Name, Uplinks: uplinks[h.Name]}, Claim: h.record == nil}
		c.Sign = len(pl.Site.Hosts) > 1 && !h.pool.Has(HostMarker(pl.site, h.Name))
		if c.Claim {
			pl.plan.Chores = append(pl.plan.Chores, c)
			continue
		}
		c.Host = *h.record
		c.Host.Uplinks, c.Prove = uplinks[h.Name], pl.unproven(h)
		c.Host.Sharers = slices.DeleteFunc(slices.Clone(h.record.Sharers), func(name string) bool { return !slices.Contains(pl.sharers(h), name) })
		// A drained host keeps its uplink, with the addresses of the pods that are to come back.
		if subnet := pl.Site.Uplink.Subnet; h.drain.Wish != "" && slices.Contains(h.record.Uplinks, subnet) && !slices.Contains(c.Host.Uplinks, subnet) {
			c.Host.Uplinks = append(c.Host.Uplinks, subnet)
		}
		// Machines that the ledger does not know may be using an uplink.
		if pl.outdated == nil {
			c.Remove = slices.DeleteFunc(slices.Clone(h.record.Uplinks), func(s netip.Prefix) bool { return slices.Contains(c.Host.Uplinks, s) })
		}
		if c.Sign || len(c.Prove) > 0 || !slices.Equal(c.Host.Sharers, h.record.Sharers) || len(c.Remove) > 0 || slices.ContainsFunc(c.Host.Uplinks, func(s netip.Prefix) bool { return !slices.Contains(h.record.Uplinks, s) }) {
			pl.plan.Chores = append(pl.plan.Chores, c)
		}
	}
}
