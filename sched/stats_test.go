package sched_test

import (
	"testing"
	"time"

	"vclab/sched"
)

func TestWeightedMean(t *testing.T) {
	two := []time.Duration{10 * time.Second, 30 * time.Second}
	for name, c := range map[string]struct {
		ds      []time.Duration
		weights []float64
		want    time.Duration
	}{
		"leans to the heavier":     {two, []float64{0.1, 0.3}, 25 * time.Second},
		"ignores the weightless":   {two, []float64{0.7, 0}, 10 * time.Second},
		"is plain with no weights": {two, []float64{0, 0}, 20 * time.Second},
		"is zero of nothing":       {},
	} {
		if got := sched.WeightedMean(c.ds, c.weights); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
