package web

import (
	"slices"
	"time"

	"vclab/internal/portal"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

const (
	apiLabPath  = "/api/labs/{lab}"
	apiSeatPath = apiLabPath + "/seats/{seat}"
)

type apiMe struct {
	ID      string       `json:"id"`
	Admin   bool         `json:"admin"`
	Seats   []portal.Pod `json:"seats" doc:"Their own, without credentials."`
	Teaches []string     `json:"teaches" doc:"The labs of which they are staff. An admin has all."`
}

type apiSeat struct {
	portal.Pod
	Credentials portal.Credentials `json:"credentials,omitzero"`
	Session     *portal.Session    `json:"session,omitempty" doc:"The lab's open session, or else its next."`
	Limits      apiLimits          `json:"limits"`
	Actions     []apiAction        `json:"actions"`
}

// apiLimits bind students, and not staff.
type apiLimits struct {
	Lease    int `json:"lease_minutes" doc:"How long a start lasts outside a session. With 0, a student cannot start then."`
	Longest  int `json:"longest_minutes" doc:"How far ahead a student may extend, and the longest booking."`
	Resets   int `json:"resets" doc:"In 24 hours."`
	Bookings int `json:"bookings" doc:"At a time."`
}

type apiAction struct {
	Action  portal.Verb `json:"action" enum:"start,stop,extend,reset,undo,book"`
	Allowed bool        `json:"allowed" doc:"Whether the caller may ask for it now."`
	Reason  string      `json:"reason,omitempty" doc:"Why not."`
}

type apiLength struct {
	Minutes int `json:"minutes,omitempty" minimum:"1" maximum:"525600" doc:"By default the lab's lease for a start, and 30 for an extension."`
}

type apiReset struct {
	Machine string `json:"machine,omitempty" maxLength:"64" doc:"By default, all of the seat's."`
}

type apiSlot struct {
	From    time.Time `json:"from"`
	Minutes int       `json:"minutes" minimum:"1" maximum:"525600"`
}

type apiEvents struct {
	Events []store.Event `json:"events" doc:"Oldest first."`
}

type eventsQuery struct {
	Since time.Time `query:"since" doc:"Leave out what is older."`
	Limit int       `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"How many of the latest."`
}

type bookingParam struct {
	Booking int64 `path:"booking"`
}

func (a *api) addSeats() {
	operation(a, "GET /api/me", "me", "Who the caller is, with their seats and labs", whoAmI)
	operation(a, "GET "+apiLabPath, "lab", "A lab and all its pods, without credentials", func(c caller, _ *struct{}) (*portal.Lab, error) { return c.Lab, nil })
	operation(a, "GET "+apiLabPath+"/events", "lab-events", "What has happened in a lab", a.events)
	operation(a, "GET "+apiSeatPath, "seat", "A seat: its machines, its credentials and what may be asked of it", func(c caller, _ *struct{}) (apiSeat, error) {
		return describeSeat(c), nil
	})
	operation(a, "GET "+apiSeatPath+"/events", "seat-events", "What has happened to a seat", a.events)

	timed := func(verb portal.Verb, summary string) {
		operation(a, "POST "+apiSeatPath+"/"+string(verb), string(verb), summary, func(c caller, in *struct{ Body *apiLength }) (apiSeat, error) {
			r := portal.Request{Verb: verb}
			if in.Body != nil {
				r.For = time.Duration(in.Body.Minutes) * time.Minute
			}
			return a.ask(c, r)
		})
	}
	bare := func(verb portal.Verb, summary string) {
		operation(a, "POST "+apiSeatPath+"/"+string(verb), string(verb), summary, func(c caller, _ *struct{}) (apiSeat, error) {
			return a.ask(c, portal.Request{Verb: verb})
		})
	}
	timed(portal.Start, "Start a seat's machines, or queue for room")
	timed(portal.Extend, "Keep a seat's machines running for longer")
	bare(portal.Stop, "Shut a seat's machines down")
	bare(portal.Undo, "Undo the last reset")
	operation(a, "POST "+apiSeatPath+"/reset", "reset", "Give a seat fresh disks; the old ones go to the trash", func(c caller, in *struct{ Body *apiReset }) (apiSeat, error) {
		r := portal.Request{Verb: portal.Reset}
		if in.Body != nil {
			r.Machine = in.Body.Machine
		}
		return a.ask(c, r)
	})
	operation(a, "POST "+apiSeatPath+"/bookings", "book", "Book a time, if it fits the timetable", func(c caller, in *struct{ Body apiSlot }) (apiSeat, error) {
		return a.ask(c, portal.Request{Verb: portal.Book, From: in.Body.From, For: time.Duration(in.Body.Minutes) * time.Minute})
	})
	operation(a, "DELETE "+apiSeatPath+"/bookings/{booking}", "cancel", "Cancel a booking", func(c caller, in *bookingParam) (apiSeat, error) {
		return a.ask(c, portal.Request{Verb: portal.Cancel, Booking: in.Booking})
	})
}

func whoAmI(c caller, _ *struct{}) (apiMe, error) {
	me := apiMe{ID: c.ID, Admin: c.Board.Role(c.Person, "", "") == portal.Admin, Seats: []portal.Pod{}, Teaches: []string{}}
	for _, pod := range c.Board.Seats(c.Person) {
		me.Seats = append(me.Seats, podFor(c.Board.Role(c.Person, pod.Lab, pod.Seat), *pod))
	}
	for _, l := range c.Board.Taught(c.Person) {
		me.Teaches = append(me.Teaches, l.Name)
	}
	return me, nil
}

// podFor keeps from a student the host's name, and the reconciler's own words, which name hosts and other labs.
func podFor(role portal.Role, pod portal.Pod) portal.Pod {
	if role >= portal.Staff {
		return pod
	}
	const withheld = "the lab's staff can see why"
	pod.Host = ""
	if len(pod.Problems) > 0 {
		pod.Problems = []reconcile.Hold{{Reason: withheld}}
	}
	if pod.Refused != "" {
		pod.Refused = withheld
	}
	if pod.Place != nil {
		place := *pod.Place
		place.Host, place.Reason, place.Refusal, pod.Place = "", "waiting for room", nil, &place
	}
	pod.Machines = slices.Clone(pod.Machines)
	for i := range pod.Machines {
		pod.Machines[i].Detail = ""
	}
	return pod
}

func describeSeat(c caller) apiSeat {
	limits := c.Lab.Limits
	seat := apiSeat{
		Pod: podFor(c.Role, *c.Pod), Credentials: c.Pod.Credentials, Session: c.Lab.Session,
		Limits: apiLimits{int(limits.Lease.Minutes()), int(limits.Longest.Minutes()), limits.Resets, limits.Bookings},
	}
	for _, verb := range []portal.Verb{portal.Start, portal.Stop, portal.Extend, portal.Reset, portal.Undo, portal.Book} {
		action := apiAction{Action: verb, Allowed: true}
		if err := c.Board.Can(c.Person, c.Pod, verb); err != nil {
			action.Allowed, action.Reason = false, err.Error()
		}
		seat.Actions = append(seat.Actions, action)
	}
	return seat
}

func (a *api) ask(c caller, r portal.Request) (apiSeat, error) {
	r.Lab, r.Seat = c.Pod.Lab, c.Pod.Seat
	if err := a.Portal.Do(c.Person, r); err != nil {
		return apiSeat{}, err
	}
	// The seat may have left lab.toml in the meantime.
	if b := a.Portal.Board(); b.Pod(r.Lab, r.Seat) != nil {
		c.Board, c.Lab, c.Pod = b, b.Lab(r.Lab), b.Pod(r.Lab, r.Seat)
	}
	return describeSeat(c), nil
}

func (a *api) events(c caller, in *eventsQuery) (apiEvents, error) {
	about := reconcile.Target{Lab: c.Lab.Name}
	if c.Pod != nil {
		about = c.Pod.Target()
	}
	events, err := a.Portal.Events(about, in.Since, in.Limit)
	for i, e := range events {
		if c.Role >= portal.Staff {
			break
		}
		events[i].Host = ""
		// Other details quote the hosts' errors, with their paths and addresses.
		if e.Kind != store.Asked {
			events[i].Detail = ""
		}
	}
	return apiEvents{listed(events)}, err
}
