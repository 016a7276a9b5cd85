package portal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"vclab/internal/reconcile"
)

// Verb is something that a person may ask of a pod.
type Verb string

// The verbs.
const (
	Start  Verb = "start"
	Stop   Verb = "stop"
	Extend Verb = "extend"
	Reset  Verb = "reset"
	Undo   Verb = "undo" // the last reset
	Book   Verb = "book"
	Cancel Verb = "cancel" // a booking
)

// Request is a verb with its object.
type Request struct {
	Verb      Verb
	Lab, Seat string
	// Machine narrows a Reset to one of the pod's.
	Machine string
	// For is how long a Start, an Extend or a Book is for. The first two have defaults.
	For time.Duration
	// From is when a Book begins, and Booking the id of the one to Cancel.
	From    time.Time
	Booking int64
}

// ErrForbidden means that the seat is not the person's, or that there is no such seat.
var ErrForbidden = errors.New("that is not your seat")

// Refusal says, in words for the person who asked, why a request is not accepted.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

const (
	defaultExtension = 30 * time.Minute
	shortestBooking  = 15 * time.Minute
	// BookAhead is how far ahead a booking may begin.
	BookAhead = 14 * 24 * time.Hour
)

// brief leaves out what a student has no use for, such as other labs' names.
func brief(h *reconcile.Hold) string {
	if len(h.Refusal) > 0 && h.Refusal[0].Rule == "available" {
		return "its host cannot be reached just now"
	}
	return h.Reason
}

// Can returns nil if a verb with its defaults is open to a person now, and otherwise as Do would. Book may yet find no room.
func (b *Board) Can(who Person, pod *Pod, verb Verb) error {
	r := Request{Verb: verb, Lab: pod.Lab, Seat: pod.Seat}
	if verb == Book {
		_, err := b.petition(who, r, b.At).mayBook()
		return err
	}
	_, err := b.judge(who, r, b.At)
	return err
}

// petition is a Request being judged.
type petition struct {
	Request
	board *Board
	lab   *Lab
	pod   *Pod
	now   time.Time
	// bound is whether the lab's limits apply. They do not to its staff.
	bound bool
	role  Role
}

func (b *Board) petition(who Person, r Request, now time.Time) petition {
	role := b.Role(who, r.Lab, r.Seat)
	return petition{r, b, b.Lab(r.Lab), b.Pod(r.Lab, r.Seat), now, role == Student, role}
}

func (b *Board) judge(who Person, r Request, now time.Time) ([]reconcile.Intent, error) {
	q := b.petition(who, r, now)
	if q.role == Nobody || q.pod == nil {
		return nil, ErrForbidden
	}
	if r.For < 0 || r.For > reconcile.MaxLease {
		return nil, Refusal("That is no length of time that can be asked for.")
	}
	judge := map[Verb]func() (reconcile.Intent, error){
		Start: q.start, Stop: q.stop, Extend: q.extend, Reset: q.reset, Undo: q.undo, Book: q.book, Cancel: q.cancel,
	}[r.Verb]
	switch {
	case judge == nil:
		return nil, refuse("There is no such action as %q.", r.Verb)
	case q.bound && q.pod.Locked && r.Verb != Cancel:
		return nil, Refusal("The lab's staff have stopped these machines.")
	case len(q.pod.Machines) == 0:
		return nil, Refusal("These machines have yet to be made.")
	}
	i, err := judge()
	if err != nil {
		return nil, err
	}
	i.Target.Lab, i.Target.Seat = r.Lab, r.Seat
	if r.Verb != Undo {
		return []reconcile.Intent{i}, nil
	}
	// An undo of the whole pod would also take each other machine back to before its own last reset, however old.
	var intents []reconcile.Intent
	for _, i.Target.Machine = range q.pod.lastReset {
		intents = append(intents, i)
	}
	return intents, nil
}

func (q petition) inSession() bool { return q.lab.outlook.Open(q.now) }

func (q petition) override(wish reconcile.Wish, length time.Duration) (reconcile.Intent, error) {
	i := reconcile.Intent{Wish: wish, At: q.now}
	return i, i.Bound(length, q.lab.spec, q.lab.outlook)
}

func (q petition) start() (reconcile.Intent, error) {
	limits, length := q.lab.Limits, q.For
	booked := slices.IndexFunc(q.pod.Bookings, func(b Booking) bool { return !q.now.Before(b.From) })
	switch {
	case q.pod.Doing.Run():
		return reconcile.Intent{}, Refusal("They are starting already.")
	case q.pod.State == reconcile.StateReady && (q.lab.Always || !q.pod.Until.IsZero()):
		return reconcile.Intent{}, Refusal("They are running already.")
	case q.lab.Always, q.inSession() && (q.bound || length == 0):
		length = 0
	case booked >= 0 && (q.bound || length == 0):
		length = q.pod.Bookings[booked].Until.Sub(q.now)
	case q.bound && limits.Lease == 0:
		return reconcile.Intent{}, Refusal("This lab's machines cannot be started outside its classes and your bookings.")
	case q.bound && length > limits.Lease:
		return reconcile.Intent{}, refuse("They can be started for at most %s.", Spell(limits.Lease))
	case length == 0:
		length = limits.Lease
	}
	return q.override(reconcile.WishStart, length)
}

