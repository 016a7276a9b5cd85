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
	for _, d := range h.Data {
		r.Disk += d.Size
	}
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
	if l := v.labs[p.Lab]; l != nil && p.Live() && !p.Lent {
		d.Group, d.Use, d.Strategy, d.Overflow = p.Lab, v.Use[p.Lab].Use(), placement.Strategy(l.Placement), l.Overflow
		d.Rules = placement.Rules{
			Require: l.Require, Hypervisor: l.Hypervisor, Arch: guestArch, Pin: l.Pin,
			With: l.With, Apart: l.Apart, MaxPerHost: l.MaxPerHost, SpreadOver: l.SpreadOver, GroupSize: len(l.Seats),
		}
	}
	for i := range p.Machines {
		m := &p.Machines[i]
		d.Demand, d.Files = d.Demand.Add(m.Hardware.charge()), files(m.Files(), d.Files)
		if !m.Live() {
			d.Demand = d.Demand.Sub(m.Hardware.running())
			continue
		}
		d.Needs = append(d.Needs, m.needs()...)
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

// claim is a pod's demand, with the moments for which it has borrowed or booked room.
func (v *view) claim(p *Pod) placement.Pod {
	claim := v.demand(p)
	var until time.Time
	for i := range p.Machines {
		until = later(until, p.Machines[i].Lease.Until)
	}
	if loan := append(v.borrowed(v.peaks(), p.Lab, v.Now, until), v.booked(v.peaks(), p, until)...); len(loan) > 0 {
		claim.When = slices.Sorted(slices.Values(slices.Concat(claim.When, loan)))
	}
	return claim
}

// files adds files to a list that lacks them.
func files(more []image.File, list []placement.File) []placement.File {
	for _, f := range more {
		if file := (placement.File{Digest: f.SHA256, Size: f.Size}); !slices.Contains(list, file) {
			list = append(list, file)
		}
	}
	return list
}

// guestArch is the only kind of guest that vclab defines.
const guestArch = "x86_64"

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
	if v.promised == nil {
		pods := make([]*Pod, len(v.Pods))
		for i := range v.Pods {
			pods[i] = &v.Pods[i]
		}
		v.promised = v.account(pods, nil)
	}
	return v.promised
}

// account adds up what is promised to some pods. One on the move takes room on both its
// hosts. One that is leaving a drained host no longer counts there towards its lab's rules.
func (v *view) account(pods []*Pod, leaving map[string]bool) *placement.Cluster {
	c := placement.NewCluster(v.placementHosts(), v.names(v.peaks()))
	charge := func(p *Pod, host string, staying bool) {
		d := v.demand(p)
		if !staying {
			d.Group = ""
		}
		c.Add(host, d)
		for j := range p.Machines {
			if m := &p.Machines[j]; m.Live() && v.Now.Before(m.Lease.Until) {
				c.Add(host, placement.Pod{Demand: m.Hardware.running(), When: v.borrowed(v.peaks(), p.Lab, v.Now, m.Lease.Until)})
			}
			if m := &p.Machines[j]; m.Live() && len(v.bookings(p)) > 0 {
				c.Add(host, placement.Pod{Demand: m.Hardware.running(), When: v.booked(v.peaks(), p, m.Lease.Until)})
			}
		}
	}
	for _, p := range pods {
		charge(p, p.Host, !leaving[p.ID] && (p.Move == nil || !p.Move.Drain || p.Move.Arrived))
		if p.Move != nil {
			charge(p, p.Away(), !p.Move.Arrived)
		}
	}
	return c
}

func (v *view) placementHosts() []placement.Host {
	ours := v.volumes()
	hosts := make([]placement.Host, len(v.Site.Hosts))
	for i, spec := range v.Site.Hosts {
		h := placement.Host{
			Name: spec.Name, Labels: spec.Labels, Bridges: spec.Bridges, Draining: spec.Draining,
			Hypervisor: spec.Accel, IdleWatts: spec.IdleWatts, PeakWatts: spec.PeakWatts,
		}
		if v.hosts[spec.Name].drain.Wish != "" || v.hosts[spec.Name].dead.Wish != "" {
			h.Draining, h.Undrain = true, "vclab host restore "+spec.Name
		}
		if survey := v.Surveys[spec.Name]; v.hosts[spec.Name].doubt != nil || survey.Facts == nil {
			h.Unavailable = "its state is unknown"
		} else {
			h.Unfit = unfit(spec.Accel, survey.Facts)
			h.Arch, h.Networks, h.Lacks = survey.Facts.Arch, survey.Facts.Networks, survey.Facts.Lacks
			bare := spec.Limits
			bare.CPUOvercommit, bare.MemoryOvercommit = 1, 1
			physical := bare.Usable(survey)
			h.Physical = placement.Amount{CPUs: float64(physical.CPUs), Memory: physical.Memory}
			h.Capacity = spec.Limits.Usable(survey)
			h.Foreign = v.foreign(survey, spec.Limits, ours)
		}
		hosts[i] = h
	}
	v.divideStores(hosts)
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

// volumes has the volumes that the ledger knows: true for those that pods are charged for.
func (v *view) volumes() map[located]bool {
	ours := make(map[located]bool, 2*len(v.Pods))
	seen := map[located]bool{}
	for i := range v.Pods {
		p := &v.Pods[i]
		for _, volume := range p.resting() {
			ours[volume] = false
		}
		for _, volume := range p.working() {
			ours[volume] = true
		}
		for j := range p.Machines {
			for _, f := range p.Machines[j].Files() {
				for _, host := range [...]string{p.Host, p.Away()} {
					if key := (located{host, f.SHA256}); !seen[key] {
						volume, _ := FileVolume(v.site, f)
						seen[key], ours[located{host, volume}] = true, true
					}
				}
			}
		}
	}
	return ours
}

// foreign adds up what is not in the ledger, at the size to which it may grow.
func (v *view) foreign(survey inventory.Host, limits inventory.Limits, ours map[located]bool) inventory.Resources {
	var r inventory.Resources
	for _, d := range survey.Domains {
		p := v.known[d.UUID]
		if (p == nil || p.Host != survey.Name && p.Away() != survey.Name) && (d.Power.Active() || !limits.IgnoreStopped) {
			r.CPUs += d.CPUs
			r.Memory += d.Memory
		}
	}
	unusedImage := volumePrefix(v.site) + "image."
	for _, vol := range survey.Pool.Volumes {
		switch charged, known := ours[located{survey.Name, vol.Name}]; {
		case charged:
		case known, strings.HasPrefix(vol.Name, unusedImage):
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
