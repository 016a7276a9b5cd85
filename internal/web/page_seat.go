package web

import (
	"net/url"
	"slices"
	"time"

	"vclab/internal/portal"
	"vclab/internal/reconcile"
)

// seatsPage is a person's own seats, or one that the path names.
type seatsPage struct {
	// Visit is the seat, if staff are looking at it.
	Visit *portal.Pod
	Who   string
	Cards []seatCard
}

var seatsLive = livePage[seatsPage]{
	view: newView[seatsPage]("parts.html", "seats.html"), draw: drawSeats, watch: watchSeats, gap: 200 * time.Millisecond,
	frame: func(c caller) frame {
		if c.Pod != nil {
			return frame{Title: c.Pod.Target().String()}
		}
		return frame{Title: "My labs"}
	},
}

func shownPods(c caller) []*portal.Pod {
	if c.Pod != nil {
		return []*portal.Pod{c.Pod}
	}
	return c.Board.Seats(c.Person)
}

// seatBasis is all that a seatCard is drawn from. It has no *portal.Lab, which changes with every classmate's pod.
type seatBasis struct {
	pod                           *portal.Pod
	role                          portal.Role
	session                       portal.Session
	lease, longest                time.Duration
	resets, bookings, day         int
	always, disposable, mayExtend bool
}

func watchSeats() func(caller) bool {
	last := []seatBasis{{}}
	return func(c caller) bool {
		var now []seatBasis
		for _, pod := range shownPods(c) {
			b, l := c.Board, c.Board.Lab(pod.Lab)
			basis := seatBasis{
				pod: pod, role: b.Role(c.Person, pod.Lab, pod.Seat), day: b.At.In(b.Zone).YearDay(), always: l.Always, disposable: l.Disposable,
				lease: l.Limits.Lease, longest: l.Limits.Longest, resets: l.Limits.Resets, bookings: l.Limits.Bookings,
				// The clock alone changes this.
				mayExtend: !pod.Until.IsZero() && b.Can(c.Person, pod, portal.Extend) == nil,
			}
			if l.Session != nil {
				basis.session = portal.Session{Start: l.Session.Start.UTC(), End: l.Session.End.UTC(), Open: l.Session.Open}
			}
			now = append(now, basis)
		}
		changed := !slices.Equal(last, now)
		last = now
		return changed
	}
}

type seatCard struct {
	*portal.Pod
	ID    string
	Pill  pill
	Class classTime
	Ends  *moment
	// Team is set if the seat is not just the viewer's own id.
	Team, Staff, Disposable bool
	Notes                   []note
	Turn                    *moment
	Rows                    []machineRow
	Actions                 []action
	// Limits say why actions that would make sense now are not open.
	Limits []string
	// Diary is nil if the seat has no bookings and can make none.
	Diary *diary
}

type note struct{ Tone, Text, Remedy string }

type machineRow struct {
	portal.Machine
	Pill       pill
	Path, Note string
}

func drawSeats(c caller, _ url.Values) seatsPage {
	page := seatsPage{Who: c.ID}
	if c.Pod != nil && c.Role >= portal.Staff {
		page.Visit = c.Pod
	}
	for _, pod := range shownPods(c) {
		page.Cards = append(page.Cards, drawSeat(c, pod))
	}
	return page
}

func drawSeat(c caller, pod *portal.Pod) seatCard {
	b, l, role := c.Board, c.Board.Lab(pod.Lab), c.Board.Role(c.Person, pod.Lab, pod.Seat)
	card := seatCard{
		Pod: pod, ID: elementID(pod), Pill: podPill(pod), Class: classTimeOf(b, l), Ends: momentOf(b, pod.Until),
		Team: pod.Seat != c.ID, Staff: role >= portal.Staff, Disposable: l.Disposable,
		Notes: seatNotes(pod, role), Actions: actionsOn(c, l, pod), Diary: diaryOf(c, pod),
	}
	if pod.Place != nil {
		card.Turn = momentOf(b, pod.Place.Estimate)
	}
	if !podRuns(pod) {
		card.Ends = nil
	}
	for _, m := range pod.Machines {
		row := machineRow{m, stateWords[m.State].pill, machinePath(pod.Lab, pod.Seat, m.Name), stateWords[m.State].meaning}
		if card.Staff {
			row.Note = m.Detail
		}
		card.Rows = append(card.Rows, row)
	}
	for _, a := range card.Actions {
		if a.Why != "" && !a.obvious && !slices.Contains(card.Limits, a.Why) {
			card.Limits = append(card.Limits, a.Why)
		}
	}
	return card
}

func podRuns(pod *portal.Pod) bool {
	return slices.ContainsFunc(pod.Machines, func(m portal.Machine) bool { return m.Run != 0 })
}

// seatNotes keeps the reconciler's own words from students, since they name hosts and other labs.
func seatNotes(pod *portal.Pod, role portal.Role) (notes []note) {
	if pod.Loan {
		notes = append(notes, note{Tone: "warn", Text: "These machines are on loan, because the server that has this seat's own is down. " +
			"Earlier work is not on them. Keep a copy elsewhere of anything that you make here."})
	}
	if role < portal.Staff {
		if pod.Refused != "" {
			notes = append(notes, note{Tone: "bad", Text: "Your last request could not be carried out. Try again, or ask the lab's staff, who can see why."})
		}
		if len(pod.Problems) > 0 && !pod.State.Wrong() && (pod.State != reconcile.StateReady || pod.Doing != "") {
			notes = append(notes, note{Tone: "warn", Text: "Something is holding these machines up. The lab's staff can see what it is."})
		}
		return notes
	}
	if pod.Refused != "" {
		notes = append(notes, note{Tone: "bad", Text: "The last request was given up: " + pod.Refused})
	}
	if pod.Locked {
		notes = append(notes, note{Tone: "warn", Text: "Staff have stopped these machines, so their students cannot start them."})
	}
	for _, h := range pod.Problems {
		notes = append(notes, holdNote(h, role))
	}
	return notes
}

// holdNote has the remedy only for an admin, who can run it.
func holdNote(h reconcile.Hold, role portal.Role) note {
	n := note{Tone: "bad", Text: h.Reason}
	if role == portal.Admin {
		n.Remedy = h.Remedy
	}
	return n
}
