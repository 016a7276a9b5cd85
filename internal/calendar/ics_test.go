package calendar

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// file and vevent take lines that are divided by "|".
func file(parts ...string) string {
	return strings.ReplaceAll("BEGIN:VCALENDAR|"+strings.Join(parts, "")+"END:VCALENDAR|", "|", "\r\n")
}

func vevent(lines string) string { return "BEGIN:VEVENT|" + lines + "|END:VEVENT|" }

const (
	// London's clocks go forward on 28 March 2027.
	lab      = "UID:a|SUMMARY:Lab|DTSTART;TZID=Europe/London:20270316T090000|DTEND;TZID=Europe/London:20270316T110000"
	thrice   = lab + "|RRULE:FREQ=WEEKLY;COUNT=3"
	allThree = "03-16 09:00 2h, 03-23 09:00 2h, 03-30 08:00 2h"
	second   = "UID:a|RECURRENCE-ID:20270323T090000Z"
	onward   = "UID:a|RECURRENCE-ID;RANGE=THISANDFUTURE:20270323T090000Z"
	custom   = "BEGIN:VTIMEZONE|TZID:Here\\, there|" +
		"BEGIN:STANDARD|DTSTART:16010101T020000|TZOFFSETFROM:+0100|TZOFFSETTO:+0000|RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10|END:STANDARD|" +
		"BEGIN:DAYLIGHT|DTSTART:16010101T010000|TZOFFSETFROM:+0000|TZOFFSETTO:+0100|RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3|END:DAYLIGHT|END:VTIMEZONE|"
)

func inZone(name string) string { return vevent(strings.ReplaceAll(thrice, "Europe/London", name)) }

