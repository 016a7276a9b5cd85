package store_test

import (
	"database/sql"
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/report"
	"vclab/internal/store"
	"vclab/sched"
)

const day = 24 * time.Hour

var firstBell = time.Date(2027, 1, 12, 9, 0, 0, 0, time.UTC)

// timetabled returns a store that has accepted a lab with those bells, a day before the first.
func timetabled(t *testing.T, bells ...time.Time) (*store.Store, []reconcile.Lab) {
	t.Helper()
	l := lab.Lab{Name: "net", Seats: []string{"1", "2"}, Timetable: &lab.Timetable{}}
	for _, bell := range bells {
		l.Timetable.Sessions = append(l.Timetable.Sessions, sched.Session{Start: bell, End: bell.Add(time.Hour)})
	}
	s, labs := create(t, t.TempDir()), []reconcile.Lab{{Lab: l}}
	must(t, s.Accept(&reconcile.Records{Labs: labs}))
	must(t, s.Upkeep(labs, bells[0].Add(-day), false))
	return s, labs
}

func booted(t *testing.T, s *store.Store, seat string, b reconcile.Boot) {
	t.Helper()
	m := reconcile.Machine{ID: "m" + seat, Progress: reconcile.Progress{Boot: b}}
	must(t, s.PutPods([]reconcile.Pod{{ID: "p" + seat, Lab: "net", Seat: seat, Host: "h1", Scarcity: 0.5, Machines: []reconcile.Machine{m}}}, nil))
}

func history(t *testing.T, s *store.Store, since, until time.Time) report.History {
	t.Helper()
	h, err := s.History(report.Period{Since: since, Until: until})
	must(t, err)
	return h
}

func TestBellShowsOnceWhetherOrNotAnApplyHasFollowedIt(t *testing.T) {
	s, labs := timetabled(t, firstBell, firstBell.Add(7*day))
	want := report.History{Bells: []report.Bell{{Lab: "net", Start: firstBell, End: firstBell.Add(time.Hour), Seats: 2}}}
	// The last is after the clock has been set back.
	for _, applied := range []time.Duration{-time.Hour, time.Hour, -time.Minute} {
		must(t, s.Upkeep(labs, firstBell.Add(applied), false))
		if diff := cmp.Diff(want, history(t, s, firstBell, firstBell.Add(day))); diff != "" {
			t.Errorf("applied at %v:\n%s", applied, diff)
		}
	}
}

