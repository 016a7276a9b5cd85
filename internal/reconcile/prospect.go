package reconcile

import (
	"slices"
	"time"

	"vclab/inventory"
)

// Prospects says what is to be expected of pods, for those who wait for them.
type Prospects struct{ v *view }

// NewProspects needs the latest word from the hosts, and their surveys for Estimates.
func NewProspects(in Input) Prospects { return Prospects{newView(in)} }

// Until returns when a pod that is due to run is to be put away, or zero if it is not due or has no end.
func (pr Prospects) Until(p *Pod) (until time.Time) {
	for i := range p.Machines {
		if m := &p.Machines[i]; m.Live() {
			if want := pr.v.desire(p, m); want.wish.Run() && want.cause != Always {
				until = later(until, later(want.closes, m.Lease.Until))
			}
		}
	}
	if !until.After(pr.v.Now) {
		return time.Time{}
	}
	return until
}

// Run is the inventory.Domain.Run of a machine on its pod's host, or 0.
func (pr Prospects) Run(p *Pod, m *Machine) int32 {
	d, _ := pr.v.domain(p, m)
	return d.Run
}

// Locked is whether somebody other than a pod's own people has stopped one of its machines, which has not been started since.
func (pr Prospects) Locked(p *Pod) bool {
	for i := range p.Machines {
		m := &p.Machines[i]
		// A start that has a length does not replace the stop before it, which so stays on record.
		if wish := pr.v.override(p, m); m.Live() && wish.Wish != "" && !wish.Wish.Run() && wish.ID >= m.Obeyed && !pr.v.own(p, wish) {
			return true
		}
	}
	return false
}

// Requests returns a pod's bookings, and what has been asked of it and is yet to be done, oldest first.
func (pr Prospects) Requests(p *Pod) (all []Intent) {
	scopes := []Target{{Lab: p.Lab}, p.Target()}
	for i := range p.Machines {
		scopes = append(scopes, p.TargetOf(&p.Machines[i]))
	}
	for _, t := range scopes {
		for _, i := range pr.v.intents[t] {
			if !i.Settled && i.Wish != WishPause || i.Wish == WishBook {
				all = append(all, i)
			}
		}
	}
	slices.SortFunc(all, func(a, b Intent) int { return int(a.ID - b.ID) })
	return all
}

// Estimates returns when each request in a queue should get its room, if each pod runs to its end and none is
// extended. One is zero if nothing that is due to end would make room. It foresees no class that has yet to warm up.
func (pr Prospects) Estimates(queue []Waiting) []time.Time {
	type release struct {
		at   time.Time
		size inventory.Resources
	}
	v, estimates := pr.v, make([]time.Time, len(queue))
	free, releases := map[string]inventory.Resources{}, map[string][]release{}
	if len(queue) == 0 {
		return estimates
	}
	for _, h := range v.placementHosts() {
		free[h.Name] = h.Capacity.Sub(h.Foreign)
	}
	for i := range v.Pods {
		// Batch pods give way at once.
		if p := &v.Pods[i]; v.holds(p) && !v.batch(p) {
			size := v.load(p, inventory.Running).Add(v.load(p, inventory.Paused))
			if free[p.Host] = free[p.Host].Sub(size); !pr.Until(p).IsZero() {
				releases[p.Host] = append(releases[p.Host], release{pr.Until(p), size})
			}
		}
	}
	clock := map[string]time.Time{}
	for n, w := range queue {
		p := v.pods[w.Target]
		if p == nil || w.Cause == Batch {
			continue
		}
		due := releases[w.Host]
		slices.SortFunc(due, func(a, b release) int { return a.at.Compare(b.at) })
		for ; !fits(p.size(), free[w.Host].Max(inventory.Resources{})) && len(due) > 0; due = due[1:] {
			free[w.Host], clock[w.Host] = free[w.Host].Add(due[0].size), due[0].at
		}
		if fits(p.size(), free[w.Host].Max(inventory.Resources{})) && !clock[w.Host].IsZero() {
			estimates[n], free[w.Host] = clock[w.Host], free[w.Host].Sub(p.size())
			due = append(due, release{clock[w.Host].Add(v.override(p, &p.Machines[0]).For), p.size()})
		}
		releases[w.Host] = due
	}
	return estimates
}

// Due returns the next time at which the clock alone changes what should run, or zero.
func (pr Prospects) Due() (due time.Time) {
	v := pr.v
	note := func(t time.Time) {
		if t.After(v.Now) && (due.IsZero() || t.Before(due)) {
			due = t
		}
	}
	for i := range v.Labs {
		if c := v.cycle(v.Labs[i].Name); c != nil {
			_, closes := c.session(v.Now, time.Time{})
			note(closes)
			note(c.Opens(c.next))
		}
	}
	for i := range v.Pods {
		for j := range v.Pods[i].Machines {
			note(v.Pods[i].Machines[j].Lease.Until)
		}
	}
	for _, i := range v.Intents {
		note(i.Until)
		note(i.opens())
	}
	return due
}
