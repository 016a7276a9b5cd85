package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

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

// demand is what the pod's host has promised it. A retired machine keeps its storage.
func (v *view) demand(p *Pod) placement.Pod {
	d := placement.Pod{When: v.when(v.peaks(), p.Lab)}
	// A pod in the trash keeps no other off its host, and draws none to it.
	if l := v.labs[p.Lab]; l != nil && p.Live() {
		d.Group, d.Use, d.Strategy, d.Overflow = p.Lab, v.Use[p.Lab].Use(), placement.Strategy(l.Placement), l.Overflow
		d.Rules = placement.Rules{
			Require: l.Require, Hypervisor: l.Hypervisor, Arch: guestArch, Firmware: guestFirmware, Pin: l.Pin,
			With: l.With, Apart: l.Apart, MaxPerHost: l.MaxPerHost, SpreadOver: l.SpreadOver, GroupSize: len(l.Seats),
		}
	}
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

// These are the only kind of guest that vclab defines.
const guestArch, guestFirmware = "x86_64", "bios"

func (v *view) peaks() schedule {
	if v.peak == nil {
		var lentUntil time.Time
		for i := range v.Pods {
			for j := range v.Pods[i].Machines {
				lentUntil = later(lentUntil, v.Pods[i].Machines[j].Lease.Until)
			}
		}
		v.peak = new(newSchedule(peaks(v.moments(time.Time{}), lentUntil)))
	}
	return *v.peak
}

// promises is each host's account, at every peak of the rest of the term.
func (v *view) promises() *placement.Cluster {
	if v.promised != nil {
		return v.promised
	}
	v.promised = placement.NewCluster(v.placementHosts(), v.names(v.peaks()))
	for i := range v.Pods {
		p := &v.Pods[i]
		v.promised.Add(p.Host, v.demand(p))
		for j := range p.Machines {
			if m := &p.Machines[j]; m.Live() && v.Now.Before(m.Lease.Until) {
				v.promised.Add(p.Host, placement.Pod{Demand: m.Hardware.running(), When: v.borrowed(v.peaks(), p.Lab, v.Now, m.Lease.Until)})
			}
		}
	}
	return v.promised
}

func (v *view) placementHosts() []placement.Host {
	ours := v.volumes()
	hosts := make([]placement.Host, len(v.Site.Hosts))
	for i, spec := range v.Site.Hosts {
		h := placement.Host{
			Name: spec.Name, Labels: spec.Labels, Bridges: spec.Bridges, Draining: spec.Draining,
			Hypervisor: spec.Accel, Firmware: []string{guestFirmware}, IdleWatts: spec.IdleWatts, PeakWatts: spec.PeakWatts,
		}
		if survey := v.Surveys[spec.Name]; v.hosts[spec.Name].doubt != nil || survey.Facts == nil {
			h.Unavailable = "its state is unknown"
		} else {
			h.Unfit = unfit(spec.Accel, survey.Facts)
			h.Arch, h.Networks = survey.Facts.Arch, survey.Facts.Networks
			bare := spec.Limits
			bare.CPUOvercommit, bare.MemoryOvercommit = 1, 1
			physical := bare.Usable(survey)
			h.Physical = placement.Amount{CPUs: float64(physical.CPUs), Memory: physical.Memory}
			h.Capacity = spec.Limits.Usable(survey)
			h.Foreign = v.foreign(survey, spec.Limits, ours[spec.Name])
		}
		hosts[i] = h
	}
	return hosts
}

func unfit(accel string, f *inventory.Facts) string {
	switch {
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
	// Capacity is what may be promised. Promised is to this site's pods, at its peak; Foreign, to anything else.
	Capacity, Promised, Foreign inventory.Resources
	// Problem, if set, says why the host can take no pod.
	Problem string
}

// Usages returns the account of each host in Input.Surveys, as placement sees it.
func Usages(in Input) map[string]Usage {
	v := newView(in)
	promised := v.promises()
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
