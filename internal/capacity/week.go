package capacity

import (
	"math"
	"slices"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/sched"
)

// Week is the whole site's load against its capacity, from now for seven days.
type Week struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Capacity has 0 for a resource on which some host has no limit.
	Capacity inventory.Resources `json:"capacity"`
	Loads    []reconcile.Load    `json:"loads"`
}

// NewWeek returns the coming week, in the site's zone.
func NewWeek(in reconcile.Input) Week {
	from := in.Now.In(in.Site.Zone())
	return timeline(in, from.AddDate(0, 0, 7))
}

func timeline(in reconcile.Input, until time.Time) Week {
	zone := in.Site.Zone()
	w := Week{From: in.Now.In(zone), Until: until}
	w.Loads, w.Capacity = reconcile.Timeline(in, until)
	w.Loads = slices.CompactFunc(w.Loads, func(a, b reconcile.Load) bool { return slices.Equal(a.Labs, b.Labs) && a.Promised == b.Promised })
	for i := range w.Loads {
		w.Loads[i].At = w.Loads[i].At.In(zone)
	}
	for _, u := range reconcile.Usages(in) {
		if u.Capacity.Bandwidth == inventory.Unlimited {
			w.Capacity.Bandwidth = 0
		}
		if u.Capacity.Disk == noDiskLimit {
			w.Capacity.Disk = 0
		}
	}
	return w
}

func (w Week) period(i int) sched.Session {
	if i+1 < len(w.Loads) {
		return sched.Session{Start: w.Loads[i].At, End: w.Loads[i+1].At}
	}
	return sched.Session{Start: w.Loads[i].At, End: w.Until}
}

// Peak returns the most of a resource that is promised in a period. It is false if the week has none of the period.
func (w Week) Peak(k inventory.Resource, from, until time.Time) (peak int64, ok bool) {
	for i, load := range w.Loads {
		if p := w.period(i); p.Start.Before(until) && p.End.After(from) {
			peak, ok = max(peak, load.Promised.Of(k)), true
		}
	}
	return peak, ok
}

// extremes picks the stretches in which the site's totals leave the most and the
// least room for a pod. Of equals it takes the longest.
func (w Week) extremes(pod inventory.Resources) (most, least sched.Session) {
	high, low := math.Inf(-1), math.Inf(1)
	for i, load := range w.Loads {
		room := math.MaxFloat64
		for _, k := range []inventory.Resource{inventory.CPUs, inventory.Memory, inventory.Bandwidth} {
			if pod.Of(k) > 0 && w.Capacity.Of(k) > 0 {
				room = min(room, float64(w.Capacity.Of(k)-load.Promised.Of(k))/float64(pod.Of(k)))
			}
		}
		p := w.period(i)
		longer := func(o sched.Session) bool { return p.End.Sub(p.Start) > o.End.Sub(o.Start) }
		if room > high || room == high && longer(most) {
			high, most = room, p
		}
		if room < low || room == low && longer(least) {
			low, least = room, p
		}
	}
	return most, least
}
