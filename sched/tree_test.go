package sched_test

import (
	"testing"
	"time"

	"vclab/sched"
)

func TestAWorkerThatHangsLosesItsQueueEvenToASlowerLatecomer(t *testing.T) {
	var tree sched.WorkerTree
	fast := tree.Add(10)
	tree.Assign([]sched.Job{{ID: 1, Left: 10 * sec}, {ID: 2, Left: 20 * sec}}, 0)
	if j, _ := tree.Next(fast, 0); j.ID != 2 {
		t.Fatalf("the first is %v", j)
	}
	slow := tree.Add(1)
	if j, ok := tree.Next(slow, 0); ok {
		t.Fatalf("it took %v, which the other would finish sooner", j)
	}
	if j, _ := tree.Next(slow, time.Minute); j.ID != 1 {
		t.Fatalf("a minute later it got %v", j)
	}
}

func TestLowerBoundCountsTheLongestJobs(t *testing.T) {
	if got := sched.LowerBound([]time.Duration{sec, 30 * sec, 30 * sec}, []float64{1, 4, 1}); got != 12*sec {
		t.Errorf("got %v", got)
	}
}
