package store_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/report"
	"vclab/internal/store"
)

func second(n time.Duration) time.Time { return firstBell.Add(n * time.Second) }

func batchPod(seat string) reconcile.Pod {
	m := reconcile.Machine{ID: "m" + seat, Name: "main"}
	m.Boot = reconcile.Boot{Cause: reconcile.Batch, Run: 1, Requested: second(1), Dispatched: second(2), Ready: second(5), CPUShare: 0.25, MemoryShare: 0.5}
	return reconcile.Pod{ID: "p" + seat, Lab: "render", Seat: seat, Host: "h1", Machines: []reconcile.Machine{m}, Stint: reconcile.Stint{Arrived: second(0)}}
}

func TestTurnKeepsItsJobAndHost(t *testing.T) {
	s, p := create(t, t.TempDir()), batchPod("1")
	put := func(want ...report.Turn) {
		t.Helper()
		must(t, s.PutPods([]reconcile.Pod{p}, nil))
		if diff := cmp.Diff(want, history(t, s, firstBell, second(100)).Turns); diff != "" {
			t.Fatal(diff)
		}
	}
	put()
	p.Stint.Turn.Granted = second(1)
	first := report.Turn{Pod: "p1", Lab: "render", Host: "h1", Arrived: second(0), Queued: second(0), Ready: second(5), Share: 0.5}
	first.Turn = reconcile.Turn{Granted: second(1), Began: second(2)}
	put(first)

	first.Ended, first.Vacated, first.Yielded = second(10), second(11), true
	p.Stint.Last, p.Stint.Turn, p.Host = first.Turn, reconcile.Turn{Granted: second(20), Resumed: true}, "h2"
	b := &p.Machines[0].Boot
	b.Dispatched, b.Ready, b.Resumed, b.Answered = second(20), second(22), true, true
	next := report.Turn{Pod: "p1", Lab: "render", Host: "h2", Arrived: second(0), Queued: second(10), Ready: second(22), Share: 0.5}
	next.Turn = reconcile.Turn{Granted: second(20), Began: second(22), Resumed: true}
	put(first, next)

	next.Ended, next.Vacated, next.Final = second(30), second(31), true
	p.Stint = reconcile.Stint{Arrived: second(40), Last: next.Turn}
	put(first, next)
}

func TestTurnsAreRenamedAndPruned(t *testing.T) {
	s, over, open := create(t, t.TempDir()), batchPod("1"), batchPod("2")
	over.Stint.Last, open.Stint.Turn = reconcile.Turn{Granted: second(1), Ended: second(9)}, reconcile.Turn{Granted: second(1)}
	must(t, s.PutPods([]reconcile.Pod{over, open}, nil))
	must(t, s.Accept(&reconcile.Records{Labs: []reconcile.Lab{{Lab: lab.Lab{Name: "film", RenamedFrom: "render", Seats: []string{"1", "2"}}}}}))
	if turns := history(t, s, firstBell, second(100)).Turns; len(turns) != 2 || turns[0].Lab != "film" {
		t.Errorf("after the renaming: %+v", turns)
	}
	must(t, s.Upkeep(nil, firstBell.Add(store.History+day), false))
	if turns := history(t, s, firstBell, second(100)).Turns; len(turns) != 1 || turns[0].Pod != "p2" {
		t.Errorf("after the pruning: %+v", turns)
	}
}

func TestWaitsAreOfPodsThatWantRoom(t *testing.T) {
	s := create(t, t.TempDir())
	must(t, s.Accept(&reconcile.Records{Labs: []reconcile.Lab{{Lab: lab.Lab{Name: "render", Batch: true}}}}))
	pods := []reconcile.Pod{batchPod("new"), batchPod("out"), batchPod("runs"), batchPod("done"), batchPod("stopped"), batchPod("asked")}
	pods[1].Stint.Last = reconcile.Turn{Granted: second(1), Began: second(2), Ended: second(9), Yielded: true}
	pods[2].Stint.Turn.Granted, pods[3].Stint.Halted = second(1), true
	must(t, s.PutPods(pods, nil))
	_, err := s.Ask([]reconcile.Intent{
		{Wish: reconcile.WishSave, Target: pods[4].Target(), At: second(3)},
		{Wish: reconcile.WishStart, Target: pods[5].Target(), At: second(4), For: time.Hour},
	})
	must(t, err)
	got := map[string]time.Time{}
	for _, w := range history(t, s, firstBell, second(100)).Waits {
		got[w.Pod+" "+string(w.Cause)] = w.Since
	}
	if diff := cmp.Diff(map[string]time.Time{"pnew batch": second(0), "pout batch": second(9), "pasked request": second(4)}, got); diff != "" {
		t.Error(diff)
	}
}
