package reconcile

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// moment is a time at which the load on the hosts rises, with the timetabled labs that then run.
type moment struct {
	at time.Time
	// bell is that of the session whose warm-up begins then.
	bell time.Time
	labs []string // sorted
}

// moments returns the load now, and at each later warm-up until a time; or if that is zero, until the term's end.
func (v *view) moments(until time.Time) []moment {
	type edge struct {
		at, bell time.Time
		lab      string
		step     int
	}
	var edges []edge
	for i := range v.Labs {
		name := v.Labs[i].Name
		c := v.cycle(name)
		if c == nil {
			continue
		}
		for _, s := range c.Sessions {
			if opens, closes := later(c.Opens(s), v.Now), c.Closes(s); closes.After(v.Now) && (until.IsZero() || opens.Before(until)) {
				edges = append(edges, edge{opens, s.Start, name, 1}, edge{closes, s.Start, name, -1})
			}
		}
	}
	for _, i := range v.Intents {
		if opens := later(i.opens(), v.Now); i.Wish == WishBook && !i.Lapsed(v.Now) && (until.IsZero() || opens.Before(until)) {
			edges = append(edges, edge{opens, i.From, i.bookingName(), 1}, edge{i.Until, i.From, i.bookingName(), -1})
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.step, b.step)) })
	all := []moment{{at: v.Now, bell: v.Now}}
	var running []string
	for i, e := range edges {
		at, _ := slices.BinarySearch(running, e.lab)
		if e.step < 0 {
			running = slices.Delete(running, at, at+1)
			continue
		}
		running = slices.Insert(running, at, e.lab)
		if edges[i+1].at.Equal(e.at) {
			continue
		}
		if e.at.Equal(v.Now) {
			all = all[:0]
		}
		all = append(all, moment{e.at, e.bell, slices.Compact(slices.Clone(running))})
	}
	return all
}

// peaks returns the moments that decide what fits: each set of labs that ever
// runs together, unless it is part of a larger one, at the first time that it does.
// A term of thousands of sessions has only about as many as one of its weeks.
// While room is lent, a smaller set may be the fuller, so until then all are kept.
func peaks(all []moment, lentUntil time.Time) []moment {
	seen := map[string]bool{}
	distinct := slices.DeleteFunc(slices.Clone(all), func(m moment) bool {
		key := strings.Join(m.labs, "/")
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
	slices.SortStableFunc(distinct, func(a, b moment) int { return cmp.Compare(len(b.labs), len(a.labs)) })
	var kept []moment
	for _, m := range distinct {
		if m.at.Before(lentUntil) || !slices.ContainsFunc(kept, func(larger moment) bool { return within(m.labs, larger.labs) }) {
			kept = append(kept, m)
		}
	}
	slices.SortFunc(kept, func(a, b moment) int { return a.at.Compare(b.at) })
	return kept
}

func within(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(lab string) bool {
		_, found := slices.BinarySearch(whole, lab)
		return !found
	})
}

// schedule is a list of moments, indexed for placement.
type schedule struct {
	moments []moment
	byLab   map[string][]int
}

func newSchedule(moments []moment) schedule {
	s := schedule{moments, map[string][]int{}}
	for i, m := range moments {
		for _, lab := range m.labs {
			s.byLab[lab] = append(s.byLab[lab], i)
		}
	}
	return s
}

// names says when each moment is. One at which no class meets needs no name.
func (v *view) names(s schedule) []string {
	names := make([]string, len(s.moments))
	for i, m := range s.moments {
		if len(m.labs) > 0 {
			names[i] = v.clock(m.bell)
		}
	}
	return names
}

// when returns the moments for which a lab is promised room: nil for all, as in placement.Pod.
func (v *view) when(s schedule, lab string) []int {
	switch l := v.labs[lab]; {
	case l == nil || l.Timetable == nil && !l.OnRequest:
		return nil
	case s.byLab[lab] == nil:
		return []int{}
	}
	return s.byLab[lab]
}

// borrowed returns the moments in a period for which a lab is not promised room. It is never nil.
func (v *view) borrowed(s schedule, lab string, from, until time.Time) []int {
	promised, more := v.when(s, lab), []int{}
	for i, m := range s.moments {
		if promised == nil || !m.at.Before(until) {
			break
		}
		if _, has := slices.BinarySearch(promised, i); !has && !m.at.Before(from) {
			more = append(more, i)
		}
	}
	return more
}
