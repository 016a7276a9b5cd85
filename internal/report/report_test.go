package report_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

// no stands for what has not happened.
const no = -1 << 30

var nine = time.Date(2027, 1, 12, 9, 0, 0, 0, time.UTC)

// at counts seconds from the bell.
func at(seconds int) time.Time {
	if seconds == no {
		return time.Time{}
	}
	return nine.Add(time.Duration(seconds) * time.Second)
}

type boots = []report.Boot

// boot is of "POD/MACHINE" in a pod of so many machines, for the bell at nine.
func boot(machine string, of, requested, dispatched, ready, released int) report.Boot {
	pod, _, _ := strings.Cut(machine, "/")
	return report.Boot{
		Machine: machine, Pod: pod, Lab: "net", Host: "h1", Cause: reconcile.ForClass, Bell: nine, Machines: of, CPUs: 0.1, Memory: 0.25,
		Requested: at(requested), Dispatched: at(dispatched), Ready: at(ready), Released: at(released),
	}
}

func because(cause reconcile.Cause, b report.Boot) report.Boot {
	b.Cause, b.Bell = cause, time.Time{}
	return b
}

// class reports on a session of three seats that lasts 1000 s.
func class(all boots, since, until int) report.Report {
	h := report.History{Boots: all, Bells: []report.Bell{{Lab: "net", Start: nine, End: at(1000), Seats: 3}}}
	return report.New(h, report.Scope{Zone: time.UTC, Period: report.Period{Since: at(since), Until: at(until)}})
}

func figures(count int, mean, weighted, p50, p95, worst float64) *report.Figures {
	return &report.Figures{Count: count, Mean: mean, Weighted: weighted, P50: p50, P95: p95, Worst: worst}
}

func one(s float64) *report.Figures { return figures(1, s, s, s, s, s) }

func same[T report.Readiness | report.Times | []report.Host | []report.Starts | report.Table](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(report.Use{})); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestReadinessAtTheBell(t *testing.T) {
	for name, c := range map[string]struct {
		boots       boots
		ready, late int
		lateness    *report.Figures
	}{
		"nothing ran":                    {},
		"ready on the stroke":            {boots: boots{boot("a/1", 1, -60, -50, 0, no)}, ready: 1},
		"released on the stroke":         {boots: boots{boot("a/1", 1, -60, -50, -40, 0)}},
		"running for another cause":      {boots: boots{because(reconcile.OnRequest, boot("a/1", 1, -9000, -8990, -8980, no))}, ready: 1},
		"its last machine is late":       {boots{boot("a/1", 2, -60, -50, -40, no), boot("a/2", 2, -60, -50, 30, no)}, 0, 1, one(30)},
		"one machine never answers":      {boots: boots{boot("a/1", 2, -60, -50, -40, no), boot("a/2", 2, -60, -50, no, no)}},
		"one machine is never started":   {boots: boots{boot("a/1", 2, -60, -50, -40, no)}},
		"its machines are up in turn":    {boots: boots{boot("a/1", 2, -60, -50, -40, 10), boot("a/2", 2, -60, -50, 10, no)}},
		"ready only after the end":       {boots: boots{boot("a/1", 1, -60, 990, 1000, no)}},
		"restarted in class counts once": {boots: boots{boot("a/1", 1, -60, -50, -40, 100), boot("a/1", 1, 100, 101, 120, no)}, ready: 1},
		"died before the bell":           {boots{boot("a/1", 1, -60, -50, -40, -5), boot("a/1", 1, -5, -4, 7, no)}, 0, 1, one(7)},
	} {
		t.Run(name, func(t *testing.T) {
			l := class(c.boots, -3600, 3600).Labs[0]
			want := report.Readiness{Seats: 3, Ready: c.ready, Late: c.late, Missed: 3 - c.ready - c.late, Lateness: c.lateness}
			same(t, l.Sessions[0].Readiness, want)
			same(t, l.Readiness, want)
		})
	}
}