func TestCalendarsGiveTheirSessions(t *testing.T) {
	for name, c := range map[string]struct{ text, title, term, want string }{
		"rule":             {text: file(vevent(thrice)), want: allThree},
		"lower case":       {text: strings.ToLower(file(vevent(thrice))), want: allThree},
		"LF and BOM":       {text: "\ufeff" + strings.ReplaceAll(file(vevent(thrice)), "\r", ""), want: allThree},
		"folded":           {text: file(vevent(lab + "|RRU| LE:FREQ=WEE|\tKLY;COUNT=3;")), want: allThree},
		"joined files":     {text: file(vevent(thrice)) + file(vevent(thrice)), want: allThree},
		"spaces at a fold": {text: file(vevent(thrice + "|EXDATE:202703  | 23T090000Z ")), want: "03-16 09:00 2h, 03-30 08:00 2h"},
		"Windows zone":     {text: file(inZone("GMT Standard Time")), want: allThree},
		"prefixed zone":    {text: file(inZone("/mozilla.org/20050126_1/Europe/London")), want: allThree},
		"custom zone":      {text: file(inZone(`"Here, there"`), custom), want: allThree},
		"unquoted zone":    {text: file(custom, inZone("Here, there")), want: allThree},
		"until a date":     {text: file(vevent(lab + "|RRULE:FREQ=WEEKLY;UNTIL=20270330")), want: allThree},
		"until in UTC":     {text: file(vevent(lab + "|RRULE:FREQ=WEEKLY;UNTIL=20270330T080000Z")), want: allThree},
		"endless":          {text: file(vevent(lab + "|RRULE:FREQ=WEEKLY")), term: "2027-01-01..2027-03-30", want: allThree},
		"clipped":          {text: file(vevent(thrice)), term: "2027-03-23", want: "03-23 09:00 2h"},
		"start off rule":   {text: file(vevent(lab + "|RRULE:FREQ=WEEKLY;BYDAY=TH;COUNT=2")), want: "03-16 09:00 2h, 03-18 09:00 2h"},
		"last of a month":  {text: file(vevent(lab + "|RRULE:FREQ=MONTHLY;BYDAY=MO,TU;BYSETPOS=-1;COUNT=3")), want: "03-16 09:00 2h, 03-30 08:00 2h, 04-27 08:00 2h"},
		"exdates":          {text: file(vevent(thrice + "|EXDATE:20270316T090000Z,20270330T090000")), want: "03-23 09:00 2h"},
		"exdate of a day":  {text: file(vevent(thrice + "|EXDATE;VALUE=DATE:20270316,20270323")), want: "03-30 08:00 2h"},
		"rdates": {
			text: file(vevent(lab + "|RDATE;VALUE=DATE:20270401|RDATE;VALUE=PERIOD:20270316T090000Z/PT3H,20270402T120000Z/20270402T130000Z")),
			want: "03-16 09:00 3h, 04-01 08:00 2h, 04-02 12:00 1h",
		},
		"floating":     {text: file(vevent("DTSTART:20270316T090000|DURATION:PT90M")), want: "03-16 08:00 1.5h"},
		"all day":      {text: file(vevent("DTSTART;VALUE=DATE:20270327|RRULE:FREQ=DAILY;COUNT=2")), want: "03-26 23:00 24h, 03-27 23:00 23h"},
		"a day's span": {text: file(vevent("DTSTART:20270327T120000|DURATION:P1D")), want: "03-27 11:00 23h"},
		"in a gap":     {text: file(vevent("DTSTART:20270328T020000|DTEND:20270328T030000")), want: "03-28 01:00 1h"},
		"moved twice": {
			text:  file(vevent(second+"|SEQUENCE:2|DTSTART:20270325T120000Z"), vevent(thrice), vevent(second+"|SEQUENCE:1|DTSTART:20270324T120000Z")),
			title: "lab", want: "03-16 09:00 2h, 03-25 12:00 2h, 03-30 08:00 2h",
		},
		"moved onward": {
			text: file(vevent(thrice), vevent(onward+"|DTSTART:20270324T140000Z|DURATION:PT1H")),
			want: "03-16 09:00 2h, 03-24 14:00 1h, 03-31 13:00 1h",
		},
		"moved into the term": {
			text: file(vevent(thrice), vevent(onward+"|DTSTART:20270310T090000Z")), term: "2027-03-17", want: "03-17 09:00 2h",
		},
		"one cancelled":    {text: file(vevent(thrice), vevent(second+"|STATUS:CANCELLED")), want: "03-16 09:00 2h, 03-30 08:00 2h"},
		"cancelled onward": {text: file(vevent(thrice), vevent(onward+"|STATUS:CANCELLED")), want: "03-16 09:00 2h"},
		"revised":          {text: file(vevent("UID:a|SEQUENCE:1|DTSTART:20270317T090000Z|DURATION:PT1H"), vevent(thrice)), want: "03-17 09:00 1h"},
		"shared UID":       {text: file(vevent("UID:a|DTSTART:20270317T090000Z|DURATION:PT1H"), vevent(lab)), want: "03-16 09:00 2h, 03-17 09:00 1h"},
		"others are broken": {
			text:  file(vevent(thrice), vevent(`SUMMARY:Talk|DTSTART;TZID="x"y:soon|RRULE:FREQ=SECONDLY|no colon`)),
			title: "LAB", want: allThree,
		},
		"title with a comma": {text: file(vevent(strings.Replace(thrice, "Lab", `Réseaux, TP\, 1`, 1))), title: "RÉSEAUX, tp, 1", want: allThree},
	} {
		t.Run(name, func(t *testing.T) {
			var bounds Days
			if c.term != "" {
				bounds = days(t, c.term)
			}
			term := NewTerm(location(t, "Europe/Berlin"), bounds, nil)
			if err := term.AddCalendar(c.text, []string{c.title}); err != nil || show(term.Sessions()) != c.want {
				t.Errorf("got %s, %v; want %s", show(term.Sessions()), err, c.want)
			}
		})
	}
}

