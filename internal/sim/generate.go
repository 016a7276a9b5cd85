package sim

import (
	"math"
	"math/rand/v2"
	"time"
)

// The generated jobs are log-normal in length: most are short, and a few are many times the mean.
const (
	meanBurst = time.Minute
	spread    = 1.0
)

// Generate returns n jobs of one slot that arrive at random and ask for load times
// what workers of this total speed can do. Half are of lab a, a third of b and
// the rest of c. The same seed gives the same jobs.
func Generate(n int, speed, load float64, seed uint64) []Job {
	random := rand.New(rand.NewPCG(seed, 0))
	labs := []string{"a", "b", "a", "c", "a", "b"}
	jobs := make([]Job, n)
	now := 0.0
	for i := range jobs {
		burst := time.Duration(float64(meanBurst) * math.Exp(spread*random.NormFloat64()-spread*spread/2))
		jobs[i] = Job{
			Arrival: time.Duration(min(now, float64(2*maxArrival))).Round(time.Millisecond),
			Burst:   max(burst.Round(time.Millisecond), time.Millisecond),
			Lab:     labs[random.IntN(len(labs))],
		}
		now += random.ExpFloat64() * float64(meanBurst) / (speed * load)
	}
	return jobs
}
