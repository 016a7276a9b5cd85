package reconcile

import (
	"errors"
	"time"

	"vclab/internal/lab"
)

const (
	// defaultLease is how long start lasts outside a session, in a lab that does not always run.
	defaultLease = 2 * time.Hour
	// MaxLease is the longest that any override may last.
	MaxLease = 366 * 24 * time.Hour
	// approvalLife is how long a wish that acts once stands if its author is killed.
	approvalLife = time.Hour
)

// Sign dates an intent, and bounds the life of one that acts once.
func (i *Intent) Sign(by string, now time.Time) {
	if i.At, i.By = now, by; i.Until.IsZero() && !i.Wish.Power() && !i.Stands() {
		i.Until = now.Add(approvalLife)
	}
}

// Bound gives an override of a lab's own rule its end, so that one that is forgotten does not
// fight the timetable for ever. With no length, it lasts as long as suits the lab.
func (i *Intent) Bound(length time.Duration, l *lab.Lab, o Outlook) error {
	always := l.Timetable == nil && !l.OnRequest
	switch {
	case length > MaxLease:
		return errors.New("it can last at most 366 days")
	case i.Wish == WishExtend:
		i.For = length
	case i.Wish.Run() && (length > 0 || always):
		i.For = length
	case i.Wish.Run() && o.Open(i.At):
		i.For = o.Closes.Sub(i.At)
	case i.Wish.Run():
		i.For = defaultLease
	case length > 0:
		i.Until = i.At.Add(length)
	case !o.Resumes.IsZero():
		i.Until = o.Resumes
	case l.Timetable != nil:
		i.Until = i.At.Add(defaultLease)
	}
	return nil
}

// Open is whether the lab's pods are then to run for its session.
func (o Outlook) Open(at time.Time) bool { return !o.Closes.IsZero() && !o.Opens.After(at) }
