package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

// turn is of a job that arrived at 0. It takes 1 s to switch in and 2 s to switch out.
func turn(pod string, queued, began, ended int, final bool) report.Turn {
	t := report.Turn{Pod: pod, Lab: "render", Host: "h1", Arrived: at(0), Queued: at(queued), Ready: at(began + 1), Share: 0.5}
	t.Turn = reconcile.Turn{Granted: at(began - 1), Began: at(began), Ended: at(ended), Vacated: at(ended + 2), Resumed: queued > 0, Yielded: true, Final: final}
	return t
}

// sliced has a finish in two turns, b sliced out after one, and c never started.
func sliced() report.History {
	return report.History{
		Turns: []report.Turn{turn("a", 11, 27, 37, true), turn("b", 0, 14, 24, false), turn("a", 0, 1, 11, false)},
		Boots: boots{because(reconcile.Batch, boot("a/1", 1, 0, 1, 2, 11)), because(reconcile.Batch, boot("a/1", 1, 11, 26, 27, 37))},
		Waits: []report.Wait{
			{Pod: "b", Lab: "render", Cause: reconcile.Batch, Arrived: at(0), Since: at(24), Share: 0.5},
			{Pod: "c", Lab: "render", Cause: reconcile.Batch, Arrived: at(0), Since: at(0)},
		},
	}
}

func between(since, until int) report.Scope {
	return report.Scope{Zone: time.UTC, Period: report.Period{Since: at(since), Until: at(until)}}
}

func TestBatchLabIsTimedByTheJob(t *testing.T) {
	r := report.New(sliced(), between(0, 40))
	if len(r.Labs) != 1 {
		t.Fatalf("%+v", r.Labs)
	}
	same(t, r.Labs[0].Starts, []report.Starts{{Cause: reconcile.Batch, Times: report.Times{
		Pods: 3, NeverReady: 1, Running: 1, Waiting: one(17), Response: figures(2, 8.5, 8.5, 2, 15, 15), Turnaround: one(37),
	}}})
}

func TestSharingCountsWaitsThatGoOn(t *testing.T) {
	all := report.Switching{Switches: 3, Cost: one(3), Work: 30, Overhead: 9, Efficiency: 0.769231}
	// The seats had 20 of 37 s, 10 of 40 and 0 of 40.
	want := &report.Sharing{Switching: &all, Hosts: []report.HostSwitching{{Name: "h1", Switching: all}}, Seats: 3, Waiting: 2, Satisfied: 0.25641, Fairness: new(0.838217)}
	r := report.New(sliced(), between(0, 40))
	if diff := cmp.Diff(want, r.Sharing); diff != "" {
		t.Error(diff)
	}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil || !strings.Contains(page.String(), "<td>76.9%</td>") || !strings.Contains(page.String(), "had 25.6% of") {
		t.Errorf("%v: %s", err, &page)
	}
}

func TestSharingShowsOnlyWhatWasMeasured(t *testing.T) {
	if s := class(boots{boot("a/1", 1, -60, -50, 0, no)}, -100, 100).Sharing; s != nil {
		t.Errorf("a class alone: %+v", s)
	}
	if s := report.New(sliced(), between(2, 10)).Sharing; s.Switches != 0 || s.Cost != nil || s.Work != 8 {
		t.Errorf("within one turn: %+v", s.Switching)
	}
	s := class(boots{because(reconcile.OnRequest, boot("a/1", 1, 0, 10, 11, 40))}, 0, 100).Sharing
	if diff := cmp.Diff(&report.Sharing{Seats: 1, Satisfied: 0.75}, s); diff != "" {
		t.Error(diff)
	}
}

func TestWorkloadIsOfBatchJobsOrElseRequests(t *testing.T) {
	h, period := sliced(), between(0, 40).Period
	h.Boots = boots{
		because(reconcile.OnRequest, boot("a/1", 2, 1, 2, 3, 12)), because(reconcile.OnRequest, boot("a/2", 2, 1, 2, 3, 12)),
		because(reconcile.OnRequest, boot("b/1", 1, 5, 10, 11, no)),
	}
	for _, want := range []report.Workload{
		{Jobs: []report.Job{{"render", at(0), 20 * time.Second}, {"render", at(0), 10 * time.Second}}, Slots: 1, StartCost: time.Second, SwitchCost: 3 * time.Second},
		{Jobs: []report.Job{{"net", at(1), 10 * time.Second}, {"net", at(5), 30 * time.Second}}, Slots: 2},
	} {
		if diff := cmp.Diff(want, h.Workload(period)); diff != "" {
			t.Error(diff)
		}
		h.Turns = nil
	}
}