func (q petition) stop() (reconcile.Intent, error) {
	running := slices.ContainsFunc(q.pod.Machines, func(m Machine) bool { return m.Run != 0 })
	if q.pod.Doing == reconcile.WishShutdown || !running && !q.pod.Doing.Run() {
		return reconcile.Intent{}, Refusal("They are stopped, or stopping.")
	}
	return q.override(reconcile.WishShutdown, 0)
}

func (q petition) extend() (reconcile.Intent, error) {
	left := q.now.Add(q.lab.Limits.Longest).Sub(q.pod.Until)
	length := cmp.Or(q.For, defaultExtension)
	switch {
	case q.pod.Until.IsZero() || !slices.ContainsFunc(q.pod.Machines, func(m Machine) bool { return m.Run != 0 }):
		return reconcile.Intent{}, Refusal("Only machines that are running towards an end can be extended.")
	case q.pod.Doing != "":
		return reconcile.Intent{}, Refusal("Wait until the last request has been carried out.")
	case q.bound && q.lab.Limits.Lease == 0:
		return reconcile.Intent{}, Refusal("This lab's machines cannot run outside its classes and your bookings.")
	case q.bound && length > left:
		return reconcile.Intent{}, refuse("They can be kept until at most %s from now.", Spell(q.lab.Limits.Longest))
	}
	return q.override(reconcile.WishExtend, length)
}

func (q petition) reset() (reconcile.Intent, error) {
	i := reconcile.Intent{Wish: reconcile.WishReset, Target: reconcile.Target{Machine: q.Machine}}
	switch most := q.lab.Limits.Resets; {
	case q.Machine != "" && q.pod.Machine(q.Machine) == nil:
		return i, refuse("There is no machine %q.", q.Machine)
	case q.pod.swapping:
		return i, Refusal("Their disks are being changed already.")
	case q.bound && most == 0:
		return i, Refusal("Only the staff can reset this lab's machines.")
	case q.bound && q.pod.Resets >= most:
		return i, refuse("The limit of %d in 24 hours has been reached; ask the lab's staff.", most)
	}
	return i, nil
}

func (q petition) undo() (reconcile.Intent, error) {
	i := reconcile.Intent{Wish: reconcile.WishUndo}
	switch {
	case !q.pod.Undoable:
		return i, Refusal("There is no reset to undo.")
	case q.pod.swapping:
		return i, Refusal("Their disks are being changed already.")
	case q.bound && q.lab.Limits.Resets == 0:
		return i, Refusal("Only the staff can undo a reset in this lab.")
	case q.bound && q.pod.imposed:
		return i, Refusal("The staff made the last reset, and only they can undo it.")
	}
	return i, nil
}

func (q petition) mayBook() (reconcile.Intent, error) {
	i := reconcile.Intent{Wish: reconcile.WishBook, From: q.From, Until: q.From.Add(q.For)}
	switch {
	case q.role == Nobody || q.pod == nil:
		return i, ErrForbidden
	case q.lab.Always || q.lab.spec.Batch:
		return i, Refusal("This lab's machines need no booking.")
	case q.bound && (q.lab.Limits.Bookings == 0 || q.lab.Limits.Longest < shortestBooking):
		return i, Refusal("This lab takes no bookings.")
	case q.bound && len(q.pod.Bookings) >= q.lab.Limits.Bookings:
		return i, refuse("The limit is %d at a time; cancel a booking first.", q.lab.Limits.Bookings)
	}
	return i, nil
}

func (q petition) book() (reconcile.Intent, error) {
	i, err := q.mayBook()
	switch {
	case err != nil:
		return i, err
	case q.From.Before(q.now.Add(-time.Minute)) || q.From.After(q.now.Add(BookAhead)):
		return i, Refusal("A booking must begin within the next 14 days.")
	case q.For < shortestBooking:
		return i, refuse("A booking must last at least %s.", Spell(shortestBooking))
	case q.bound && q.For > q.lab.Limits.Longest:
		return i, refuse("A booking may last at most %s.", Spell(q.lab.Limits.Longest))
	case slices.ContainsFunc(q.pod.Bookings, func(b Booking) bool { return b.From.Before(i.Until) && b.Until.After(i.From) }):
		return i, Refusal("That overlaps a booking that this seat has.")
	}
	return i, nil
}

func (q petition) cancel() (reconcile.Intent, error) {
	if !slices.ContainsFunc(q.pod.Bookings, func(b Booking) bool { return b.ID == q.Booking }) {
		return reconcile.Intent{}, Refusal("There is no such booking.")
	}
	return reconcile.Intent{}, nil
}

// Spell writes a length of time as "2 h", "45 min" or "1 h 30 min".
func Spell(d time.Duration) string {
	switch hours, minutes := int(d/time.Hour), int(d%time.Hour/time.Minute); {
	case hours == 0:
		return fmt.Sprintf("%d min", minutes)
	case minutes == 0:
		return fmt.Sprintf("%d h", hours)
	default:
		return fmt.Sprintf("%d h %d min", hours, minutes)
	}
}
