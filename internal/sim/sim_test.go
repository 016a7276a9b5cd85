package sim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"vclab/internal/sim"
	"vclab/sched"
)

const ms, sec = time.Millisecond, time.Second

func atOnce(bursts ...time.Duration) []sim.Job {
	var jobs []sim.Job
	for _, b := range bursts {
		jobs = append(jobs, sim.Job{Burst: b})
	}
	return jobs
}

func run(t testing.TB, jobs []sim.Job, c sim.Config) sim.Result {
	t.Helper()
	r, err := sim.Run(t.Context(), jobs, c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestReferenceValues(t *testing.T) {
	ten, four := slices.Repeat(atOnce(sec), 10), atOnce(21*sec, 22*sec, 20*sec, 23*sec)
	for _, c := range []struct {
		jobs          []sim.Job
		policy        sched.Policy
		quantum, cost time.Duration
		want          string
	}{
		{ten, sched.RR, 100 * ms, 5 * ms, "99 0.4725 9.0225 95.2"},
		{ten, sched.RR, 10 * ms, 5 * ms, "999 0.0675 13.9275 66.7"},
		{ten, sched.RR, 4 * ms, 5 * ms, "2499 0.0405 21.4545 44.4"},
		{ten, sched.RR, 5 * ms, 5 * ms, "1999 0.045 18.95 50.0"},
		{four, sched.RR, 5 * sec, 0, "18 7.5 59.75 100.0"},
		{four, sched.RRFinish, 5 * sec, 0, "14 7.5 52.25 100.0"},
		{four, sched.FCFS, 0, 0, "3 31.75 31.75 100.0"},
		{four, sched.SJF, 0, 0, "3 31 31 100.0"},
		{four, sched.Tree, 0, 0, "3 33.5 33.5 100.0"},
	} {
		r := run(t, c.jobs, sim.Config{Policy: c.policy, Slots: 1, Quantum: c.quantum, SwitchCost: c.cost})
		if got := fmt.Sprintf("%d %v %v %.1f", r.Switches, r.MeanResponse, r.MeanWaiting, 100*r.Efficiency); got != c.want {
			t.Errorf("%s, %v: got %s, want %s", c.policy, c.quantum, got, c.want)
		}
	}
	for k, stints := range run(t, ten, sim.Config{Policy: sched.RR, Slots: 1, Quantum: 100 * ms, SwitchCost: 5 * ms, Trace: 10}).Trace {
		if start := stints[min(k, 1)]; start.Activity != sim.Running || start.From != time.Duration(k)*105*ms {
			t.Errorf("job %d starts with %v", k, start)
		}
	}
}

// textbook is round robin on one slot, written the obvious way.
func textbook(jobs []sim.Job, quantum, cost time.Duration) (switches int, waiting time.Duration) {
	var queue []int
	var now time.Duration
	ran, next, last := make([]time.Duration, len(jobs)), 0, -1
	for next < len(jobs) || len(queue) > 0 {
		if len(queue) == 0 {
			now, queue, next = jobs[next].Arrival, []int{next}, next+1
		}
		id := queue[0]
		if queue = queue[1:]; last >= 0 && last != id {
			switches, now = switches+1, now+cost
		}
		slice := min(quantum, jobs[id].Burst-ran[id])
		now, ran[id], last = now+slice, ran[id]+slice, id
		for ; next < len(jobs) && jobs[next].Arrival <= now; next++ {
			queue = append(queue, next)
		}
		if ran[id] < jobs[id].Burst {
			queue = append(queue, id)
		} else {
			waiting += now - jobs[id].Arrival - jobs[id].Burst
		}
	}
	return switches, waiting
}

func randomJobs(random *rand.Rand, n, widest int) []sim.Job {
	jobs := make([]sim.Job, n)
	for i := range jobs {
		jobs[i] = sim.Job{
			Arrival: time.Duration(random.IntN(5*n)) * sec, Burst: time.Duration(1+random.IntN(9)) * sec,
			Lab: fmt.Sprint(i % 3), Slots: 1 + random.IntN(widest),
		}
	}
	return sim.Sorted(jobs)
}

func TestRoundRobinIsTheTextbooks(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		jobs := randomJobs(random, 20, 1)
		c := sim.Config{Policy: sched.RR, Slots: 1, Quantum: time.Duration(1+random.IntN(4)) * sec, SwitchCost: time.Duration(random.IntN(2)) * sec}
		switches, waiting := textbook(jobs, c.Quantum, c.SwitchCost)
		if r := run(t, jobs, c); r.Switches != switches || r.MeanWaiting != waiting.Seconds()/20 {
			t.Fatalf("seed %d: got %d and %v, want %d and %v", seed, r.Switches, r.MeanWaiting, switches, waiting/20)
		}
	}
}

func TestEveryJobRunsForItsBurstWithinTheSlots(t *testing.T) {
	for _, policy := range sched.Policies() {
		for seed := range uint64(40) {
			random := rand.New(rand.NewPCG(seed, 0))
			jobs := randomJobs(random, 40, 3)
			c := sim.Config{Policy: sched.Policy(policy), Slots: 3 + random.IntN(2), Quantum: 2 * sec, SwitchCost: time.Duration(random.IntN(2)) * sec, Trace: 40}
			change := map[time.Duration]int{}
			var moments []time.Duration
			for i, stints := range run(t, jobs, c).Trace {
				left, free := jobs[i].Burst, jobs[i].Arrival
				for _, s := range stints {
					if s.From < free {
						t.Fatalf("%s, seed %d: job %v has %v", policy, seed, jobs[i], stints)
					}
					if free = s.To; s.Activity == sim.Running {
						left -= s.To - s.From
					}
					change[s.From] += jobs[i].Slots
					change[s.To] -= jobs[i].Slots
					moments = append(moments, s.From, s.To)
				}
				if left != 0 {
					t.Fatalf("%s, seed %d: job %v has %v", policy, seed, jobs[i], stints)
				}
			}
			slices.Sort(moments)
			held := 0
			for _, at := range slices.Compact(moments) {
				if held += change[at]; held > c.Slots {
					t.Fatalf("%s, seed %d: %d slots are held at %v", policy, seed, held, at)
				}
			}
		}
	}
}

func TestSpeedScalesTimeUnderEveryPolicy(t *testing.T) {
	for _, policy := range sched.Policies() {
		if r := run(t, atOnce(10*sec, 6*sec), sim.Config{Policy: sched.Policy(policy), Speeds: []float64{2}, Quantum: sec}); r.Makespan != 8 {
			t.Errorf("%s ends at %v", policy, r.Makespan)
		}
	}
}

// soonest tries every way of placing the jobs, and returns the earliest end that is before limit.
func soonest(longestFirst []time.Duration, speeds, ends []float64, limit float64) float64 {
	if len(longestFirst) == 0 {
		return slices.Max(ends)
	}
	for i, was := range ends {
		if ends[i] += longestFirst[0].Seconds() / speeds[i]; slices.Max(ends) < limit {
			limit = soonest(longestFirst[1:], speeds, ends, limit)
		}
		ends[i] = was
	}
	return limit
}

func TestTreeEndsWithinATenthOfTheLowerBound(t *testing.T) {
	const cases = 2000
	sum, missed := 0.0, 0
	for seed := range uint64(cases) {
		random := rand.New(rand.NewPCG(seed, 0))
		speeds := make([]float64, 2+random.IntN(15))
		for i := range speeds {
			speeds[i] = 0.5 + 3.5*random.Float64()
		}
		lengths := make([]time.Duration, len(speeds)*(4+random.IntN(10)))
		for i := range lengths {
			lengths[i] = time.Duration(float64(time.Minute) * math.Exp(random.NormFloat64()))
		}
		r := run(t, atOnce(lengths...), sim.Config{Policy: sched.Tree, Speeds: speeds})
		bound := sched.LowerBound(lengths, speeds).Seconds()
		if sum += r.Makespan / bound; r.Makespan > 1.1*bound {
			// A few very long jobs can put that bound out of any schedule's reach.
			slices.Sort(lengths)
			slices.Reverse(lengths)
			bound, missed = max(bound, soonest(lengths[:8], speeds, make([]float64, len(speeds)), r.Makespan)), missed+1
		}
		if ratio := r.Makespan / bound; ratio < 0.999999 || ratio > 1.1 {
			t.Errorf("seed %d: %d jobs on %d workers take %.3f times the bound", seed, len(lengths), len(speeds), ratio)
		}
	}
	t.Logf("%.4f times the simple bound on average; over 1.1 in %d of %d cases", sum/cases, missed, cases)
}

func TestWhatCannotBeSimulatedIsRefused(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for want, c := range map[string]sim.Config{
		"more than 0s":  {Policy: sched.RR, Slots: 1},
		"too long":      {Policy: sched.RR, Slots: 1, Quantum: 1},
		"a speed":       {Speeds: []float64{math.NaN()}},
		"but no jobs":   {Slots: 1, Weights: map[string]float64{"x": 1}},
		"150 years":     {Slots: 1, SwitchCost: year},
		"from 1 to 100": {},
	} {
		if _, err := sim.Run(t.Context(), slices.Repeat(atOnce(year), 400), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := sim.Run(ctx, atOnce(sec), sim.Config{Slots: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled, got %v", err)
	}
}

func TestPageIsSmallAndEscaped(t *testing.T) {
	c := sim.Comparison{Source: "<script>", Jobs: sim.Generate(5000, 2, 2, 1), Config: sim.Config{Policy: sched.RR, Slots: 2, Quantum: 20 * sec, SwitchCost: sec, Trace: sim.Traced}}
	c.Jobs[0].Lab, c.Jobs[1].Burst = "<script>", 24*time.Hour
	c.Results = []sim.Result{run(t, c.Jobs, c.Config)}
	var page bytes.Buffer
	if err := c.WriteHTML(t.Context(), &page); err != nil {
		t.Fatal(err)
	}
	if s := page.String(); len(s) > 150<<10 || strings.Contains(s, "<script") || strings.Contains(s, "NaN") || strings.Count(s, "<figure") != 4 {
		t.Errorf("the page has %d bytes: %.2000s", len(s), s)
	}
}

// processorTime is steadier than the clock on a busy machine.
func processorTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkRun has a queue that stays short, and one that holds nearly every job.
func BenchmarkRun(b *testing.B) {
	for _, load := range []float64{0.8, 1000} {
		for _, policy := range sched.Policies() {
			for _, n := range []int{100_000, 1_000_000} {
				b.Run(fmt.Sprintf("load=%v/%s/%d", load, policy, n), func(b *testing.B) {
					jobs := sim.Generate(n, 16, load, 1)
					b.ReportAllocs()
					before := processorTime(b)
					for b.Loop() {
						run(b, jobs, sim.Config{Policy: sched.Policy(policy), Slots: 16, Quantum: 18 * sec, SwitchCost: 2 * sec})
					}
					b.ReportMetric((processorTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
				})
			}
		}
	}
}
