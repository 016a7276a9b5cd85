package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"vclab/internal/portal"
	"vclab/internal/reconcile"
)

// action is a button that asks something of a pod.
type action struct {
	ID, Path, Label string
	Verb            portal.Verb
	// Of names the pod, for those who hear the button out of its place.
	Of string
	// Why says why it is not open. It is obvious if the pod's state says as much.
	Why     string
	obvious bool
	// Question, if set, is asked first, with the Warning.
	Question, Warning string
	// Machines are those to choose from, if there are several.
	Machines []portal.Machine
}

// actionsOn keeps a button that is not open in its place, so that the keyboard's focus is not lost when it is pressed.
func actionsOn(c caller, l *portal.Lab, pod *portal.Pod) []action {
	staff := c.Board.Role(c.Person, pod.Lab, pod.Seat) >= portal.Staff
	offer := func(verb portal.Verb, label string, obvious bool) action {
		a := action{
			ID: elementID(pod) + "-" + string(verb), Path: seatPath(pod.Lab, pod.Seat) + "/" + string(verb),
			Label: label, Verb: verb, Of: pod.Target().String(), obvious: obvious,
		}
		if err := c.Board.Can(c.Person, pod, verb); err != nil {
			a.Why = err.Error()
		}
		return a
	}
	whose, own := "your "+pod.Lab+" machines", slices.Contains(pod.Members, c.ID)
	if !own {
		whose = "the machines of " + pod.Seat
	}
	stop := offer(portal.Stop, "Stop", true)
	if pod.Place != nil && !podRuns(pod) && own {
		stop.Label = "Leave the queue"
	}
	switch {
	case l.Disposable:
		stop.Warning = "This lab's machines are wiped after each use. Outside a class, stopping them destroys the files on them, and that cannot be undone."
	case !own:
		stop.Warning = "They are shut down, and work that is not saved is lost. Their students cannot start them again until staff do, or the next class does."
	}
	if stop.Warning != "" {
		stop.Question = "Stop " + whose + "?"
	}
	reset := offer(portal.Reset, "Reset", pod.Doing.Swaps())
	reset.Question = "Reset " + whose + "?"
	reset.Warning = "They go back to how they were on the first day. Files, programs and settings go, except on a disk that the lab keeps. " +
		"The password stays. You can undo this, but work that is not saved is lost."
	if !staff {
		reset.Warning += fmt.Sprintf(" You have used %d of the %d resets allowed in 24 hours.", pod.Resets, l.Limits.Resets)
	}
	if len(pod.Machines) > 1 {
		reset.Machines = pod.Machines
	}
	actions := []action{offer(portal.Start, "Start", !pod.Locked && (pod.State == reconcile.StateReady || pod.Doing.Run())), stop}
	if !l.Always {
		actions = append(actions, offer(portal.Extend, "Add 30 min", pod.Until.IsZero() || pod.Doing != "" || !podRuns(pod)))
	}
	actions = append(actions, reset)
	if pod.Undoable {
		undo := offer(portal.Undo, "Undo reset", pod.Doing.Swaps())
		undo.Question, undo.Warning = "Undo the last reset?", "The files from before the reset come back, in place of all that has been done since."
		actions = append(actions, undo)
	}
	return actions
}

// diary is a seat's bookings, and the form for another.
type diary struct {
	Booked []booked
	// Why says why there is no form.
	Why           string
	Zone          string
	Days, Lengths []choice
}

type booked struct {
	ID   int64
	When moment
}

type choice struct {
	Value, Text string
	Chosen      bool
}

