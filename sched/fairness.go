package sched

import "math"

// Variation returns the coefficient of variation: the population's standard deviation
// over its mean. As a measure of fairness, 0 means that all were treated alike.
func Variation(values []float64) float64 {
	var sum, squares float64
	for _, v := range values {
		sum += v
	}
	if sum == 0 {
		return 0
	}
	mean := sum / float64(len(values))
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	return math.Sqrt(squares/float64(len(values))) / mean
}
