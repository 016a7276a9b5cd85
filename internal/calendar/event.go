package calendar

import (
	"strings"
	"time"

	"vclab/sched"
)

// timing is when an event, or one occurrence of it, takes place.
type timing struct {
	start  moment
	length length
}

func (t timing) session() sched.Session {
	return sched.Session{Start: t.start.instant(), End: t.length.end(t.start)}
}

// moment reads one value of p. Without a zone of its own, it is in floating.
func (r *reader) moment(p property, s string, floating zone) (moment, error) {
	m, ok := parseMoment(s, floating)
	if !ok {
		return m, notMoment(p, s)
	}
	// A name that has commas but no quotes arrives in pieces.
	name := strings.Join(p.Params["TZID"], ",")
	if name == "" || m.allDay || strings.ContainsAny(s, "Zz") {
		return m, nil
	}
	var err error
	m.zone, err = r.zoneNamed(name, p.number)
	return m, err
}

func notMoment(p property, s string) error {
	return faultf(p.number, "%s %s is not a date or time; write it like 20270111T090000", p.Name, quote(s))
}

func (r *reader) oneMoment(c *component, name string, floating zone) (moment, error) {
	p, err := r.one(c, name)
	if err != nil {
		return moment{}, err
	}
	m, err := r.moment(p, p.Value, floating)
	if err != nil {
		return m, err
	}
	if err := checkYear(m.wall); err != nil {
		return m, faultf(p.number, "%s: %v", name, err)
	}
	return m, nil
}

// timing reads an event's start and length. If it gives no end, it lasts for usual.
func (r *reader) timing(c *component, usual length) (timing, error) {
	start, err := r.oneMoment(c, "DTSTART", r.term.site)
	if err != nil {
		return timing{}, err
	}
	t := timing{start, usual}
	switch {
	case c.has("DTEND"):
		end, err := r.oneMoment(c, "DTEND", start.zone)
		if err != nil {
			return t, err
		}
		t.length = between(start, end)
	case c.has("DURATION"):
		p, err := r.one(c, "DURATION")
		if err != nil {
			return t, err
		}
		var ok bool
		if t.length, ok = parseLength(p.Value); !ok {
			return t, faultf(p.number, "DURATION %s is not a length of time; write it like PT1H30M", quote(p.Value))
		}
	}
	if start.allDay && t.length == (length{}) {
		t.length.days = 1
	}
	return t, nil
}

func between(start, end moment) length {
	byClock := end.wall.Sub(start.wall)
	if start.allDay && end.allDay {
		return length{days: int(byClock / day)}
	}
	from := start.instant()
	exact := end.instant().Sub(from)
	// As in zone.session, a start inside a gap can be pushed up to the end.
	if skipped := !start.zone.wall(from).Equal(start.wall); skipped && exact <= 0 && byClock > 0 {
		exact = byClock
	}
	return length{exact: exact}
}

func (r *reader) rules(c *component, start moment) ([]rule, error) {
	var rules []rule
	for l := range c.all("RRULE") {
		p, err := r.decode(l)
		if err != nil {
			return nil, err
		}
		if p.Value == "" {
			continue
		}
		rule, err := parseRule(p, start)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// dates visits the values of an event's RDATEs or EXDATEs.
func (r *reader) dates(c *component, name string, first timing, visit func(timing) error) error {
	for l := range c.all(name) {
		p, err := r.decode(l)
		if err != nil {
			return err
		}
		for s := range strings.SplitSeq(p.Value, ",") {
			if strings.TrimSpace(s) == "" {
				continue
			}
			t, err := r.period(p, s, first)
			if err != nil {
				return err
			}
			if err := r.term.spend(occurrenceCost); err != nil {
				return err
			}
			if err := visit(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// period reads START, START/END or START/DURATION.
func (r *reader) period(p property, s string, first timing) (timing, error) {
	from, to, hasEnd := strings.Cut(s, "/")
	start, err := r.moment(p, from, first.start.zone)
	if err != nil || !hasEnd {
		return timing{start, first.length}, err
	}
	if l, ok := parseLength(strings.TrimSpace(to)); ok {
		return timing{start, l}, nil
	}
	end, err := r.moment(p, to, start.zone)
	if err != nil {
		return timing{}, err
	}
	return timing{start, between(start, end)}, nil
}

// marks are the occurrences of a series that EXDATE and RECURRENCE-ID take out.
type marks struct {
	first           moment
	instants, dates map[time.Time]bool
}

func (ms marks) add(m moment) {
	// Outlook names a day of an all-day series by its midnight, in a zone of its choice.
	if m.allDay || ms.first.allDay && m.wall.Equal(dateOf(m.wall)) {
		ms.dates[m.wall] = true
	} else {
		ms.instants[m.instant()] = true
	}
}

func (ms marks) has(m moment) bool {
	instant := m.instant()
	return ms.instants[instant] || ms.dates[dateOf(ms.first.zone.wall(instant))]
}
