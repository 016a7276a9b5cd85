package capacity

import (
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Export describes the surveyed hosts as a cluster file, in the site's order.
// Capacities are rounded down and loads up.
func Export(in reconcile.Input) inventory.Cluster {
	machines := map[string]*reconcile.Machine{}
	for i := range in.Pods {
		for j := range in.Pods[i].Machines {
			m := &in.Pods[i].Machines[j]
			machines[in.Pods[i].Host+"/"+m.UUID] = m
		}
	}
	c, usages, named := inventory.Cluster{VMs: []inventory.ClusterVM{}}, reconcile.Usages(in), map[string]bool{}
	for _, spec := range in.Site.Hosts {
		seen, u := in.Surveys[spec.Name], usages[spec.Name]
		images := u.Promised.Disk
		for _, d := range seen.Domains {
			size := inventory.Resources{CPUs: d.CPUs, Memory: d.Memory}
			if m := machines[spec.Name+"/"+d.UUID]; m != nil {
				size = m.Charge()
			} else if spec.Limits.IgnoreStopped && !d.Power.Active() {
				continue
			}
			// A domain's name is unique only on its host.
			if named[d.Name] {
				d.Name += "@" + spec.Name
			}
			named[d.Name], images = true, images-size.Disk
			c.VMs = append(c.VMs, inventory.ClusterVM{Name: d.Name, Host: spec.Name, UUID: d.UUID, ClusterSize: inventory.ClusterSize{
				VCPUs: size.CPUs, MemoryMiB: mibUp(size.Memory), DiskMiB: new(mibUp(size.Disk)), BandwidthKbps: new(int64(size.Bandwidth+999) / 1000),
			}})
		}
		h := inventory.ClusterHost{
			Name: spec.Name, Problem: u.Problem, Labels: spec.Labels, Accel: spec.Accel, Bridges: spec.Bridges, Draining: spec.Draining,
			ImageDiskMiB: mibUp(max(images, 0)), OtherDiskMiB: mibUp(u.Foreign.Disk),
		}
		h.VCPUs, h.MemoryMiB = u.Capacity.CPUs, int64(u.Capacity.Memory/inventory.MiB)
		h.DiskMiB = new(int64(min(u.Capacity.Disk, inventory.MaxClusterSize) / inventory.MiB))
		if spec.Limits.Capacity.Bandwidth > 0 {
			h.BandwidthKbps = new(int64(u.Capacity.Bandwidth / 1000))
		}
		if f := seen.Facts; f != nil {
			h.Threads, h.Arch, h.Networks = f.CPUs, f.Arch, &f.Networks
		}
		c.Hosts = append(c.Hosts, h)
	}
	return c
}

func mibUp(b inventory.Bytes) int64 { return int64((b + inventory.MiB - 1) / inventory.MiB) }
