package lab

import (
	"strings"
	"testing"
	"time"
)

const (
	timetabled = "timezone = \"Europe/London\"\n" + intro + "[labs.intro.timetable]\n"
	tuesdays   = "sessions = \"Tue 9-11\"\n"
	termICS    = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:NET101 Lab\nDTSTART:20270318T140000\nDURATION:PT1H\n" +
		"RRULE:FREQ=WEEKLY\nEND:VEVENT\nEND:VCALENDAR\n"
)

func TestTimetableJoinsWeeklySessionsAndACalendar(t *testing.T) {
	enter(t)
	write(t, "term.ics", "\ufeff"+termICS)
	got := valid(t, timetabled+tuesdays+`calendar = "term.ics"
title = ["net101", "exam"]
from = 2027-03-16
until = "2027-04-01"
except = [2027-03-16, "2027-03-24..2027-03-26"]
linger = 0
`).Labs[0].Timetable
	var starts []string
	for _, s := range got.Sessions {
		starts = append(starts, s.Start.Format(time.RFC3339))
	}
	same(t, starts, []string{"2027-03-18T14:00:00Z", "2027-03-23T09:00:00Z", "2027-03-30T08:00:00Z", "2027-04-01T13:00:00Z"})
	same(t, got.WarmUp, nil)
	same(t, got.Linger, new(time.Duration))
}

func TestTimetableThatIsOverIsValid(t *testing.T) {
	enter(t)
	spec := valid(t, timetabled+tuesdays+"from = 2001-01-02\nuntil = 2001-01-09\n")
	same(t, len(spec.Labs[0].Timetable.Sessions), 2)
}

func TestBadTimetableInvalidatesOnlyItsLab(t *testing.T) {
	enter(t)
	write(t, "term.ics", termICS)
	write(t, "page.ics", "<html>")
	const term = "from = 2027-01-11\nuntil = 2027-03-26\n"
	for text, want := range map[string]string{
		timetabled: "has no sessions",
		intro + "[labs.intro.timetable]\n" + tuesdays + term:                "add a line such as timezone",
		timetabled + tuesdays + "from = 2027-01-11":                         "until: missing",
		timetabled + tuesdays + "from = '01/02/2027'\nuntil = 2027-03-26":   "write 2027-02-01 or 2027-01-02",
		timetabled + tuesdays + "from = 2027-04-01\nuntil = 2027-03-26":     "is before from",
		timetabled + tuesdays + "from = 09:00:00\nuntil = 2027-03-26":       "without a time of day",
		timetabled + tuesdays + term + "except = '2027-01-01..2027-12-31'":  "has no session at all",
		timetabled + tuesdays + term + "title = 'Lab'":                      "add calendar",
		timetabled + tuesdays + term + "calendar = 'page.ics'":              "page.ics: is a web page",
		timetabled + tuesdays + term + "calendar = 'term.ics'\ntitle = 'x'": `such as "NET101 Lab"`,
		timetabled + "sessions = []":                                        "has no session at all",
		timetabled + "calendar = 'gone.ics'":                                "gone.ics: no such file",
		timetabled + "calendar = 'webcal://example.edu/a.ics'":              "download it",
		timetabled + "calendar = 'term.ics'":                                `term.ics:6: event "NET101 Lab": repeats for ever`,
	} {
		spec, err := load(t, text)
		if err != nil || len(spec.Invalid) != 1 {
			t.Errorf("want %q: got %v, %v", want, err, spec.Invalid)
		} else if got := spec.Invalid[0].Err.Error(); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("got %q, want only %q", got, want)
		}
	}
}
