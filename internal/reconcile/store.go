package reconcile

import (
	"slices"
	"strings"
	"time"

	"vclab/inventory"
	"vclab/placement"
)

// HostMarker names the empty volume that a host puts in its pool. Two hosts that each see
// the other's have one store between them; a copy of a pool shows only one way.
func HostMarker(site, host string) string { return volumePrefix(site) + "host." + host }

// sharers returns the other hosts whose pool is the same store. Of one that cannot be asked, what was last known stands.
func (v *view) sharers(h *hostView) (names []string) {
	if h.sharers != nil {
		return h.sharers
	}
	var known, mirrors []string
	if h.record != nil {
		known, mirrors = h.record.Sharers, h.record.Mirrors
	}
	names = []string{}
	for _, name := range known {
		if o := v.hosts[name]; o != nil && o != h && (h.doubt != nil || o.doubt != nil) {
			names = append(names, name)
		}
	}
	names = append(names, slices.DeleteFunc(v.alike(h), func(name string) bool { return slices.Contains(mirrors, name) })...)
	slices.Sort(names)
	h.sharers = names
	return names
}

// alike returns the other hosts whose markers h sees, and that see h's. A host in doubt sees none.
func (v *view) alike(h *hostView) (names []string) {
	prefix, own := HostMarker(v.site, ""), HostMarker(v.site, h.Name)
	for _, marker := range h.pool.Prefixed(prefix) {
		if o := v.hosts[strings.TrimPrefix(marker.Name, prefix)]; o != nil && o != h && o.pool.Has(own) {
			names = append(names, o.Name)
		}
	}
	return names
}

// proofLasts bounds how long a store that has been split into copies can pass for one.
const proofLasts = time.Hour

// unproven returns the hosts that look as if they shared h's store, if it is time to make sure. A dead host is past asking.
func (v *view) unproven(h *hostView) []string {
	return slices.DeleteFunc(v.alike(h), func(name string) bool {
		known := slices.Contains(h.record.Sharers, name) || slices.Contains(h.record.Mirrors, name)
		return v.Seen[name].Sleep != "" || known && v.Now.Sub(h.record.Proven) <= proofLasts
	})
}

// shared is whether a host has the very disks that a pod is using.
func (v *view) shared(p *Pod, host string) bool {
	return slices.Contains(v.sharers(v.hosts[p.Host]), host) &&
		!slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.missing(v.hosts[host].pool) != "" })
}

// withoutStorage is a pod's request of hosts that have its disks already. Only its saved memory would be new there.
func withoutStorage(p *Pod, request placement.Pod) placement.Pod {
	request.Demand.Disk, request.Files = 0, nil
	for i := range p.Machines {
		request.Demand.Disk += p.Machines[i].Hardware.Size.Memory
	}
	return request
}

// divideStores leaves each host of a store an equal part of what is free in it, since each would otherwise promise the whole.
func (v *view) divideStores(hosts []placement.Host) {
	var own map[string]inventory.Bytes
	for i := range hosts {
		h := &hosts[i]
		others := inventory.Bytes(len(v.sharers(v.hosts[h.Name])))
		if others == 0 {
			continue
		}
		if own == nil {
			own = map[string]inventory.Bytes{}
			for j := range v.Pods {
				for k := range v.Pods[j].Machines {
					own[v.Pods[j].Host] += v.Pods[j].Machines[k].Hardware.charge().Disk
				}
			}
		}
		h.Capacity.Disk -= max(h.Capacity.Disk-h.Foreign.Disk-own[h.Name], 0) / (others + 1) * others
	}
}

// stranded is whether a pod on a dead host has its disks on a store that another host has too.
// One with a TPM in use is not: its disks may be locked to what only the dead host has.
func (v *view) stranded(p *Pod) bool {
	return !p.Lent && !slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.usedTPM() }) && slices.ContainsFunc(v.sharers(v.hosts[p.Host]), func(name string) bool {
		return v.hosts[name].dead.Wish == "" && (v.hosts[name].doubt != nil || v.shared(p, name))
	})
}

const uncleared = "what an earlier move left there has yet to be cleared"

// mayBeElsewhere says why a stranded pod's disks may be in use on another host, as they are if this ledger is a backup.
func (v *view) mayBeElsewhere(p *Pod) string {
	if twin, doubled := v.twins[p.ID]; doubled {
		return "it is on " + twin + " too: bring the state file up to date with vclab recover"
	}
	for _, name := range v.sharers(v.hosts[p.Host]) {
		if h := v.hosts[name]; h.doubt != nil && h.dead.Wish == "" {
			return name + " has the same store, and must first answer or be declared dead"
		}
	}
	return ""
}

// rescue gives stranded pods another of their store's hosts. It is a move that has
// nothing to copy and no source to ask, and so is committed from the first.
func (pl *planner) rescue(pods []*Pod) {
	pods = slices.DeleteFunc(pods, func(p *Pod) bool {
		reason := pl.mayBeElsewhere(p)
		if reason != "" {
			pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: "it is not restarted, because " + reason})
		}
		return reason != ""
	})
	leaving, requests := map[string]bool{}, make([]placement.Pod, len(pods))
	for i, p := range pods {
		leaving[p.ID], requests[i] = true, withoutStorage(p, pl.demand(p))
		for _, h := range pl.Site.Hosts {
			switch {
			case !pl.shared(p, h.Name):
				requests[i].Barred = append(requests[i].Barred, placement.Objection{Host: h.Name, Reason: "its pool is not the same store"})
			case slices.ContainsFunc(p.Strays, func(s Stray) bool { return s.Host == h.Name }):
				requests[i].Barred = append(requests[i].Barred, placement.Objection{Host: h.Name, Reason: uncleared})
			}
		}
	}
	placed := pl.account(pl.latest(), leaving).PlaceAll(requests, pl.options())
	for i, p := range pods {
		to := placed.Hosts[i]
		if to == "" {
			pl.hold(Hold{
				Target: p.Target(), Host: p.Host, Reason: "its disks are safe, but no other host of their store can take it", Refusal: placed.Refusals[i],
				Remedy: "make room on one, and apply again",
			})
			continue
		}
		t := Task{Pod: p.Clone()}
		t.Pod.Move, t.Pod.Moved = &Move{From: p.Host, To: to, Began: pl.Now, Shared: true, Rescue: true}, Attempt{At: pl.Now, To: to}
		for j := range t.Pod.Machines {
			m := &t.Pod.Machines[j]
			if m.Built {
				t.Pod.Move.Cargo = append(t.Pod.Move.Cargo, pl.pack(&t.Pod, m, to))
			} else {
				// It is between two disks, and may still be defined with the last.
				t.Pod.Strays = append(slices.Clip(t.Pod.Strays), Stray{Host: p.Host, Domains: []string{m.UUID}, Shared: true})
			}
			if !m.Boot.Requested.IsZero() && m.Boot.Released.IsZero() && m.Boot.Halted.IsZero() {
				m.Boot.Released = pl.Now
			}
			t.change(Rescue, m.Name)
		}
		t.Pod = t.Pod.Arrival()
		t.step(Land, "")
		pl.add(&t)
	}
}
