package reconcile

import (
	"fmt"
	"maps"
	"slices"

	"vclab/inventory"
)

// sighted is one of the site's domains, with the pod of one machine that its stamp describes.
type sighted struct {
	inventory.Domain
	pod Pod
	// diskless is set if its disk is not in its host's pool.
	diskless bool
}

func (s sighted) machine() *Machine { return &s.pod.Machines[0] }

// copies are a pod's domains, by host. A move that was cut short leaves them on two.
type copies map[string][]sighted

// flight returns the journal that machines carry with them until their move is settled, or nil.
func (c copies) flight() *Move {
	for _, host := range slices.Sorted(maps.Keys(c)) {
		for _, s := range c[host] {
			if m := s.pod.Move; m != nil && m.To == host && len(c[m.From]) == len(m.Cargo) {
				return m
			}
		}
	}
	return nil
}

// home returns the host whose stamps describe the pod.
func (c copies) home() (string, error) {
	if m := c.flight(); m != nil {
		return m.From, nil
	}
	hosts := slices.Sorted(maps.Keys(c))
	for _, host := range hosts {
		if !slices.ContainsFunc(hosts, func(other string) bool { return other != host && !c.supersedes(host, other) }) {
			return host, nil
		}
	}
	return "", fmt.Errorf("%s is on both %s and %s; find out which has the student's work, and undefine the other with virsh",
		c[hosts[0]][0].pod.Target(), hosts[0], hosts[1])
}

// latest returns the stamps to go by, as if they were on the pod's home. A dead host's may have been behind when it was rescued from.
func (c copies) latest(home string) []sighted {
	all, m := slices.Clone(c[home]), c.flight()
	for i := 0; m != nil && m.Rescue && i < len(all); i++ {
		if j := slices.IndexFunc(c[m.To], func(s sighted) bool { return s.UUID == all[i].UUID }); j >= 0 {
			all[i] = c[m.To][j]
			all[i].pod.Host = home
		}
	}
	return all
}

// supersedes is whether every copy on another host is one that the pod on this host has left behind, or that never ran.
func (c copies) supersedes(host, other string) bool {
	return !slices.ContainsFunc(c[other], func(old sighted) bool {
		neverRan := old.pod.Move != nil && old.Power == inventory.Paused
		return !slices.ContainsFunc(c[host], func(s sighted) bool {
			if s.pod.Move != nil && s.Power == inventory.Paused && s.Reason != inventory.IOError && old.Power.Active() {
				return false // its stamp was written for a move that may never have been committed
			}
			// On one store a disk is handed on, and may then have been replaced and destroyed.
			oneStore := (s.machine().Disk == old.machine().Disk || old.diskless) && s.Stamp.Revision > old.Stamp.Revision
			return s.UUID == old.UUID && (neverRan || oneStore || slices.ContainsFunc(s.machine().Left, func(r Remnant) bool { return r.Disk == old.machine().Disk }))
		})
	})
}

// reopen gives a recovered pod the journal or the strays that account for its other copies.
func (c copies) reopen(p *Pod) {
	p.Move = c.flight()
	// A backup may have had something to clear from a host that the pod has since gone to.
	p.Strays = slices.DeleteFunc(slices.Clone(p.Strays), func(s Stray) bool {
		return len(s.Domains)+len(s.NICs) > 0 && (s.Host == p.Host || s.Host == p.Away())
	})
	for _, host := range slices.Sorted(maps.Keys(c)) {
		stray := Stray{Host: host, NICs: p.NICs()}
		for _, s := range c[host] {
			if m := p.ByID(s.machine().ID); m != nil {
				m.Revision, m.Named = max(m.Revision, s.Stamp.Revision), max(m.Named, s.machine().Generation)
			}
			stray.Domains = append(stray.Domains, s.UUID)
		}
		if host != p.Host && host != p.Away() {
			p.Strays = append(slices.Clip(p.Strays), stray)
		}
	}
	if p.Move == nil {
		return
	}
	for _, cargo := range p.Move.Cargo {
		m := p.ByID(cargo.Machine)
		m.Named = max(m.Named, cargo.Generation)
	}
	if slices.ContainsFunc(c[p.Move.To], func(s sighted) bool {
		return s.pod.Move == nil || s.Power != inventory.Paused || s.Reason == inventory.IOError
	}) {
		*p = p.Arrival()
	}
}

// retrace has the pod's networks and filters cleared from hosts on which it has volumes, since
// the record of a move that was making or removing them may be lost. It says whether there were any.
func (p *Pod) retrace(hosts []string) (added bool) {
	for _, host := range hosts {
		known := host == p.Host || host == p.Away() || slices.ContainsFunc(p.Strays, func(s Stray) bool { return s.Host == host && len(s.NICs) > 0 })
		if nics := p.NICs(); !known && len(nics) > 0 {
			p.Strays, added = append(slices.Clip(p.Strays), Stray{Host: host, NICs: nics}), true
		}
	}
	return added
}
