// Package sched holds the timing arithmetic: what was measured, and how many
// guests may boot at once. It is pure.
package sched

import (
	"slices"
	"time"
)

// Stats sums up a set of durations.
type Stats struct {
	Count               int
	Mean, P50, P95, Max time.Duration
}

// Summarise returns the Stats of ds. Percentiles are by nearest rank, so each is
// a value that was measured.
func Summarise(ds []time.Duration) Stats {
	if len(ds) == 0 {
		return Stats{}
	}
	sorted := slices.Sorted(slices.Values(ds))
	var sum float64
	for _, d := range sorted {
		sum += float64(d)
	}
	n := len(sorted)
	rank := func(percent int) time.Duration { return sorted[(n*percent+99)/100-1] }
	return Stats{Count: n, Mean: time.Duration(sum / float64(n)), P50: rank(50), P95: rank(95), Max: sorted[n-1]}
}