func TestHistoryHasWhatCameLateForItsLastBell(t *testing.T) {
	s, _ := timetabled(t, firstBell)
	at := func(minutes time.Duration) time.Time { return firstBell.Add(minutes * time.Minute) }
	booted(t, s, "1", reconcile.Boot{Requested: at(-90), Dispatched: at(-90), Released: at(-61)})
	booted(t, s, "1", reconcile.Boot{
		Requested: at(2), Dispatched: at(3), Ready: at(4), Released: at(70), Cause: reconcile.ForClass, Bell: firstBell, CPUShare: 0.1, MemoryShare: 0.2,
	})
	booted(t, s, "2", reconcile.Boot{Requested: at(60), Dispatched: at(60)})
	want := []report.Boot{{
		Machine: "m1", Pod: "p1", Lab: "net", Host: "h1", Cause: reconcile.ForClass, Bell: firstBell,
		Requested: at(2), Dispatched: at(3), Ready: at(4), Released: at(70), Machines: 1, CPUs: 0.1, Memory: 0.2, Scarcity: 0.5,
	}}
	if diff := cmp.Diff(want, history(t, s, at(-60), at(1)).Boots); diff != "" {
		t.Error(diff)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	var bells []time.Time
	for i := range 12 {
		bells = append(bells, firstBell.Add(time.Duration(i)*store.History/4))
	}
	s, labs := timetabled(t, bells...)
	booted(t, s, "2", reconcile.Boot{Requested: firstBell, Dispatched: firstBell})
	for i, bell := range bells {
		booted(t, s, "1", reconcile.Boot{Requested: bell, Dispatched: bell, Released: bell.Add(time.Hour)})
		now := bell.Add(day)
		must(t, s.Upkeep(labs, now, false))
		// The machine that still runs is kept, however old its boot.
		if h, want := history(t, s, firstBell, now), min(i+1, 4); len(h.Bells) != want || len(h.Boots) != want+1 {
			t.Fatalf("after %d sessions there are %d bells and %d boots, want %d and %d", i+1, len(h.Bells), len(h.Boots), want, want+1)
		}
	}
}

func TestSleepIsOneRowUntilItIsTooOld(t *testing.T) {
	s := create(t, t.TempDir())
	h1, h2 := reconcile.HostRecord{Name: "h1", CopyRate: 7}, reconcile.HostRecord{Name: "h2"}
	must(t, s.PutSleep(h1, firstBell, time.Time{}))
	must(t, s.PutSleep(h1, firstBell, firstBell.Add(day), store.Event{At: firstBell.Add(day), Host: "h1"}))
	must(t, s.PutSleep(h2, time.Time{}, time.Time{}))
	must(t, s.PutSleep(h2, firstBell, time.Time{}))
	r, err := s.Records()
	must(t, err)
	events, err := s.Events(reconcile.Target{}, firstBell, 0)
	must(t, err)
	if len(r.Hosts) != 2 || r.Hosts[0].CopyRate != 7 || len(events) != 1 {
		t.Errorf("the hosts are %+v, and the events %+v", r.Hosts, events)
	}
	want := []report.Sleep{{Host: "h1", From: firstBell, Until: firstBell.Add(day)}, {Host: "h2", From: firstBell}}
	for i, now := range []time.Time{firstBell.Add(2 * day), firstBell.Add(store.History + 2*day)} {
		must(t, s.Upkeep(nil, now, false))
		if diff := cmp.Diff(want[i:], history(t, s, firstBell, now).Sleeps); diff != "" {
			t.Error(diff)
		}
	}
}

// A year has 100 sessions of each lab. A lab has 50 pods of two machines, so 10,000 boots.
const fillYear = `
	CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99) SELECT i FROM n;
	INSERT INTO sessions SELECT 'lab' || l.i, ?1 + (s.i * 84 + l.i) * 3600000000000, ?1 + (s.i * 84 + l.i + 2) * 3600000000000, 50
		FROM n l, n s WHERE l.i < ?2;
	INSERT INTO boots SELECT printf('%s-%010d', lab, i), bell - 300000000000, printf('%s-%010d', lab, i / 2), lab, i / 2, 'kvm' || (i / 2 % 20),
		'session', bell, 1, bell - 300000000000 + i * 2000000000, bell - 290000000000 + i * 3000000000 + abs(random() % 9000000000),
		ends + i, 2, 0.004, 0.008, 0.25 FROM sessions, n ORDER BY 1, 2`

func BenchmarkReportOfAYear(b *testing.B) {
	for _, labs := range []int{5, 50} {
		b.Run(fmt.Sprint(labs*10_000, "boots"), func(b *testing.B) {
			check := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			dir := b.TempDir()
			s, err := store.Create(dir)
			check(err)
			defer s.Close()
			db, err := sql.Open("sqlite", filepath.Join(dir, "state.db"))
			check(err)
			_, err = db.Exec(fillYear, firstBell.UnixNano(), labs)
			check(err)
			check(db.Close())
			year := report.Period{Since: firstBell, Until: firstBell.Add(365 * day)}
			for b.Loop() {
				r, err := s.Report(report.Scope{Zone: time.UTC, Period: year})
				check(err)
				check(r.WriteHTML(io.Discard))
				if l := r.Labs[labs-1]; l.Ready+l.Late != 5000 {
					b.Fatal(l.Summary())
				}
			}
		})
	}
}
