package calendar

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"vclab/sched"
)

func location(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

func days(t testing.TB, s string) Days {
	t.Helper()
	d, err := ParseDays(s)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// show writes each session as its start in UTC and its length: "03-23 09:00 2h".
func show(sessions []sched.Session) string {
	var shown []string
	for _, s := range sessions {
		shown = append(shown, fmt.Sprintf("%s %.4gh", s.Start.Format("01-02 15:04"), s.End.Sub(s.Start).Hours()))
	}
	return strings.Join(shown, ", ")
}

func addEntry(term *Term, s string) error {
	e, err := ParseEntry(s)
	if err != nil {
		return err
	}
	return term.AddEntry(e)
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestEntriesAreReadAsPeopleTypeThem(t *testing.T) {
	for want, entries := range map[string][]string{
		"01-12 09:00 2h": {
			"Tue 09:00-11:00", "Tuesday 9:00 – 11:00", "tues. 9-11", "TUE 9am-11am", "Tue 09.00-11.00", "Tue 9-11 a.m.",
			"every Tuesday from 9 to 11", "Tuesdays, 0900-1100", "Tu 9h-11h", "Tue: 9am-11", "2027-01-12 9-11", "2027-01-12T09:00-11:00",
		},
		"01-12 14:00 2h":                 {"Tue 2-4pm", "Tue 2pm-4", "Tue 14-16", "Tue 02:00-04:00 PM", "Tue 2pm-16:00", "Tue 14:00-4pm"},
		"01-12 11:00 2h":                 {"Tue 11-1pm", "Tue 11am-1"},
		"01-12 12:00 1h":                 {"Tue 12-1pm", "Tue 12pm-1pm", "Tue 12-13"},
		"01-12 22:00 4h":                 {"Tue 22:00-02:00", "Tue 10pm-2am", "Tue 10-2am", "Tue 22-2"},
		"01-12 22:00 2h":                 {"Tue 22:00-24:00", "Tue 22:00-00:00", "Tue 10pm-12am"},
		"01-12 00:00 24h":                {"Tue 00:00-24:00"},
		"01-12 09:00 0.008333h":          {"Tue 09:00:30-09:01:00"},
		"01-11 09:00 2h, 01-13 09:00 2h": {"Mon,Wed 9-11", "Mon, Wed 9-11", "Mon/Wed 9-11", "Monday and Wednesday 9-11"},
		"01-11 09:00 2h, 01-17 09:00 2h": {"Sun-Mon 9-11", "Sun – Mon 9-11", "Sunday to Monday 9-11"},
	} {
		for _, entry := range entries {
			term := NewTerm(time.UTC, days(t, "2027-01-11..2027-01-17"), nil)
			if err := addEntry(term, entry); err != nil || show(term.Sessions()) != want {
				t.Errorf("%q gives %s, %v; want %s", entry, show(term.Sessions()), err, want)
			}
		}
	}
}

func TestDoubtfulEntriesAreRefused(t *testing.T) {
	for entry, want := range map[string]string{
		"Tue":                   "needs a day and times",
		"9-11":                  "needs a day",
		"Tue 9":                 "one start and one end",
		"Tue 9-11, Thu 9-11":    "one start and one end",
		"T 9-11":                "not a day of the week",
		"Tue 2-4":               "02 or 14",
		"Tue 11-1":              "ends before it starts",
		"Tue 11:00-09:00":       "ends before it starts",
		"Tue 16:00-14:00":       "ends before it starts",
		"Tue 9-9":               "ends when it starts",
		"Tue 9:60-11":           "no such time",
		"Tue 23-25":             "no such time",
		"01/02/2027 9-11":       "2027-02-01 or 2027-01-02",
		"2027-02-30 9-11":       "no such day",
		"2027-06-01 9:00-11:00": "left out by from, until or except",
	} {
		refused(t, addEntry(NewTerm(time.UTC, days(t, "2027-01-11..2027-01-17"), nil), entry), want)
	}
}

func TestOverlappingExceptionsAllApply(t *testing.T) {
	except := []Days{days(t, "2027-01-13"), days(t, "2027-01-12 to 2027-01-15"), days(t, "2027/1/17")}
	term := NewTerm(time.UTC, days(t, "2027-01-11..2027-01-18"), except)
	const want = "01-11 09:00 1h, 01-16 09:00 1h, 01-18 09:00 1h"
	if err := addEntry(term, "Mon-Sun 9-10"); err != nil || show(term.Sessions()) != want {
		t.Errorf("got %s, %v; want %s", show(term.Sessions()), err, want)
	}
}

func TestSkippedAndRepeatedTimesFollowTheRFC(t *testing.T) {
	for _, c := range [][3]string{
		{"America/New_York", "2027-03-14 02:30-04:00", "03-14 07:30 0.5h"},
		{"America/New_York", "2027-03-14 02:00-03:00", "03-14 07:00 1h"},
		{"America/New_York", "2027-11-07 01:30-02:30", "11-07 05:30 2h"},
		{"Europe/Berlin", "2027-03-28 02:30-04:00", "03-28 01:30 0.5h"},
		{"Europe/Berlin", "2027-10-31 02:30-02:45", "10-31 00:30 0.25h"},
		{"Europe/Berlin", "2027-10-30 22:00-06:00", "10-30 20:00 9h"},
	} {
		term := NewTerm(location(t, c[0]), Days{}, nil)
		if err := addEntry(term, c[1]); err != nil || show(term.Sessions()) != c[2] {
			t.Errorf("%v: got %s, %v", c, show(term.Sessions()), err)
		}
	}
}

// firstReading searches for the first instant at which the clock shows wall.
func firstReading(wall time.Time, loc *time.Location) (time.Time, bool) {
	for at := wall.Add(-15 * time.Hour); at.Before(wall.Add(15 * time.Hour)); at = at.Add(15 * time.Minute) {
		if at.In(loc).Format(time.DateTime) == wall.Format(time.DateTime) {
			return at, true
		}
	}
	return time.Time{}, false
}

func TestClockChangesNeverShiftDoubleOrSkipAClass(t *testing.T) {
	zones := []string{"Europe/London", "Europe/Berlin", "America/New_York", "America/Santiago", "America/Havana",
		"Australia/Lord_Howe", "Pacific/Chatham", "Africa/Casablanca", "Africa/Cairo", "Asia/Kathmandu"}
	random := rand.New(rand.NewPCG(34, 34))
	gaps := 0
	for range 200 {
		name := zones[random.IntN(len(zones))]
		loc := location(t, name)
		// Clocks change in the small hours of Sundays.
		first := time.Date(2024+random.IntN(10), 1, 1, random.IntN(4), 15*random.IntN(4), 0, 0, time.UTC)
		first = first.AddDate(0, 0, 7-int(first.Weekday()))
		year := Days{dateOf(first), dateOf(first).AddDate(0, 0, 51*7)}
		weekly, exported := NewTerm(loc, year, nil), NewTerm(time.UTC, Days{}, nil)
		if err := addEntry(weekly, first.Format("Mon 15:04")+"-08:00"); err != nil {
			t.Fatal(err)
		}
		ics := file(vevent("DTSTART;TZID=" + name + first.Format(":20060102T150405") + "|DURATION:PT1H|RRULE:FREQ=WEEKLY;COUNT=52"))
		if err := exported.AddCalendar(ics, nil); err != nil {
			t.Fatal(err)
		}
		for _, sessions := range [][]sched.Session{weekly.Sessions(), exported.Sessions()} {
			if len(sessions) != 52 {
				t.Fatalf("%s from %v: %d sessions", name, first, len(sessions))
			}
			for week, s := range sessions {
				wall := first.AddDate(0, 0, 7*week)
				want, exists := firstReading(wall, loc)
				if !exists {
					gaps++
					want, _ = firstReading(wall.Add(-day), loc)
					want = want.Add(day)
				}
				if !s.Start.Equal(want) || !s.End.After(s.Start) {
					t.Fatalf("%s at %v: got %v, want a start at %v", name, wall, s, want)
				}
			}
		}
	}
	if gaps == 0 {
		t.Error("no class fell in a gap")
	}
}

func FuzzEntry(f *testing.F) {
	for _, s := range []string{"Tue 09:00-11:00", "Fri-Mon 10pm-2am", "2027-03-28 01:30:15-02.00"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if e, err := ParseEntry(s); err == nil && (e.start < 0 || e.start >= day || e.end <= e.start || e.end-e.start > day) {
			t.Errorf("%q runs from %v to %v", s, e.start, e.end)
		}
	})
}

func FuzzDays(f *testing.F) {
	f.Add("2027-02-15..2027-02-19")
	f.Add("01/02/2027")
	f.Fuzz(func(t *testing.T, s string) {
		if d, err := ParseDays(s); err == nil && (d.Last.Before(d.First) || checkYear(d.First) != nil) {
			t.Errorf("%q gives %v", s, d)
		}
	})
}
