package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"vclab/inventory"
	"vclab/placement"
)

// A booking is a session of one pod's own. It takes part in the timetable's moments as if it were
// a lab, so that all that is admitted after it must fit beside it.

// bookingLead is how long before a booking its pod is started.
const bookingLead = 5 * time.Minute

func (i Intent) opens() time.Time { return i.From.Add(-bookingLead) }

// bookingName stands for a booking among the labs of a moment. No lab can have it.
func (i Intent) bookingName() string { return fmt.Sprint("/", i.ID) }

// bookings returns those of a pod that are not over.
func (v *view) bookings(p *Pod) (all []Intent) {
	for _, i := range v.intents[p.Target()] {
		if i.Wish == WishBook {
			all = append(all, i)
		}
	}
	return all
}

// booking returns the one that a pod should be running for, or the zero Intent.
func (v *view) booking(p *Pod) (open Intent) {
	for _, i := range v.bookings(p) {
		if !v.Now.Before(i.opens()) && i.Until.After(open.Until) {
			open = i
		}
	}
	return open
}

// yields is whether a stop gives way to the booking that is open. The seat's own does unless it is given
// in the booking, and anybody else's only if the pod has been booked or started since.
func (v *view) yields(p *Pod, m *Machine, stop Intent) bool {
	switch booking := v.booking(p); {
	case stop.ID < m.Obeyed:
		return true
	case stop.Target.Covers(Target{Lab: p.Lab}):
		return false
	case stop.ID < booking.ID:
		return true
	default:
		return v.own(p, stop) && stop.At.Before(booking.opens())
	}
}

// own is whether a request is from one of a seat's own people.
func (v *view) own(p *Pod, i Intent) bool {
	id, ok := strings.CutPrefix(i.By, PortalPrefix)
	return ok && v.labs[p.Lab] != nil && slices.Contains(v.labs[p.Lab].Members(p.Seat), id)
}

// booked returns the moments for which a pod has only a booking: neither its lab's promise, nor room that is lent to it until a time.
func (v *view) booked(s schedule, p *Pod, lentUntil time.Time) []int {
	when := []int{}
	for _, i := range v.bookings(p) {
		promised := v.when(s, p.Lab)
		for _, m := range s.byLab[i.bookingName()] {
			if _, has := slices.BinarySearch(promised, m); promised != nil && !has && !s.moments[m].at.Before(lentUntil) {
				when = append(when, m)
			}
		}
	}
	slices.Sort(when)
	return slices.Compact(when)
}

// Book says why a pod cannot be promised the time that a booking asks for, or returns nil. It needs a survey of the pod's host.
func Book(in Input, booking Intent) *Hold {
	for _, i := range in.Intents {
		booking.ID = max(booking.ID, i.ID+1)
	}
	in.Intents = append(slices.Clip(in.Intents), booking)
	v := newView(in)
	p := v.pods[booking.Target]
	if p == nil || !p.Live() {
		return &Hold{Target: booking.Target, Reason: "it has no pod yet"}
	}
	// It has its moments, but is not charged for them.
	v.intents[p.Target()] = slices.DeleteFunc(slices.Clone(v.intents[p.Target()]), func(i Intent) bool { return i.ID == booking.ID })
	s := v.peaks()
	had := slices.Concat(v.claim(p).When, v.booked(s, p, time.Time{}))
	request := placement.Pod{Home: p.Host, Demand: p.size()}
	request.When = slices.DeleteFunc(slices.Clone(s.byLab[booking.bookingName()]), func(m int) bool { return slices.Contains(had, m) })
	if len(request.When) == 0 || v.when(s, p.Lab) == nil {
		return nil
	}
	if refusal := v.promises().Refuses(request); refusal != nil {
		return &Hold{Target: p.Target(), Host: p.Host, Reason: "the room on its host is promised to others for part of that time", Refusal: refusal}
	}
	if v.overbooks(p, request.When) {
		return &Hold{Target: p.Target(), Reason: "others have its lab's quota for part of that time"}
	}
	return nil
}

// overbooks is whether a pod would take its lab over its quota at one of some moments.
// That is judged now, because a pod that is booked starts whatever its lab then holds.
func (v *view) overbooks(p *Pod, when []int) bool {
	taken := map[int]inventory.Resources{}
	for i := range v.Pods {
		if other := &v.Pods[i]; other.Lab == p.Lab && other.ID != p.ID {
			for _, m := range v.claim(other).When {
				taken[m] = taken[m].Add(other.size())
			}
		}
	}
	return slices.ContainsFunc(when, func(m int) bool { return v.exceeds(p.Lab, taken[m].Add(p.size())) })
}
