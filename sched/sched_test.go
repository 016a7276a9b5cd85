package sched_test

import (
	"testing"
	"time"

	"vclab/sched"
)

func TestSummarise(t *testing.T) {
	var ds []time.Duration
	for i := 40; i > 0; i-- {
		ds = append(ds, time.Duration(i)*time.Second)
	}
	want := sched.Stats{Count: 40, Mean: 20500 * time.Millisecond, P50: 20 * time.Second, P95: 38 * time.Second, Max: 40 * time.Second}
	if got := sched.Summarise(ds); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := sched.Summarise(nil); got != (sched.Stats{}) {
		t.Errorf("of nothing, got %+v", got)
	}
}

func TestSlots(t *testing.T) {
	for _, c := range []struct {
		name string
		room sched.Headroom
		want int
	}{
		{"an idle host boots one guest a processor", sched.Headroom{CPUs: 16, Idle: 15.9}, 16},
		{"a saturated host replaces only those that finish", sched.Headroom{CPUs: 16, Booting: 16}, 16},
		{"other work takes its share", sched.Headroom{CPUs: 16, Idle: 2, Booting: 6}, 8},
		{"guests that are waiting make room", sched.Headroom{CPUs: 16, Idle: 8, Booting: 16}, 24},
		{"a storm dies down", sched.Headroom{CPUs: 16, Booting: 30}, 16},
		{"and is bounded", sched.Headroom{CPUs: 16, Idle: 16, Booting: 48}, 48},
		{"a host that is full of other work still boots some", sched.Headroom{CPUs: 16}, 4},
		{"as does a tiny one", sched.Headroom{CPUs: 1}, 1},
	} {
		if got := c.room.Slots(); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}
