package bench

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"vclab/inventory"
)

// Result is what a run found. Times are in nanoseconds, and are medians over the rounds.
type Result struct {
	// RoundTrip is two switches, two writes and two reads.
	RoundTrip         float64  `json:"round_trip_ns"`
	RoundTripInterval Interval `json:"round_trip_ci95_ns"`
	// Switch is the direct cost of one switch, without the pipe calls.
	Switch         float64  `json:"switch_ns"`
	SwitchInterval Interval `json:"switch_ci95_ns"`
	// Pipe is a write and a read that do not block.
	Pipe         float64  `json:"pipe_ns"`
	PipeInterval Interval `json:"pipe_ci95_ns"`

	ExpectedSwitches int64 `json:"expected_switches"`
	KernelSwitches   int64 `json:"kernel_switches"`

	CPU    int `json:"cpu"`
	Rounds int `json:"rounds"`
	// Share is the part of the trials' elapsed time in which the threads had the CPU.
	Share float64 `json:"cpu_share"`
	// Disturbed, if set, says why the figures deserve less trust.
	Disturbed string `json:"disturbed,omitempty"`

	Levels      []Level      `json:"constant_work"`
	WorkingSets []WorkingSet `json:"working_sets"`
	Machine     Machine      `json:"machine"`
	// Guest is set if all the above was measured in one.
	Guest *GuestCosts `json:"guest,omitempty"`
}

// Level is the time of the constant work when it is cut into so many turns.
type Level struct {
	Switches   int     `json:"switches"`
	TwoThreads float64 `json:"two_threads_ns"`
	OneThread  float64 `json:"one_thread_ns"`
}

// WorkingSet is the cost of a switch between threads that each write to so much memory in a turn.
type WorkingSet struct {
	Size inventory.Bytes `json:"bytes"`
	// Turn is a pass and the pipe calls, on one thread.
	Turn float64 `json:"turn_ns"`
	// Indirect is what a switch adds to a turn beyond its direct cost.
	Indirect         float64  `json:"indirect_ns"`
	IndirectInterval Interval `json:"indirect_ci95_ns"`
	// Slowdown is Indirect as a part of Turn.
	Slowdown float64 `json:"slowdown"`
}

func summarise(rounds []round) (Result, error) {
	r := Result{Rounds: len(rounds)}
	if err := r.count(rounds); err != nil {
		return Result{}, err
	}
	r.RoundTrip, r.RoundTripInterval = estimate(each(rounds, func(r round) float64 { return pairTime(r.bare) / float64(r.bare.trips) }))
	r.Pipe, r.PipeInterval = estimate(each(rounds, func(r round) float64 { return r.slope(soloTime) }))
	r.Switch, r.SwitchInterval = estimate(each(rounds, round.direct))
	if r.Switch <= 0 {
		return Result{}, errors.New("a switch is lost in this machine's noise; try again when it is quieter, or with a longer --time")
	}
	for i, c := range rounds[0].levels {
		r.Levels = append(r.Levels, Level{
			Switches:   2 * c.trips,
			TwoThreads: math.Round(median(each(rounds, func(r round) float64 { return pairTime(r.levels[i]) }))),
			OneThread:  math.Round(median(each(rounds, func(r round) float64 { return soloTime(r.levels[i]) }))),
		})
	}
	sweeps := slices.DeleteFunc(slices.Clone(rounds), func(r round) bool { return len(r.sets) == 0 })
	for i, c := range sweeps[0].sets {
		s := WorkingSet{Size: inventory.Bytes(c.lines) * lineSize}
		s.Turn, _ = estimate(each(sweeps, func(r round) float64 { return soloTime(r.sets[i]) / c.turns() }))
		s.Indirect, s.IndirectInterval = estimate(each(sweeps, func(r round) float64 {
			return (pairTime(r.sets[i])-soloTime(r.sets[i]))/c.turns() - r.direct()
		}))
		s.Slowdown = thousandths(s.Indirect / max(s.Turn, 1))
		r.WorkingSets = append(r.WorkingSets, s)
	}
	r.Disturbed = r.disturbance()
	return r, nil
}

func pairTime(c contrast) float64 { return float64(c.pair.used) }
func soloTime(c contrast) float64 { return float64(c.solo.used) }

// slope is what one more turn adds to the time of the constant work.
func (r round) slope(of func(contrast) float64) float64 {
	return slope(each(r.levels, contrast.turns), each(r.levels, of))
}

func (r round) direct() float64 { return r.slope(pairTime) - r.slope(soloTime) }

func estimate(values []float64) (float64, Interval) {
	i := interval(values)
	return math.Round(median(values)), Interval{math.Round(i[0]), math.Round(i[1])}
}

func thousandths(x float64) float64 { return math.Round(1000*x) / 1000 }

// count holds the kernel's count of switches against the number of turns.
func (r *Result) count(rounds []round) error {
	var used, elapsed time.Duration
	for _, round := range rounds {
		for _, c := range round.all() {
			r.ExpectedSwitches += 2 * int64(c.trips)
			r.KernelSwitches += c.pair.switches
			used, elapsed = used+c.pair.used+c.solo.used, elapsed+c.pair.elapsed+c.solo.elapsed
		}
	}
	r.Share = thousandths(min(float64(used)/float64(max(elapsed, 1)), 1))
	// Other work adds a few. Threads that share a CPU cannot take turns with fewer.
	if ratio := float64(r.KernelSwitches) / float64(r.ExpectedSwitches); ratio < 0.95 || ratio > 1.5 {
		return fmt.Errorf("%w: the kernel counted %d switches, where threads that share one make %d", ErrUnpinned, r.KernelSwitches, r.ExpectedSwitches)
	}
	return nil
}

func (r *Result) disturbance() string {
	switch width := (r.SwitchInterval[1] - r.SwitchInterval[0]) / r.Switch; {
	case r.Share < 0.9:
		return fmt.Sprintf("other work had the CPU for %.0f%% of the time; that time is left out, but its mark on the caches is not", 100*(1-r.Share))
	case width > 0.25:
		return fmt.Sprintf("the rounds disagree, so the interval is %.0f%% as wide as the cost of a switch; a longer --time narrows it", 100*width)
	}
	return ""
}