func TestTimesOfASession(t *testing.T) {
	// Its weight is 0.5 of the memory plus 0.25, against the others' 0.25.
	big := boots{boot("b/1", 2, -100, -80, -70, 1100), boot("b/2", 2, -100, -70, -40, 1200)}
	big[0].Scarcity, big[1].Scarcity = 0.25, 0.25
	for name, c := range map[string]struct {
		boots boots
		want  report.Times
	}{
		"plain and weighted": {append(big, boot("a/1", 1, -100, -90, -80, 1000)), report.Times{
			Pods: 2, Waiting: figures(2, 20, 25, 10, 30, 30), Response: figures(2, 40, 50, 20, 60, 60),
			Turnaround: figures(2, 1200, 1250, 1100, 1300, 1300),
		}},
		"running and never ready": {
			boots{boot("a/1", 1, -100, -90, -80, no), boot("c/1", 1, -100, 0, no, 1000)},
			report.Times{Pods: 2, NeverReady: 1, Running: 1, Waiting: one(10), Response: one(20)},
		},
		"a second try is the same arrival": {
			boots{boot("a/1", 1, -100, -90, no, -50), boot("a/1", 1, -50, -49, -30, 1000)},
			report.Times{Pods: 1, Waiting: one(10), Response: one(70), Turnaround: one(1100)},
		},
		"half a pod is never ready": {boots{boot("a/1", 2, -100, -90, -80, 1000)}, report.Times{Pods: 1, NeverReady: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			// The warm-up is before the period, and belongs to it with its bell.
			same(t, class(c.boots, 0, 3600).Labs[0].Sessions[0].Times, c.want)
		})
	}
}

func TestCausesAreKeptApart(t *testing.T) {
	r := class(boots{
		because(reconcile.FirstBoot, boot("a/1", 1, -900, -899, -800, -700)),
		boot("a/1", 1, -100, -98, -95, 1000),
		because(reconcile.OnRequest, boot("b/1", 2, 2000, 2003, 2010, no)),
		because(reconcile.Always, boot("c/1", 1, -5000, -4999, -4000, no)), // arrived before the period
	}, -3600, 3600)
	same(t, r.Labs[0].Starts, []report.Starts{
		{Cause: reconcile.ForClass, Times: report.Times{Pods: 1, Waiting: one(2), Response: one(5), Turnaround: one(1100)}},
		{Cause: reconcile.OnRequest, Times: report.Times{Pods: 1, Running: 1, Waiting: one(3), Response: one(10)}},
		{Cause: reconcile.FirstBoot, Times: report.Times{Pods: 1, Waiting: one(1), Response: one(100), Turnaround: one(200)}},
	})
}

func TestUseIsClippedToThePeriod(t *testing.T) {
	// 200 + 300 + 500 + 100 + 0 s of 1000 s, and never more than two at once.
	r := class(boots{
		boot("a/1", 1, -900, -900, -800, 200), boot("b/1", 1, 200, 200, no, 500), boot("c/1", 1, 0, 500, 510, no),
		boot("d/1", 1, 900, 900, 910, 5000), boot("e/1", 1, -900, -900, -800, 0),
	}, 0, 1000)
	same(t, r.Hosts, []report.Host{{Name: "h1", CPUs: report.Use{Mean: 0.11, Peak: 0.2}, Memory: report.Use{Mean: 0.275, Peak: 0.5}}})
}

func TestTablesAreInTheSitesZoneAndOfTheLabsNamed(t *testing.T) {
	other := boot("z/1", 1, -60, -50, -40, no)
	other.Lab = "os"
	h := report.History{
		Boots: boots{boot("a/1", 1, -60, -50, -40, 7200), boot("b/1", 1, -60, -50, 100, 7200), other},
		Bells: []report.Bell{{Lab: "net", Start: nine, End: at(7000), Seats: 3}, {Lab: "os", Start: nine, End: at(7000), Seats: 1}},
	}
	r := report.New(h, report.Scope{
		Zone: time.FixedZone("", -10*3600), Period: report.Period{Since: nine, Until: at(14400)}, Only: []string{"net"}, Hosts: []string{"h2"},
	})
	if len(r.Labs) != 1 {
		t.Fatalf("labs are %+v", r.Labs)
	}
	same(t, r.Labs[0].SessionTable()[1:], report.Table{{"Mon 2027-01-11", "1 of 3 ready at 23:00", "1", "1m40s", "1", "10.0s", "1m30s", "2h01m"}})
	same(t, r.HostTable()[1:], report.Table{{"h1", "10.0%", "20.0%", "25.0%", "50.0%"}, {"h2", "0.0%", "0.0%", "0.0%", "0.0%"}})
	for _, want := range []string{
		"net,2027-01-11T23:00:00-10:00,,,ready,count,1", "net,2027-01-11T23:00:00-10:00,session,,response,p95_s,160",
		"net,,,,lateness,max_s,100", "net,,session,,turnaround,weighted_mean_s,7260", ",,,h1,memory,peak,0.5",
	} {
		if !slices.ContainsFunc(r.Tidy(), func(row []string) bool { return strings.Join(row, ",") == want }) {
			t.Errorf("the tidy table lacks %s", want)
		}
	}
}