func TestBadCalendarsAreRefusedWithTheCause(t *testing.T) {
	rule := func(s string) string { return file(vevent(lab + "|RRULE:" + s)) }
	for _, c := range [][2]string{
		{"", "is empty"},
		{"\n<!DOCTYPE html>", "sign-in page"},
		{"Subject,Start", "not a calendar"},
		{file(), "has no events"},
		{file(vevent(thrice))[:90], "cut off"},
		{file(vevent(thrice))[:len(file(vevent(thrice)))-5], "cut off"},
		{file("BEGIN:VEVENT|", vevent(lab)), "line 3: an event begins before"},
		{file(strings.Repeat("BEGIN:X|", 100)), "nested deeper"},
		{file(strings.Repeat("BEGIN:X|END:X|", maxComponents)), "limit of 200000"},
		{file(inZone("Mars/Olympus")), `line 5: event "Lab": time zone "Mars/Olympus" is unknown`},
		{file(inZone("Local")), "is unknown"},
		{file(inZone(`"a"b`)), "malformed"},
		{file(inZone(`"Here, there"`), strings.Replace(custom, "+0100", "one", 1)), "not an offset"},
		{file(vevent(thrice), vevent("UID:a|SEQUENCE:1|STATUS:CANCELLED")), "all cancelled"},
		{file("METHOD:CANCEL|", vevent(thrice)), "all cancelled"},
		{file(vevent("SUMMARY:Lab")), "has no DTSTART"},
		{file(vevent("DTSTART:20270316T090000Z")), "has no length"},
		{file(vevent("DTSTART:20270316T090000Z|DTEND:20270316T080000Z")), "ends before it starts"},
		{file(vevent("DTSTART:20270316T090000Z|DURATION:P32D")), "limit of 31 days"},
		{file(vevent(thrice + "|EXDATE:23/03/2027")), "line 8"},
		{file(vevent(thrice + "|EXDATE 20270323")), "malformed"},
		{file(vevent(thrice + "|EXRULE:FREQ=DAILY")), "obsolete"},
		{rule("FREQ=WEEKLY"), "until = "},
		{rule("FREQ=WEEKLY;UNTIL=99991231T000000Z"), "repeats for ever"},
		{rule("FREQ=WEEKLY;COUNT=0"), "COUNT must be"},
		{rule("FREQ=SECONDLY;UNTIL=20990101"), "limit of 100000 sessions"},
		{rule("FREQ=DAILY;BYMONTHDAY=30;BYMONTH=2;COUNT=5"), "never matches"},
		{rule("FREQ=MONTHLY;BYDAY=53MO;COUNT=5"), "never matches"},
		{rule("FREQ=HOURLY;INTERVAL=2;BYHOUR=2;COUNT=5"), "BY parts need"},
	} {
		refused(t, NewTerm(time.UTC, Days{}, nil).AddCalendar(c[0], nil), c[1])
	}
}

func TestWorkOutsideTheTermIsBounded(t *testing.T) {
	term := NewTerm(time.UTC, days(t, "2100-01-01"), nil)
	refused(t, term.AddCalendar(file(vevent(lab+"|RRULE:FREQ=SECONDLY")), nil), "beyond the limit")
}

func TestEveryWindowsZoneIsKnown(t *testing.T) {
	for name := range windowsZones {
		if knownZone(strings.Replace(name+" Standard Time", " (mexico) Standard Time", " Standard Time (Mexico)", 1)) == nil {
			t.Errorf("%s is unknown", name)
		}
	}
}

func FuzzCalendar(f *testing.F) {
	f.Add(file(custom, inZone(`"Here, there"`), vevent(onward+"|DTSTART:20270324T140000Z")))
	f.Add(file(vevent(lab + "|RRULE:FREQ=YEARLY;BYWEEKNO=12;BYDAY=-1MO;BYSETPOS=1|EXDATE:20270316|RDATE:20270402T120000Z/PT1H")))
	site, year := location(f, "Europe/London"), days(f, "2027-01-01..2027-12-31")
	f.Fuzz(func(t *testing.T, text string) {
		term := NewTerm(site, year, nil)
		if term.AddCalendar(text, nil) != nil {
			return
		}
		sessions := term.Sessions()
		if len(sessions) == 0 {
			t.Error("accepted without a session")
		}
		for _, s := range sessions {
			if !s.End.After(s.Start) || s.Start.In(site).Year() != 2027 {
				t.Errorf("bad session %v", s)
			}
		}
	})
}

func BenchmarkCalendar(b *testing.B) {
	for _, n := range []int{2_000, 20_000} {
		events := []string{custom}
		for i := range n {
			start := time.Date(2027, 1, 1, 0, i, 0, 0, time.UTC).Format("20060102T150405")
			events = append(events, vevent(fmt.Sprintf("UID:%d|SUMMARY:Lab %[1]d|DTSTART;TZID=Europe/London:%s|DURATION:PT1H|RRULE:FREQ=WEEKLY;COUNT=3", i, start)))
		}
		text := file(events...)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				term := NewTerm(time.UTC, Days{}, nil)
				if err := term.AddCalendar(text, []string{"lab"}); err != nil || len(term.Sessions()) < n {
					b.Fatal(err)
				}
			}
		})
	}
}
