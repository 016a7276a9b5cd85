package lab

import (
	"errors"
	"strings"
	"time"

	"vclab/internal/calendar"
)

const (
	maxEntries = 10_000 // of sessions, and of except
	maxTitles  = 100
)

func (l *loader) readTimetable(v value) *Timetable {
	if !v.present() {
		return nil
	}
	before := len(v.faults.found)
	t := v.table("sessions", "from", "until", "except", "calendar", "title", "warm_up", "linger")
	timetable := &Timetable{WarmUp: t.get("warm_up").margin(), Linger: t.get("linger").margin()}
	if t.get("sessions").missing() && t.get("calendar").missing() {
		v.fail(`has no sessions; add a line such as sessions = ["Tue 09:00-11:00"] or calendar = "term.ics"`)
	}
	entries, weekly := readEntries(t.get("sessions"))
	path, hasCalendar := t.get("calendar").text()
	titles := readTitles(t)
	term := calendar.NewTerm(l.timetableZone(v), readTermDays(t, weekly), readExcept(t.get("except")))
	// What is expanded from faulty keys would only give further, misleading faults.
	if len(v.faults.found) > before {
		return nil
	}
	for _, e := range entries {
		if err := term.AddEntry(e); err != nil {
			t.get("sessions").fail(err.Error())
			return nil
		}
	}
	if hasCalendar && !l.addCalendar(term, t.get("calendar"), path, titles) {
		return nil
	}
	// An empty timetable must not be taken for a cancelled term.
	if timetable.Sessions = term.Sessions(); len(timetable.Sessions) == 0 {
		v.fail("has no session at all; check sessions, from, until and except")
	}
	return timetable
}

func (l *loader) addCalendar(term *calendar.Term, v value, path string, titles []string) bool {
	if strings.Contains(path, "://") {
		v.fail("must be a file, not an address; download it, and name the file")
		return false
	}
	text, err := readText(resolve(l.dir, path), calendar.MaxFileSize)
	if err == nil {
		err = term.AddCalendar(text, titles)
	}
	if f, ok := errors.AsType[*calendar.Fault](err); ok {
		v.failf("%s:%d: %s", path, f.Line, f.Cause)
	} else if err != nil {
		v.failf("%s: %v", path, err)
	}
	return err == nil
}

func readTitles(t table) []string {
	v := t.get("title")
	items, ok := v.list(maxTitles)
	switch {
	case ok && t.get("calendar").missing():
		v.fail("chooses among a calendar's events; add calendar, or leave title out")
	case ok && len(items) == 0:
		v.fail("must not be empty; leave it out to keep every event")
	}
	var titles []string
	for _, item := range items {
		if title, ok := item.text(); ok {
			titles = append(titles, title)
		}
	}
	return titles
}

func (l *loader) timetableZone(v value) *time.Location {
	if l.site.Timezone == "" {
		v.fail(`needs the site's time zone; add a line such as timezone = "Europe/London" at the top of the file`)
	}
	zone, err := time.LoadLocation(l.site.Timezone)
	if err != nil {
		return time.UTC // readTimezone has refused the whole file
	}
	return zone
}

func readEntries(v value) (entries []calendar.Entry, weekly bool) {
	items, _ := v.list(maxEntries)
	for _, item := range items {
		s, ok := item.text()
		if e, ok := parsed(item, s, ok, calendar.ParseEntry); ok {
			entries = append(entries, e)
			weekly = weekly || e.Weekly()
		}
	}
	return entries, weekly
}

func readTermDays(t table, required bool) calendar.Days {
	from, until := t.get("from"), t.get("until")
	if required {
		from.required("2027-01-11")
		until.required("2027-03-26")
	}
	days := calendar.Days{First: from.date(), Last: until.date()}
	if !days.Last.IsZero() && days.Last.Before(days.First) {
		until.failf("%s is before from, %s", days.Last.Format(time.DateOnly), days.First.Format(time.DateOnly))
	}
	return days
}

func readExcept(v value) []calendar.Days {
	items := []value{v}
	if v.isList() {
		items, _ = v.list(maxEntries)
	}
	var except []calendar.Days
	for _, item := range items {
		s, ok := item.dateText()
		if days, ok := parsed(item, s, ok, calendar.ParseDays); ok {
			except = append(except, days)
		}
	}
	return except
}

// parsed parses s if it was read, and reports a failure as v's.
func parsed[T any](v value, s string, read bool, parse func(string) (T, error)) (T, bool) {
	var zero T
	if !read {
		return zero, false
	}
	x, err := parse(s)
	if err != nil {
		v.fail(err.Error())
		return zero, false
	}
	return x, true
}

func (v value) date() time.Time {
	s, ok := v.dateText()
	date, _ := parsed(v, s, ok, calendar.ParseDate)
	return date
}

// dateText reads a TOML date as if it were in quotes.
func (v value) dateText() (string, bool) {
	switch raw := v.raw.(type) {
	case string:
		return v.text()
	case time.Time:
		if raw.Format(time.TimeOnly) == "00:00:00" {
			return raw.Format(time.DateOnly), true
		}
		v.fail("must be a date without a time of day, such as 2027-01-11")
	default:
		v.mistyped("a date such as 2027-01-11")
	}
	return "", false
}

func (v value) margin() *time.Duration {
	if d, ok := measure(v, ParseDuration, 0, maxTimeout); ok {
		return &d
	}
	return nil
}
