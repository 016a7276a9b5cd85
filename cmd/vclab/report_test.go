package main

import (
	"strings"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

func TestReportPeriod(t *testing.T) {
	zone, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	a, now := &app{zone: zone}, time.Date(2027, 4, 10, 12, 0, 0, 0, zone)
	for _, c := range []struct{ since, until, want string }{
		{"7d", "", "2027-04-03 12:00:00 to 2027-04-10 12:00:00"},
		{"2027-03-28", "2027-03-28", "2027-03-28 00:00:00 to 2027-03-29 00:00:00"}, // a day of 23 hours
		{"2h", "2027-02-01 17:00", "2027-02-01 15:00:00 to 2027-02-01 17:00:00"},
		{"2027-04-01", "2027-06-30", "2027-04-01 00:00:00 to 2027-04-10 12:00:00"},
	} {
		p, err := a.reportPeriod(c.since, c.until, now)
		if got := a.moment(p.Since) + " to " + a.moment(p.Until); err != nil || got != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestReportFitsATerminalAndHoldsNoFormula(t *testing.T) {
	bell := time.Date(2027, 1, 12, 9, 0, 0, 0, time.UTC)
	at := func(minutes time.Duration) time.Time { return bell.Add(minutes * time.Minute) }
	draft := report.NewDraft(report.History{
		Bells:  []report.Bell{{Lab: "=net", Start: bell, End: at(120), Seats: 1000}},
		Sleeps: []report.Sleep{{Host: "h1", From: at(180), Until: at(270)}},
	}, report.Scope{Zone: time.UTC, Period: report.Period{Since: bell, Until: at(600)}})
	draft.Add("=net", []report.Boot{{
		Lab: "=net", Host: "h1", Cause: reconcile.ForClass, Bell: bell, Machines: 1,
		Requested: at(-10), Dispatched: at(20), Ready: at(21), Released: at(135),
	}})
	r := draft.Report()
	for flags, want := range map[reportFlags]string{
		{}:           "Tue 2027-01-12  0 of 1000 ready at 09:00  1     21m00s    999     30m00s   31m00s    2h25m\n",
		{full: true}: "Tue 2027-01-12 09:00  waiting     1     30m00s  30m00s    30m00s  30m00s  30m00s\n",
		{csv: true}:  "\n'=net,,,,seats,count,1000\n",
	} {
		var out strings.Builder
		if err := (&app{stdout: &out}).printReport(r, flags); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%v; want %q in\n%s", err, want, &out)
		}
		if !flags.csv && !strings.Contains(out.String(), "\n1.5 host-hours saved by sleeping:\n\nHOST  HOURS ASLEEP\nh1    1.5\n") {
			t.Errorf("no savings in\n%s", &out)
		}
		for line := range strings.Lines(out.String()) {
			if len(line) > 100 {
				t.Errorf("too wide: %s", line)
			}
		}
	}
}
