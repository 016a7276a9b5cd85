package web

import (
	"crypto/sha256"
	"fmt"
	"time"

	"vclab/internal/portal"
	"vclab/internal/reconcile"
)

// pill is a state in a word or two. Its Tone is a class of base.css.
type pill struct{ Text, Tone string }

// stateWords say what each state is, and what it means for the machine's user.
var stateWords = map[reconcile.State]struct {
	pill
	meaning string
}{
	reconcile.StateReady:   {pill{"Ready", "good"}, ""},
	reconcile.StateBooting: {pill{"Starting", "busy"}, "You can watch it start on its screen."},
	reconcile.StatePending: {pill{"Being made", "busy"}, ""},
	reconcile.StateMoving:  {pill{"Moving", "busy"}, "It is moving to another server, and may pause for a moment."},
	reconcile.StateSaved:   {pill{"Saved", "idle"}, "It will carry on from where you left it."},
	reconcile.StateStopped: {pill{"Stopped", "idle"}, ""},
	reconcile.StatePaused:  {pill{"Paused", "bad"}, "It has been frozen. If that lasts, tell the lab's staff."},
	reconcile.StateStuck:   {pill{"Stuck", "bad"}, "It is on, but has not finished starting. Look at its screen, or stop it and start it again."},
	reconcile.StateMissing: {pill{"Missing", "bad"}, "It cannot be found. Tell the lab's staff."},
	reconcile.StateUnknown: {pill{"Out of reach", "bad"}, "Its server is not answering. This page will change when it does."},
}

func podPill(pod *portal.Pod) pill {
	switch {
	case pod.Place != nil:
		return pill{"In the queue", "warn"}
	case pod.State == reconcile.StateUnknown:
	case pod.Doing == reconcile.WishReset:
		return pill{"Resetting", "busy"}
	case pod.Doing.Swaps():
		return pill{"Restoring", "busy"}
	case len(pod.Problems) > 0 && pod.State != reconcile.StateReady && !pod.State.Wrong():
		return pill{"Held up", "bad"}
	case pod.Doing.Run() && !pod.State.Wrong() && pod.State != reconcile.StateReady:
		return pill{"Starting", "busy"}
	case pod.Doing.Power() && !pod.Doing.Run():
		return pill{"Stopping", "busy"}
	}
	return stateWords[pod.State].pill
}

// elementID is the same for a pod on every Board, and safe whatever its seat is called.
func elementID(pod *portal.Pod) string {
	sum := sha256.Sum256([]byte(pod.Lab + "/" + pod.Seat))
	return fmt.Sprintf("p%x", sum[:6])
}

// moment is a time in words. Stamp lets the browser add how far off it is.
type moment struct{ Text, Stamp string }

const (
	dayWords  = "Mon 2 Jan"
	hourWords = "15:04"
)

func dayOf(b *portal.Board, t time.Time) string {
	now := b.At.In(b.Zone)
	switch t.In(b.Zone).Format(time.DateOnly) {
	case now.Format(time.DateOnly):
		return "today"
	case now.AddDate(0, 0, 1).Format(time.DateOnly):
		return "tomorrow"
	}
	return t.In(b.Zone).Format(dayWords)
}

// momentOf is nil for the zero time.
func momentOf(b *portal.Board, t time.Time) *moment {
	if t.IsZero() {
		return nil
	}
	text := t.In(b.Zone).Format(hourWords)
	if day := dayOf(b, t); day != "today" {
		text += " " + day
	}
	return &moment{text, t.UTC().Format(time.RFC3339)}
}

func periodOf(b *portal.Board, from, until time.Time) moment {
	end := until.In(b.Zone).Format(hourWords)
	if dayOf(b, until) != dayOf(b, from) {
		end += " " + dayOf(b, until)
	}
	return moment{dayOf(b, from) + ", " + from.In(b.Zone).Format(hourWords) + "–" + end, from.UTC().Format(time.RFC3339)}
}

// classTime says when a lab runs.
type classTime struct {
	Lead string
	When *moment
}

func classTimeOf(b *portal.Board, l *portal.Lab) classTime {
	switch {
	case l.Session != nil:
		when, lead := periodOf(b, l.Session.Start, l.Session.End), "Next class"
		if l.Session.Open {
			lead = "Class"
		}
		return classTime{lead, &when}
	case l.Always:
		return classTime{Lead: "Always on"}
	}
	return classTime{Lead: "No class is timetabled"}
}
