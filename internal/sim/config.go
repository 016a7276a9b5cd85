package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"vclab/sched"
)

const year = 365 * 24 * time.Hour

// The limits. Those on time keep every sum within 63 bits of nanoseconds.
const (
	MaxJobs    = 5_000_000
	MaxLabs    = 1000
	MaxSlots   = 100_000
	MaxWorkers = 256
	// MaxSteps is a minute or two of work.
	MaxSteps = 200_000_000

	maxBurst           = year
	maxArrival         = 100 * year
	maxClock           = 150 * year
	minSpeed, maxSpeed = 0.01, 100.0
)

// Config is one experiment.
type Config struct {
	Policy sched.Policy
	// Slots is how many there are, all of speed 1. Speeds, if given, lists them instead.
	Slots  int
	Speeds []float64
	// Quantum is needed by a policy that slices. It is the floor of rr-dynamic.
	Quantum    time.Duration
	SwitchCost time.Duration
	// StartCost is what it takes to set the first job on each slot going. It is no switch.
	StartCost time.Duration
	// Weights and Quotas are by lab. A quota is in slots.
	Weights map[string]float64
	Quotas  map[string]int
	// Trace is how many of the first jobs have their turns recorded.
	Trace int
}

func (c Config) slots() int { return cmp.Or(len(c.Speeds), c.Slots) }

// onTree reports whether the jobs are dealt to workers beforehand, rather than taken from one queue.
func (c Config) onTree() bool { return c.Policy == sched.Tree && len(c.Speeds) > 0 }

func (c Config) scheduler(labs map[string]bool) *sched.Scheduler {
	shares := map[string]sched.Share{}
	for lab := range labs {
		// Time 0 is a time at which a lab can be served, so never is before it.
		shares[lab] = sched.Share{Weight: c.Weights[lab], Quota: sched.Vector{int64(c.Quotas[lab])}, Served: -1}
	}
	return sched.New(sched.Config{Policy: c.Policy, Capacity: sched.Vector{int64(c.slots())}, Shares: shares, Quantum: c.Quantum})
}

func labsOf(jobs []Job) map[string]bool {
	labs := map[string]bool{}
	for i, j := range jobs {
		if i == 0 || j.Lab != jobs[i-1].Lab {
			labs[j.Lab] = true
		}
	}
	return labs
}

// Check says why the jobs cannot be simulated, without simulating them.
func (c Config) Check(jobs []Job) error {
	labs := labsOf(jobs)
	switch {
	case len(jobs) == 0:
		return errors.New("there are no jobs")
	case len(jobs) > MaxJobs:
		return fmt.Errorf("there are more than %d jobs", MaxJobs)
	case len(labs) > MaxLabs:
		return fmt.Errorf("there are more than %d labs", MaxLabs)
	case c.slots() < 1 || c.slots() > MaxSlots:
		return fmt.Errorf("there must be from 1 to %d slots", MaxSlots)
	case len(c.Speeds) > MaxWorkers:
		return fmt.Errorf("there are more than %d speeds", MaxWorkers)
	case slices.ContainsFunc(c.Speeds, func(s float64) bool { return !(s >= minSpeed && s <= maxSpeed) }):
		return fmt.Errorf("a speed must be from %v to %v", minSpeed, maxSpeed)
	case c.SwitchCost < 0 || c.SwitchCost > maxBurst:
		return errors.New("the cost of a switch must be from 0s to a year")
	case c.Policy.Slices() && c.Quantum <= 0:
		return fmt.Errorf("%s needs a quantum of more than 0s", c.Policy)
	case c.onTree() && len(c.Quotas) > 0:
		return errors.New("tree keeps no quotas on workers of unequal speed; leave out the quotas, the speeds or the policy")
	}
	if err := c.checkShares(labs); err != nil {
		return err
	}
	for i, j := range jobs {
		if err := c.checkJob(j); err != nil {
			if j.Line > 0 {
				return &LineError{Line: j.Line, Cause: err.Error()}
			}
			return fmt.Errorf("job %d: %w", i+1, err)
		}
	}
	if steps := c.steps(jobs, len(labs)); steps > MaxSteps {
		if c.Policy.Slices() && c.slicesOf(jobs) > 2*float64(len(jobs)) {
			return fmt.Errorf("a quantum of %v would take too long to simulate: about %.2g steps, and the limit is %.0g; give a longer quantum", c.Quantum, steps, float64(MaxSteps))
		}
		return fmt.Errorf("%s would take too long to simulate: about %.2g steps, and the limit is %.0g; give fewer jobs, labs or slots", c.Policy, steps, float64(MaxSteps))
	}
	return nil
}

func (c Config) checkShares(labs map[string]bool) error {
	for _, lab := range slices.Sorted(maps.Keys(c.Weights)) {
		if w := c.Weights[lab]; !labs[lab] {
			return fmt.Errorf("lab %q has a weight but no jobs", lab)
		} else if !(w >= 1e-6 && w <= 1e6) {
			return fmt.Errorf("the weight of lab %q must be from 0.000001 to 1000000", lab)
		}
	}
	for _, lab := range slices.Sorted(maps.Keys(c.Quotas)) {
		if !labs[lab] {
			return fmt.Errorf("lab %q has a quota but no jobs", lab)
		} else if c.Quotas[lab] < 1 {
			return fmt.Errorf("the quota of lab %q must be at least 1 slot", lab)
		}
	}
	return nil
}

func (c Config) checkJob(j Job) error {
	switch quota := c.Quotas[j.Lab]; {
	case j.Arrival < 0 || j.Arrival > maxArrival:
		return errors.New("arrival must be from 0 to 100 years")
	case j.Burst <= 0 || j.Burst > maxBurst:
		return errors.New("burst must be more than 0, and at most a year")
	case j.Slots < 0:
		return errors.New("slots is negative")
	case j.Slots > 1 && len(c.Speeds) > 0:
		return fmt.Errorf("it needs %d slots, but workers of unequal speed take jobs of one slot only", j.Slots)
	case j.Slots > c.slots():
		return fmt.Errorf("it needs %d slots, and would never start with %d; give more slots", j.Slots, c.slots())
	case quota > 0 && j.Slots > quota:
		return fmt.Errorf("it needs %d slots, and would never start under its lab's quota of %d", j.Slots, quota)
	}
	return nil
}

// slicesOf returns the most slices into which the jobs can be cut.
func (c Config) slicesOf(jobs []Job) float64 {
	n, slowest := float64(len(jobs)), 1.0
	if !c.Policy.Slices() {
		return n
	}
	if len(c.Speeds) > 0 {
		slowest = slices.Min(c.Speeds)
	}
	for _, j := range jobs {
		n += float64((j.Burst-1)/c.Quantum) / slowest
	}
	return n
}

// steps estimates the work of a simulation, in units of one plain slice.
func (c Config) steps(jobs []Job, labs int) float64 {
	lanes, widest := len(c.Quotas), 1
	if c.Policy == sched.Fair {
		lanes = labs
	}
	for _, j := range jobs {
		widest = max(widest, j.Slots)
	}
	each := 1 + float64(lanes)/8 + float64(len(c.Speeds)+widest-1)/32 + float64(min(c.slots(), len(jobs)))/1000
	if widest > 1 {
		each *= 8 // looking for jobs to backfill
	}
	return each * c.slicesOf(jobs)
}
