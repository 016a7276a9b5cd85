package sched

import (
	"slices"
	"time"
)

// Session is a timetabled period in which a lab's pods must be ready. Start is the bell.
type Session struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Cycle is a lab's sessions, with the time that its pods run before and after each.
type Cycle struct {
	Sessions []Session // by Start; they may overlap
	Lead     time.Duration
	// Linger is nil for the default: a quarter of the session, and at most maxLinger.
	Linger *time.Duration
}

const maxLinger = 15 * time.Minute

// Opens returns when the session's warm-up begins.
func (c Cycle) Opens(s Session) time.Time { return s.Start.Add(-c.Lead) }

// Closes returns when the pods have lingered long enough after the session.
func (c Cycle) Closes(s Session) time.Time {
	if c.Linger != nil {
		return s.End.Add(*c.Linger)
	}
	return s.End.Add(min(s.End.Sub(s.Start)/4, maxLinger))
}

// Open returns the sessions for which the pods should be running now. It asks
// about now alone, so neither a missed run nor a repeated one changes the answer.
func (c Cycle) Open(now time.Time) []Session {
	var open []Session
	for _, s := range c.Sessions {
		if c.Opens(s).After(now) {
			break
		}
		if c.Closes(s).After(now) {
			open = append(open, s)
		}
	}
	return open
}

// At returns the longest session with that bell.
func (c Cycle) At(bell time.Time) (Session, bool) {
	i, found := slices.BinarySearchFunc(c.Sessions, bell, func(s Session, t time.Time) int { return s.Start.Compare(t) })
	if !found {
		return Session{}, false
	}
	longest := c.Sessions[i]
	for _, s := range c.Sessions[i:] {
		if !s.Start.Equal(bell) {
			break
		}
		if s.End.After(longest.End) {
			longest = s
		}
	}
	return longest, true
}

// Next returns the first session whose bell is after now.
func (c Cycle) Next(now time.Time) (Session, bool) {
	i, _ := slices.BinarySearchFunc(c.Sessions, now.Add(1), func(s Session, t time.Time) int { return s.Start.Compare(t) })
	if i == len(c.Sessions) {
		return Session{}, false
	}
	return c.Sessions[i], true
}
