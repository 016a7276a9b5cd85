// Package calendar expands weekly timetables and iCalendar files into sessions.
// It reads no file and never asks the time.
package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"vclab/sched"
)

// Term collects the sessions that start on its days, in the site's zone.
type Term struct {
	site        zone
	from, until time.Time // dates; zero if open
	except      []Days    // First and Last both ascend
	sessions    map[sched.Session]bool
	added       int // counting repeats
	work        int
}

// NewTerm returns an empty term. Either end of days may be zero, for no bound.
func NewTerm(site *time.Location, days Days, except []Days) *Term {
	except = slices.SortedFunc(slices.Values(except), func(a, b Days) int { return a.First.Compare(b.First) })
	for i := 1; i < len(except); i++ {
		if except[i].Last.Before(except[i-1].Last) {
			except[i].Last = except[i-1].Last
		}
	}
	return &Term{site: zoneOf(site), from: days.First, until: days.Last, except: except, sessions: map[sched.Session]bool{}}
}

// Sessions are in UTC, sorted by start and then end, without repeats.
func (t *Term) Sessions() []sched.Session {
	return slices.SortedFunc(maps.Keys(t.sessions), func(a, b sched.Session) int {
		return cmp.Or(a.Start.Compare(b.Start), a.End.Compare(b.End))
	})
}

func (t *Term) has(date time.Time) bool {
	if date.Before(t.from) || !t.until.IsZero() && date.After(t.until) {
		return false
	}
	i := sort.Search(len(t.except), func(i int) bool { return t.except[i].First.After(date) })
	return i == 0 || date.After(t.except[i-1].Last)
}

func (t *Term) add(s sched.Session) error {
	if err := t.spend(occurrenceCost); err != nil {
		return err
	}
	start := t.site.wall(s.Start)
	switch {
	case !t.has(dateOf(start)):
		return nil
	case s.End.Equal(s.Start):
		return errors.New("has no length; give it an end, or leave it out with title")
	case s.End.Before(s.Start):
		return errors.New("ends before it starts; correct its end")
	case t.site.wall(s.End).Sub(start) > maxDays*day:
		return fmt.Errorf("lasts longer than the limit of %d days; correct its end, or leave it out with title", maxDays)
	}
	t.sessions[s] = true
	t.added++
	if len(t.sessions) > maxSessions {
		return fmt.Errorf("makes more than the limit of %d sessions; repeat it less often, or narrow from and until", maxSessions)
	}
	return nil
}

func (t *Term) spend(work int) error {
	if t.work += work; t.work > maxWork {
		return errors.New("the timetable repeats beyond the limit of what can be expanded; keep it to one term")
	}
	return nil
}
