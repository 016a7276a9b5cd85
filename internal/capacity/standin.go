package capacity

import (
	"cmp"
	"slices"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// noDiskLimit is the storage of a host whose entry states none. No entry can state this much.
const noDiskLimit = inventory.MaxClusterSize + 1

// StandIn puts a cluster file's hosts in place of the site's. Pods on a host that
// the file lacks are forgotten, and so are placed afresh.
func StandIn(in reconcile.Input, c inventory.Cluster) reconcile.Input {
	listed, known := map[string]bool{}, map[string]lab.Host{}
	for _, h := range c.Hosts {
		listed[h.Name] = true
	}
	for _, h := range in.Site.Hosts {
		known[h.Name] = h
	}
	// The ledger knows when its own machines run, which the file does not.
	ours, hasPods := map[string]bool{}, map[string]bool{}
	for i := range in.Pods {
		hasPods[in.Pods[i].Host] = true
		for _, m := range in.Pods[i].Machines {
			ours[m.UUID], ours[m.Domain] = true, true
		}
	}
	load := map[string]inventory.Resources{}
	for _, vm := range c.VMs {
		if !ours[cmp.Or(vm.UUID, vm.Name)] {
			load[vm.Host] = load[vm.Host].Add(vm.Resources())
		}
	}
	in.Pods = slices.DeleteFunc(slices.Clone(in.Pods), func(p reconcile.Pod) bool { return !listed[p.Host] })
	in.Site.Hosts, in.Seen, in.Surveys = nil, map[string]inventory.Host{}, map[string]inventory.Host{}
	for _, h := range c.Hosts {
		other := load[h.Name]
		if other.Disk += inventory.Bytes(h.OtherDiskMiB) * inventory.MiB; !hasPods[h.Name] {
			other.Disk += inventory.Bytes(h.ImageDiskMiB) * inventory.MiB
		}
		spec := specOf(h, known[h.Name], other.Bandwidth)
		in.Site.Hosts = append(in.Site.Hosts, spec)
		in.See(surveyOf(h, spec.Accel, other, reconcile.Marker(in.Site.Name, in.Controller)))
	}
	slices.SortFunc(in.Site.Hosts, func(a, b lab.Host) int { return cmp.Compare(a.Name, b.Name) })
	return in
}

// specOf takes what the entry leaves out from lab.toml's host of the same name, if there is one.
func specOf(h inventory.ClusterHost, spec lab.Host, sent inventory.BitRate) lab.Host {
	spec.Name, spec.Accel, spec.Draining = h.Name, cmp.Or(h.Accel, spec.Accel, "kvm"), h.Draining || spec.Draining
	if h.Labels != nil {
		spec.Labels = h.Labels
	}
	if h.Bridges != nil {
		spec.Bridges = h.Bridges
	}
	// The file's figures already allow for overcommit and reserve.
	spec.Limits = inventory.Limits{CPUOvercommit: 1, Reserve: inventory.Reserve{Memory: new(inventory.Bytes), Disk: new(inventory.Bytes)}}
	if h.Threads > 0 {
		// The half keeps rounding from losing a processor.
		spec.Limits.CPUOvercommit = (float64(h.VCPUs) + 0.5) / float64(h.Threads)
	}
	if h.BandwidthKbps != nil {
		// A survey has no place for a domain's bandwidth, and a capacity of 0 would mean no limit.
		spec.Limits.Capacity.Bandwidth, spec.Limits.Reserve.Bandwidth = max(h.Resources().Bandwidth, 1), sent
	}
	return spec
}

func surveyOf(h inventory.ClusterHost, accel string, other inventory.Resources, marker string) inventory.Host {
	if h.Problem != "" {
		return inventory.Host{Name: h.Name, Problem: h.Problem}
	}
	size := h.Resources()
	if h.DiskMiB == nil {
		size.Disk = noDiskLimit
	}
	// The marker tells the reconciler that this is the pool which it has been using. Volumes are sorted by name.
	volumes := []inventory.Volume{{Name: marker}, {Name: "~other", Capacity: other.Disk}}
	return inventory.Host{
		Name: h.Name, Hostname: h.Name, Answered: true,
		Pool:    inventory.Pool{Capacity: size.Disk, Available: size.Disk, Volumes: volumes},
		Domains: []inventory.Domain{{Name: "other", Power: inventory.Running, CPUs: other.CPUs, Memory: other.Memory}},
		Facts: &inventory.Facts{
			Arch: cmp.Or(h.Arch, "x86_64"), CPUs: cmp.Or(h.Threads, h.VCPUs), Memory: size.Memory,
			Accels: []string{accel}, Networks: h.Networks == nil || *h.Networks,
		},
	}
}
