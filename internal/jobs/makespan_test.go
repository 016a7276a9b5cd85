package jobs_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"vclab/sched"
)

var (
	piles     = flag.Uint64("piles", 10, "how many piles TestMakespan draws for each case")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first")
)

// knowledge is what the dispatcher is told.
type knowledge struct {
	name string
	// noise is the deviation of the logarithm of an estimate from the truth.
	noise           float64
	lengths, speeds bool
}

// drawPile makes 30 to 200 jobs, log-normal or Pareto around a minute, and 3 to 12 workers up to 8 times apart in speed.
func drawPile(seed uint64, k knowledge) (f *farm, lengths []time.Duration, speeds []float64) {
	r, f := rand.New(rand.NewPCG(seed, 2)), newFarm()
	for range 30 + r.IntN(171) {
		minutes := math.Exp(1.2 * r.NormFloat64())
		if seed%2 == 1 {
			minutes = min(100, 0.5*math.Pow(1-r.Float64(), -1/1.2))
		}
		length := time.Duration(minutes * float64(time.Minute))
		estimate := time.Duration(float64(length) * math.Exp(k.noise*r.NormFloat64()))
		if lengths = append(lengths, length); !k.lengths {
			estimate = 0
		}
		f.addJob(length, estimate)
	}
	for range 3 + r.IntN(10) {
		speed := math.Pow(8, r.Float64()) / 2
		if w := f.addWorker(speed, 1); k.speeds {
			w.claimed = speed
		}
		speeds = append(speeds, speed)
	}
	return f, lengths, speeds
}

// firstCome gives each job in turn to the worker that is free soonest.
func firstCome(lengths []time.Duration, speeds []float64) float64 {
	ends := make([]float64, len(speeds))
	for _, length := range lengths {
		w := slices.Index(ends, slices.Min(ends))
		ends[w] += float64(length) / speeds[w]
	}
	return slices.Max(ends)
}

// staticSplit gives each worker as many jobs.
func staticSplit(lengths []time.Duration, speeds []float64) float64 {
	ends := make([]float64, len(speeds))
	for i, length := range lengths {
		ends[i%len(speeds)] += float64(length) / speeds[i%len(speeds)]
	}
	return slices.Max(ends)
}

// The clock is virtual, so the figures do not depend on the machine. -v prints them.
func TestMakespan(t *testing.T) {
	row := func(name string, ratios []float64) (mean float64) {
		within := 0
		for _, r := range ratios {
			if mean += r / float64(len(ratios)); r <= 1.1 {
				within++
			}
		}
		t.Logf("%-34s mean %.3f, worst %.3f, %d of %d within 10%%", name, mean, slices.Max(ratios), within, len(ratios))
		return mean
	}
	var queue, split, means []float64
	for i, k := range []knowledge{
		{"tree", 0, true, true}, {"tree, estimates off by about 30%", 0.3, true, true}, {"tree, speeds unknown", 0, true, false},
		{"tree, lengths unknown", 0, false, true}, {"tree, both unknown", 0, false, false},
	} {
		var ratios []float64
		for seed := *firstSeed; seed < *firstSeed+*piles; seed++ {
			synctest.Test(t, func(t *testing.T) {
				f, lengths, speeds := drawPile(seed, k)
				report, err := f.dispatch(t.Context(), t, true)
				must(t, err)
				bound := float64(sched.LowerBound(lengths, speeds))
				if ratios = append(ratios, float64(report.Makespan)/bound); i == 0 {
					queue, split = append(queue, firstCome(lengths, speeds)/bound), append(split, staticSplit(lengths, speeds)/bound)
				}
			})
		}
		means = append(means, row(k.name, ratios))
	}
	if peer := min(row("first-come queue", queue), row("static split", split)); means[0] > min(1.1, peer) {
		t.Errorf("tree takes %.3f times the lower bound, and the better peer %.3f", means[0], peer)
	}
}
