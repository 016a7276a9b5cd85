package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"vclab/internal/image"
	"vclab/inventory"
	"vclab/placement"
)

// seedSize is charged for each machine's cloud-init seed and its disk's own bookkeeping.
const seedSize = 2 * inventory.MiB

// charge is what a host promises for hardware. Storage covers the overlay grown
// to its full size, and the memory saved beside it.
func (h Hardware) charge() inventory.Resources {
	r := h.Size
	r.Disk += r.Memory + seedSize
	return r
}

// running is the part of the charge that a machine needs only while it runs.
func (h Hardware) running() inventory.Resources {
	r := h.Size
	r.Disk = 0
	return r
}

// onRequest is whether a pod is promised nothing but storage.
func (v *view) onRequest(p *Pod) bool { return v.labs[p.Lab] != nil && v.labs[p.Lab].OnRequest }

// borrowing is whether a machine has, or may at any moment take, room to run.
func (v *view) borrowing(p *Pod, m *Machine) bool {
	d, _ := v.domain(p, m)
	return d.Power.Active() || m.Live() && (v.Busy[p.ID] || v.Now.Before(m.Lease.Until))
}

// demand is what the pod's host has promised it. A retired machine keeps its storage.
func (v *view) demand(p *Pod) placement.Pod {
	d := placement.Pod{Group: p.Lab, OnRequest: v.onRequest(p)}
	for i := range p.Machines {
		m := &p.Machines[i]
		d.Demand = d.Demand.Add(m.Hardware.charge())
		for _, f := range m.Image.Files() {
			if file := (placement.File{Digest: f.SHA256, Size: f.Size}); !slices.Contains(d.Files, file) {
				d.Files = append(d.Files, file)
			}
		}
		if !m.Live() {
			d.Demand = d.Demand.Sub(m.Hardware.running())
			continue
		}
		for _, n := range m.Hardware.NICs {
			if n.Bridge == "" {
				d.Networks = true
			} else {
				d.Bridges = append(d.Bridges, n.Bridge)
			}
		}
	}
	return d
}

// rooms are the two accounts that every host keeps.
type rooms struct {
	// promised is what has been promised to pods, running or not.
	promised *placement.Cluster
	// active is what runs now. It differs from promised when a host has shrunk,
	// or other people's domains have grown, since the promises were made.
	active *placement.Cluster
}

func (v *view) newRooms() *rooms {
	hosts := v.placementHosts()
	r := &rooms{placement.NewCluster(hosts), placement.NewCluster(hosts)}
	for i := range v.Pods {
		p := &v.Pods[i]
		r.promised.Add(p.Host, v.demand(p))
		for j := range p.Machines {
			m := &p.Machines[j]
			if v.onRequest(p) && v.borrowing(p, m) {
				r.promised.Add(p.Host, placement.Pod{Demand: m.Hardware.running()})
			}
			// A busy pod may be about to start any of its machines.
			if d, _ := v.domain(p, m); d.Power.Active() || v.Busy[p.ID] && m.Live() {
				r.active.Add(p.Host, placement.Pod{Demand: m.Hardware.running()})
			}
		}
	}
	return r
}

func (v *view) placementHosts() []placement.Host {
	ours := v.volumes()
	hosts := make([]placement.Host, len(v.Site.Hosts))
	for i, spec := range v.Site.Hosts {
		h := placement.Host{Name: spec.Name, Labels: spec.Labels, Bridges: spec.Bridges}
		if survey := v.Surveys[spec.Name]; v.hosts[spec.Name].doubt != nil || survey.Facts == nil {
			h.Unavailable = "its state is unknown"
		} else {
			h.Unfit = unfit(spec.Accel, survey.Facts)
			h.Networks = survey.Facts.Networks
			h.Capacity = spec.Limits.Usable(survey)
			h.Foreign = v.foreign(survey, spec.Limits, ours[spec.Name])
		}
		hosts[i] = h
	}
	return hosts
}

func unfit(accel string, f *inventory.Facts) string {
	switch {
	case f.Arch != "x86_64":
		return fmt.Sprintf("vclab runs x86_64 guests, and this host is %s", f.Arch)
	case !slices.Contains(f.Accels, accel) && slices.Contains(f.Accels, "tcg"):
		return `KVM is not available: turn on virtualization in the host's firmware, or set accel = "tcg" for slow emulation`
	case !slices.Contains(f.Accels, accel):
		return fmt.Sprintf("its %s driver cannot run %s guests", f.Hypervisor, strings.ToUpper(accel))
	}
	return ""
}

// volumes returns, for each host, the volumes that its pods are charged for.
func (v *view) volumes() map[string]map[string]bool {
	ours := map[string]map[string]bool{}
	type held struct {
		host string
		file image.File
	}
	seen := map[held]bool{}
	for i := range v.Pods {
		p := &v.Pods[i]
		if ours[p.Host] == nil {
			ours[p.Host] = map[string]bool{}
		}
		for j := range p.Machines {
			m := &p.Machines[j]
			ours[p.Host][m.Disk], ours[p.Host][m.Seed] = true, true
			for _, f := range m.Image.Files() {
				if key := (held{p.Host, f}); !seen[key] {
					seen[key] = true
					volume, _ := FileVolume(v.site, f)
					ours[p.Host][volume] = true
				}
			}
		}
	}
	return ours
}

// foreign adds up what is not in the ledger, at the size to which it may grow.
func (v *view) foreign(survey inventory.Host, limits inventory.Limits, ours map[string]bool) inventory.Resources {
	var r inventory.Resources
	for _, d := range survey.Domains {
		p := v.known[d.UUID]
		if (p == nil || p.Host != survey.Name) && (d.Power.Active() || !limits.IgnoreStopped) {
			r.CPUs += d.CPUs
			r.Memory += d.Memory
		}
	}
	unusedImage := volumePrefix(v.site) + "image."
	for _, vol := range survey.Pool.Volumes {
		switch {
		case ours[vol.Name]:
		case strings.HasPrefix(vol.Name, unusedImage):
			r.Disk += vol.Allocation
		default:
			r.Disk += max(vol.Capacity, vol.Allocation)
		}
	}
	return r
}

// Usage is one host's account.
type Usage struct {
	// Capacity is what may be promised. Promised is to this site's pods; Foreign, to anything else.
	Capacity, Promised, Foreign inventory.Resources
	// Problem, if set, says why the host can take no pod.
	Problem string
}

// Usages returns the account of each host in Input.Surveys, as placement sees it.
func Usages(in Input) map[string]Usage {
	v := newView(in)
	promised := v.newRooms().promised
	usages := map[string]Usage{}
	for _, h := range v.placementHosts() {
		u := Usage{h.Capacity, promised.Used(h.Name).Sub(h.Foreign), h.Foreign, h.Unfit}
		if doubt := v.hosts[h.Name].doubt; doubt != nil {
			u.Problem = doubt.Reason
		}
		usages[h.Name] = u
	}
	return usages
}
