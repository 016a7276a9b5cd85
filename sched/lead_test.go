package sched_test

import (
	"slices"
	"testing"
	"time"

	"vclab/sched"
)

func minute(n int) time.Time { return time.Date(2027, 1, 12, 0, n, 0, 0, time.UTC) }

func TestCycleIsOpenFromWarmUpUntilLingerEnds(t *testing.T) {
	long, short := sched.Session{Start: minute(60), End: minute(180)}, sched.Session{Start: minute(90), End: minute(110)}
	c := sched.Cycle{Sessions: []sched.Session{long, short}, Lead: 10 * time.Minute}
	for at, want := range map[int][]sched.Session{49: nil, 50: {long}, 80: {long, short}, 114: {long, short}, 115: {long}, 194: {long}, 195: nil} {
		if got := c.Open(minute(at)); !slices.Equal(got, want) {
			t.Errorf("at minute %d, got %v", at, got)
		}
	}
	if next, _ := c.Next(minute(60)); next != short {
		t.Errorf("after the first bell comes %v", next)
	}
	if _, more := c.Next(minute(90)); more {
		t.Error("there is a session after the last")
	}
}

func TestMeasureCountsOverlappingBootsOnceAndGapsNever(t *testing.T) {
	got := sched.Measure([]sched.Span{{From: minute(1), To: minute(4)}, {From: minute(0), To: minute(2)}, {From: minute(2), To: minute(3)}, {From: minute(30), To: minute(34)}})
	if want := (sched.Cost{Each: 2 * time.Minute, Longest: 4 * time.Minute, Machines: 4}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestBlendIsQuickToWorryAndSlowToRelax(t *testing.T) {
	usual := sched.Cost{Each: 10, Longest: 100, Machines: 20}
	for latest, want := range map[sched.Cost]sched.Cost{
		{Each: 30, Longest: 200, Machines: 20}: {Each: 30, Longest: 200, Machines: 20},
		{Each: 2, Longest: 20, Machines: 20}:   {Each: 6, Longest: 60, Machines: 20},
		{Each: 99, Longest: 99, Machines: 1}:   usual,
		{Each: 2, Longest: 20, Machines: 40}:   {Each: 2, Longest: 20, Machines: 40},
	} {
		if got := usual.Blend(latest); got != want {
			t.Errorf("%+v gave %+v", latest, got)
		}
	}
}

func TestIntervalIgnoresOutagesAndRunsByHand(t *testing.T) {
	runs := []time.Time{minute(0), minute(10), minute(20), minute(21), minute(30), minute(40), minute(900), minute(910)}
	if got := sched.Interval(runs); got != 10*time.Minute {
		t.Errorf("got %s", got)
	}
	if got := sched.Interval(runs[:2]); got != 5*time.Minute {
		t.Errorf("from two runs, got %s", got)
	}
}
