package calendar

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"
)

// event is a VEVENT, of which only what the filter needs has been read.
type event struct {
	*component
	title     string
	kept      bool // by the filter
	cancelled bool
	sequence  int
	stamp     string
}

func (e event) fault(err error) error { return about(err, e.number, "event "+quote(e.title)) }

func byAge(a, b event) int {
	return cmp.Or(cmp.Compare(a.sequence, b.sequence), cmp.Compare(a.stamp, b.stamp), cmp.Compare(a.number, b.number))
}

// series is the events of one UID.
type series struct {
	masters   []event
	overrides []event // they have a RECURRENCE-ID
}

// override stands in for one occurrence of a series, and perhaps for all after it.
type override struct {
	event
	replaces moment
	onward   bool
	timing   timing // unread unless it is held
}

func (o override) held() bool { return o.kept && !o.cancelled }

// current drops the masters that a later revision replaces. Some systems give
// one UID to many classes, so those of equal SEQUENCE but different starts all stay.
func current(masters []event) []event {
	slices.SortFunc(masters, func(a, b event) int { return byAge(b, a) })
	var latest []event
	starts := map[string]bool{}
	for _, m := range masters {
		if start, _ := m.first("DTSTART"); m.sequence == masters[0].sequence && !starts[start.text] {
			starts[start.text] = true
			latest = append(latest, m)
		}
	}
	return latest
}

func (r *reader) addSeries(s *series) error {
	masters := current(s.masters)
	live := slices.DeleteFunc(slices.Clone(masters), func(e event) bool { return e.cancelled })
	if len(masters) > 0 && len(live) == 0 {
		return nil
	}
	for i, o := range s.overrides {
		if o.title == "" && len(live) > 0 {
			s.overrides[i].title, s.overrides[i].kept = live[0].title, live[0].kept
		}
	}
	kept := func(e event) bool { return e.kept }
	if !slices.ContainsFunc(live, kept) && !slices.ContainsFunc(s.overrides, kept) {
		return nil
	}
	usual := timing{start: moment{zone: r.term.site}}
	if len(live) > 0 && len(s.overrides) > 0 {
		// A master that matters has its faults reported when it is expanded.
		if t, err := r.timing(live[0].component, length{}); err == nil {
			usual = t
		}
	}
	overrides, err := r.overrides(s.overrides, usual)
	if err != nil {
		return err
	}
	carried := false
	for _, o := range overrides {
		if o.held() {
			carried = carried || o.onward
			if err := r.term.add(o.timing.session()); err != nil {
				return o.fault(err)
			}
		}
	}
	for _, m := range live {
		if m.kept || carried {
			if err := r.expand(m, overrides); err != nil {
				return m.fault(err)
			}
		}
	}
	return nil
}

// overrides returns the latest revision of each, in the order of what they replace.
func (r *reader) overrides(events []event, usual timing) ([]override, error) {
	slices.SortFunc(events, func(a, b event) int { return byAge(b, a) })
	var overrides []override
	seen := map[time.Time]bool{}
	for _, e := range events {
		replaces, err := r.oneMoment(e.component, "RECURRENCE-ID", usual.start.zone)
		if err != nil {
			return nil, e.fault(err)
		}
		if seen[replaces.instant()] {
			continue
		}
		seen[replaces.instant()] = true
		id, _ := r.one(e.component, "RECURRENCE-ID") // it has just been read
		o := override{e, replaces, strings.EqualFold(id.Params.Get("RANGE"), "THISANDFUTURE"), timing{}}
		if o.held() {
			if o.timing, err = r.timing(e.component, usual.length); err != nil {
				return nil, e.fault(err)
			}
		}
		overrides = append(overrides, o)
	}
	slices.SortFunc(overrides, func(a, b override) int { return a.replaces.instant().Compare(b.replaces.instant()) })
	return overrides, nil
}

// shift is how far an override moves a series, by the clock of the series' zone.
func (o override) shift(first moment) time.Duration {
	from := first.zone.wall(o.replaces.instant())
	if o.replaces.allDay {
		from = o.replaces.wall.Add(first.wall.Sub(dateOf(first.wall)))
	}
	return first.zone.wall(o.timing.start.instant()).Sub(from)
}

// expand adds the occurrences of a master, but for those that have an override of their own.
func (r *reader) expand(m event, overrides []override) error {
	if l, ok := m.first("EXRULE"); ok {
		return faultf(l.number, "EXRULE is obsolete; list the dates with EXDATE")
	}
	first, err := r.timing(m.component, length{})
	if err := cmp.Or(err, r.term.spend(occurrenceCost*len(overrides))); err != nil {
		return err
	}
	gone := marks{first.start, map[time.Time]bool{}, map[time.Time]bool{}}
	var onward []override
	var earlier time.Duration
	for _, o := range overrides {
		gone.add(o.replaces)
		if o.onward {
			onward = append(onward, o)
		}
		if o.onward && o.held() {
			earlier = max(earlier, -o.shift(first.start))
		}
	}
	if err := r.dates(m.component, "EXDATE", first, func(t timing) error { gone.add(t.start); return nil }); err != nil {
		return err
	}
	return r.occurrences(m.component, first, earlier, func(t timing) error {
		at := t.start.instant()
		held := m.kept && !gone.has(t.start)
		if i := sort.Search(len(onward), func(i int) bool { return onward[i].replaces.instant().After(at) }); i > 0 {
			o := onward[i-1]
			if held = o.held() && !gone.has(t.start); held {
				z := first.start.zone
				t = timing{moment{wall: z.wall(at).Add(o.shift(first.start)), zone: z}, o.timing.length}
			}
		}
		if !held {
			return r.term.spend(occurrenceCost)
		}
		return r.term.add(t.session())
	})
}

// occurrences visits DTSTART, RDATEs and RRULEs. Rules are followed beyond the
// term for as long as an occurrence could be moved earlier, into it.
func (r *reader) occurrences(c *component, first timing, earlier time.Duration, visit func(timing) error) error {
	rules, err := r.rules(c, first.start)
	if err != nil {
		return err
	}
	// An RDATE that repeats another occurrence is the same class, and its PERIOD is the last word on the length.
	listed := map[time.Time]bool{}
	err = r.dates(c, "RDATE", first, func(t timing) error {
		if t.start.allDay && !first.start.allDay {
			t.start.wall = t.start.wall.Add(first.start.wall.Sub(dateOf(first.start.wall)))
		}
		listed[t.start.instant()] = true
		return cmp.Or(checkYear(t.start.wall), visit(t))
	})
	if err != nil {
		return err
	}
	at := func(wall time.Time) error {
		t := first
		if t.start.wall = wall; listed[t.start.instant()] {
			return nil
		}
		return visit(t)
	}
	if err := at(first.start.wall); err != nil {
		return err
	}
	horizon := endOfTime
	if !r.term.until.IsZero() {
		horizon = r.term.until.Add(3 * day).Add(earlier) // zones are up to 26 hours apart
	}
	for _, rule := range rules {
		if rule.endless() && r.term.until.IsZero() {
			return faultf(rule.number, "repeats for ever; give the timetable a last day, such as until = 2027-03-26")
		}
		if err := rule.each(horizon, r.term.spend, at); err != nil {
			return err
		}
	}
	return nil
}
