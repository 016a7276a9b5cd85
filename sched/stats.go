// Package sched holds the queue policies and the timing arithmetic: what was
// measured, and how many guests may boot at once. It is pure.
package sched

import (
	"math"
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

// WeightedMean returns the mean of ds, each counting as much as the weight at its
// index. If nothing has any weight, all count alike.
func WeightedMean(ds []time.Duration, weights []float64) time.Duration {
	var sum, total float64
	for i, d := range ds {
		sum += weights[i] * float64(d)
		total += weights[i]
	}
	if total == 0 {
		return Summarise(ds).Mean
	}
	return time.Duration(math.Round(sum / total))
}