func diaryOf(c caller, pod *portal.Pod) *diary {
	b := c.Board
	d := &diary{Zone: b.Zone.String()}
	if b.Zone == time.Local {
		d.Zone = b.At.In(b.Zone).Format("MST")
	}
	for _, booking := range pod.Bookings {
		d.Booked = append(d.Booked, booked{booking.ID, periodOf(b, booking.From, booking.Until)})
	}
	if err := b.Can(c.Person, pod, portal.Book); err != nil {
		if d.Why = err.Error(); len(d.Booked) == 0 {
			return nil
		}
		return d
	}
	for i := range int(portal.BookAhead / (24 * time.Hour)) {
		day := b.At.In(b.Zone).AddDate(0, 0, i)
		d.Days = append(d.Days, choice{day.Format(time.DateOnly), day.Format(dayWords), i == 1})
	}
	longest := b.Lab(pod.Lab).Limits.Longest
	if b.Role(c.Person, pod.Lab, pod.Seat) >= portal.Staff {
		longest = max(longest, 24*time.Hour)
	}
	offer := func(length time.Duration) {
		d.Lengths = append(d.Lengths, choice{strconv.Itoa(int(length.Minutes())), portal.Spell(length), length == min(time.Hour, longest)})
	}
	for _, minutes := range []time.Duration{30, 60, 90, 120, 180, 240, 360, 480, 720, 1440} {
		if minutes*time.Minute < longest {
			offer(minutes * time.Minute)
		}
	}
	offer(longest)
	return d
}

var acceptedWords = map[portal.Verb]string{
	portal.Start: "Asked to start.", portal.Stop: "Asked to stop.", portal.Extend: "Asked for more time.", portal.Reset: "Asked to reset.",
	portal.Undo: "Asked to undo the reset.", portal.Book: "Booked.", portal.Cancel: "The booking is cancelled.",
}

func requestOfForm(c caller, verb portal.Verb, r *http.Request) (portal.Request, error) {
	q := portal.Request{Verb: verb, Lab: c.Pod.Lab, Seat: c.Pod.Seat}
	// A form that was cut short must not become a reset of every machine.
	if r.ParseForm() != nil {
		return q, portal.Refusal("That form could not be read.")
	}
	switch form := r.PostForm; verb {
	case portal.Reset:
		q.Machine = form.Get("machine")
	case portal.Cancel:
		q.Booking, _ = strconv.ParseInt(form.Get("booking"), 10, 64) // no booking has the id 0
	case portal.Book:
		const layout = time.DateOnly + " " + hourWords
		written := form.Get("day") + " " + form.Get("time")
		from, err := time.ParseInLocation(layout, written, c.Board.Zone)
		minutes, badLength := strconv.ParseUint(form.Get("minutes"), 10, 16)
		if err != nil || badLength != nil || len(written) != len(layout) {
			return q, portal.Refusal("Choose a day, a time and a length.")
		}
		if from.Format(layout) != written {
			return q, portal.Refusal("There is no such time that day, because the clocks go forward.")
		}
		q.From, q.For = from, time.Duration(minutes)*time.Minute
	}
	return q, nil
}

// submit answers static/actions.js with a line of text, and a plain form with a page.
func (s *Server) submit(verb portal.Verb) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := callerOf(r.Context())
		q, err := requestOfForm(c, verb, r)
		if err == nil {
			err = s.Portal.Do(c.Person, q)
		}
		status, text, back := http.StatusOK, acceptedWords[verb], "/"
		if c.Role >= portal.Staff {
			back = seatPath(q.Lab, q.Seat)
		}
		if refusal, ok := errors.AsType[portal.Refusal](err); ok {
			status, text = http.StatusConflict, string(refusal)
		} else if errors.Is(err, portal.ErrForbidden) {
			status, text = http.StatusForbidden, "That is not your seat."
		} else if err != nil {
			s.Log.Error().Err(err).Stringer("seat", c.Pod.Target()).Msg("a request could not be recorded")
			status, text = http.StatusInternalServerError, "That could not be recorded. Try again in a moment."
		}
		switch {
		case r.Header.Get("Accept") == "text/plain":
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, text) // the viewer has gone
		case err == nil:
			http.Redirect(w, r, back+"#"+elementID(c.Pod), http.StatusSeeOther)
		default:
			noticeView.render(s, w, r, status, frame{Title: "Not done"}, noticePage{"That was not done", text, back})
		}
	}
}
