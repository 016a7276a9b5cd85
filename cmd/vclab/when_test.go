package main

import (
	"testing"
	"time"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
)

func TestParseWhen(t *testing.T) {
	london := lab.Site{Timezone: "Europe/London"}.Zone()
	// The Friday before the clocks go forward.
	now := time.Date(2027, 3, 26, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2027-03-30 09:00":          "2027-03-30T08:00:00Z",
		"2027-03-23T09:00":          "2027-03-23T09:00:00Z",
		"2027-03-30T09:00:00+02:00": "2027-03-30T07:00:00Z",
		"2027-03-30":                "2027-03-29T23:00:00Z",
		"tuesday  9:00":             "2027-03-30T08:00:00Z",
		"Fri 11:00":                 "2027-04-02T10:00:00Z",
		"13:00":                     "2027-03-26T13:00:00Z",
		"+2 days":                   "2027-03-28T12:00:00Z",
		"T 09:00":                   "",
		"01/02/2027":                "",
		"+2":                        "",
		"":                          "",
	} {
		got, err := parseWhen(text, now, london)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%q gave %s, %v; want %s", text, got.UTC(), err, want)
		}
	}
}

func FuzzParseWhen(f *testing.F) {
	f.Add("Tue 09:00")
	f.Add("+1h30m")
	f.Fuzz(func(t *testing.T, text string) {
		now := time.Date(2027, 3, 26, 12, 0, 0, 0, time.UTC)
		if got, err := parseWhen(text, now, time.UTC); err == nil {
			if again, err := parseWhen(got.Format(time.RFC3339Nano), now, time.UTC); err != nil || !again.Equal(got) {
				t.Errorf("%q gave %s, which reads back as %s, %v", text, got, again, err)
			}
		}
	})
}

func TestOverridesGetAnEndThatSuitsTheirLab(t *testing.T) {
	now := time.Date(2027, 1, 12, 10, 0, 0, 0, time.UTC)
	timetabled, always, onRequest := lab.Lab{Timetable: &lab.Timetable{}}, lab.Lab{}, lab.Lab{OnRequest: true}
	open := reconcile.Outlook{Opens: now.Add(-time.Hour), Closes: now.Add(75 * time.Minute), Resumes: now.Add(75 * time.Minute)}
	ahead := reconcile.Outlook{Opens: now.Add(20 * time.Hour), Closes: now.Add(23 * time.Hour), Resumes: now.Add(20 * time.Hour)}
	for _, c := range []struct {
		name         string
		wish         reconcile.Wish
		length       time.Duration
		lab          lab.Lab
		outlook      reconcile.Outlook
		runs, stands time.Duration
	}{
		{"start in a session", reconcile.WishStart, 0, timetabled, open, 75 * time.Minute, 0},
		{"start outside one", reconcile.WishStart, 0, timetabled, ahead, 2 * time.Hour, 0},
		{"start on request", reconcile.WishCold, 0, onRequest, reconcile.Outlook{}, 2 * time.Hour, 0},
		{"start --for", reconcile.WishStart, time.Minute, always, reconcile.Outlook{}, time.Minute, 0},
		{"start what always runs", reconcile.WishStart, 0, always, reconcile.Outlook{}, 0, 0},
		{"stop in a session", reconcile.WishShutdown, 0, timetabled, open, 0, 75 * time.Minute},
		{"stop outside one", reconcile.WishSave, 0, timetabled, ahead, 0, 20 * time.Hour},
		{"stop --for", reconcile.WishSave, 48 * time.Hour, timetabled, ahead, 0, 48 * time.Hour},
		{"stop what always runs", reconcile.WishSave, 0, always, reconcile.Outlook{}, 0, 0},
	} {
		i, until := reconcile.Intent{Wish: c.wish, At: now}, time.Time{}
		if c.stands > 0 {
			until = now.Add(c.stands)
		}
		if err := i.Bound(c.length, &c.lab, c.outlook); err != nil || i.For != c.runs || !i.Until.Equal(until) {
			t.Errorf("%s: got %+v, %v", c.name, i, err)
		}
	}
}
