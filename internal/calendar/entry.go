package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Entry is one item of a timetable's sessions: weekly, or on one date.
type Entry struct {
	weekdays   [7]bool
	date       time.Time
	start, end time.Duration // by the clock, from the midnight before the start
}

var (
	datedPattern   = regexp.MustCompile(`^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})(?:,? (?:at |from )?|t)(.*)$`)
	weeklyPattern  = regexp.MustCompile(`^(?:every )?(\D+?)[ ,:]*(?: at | from )?(\d.*)$`)
	throughPattern = regexp.MustCompile(` ?- ?| to | through `)
)

// ParseEntry reads "Tue 09:00-11:00", "Mon,Wed 9am-11am" or "2027-03-30 14:00-17:00".
func ParseEntry(s string) (Entry, error) {
	var e Entry
	var err error
	text := plain(s)
	m := datedPattern.FindStringSubmatch(text)
	if m != nil {
		e.date, err = ParseDate(m[1])
	} else if m = weeklyPattern.FindStringSubmatch(text); m != nil {
		e.weekdays, err = parseWeekdays(m[1])
	} else {
		err = errors.New(`needs a day and times, like "Tue 09:00-11:00" or "2027-03-30 14:00-17:00"`)
	}
	if err == nil {
		e.start, e.end, err = parseHours(m[2])
	}
	if err != nil {
		return Entry{}, fmt.Errorf("%s: %w", quote(s), err)
	}
	return e, nil
}

func parseWeekdays(s string) (days [7]bool, err error) {
	s = throughPattern.ReplaceAllString(strings.ReplaceAll(s, " and ", ","), "-")
	for _, item := range strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(" ,/&+;", r) }) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, knownFirst := weekday(from)
		last, knownLast := weekday(to)
		if !knownFirst || !knownLast {
			return days, fmt.Errorf(`%s is not a day of the week; write it like "Tue", "Mon,Wed" or "Mon-Fri"`, quote(item))
		}
		for d := first; d != last; d = (d + 1) % 7 {
			days[d] = true
		}
		days[last] = true
	}
	if days == [7]bool{} {
		return days, errors.New(`needs a day, like "Tue 09:00-11:00"`)
	}
	return days, nil
}

func weekday(word string) (time.Weekday, bool) {
	word = strings.TrimSuffix(word, ".")
	if len(word) > 3 {
		word = strings.TrimSuffix(word, "s")
	}
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(word) >= 2 && strings.HasPrefix(strings.ToLower(d.String()), word) {
			return d, true
		}
	}
	return 0, false
}

// Weekly is whether the entry repeats, and so needs a term with both ends.
func (e Entry) Weekly() bool { return e.date.IsZero() }

// AddEntry adds the entry's sessions.
func (t *Term) AddEntry(e Entry) error {
	on := func(date time.Time) error { return t.add(t.site.session(date.Add(e.start), date.Add(e.end))) }
	if !e.Weekly() {
		// Somebody typed this date, so dropping it in silence cannot be what they meant.
		if !t.has(e.date) {
			return fmt.Errorf("%s is left out by from, until or except; change those, or remove this session", e.date.Format(time.DateOnly))
		}
		return on(e.date)
	}
	if t.from.IsZero() || t.until.IsZero() {
		return errors.New("a weekly session needs from and until")
	}
	for date := t.from; !date.After(t.until); date = date.Add(day) {
		if !e.weekdays[date.Weekday()] {
			continue
		}
		if err := on(date); err != nil {
			return err
		}
	}
	return nil
}
