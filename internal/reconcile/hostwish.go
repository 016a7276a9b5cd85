package reconcile

import (
	"slices"
	"strings"
)

// HostWish returns the standing wish of that kind about a host, or the zero Intent.
func (r *Records) HostWish(host string, wish Wish) Intent {
	if i := slices.IndexFunc(r.Intents, func(i Intent) bool { return i.Host == host && i.Wish == wish }); i >= 0 {
		return r.Intents[i]
	}
	return Intent{}
}

// Concerned returns the targets that an intent bears on. It is never empty, which as a scope would mean all.
func (r *Records) Concerned(i Intent) []Target {
	if !i.OfHost() {
		return []Target{i.Target}
	}
	// No lab can have this name.
	targets := []Target{{Lab: "/" + i.Host}}
	for n := range r.Pods {
		if p := &r.Pods[n]; p.Touches(i.Host) && i.Wish != WishAwake {
			targets = append(targets, p.seat())
		}
	}
	return targets
}

// concerns is whether an intent bears on a seat.
func (v *view) concerns(i Intent, seat Target) bool {
	if !i.OfHost() {
		return i.Target.Overlaps(seat)
	}
	touches := func(p *Pod) bool { return p != nil && p.Touches(i.Host) }
	return i.Wish != WishAwake && (touches(v.pods[seat]) || slices.ContainsFunc(v.lent[seat], touches))
}

// hostOpen is whether anything is left to do about a wish that names a host.
func (pl *planner) hostOpen(i Intent) bool {
	if i.Wish == WishAwake {
		return !pl.Seen[i.Host].Answered || pl.Seen[i.Host].Sleep != ""
	}
	return slices.ContainsFunc(pl.Pods, func(p Pod) bool {
		return p.Touches(i.Host) && (i.Wish == WishDrain || pl.open[p.seat()] || !p.seat().In(pl.Scope))
	})
}

// hostNotes says what people have decided about hosts, and which are asleep.
func (v *view) hostNotes() (notes []Hold) {
	for _, spec := range v.Site.Hosts {
		h := v.hosts[spec.Name]
		undo := "vclab host restore " + h.Name
		switch {
		case h.dead.Wish != "" && h.doubt != nil:
			notes = append(notes, Hold{Host: h.Name, Reason: h.dead.By + " declared it dead on " + v.clock(h.dead.At), Detail: "once it is back: " + undo})
		case h.drain.Wish != "":
			notes = append(notes, Hold{Host: h.Name, Reason: h.drain.By + " drained it on " + v.clock(h.drain.At), Detail: "undo: " + undo})
		case v.Seen[h.Name].Sleep != "":
			notes = append(notes, Hold{Host: h.Name, Reason: "asleep since " + v.clock(h.record.Sleep.Asked)})
		}
	}
	return notes
}

// affected adds to a silent host's hold whose pods are on it.
func (v *view) affected(h Hold) Hold {
	if host := v.hosts[h.Host]; host == nil || host.doubt == nil || host.doubt.Reason != h.Reason {
		return h
	}
	var seats []string
	for i := range v.Pods {
		if p := &v.Pods[i]; p.Host == h.Host && p.Live() && p.Target().In(v.Scope) {
			seats = append(seats, p.Target().String())
		}
	}
	if len(seats) > 0 {
		h.Detail = "affected: " + strings.Join(seats, ", ")
		if !v.Seen[h.Host].Answered {
			h.Remedy = "bring it back; or, once you have seen that it is off, lend them pods elsewhere with vclab host dead " + h.Host
		}
	}
	return h
}
