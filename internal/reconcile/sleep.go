package reconcile

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"vclab/inventory"
)

// Sleep is a host's time powered down. It is written before the sleep command is run.
type Sleep struct {
	Asked time.Time `json:"asked"`
	// Down is when it was first found silent, and Roused when it was first told to wake.
	Down   time.Time `json:"down,omitzero"`
	Roused time.Time `json:"roused,omitzero"`
	// Last is what it said of itself just before. Nothing changes on a host that is off, so this stands in for it.
	Last      inventory.Host `json:"last"`
	Addresses []netip.Addr   `json:"addresses,omitempty"`
}

// Nap is something to do about a host's power.
type Nap struct {
	Host   string `json:"host"`
	Action Action `json:"action"`
}

// The actions of a Nap.
const (
	PowerDown Action = "sleep"
	FoundDown Action = "asleep"
	Wake      Action = "wake"
	FoundUp   Action = "awake"
)

const (
	// FallLimit is how long a host may go on answering once it has been told to sleep.
	FallLimit = 2 * time.Minute
	// wakeLimit is how long it may take to wake; it is also the lead until that has been measured.
	wakeLimit = 10 * time.Minute
	minLead   = 3 * time.Minute
	// These two keep a host from being power-cycled for next to nothing.
	minSleep = 30 * time.Minute
	minAwake = 15 * time.Minute
)

// Record returns a host's record, or nil.
func (r *Records) Record(host string) *HostRecord {
	if i := slices.IndexFunc(r.Hosts, func(h HostRecord) bool { return h.Name == host }); i >= 0 {
		return &r.Hosts[i]
	}
	return nil
}

// sighting is what an observation of a host that was put to sleep amounts to.
func (s *Sleep) sighting(h inventory.Host, now time.Time) inventory.Host {
	last := s.Last
	switch {
	case h.Answered && s.Down.IsZero() && now.Sub(s.Asked) < FallLimit:
		last.Sleep = inventory.Falling
	case h.Answered:
		return h
	case !s.Roused.IsZero() && now.Sub(s.Roused) > wakeLimit:
		h.Problem = fmt.Sprintf("it did not wake within %s of its wake command: %s", wakeLimit, h.Problem)
		return h
	default:
		last.Sleep = inventory.Asleep
	}
	return last
}

// awake is whether the hosts can be worked on. It has those that cannot woken.
func (pl *planner) awake(hosts ...string) bool {
	all := true
	for _, name := range hosts {
		if pl.Seen[name].Sleep != "" {
			pl.needed[name], all = true, false
		}
	}
	return all
}

// naps powers down the hosts on which nothing is due, and wakes those on which something is.
func (pl *planner) naps() {
	for _, spec := range pl.Site.Hosts {
		h, seen := pl.hosts[spec.Name], pl.Seen[spec.Name]
		nap := func(a Action) { pl.plan.Naps = append(pl.plan.Naps, Nap{h.Name, a}) }
		switch {
		case h.record == nil:
		case h.record.Sleep == nil:
			if pl.drowsy(h) {
				nap(PowerDown)
			}
		case seen.Answered && seen.Sleep == "":
			nap(FoundUp)
		case seen.Sleep == inventory.Falling:
			pl.plan.Awaited = append(pl.plan.Awaited, h.Name)
		case h.record.Sleep.Down.IsZero():
			nap(FoundDown)
		case h.dead.Wish != "":
		case !h.record.Sleep.Roused.IsZero() || pl.needed[h.Name] || h.wake.Wish != "" || pl.due(h, 0):
			if h.Wake == "" {
				pl.plan.Holds = append(pl.plan.Holds, Hold{Host: h.Name, Reason: "it is asleep, and has no wake command any more", Remedy: "power it on"})
				continue
			}
			if nap(Wake); seen.Sleep != "" {
				pl.plan.Awaited = append(pl.plan.Awaited, h.Name)
			}
		}
	}
}

// due is whether a session or a booking on the host is open, or opens within the time that it takes to wake and a margin.
func (pl *planner) due(h *hostView, margin time.Duration) bool {
	lead := wakeLimit
	if took := h.record.WakeTook; took > 0 {
		lead = max(took*3/2, minLead)
	}
	return slices.ContainsFunc(pl.Pods, func(p Pod) bool {
		by := pl.Now.Add(lead + margin)
		return p.Host == h.Name && p.Live() && !p.Lent && pl.attends(p.Target()) &&
			(pl.opensBy(p.Lab, by) || slices.ContainsFunc(pl.bookings(&p), func(i Intent) bool { return i.opens().Before(by) }))
	})
}

// drowsy is whether a host may be powered down now. One that is drained is in somebody's hands.
func (pl *planner) drowsy(h *hostView) bool {
	if h.Sleep == "" || h.doubt != nil || h.drain.Wish != "" || h.dead.Wish != "" || h.wake.Wish != "" || pl.byHand(Target{}) ||
		pl.outdated != nil || len(pl.Unread) > 0 || pl.Now.Sub(h.record.Woke) < minAwake || pl.due(h, minSleep) ||
		slices.ContainsFunc(pl.Seen[h.Name].Domains, func(d inventory.Domain) bool { return d.Power.Active() }) {
		return false
	}
	// Whatever is under way on the site may yet be sent here.
	if len(pl.Busy)+len(pl.plan.Tasks)+len(pl.plan.Moves)+len(pl.plan.Chores)+len(pl.survey)+len(pl.needed) > 0 ||
		slices.ContainsFunc(pl.Pods, func(p Pod) bool { return p.Touches(h.Name) && (pl.open[p.Target()] || pl.byHand(p.Target())) }) {
		return false
	}
	// What stands in for it must be both whole and the latest.
	if pl.Seen[h.Name].Facts == nil {
		pl.survey[h.Name] = true
	}
	return !pl.survey[h.Name]
}
