package bench

import (
	"math"
	"slices"
)

// Interval is a 95% confidence interval: its low end, then its high end.
type Interval [2]float64

func median(values []float64) float64 {
	s := slices.Sorted(slices.Values(values))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}

// interval bounds the median by two of the values, which assumes nothing about their distribution.
// Below six values it is their whole range, and less sure than 95%.
func interval(values []float64) Interval {
	s, n := slices.Sorted(slices.Values(values)), float64(len(values))
	// The number of values below the true median is binomial. Logarithms keep 2^-n from vanishing.
	skip, logChance := 0, -n*math.Ln2
	for tail := math.Exp(logChance); ; skip++ {
		logChance += math.Log((n - float64(skip)) / float64(skip+1))
		if tail += math.Exp(logChance); tail > 0.025 {
			return Interval{s[skip], s[len(s)-1-skip]}
		}
	}
}

// slope is the median of the slopes between all pairs of points (Theil and Sen),
// which one wild point does not move. No two x may be equal.
func slope(x, y []float64) float64 {
	var slopes []float64
	for i := range x {
		for j := range i {
			slopes = append(slopes, (y[i]-y[j])/(x[i]-x[j]))
		}
	}
	return median(slopes)
}

func each[T round | contrast](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}
