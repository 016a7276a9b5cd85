package bench

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v3/mem"

	"vclab/inventory"
)

const (
	// trialTime is short, so that most trials meet no interruption and the machine's speed drifts little in a round.
	trialTime = time.Millisecond
	// leastSweeps leaves room for a 95% interval of a median that ignores the best and the worst.
	leastSweeps = 9
	// levels is how many different numbers of switches the work is cut by.
	levels = 5

	smallestSet = 8 * inventory.KiB
	largestSet  = 64 * inventory.MiB
	// slowestSet ends the sweep where one round trip takes so many times trialTime, as it soon does under emulation.
	slowestSet = 20
)

// contrast is one trial, as run by two threads and by one.
type contrast struct {
	trial
	pair, solo reading
}

func (c contrast) turns() float64 { return 2 * float64(c.trips) }

// round has each of its trials once.
type round struct {
	// bare has no work. The levels have the same work in all, and the sets more and more memory.
	bare         contrast
	levels, sets []contrast
}

func (r *round) all() []*contrast {
	all := []*contrast{&r.bare}
	for _, group := range [][]contrast{r.levels, r.sets} {
		for i := range group {
			all = append(all, &group[i])
		}
	}
	return all
}

// work is the worker's whole job.
func work(options string) (Result, error) {
	o, err := decode(options)
	if err != nil {
		return Result{}, err
	}
	cpu, err := chooseCPU(o.CPU)
	if err != nil {
		return Result{}, err
	}
	machine := describe(cpu)
	sets := workingSets(machine.Caches, availableMemory())
	p, err := newPair(cpu, int(sets[len(sets)-1]/lineSize))
	if err != nil {
		return Result{}, err
	}
	plan, err := p.calibrate(sets)
	if err != nil {
		return Result{}, err
	}
	rounds, err := p.rounds(plan, o.Time)
	if err != nil {
		return Result{}, err
	}
	result, err := summarise(rounds)
	result.CPU, result.Machine = cpu, machine
	return result, err
}

// workingSets doubles until one thread fills the largest cache, or memory runs short.
func workingSets(caches []Cache, available inventory.Bytes) []inventory.Bytes {
	enough := 8 * inventory.MiB
	for _, c := range caches {
		enough = max(enough, c.Size)
	}
	sets := []inventory.Bytes{smallestSet}
	for size := smallestSet; size < enough && 2*size <= min(largestSet, available/8); size *= 2 {
		sets = append(sets, 2*size)
	}
	return sets
}

func availableMemory() inventory.Bytes {
	m, err := mem.VirtualMemory()
	if err != nil {
		return largestSet
	}
	return inventory.Bytes(m.Available)
}

// calibrate sizes the trials to this machine, which may be a hundred times slower than another.
func (p *pair) calibrate(sets []inventory.Bytes) (plan round, err error) {
	// fitting is how many such trials fill trialTime.
	fitting := func(t trial, tries int) float64 {
		best := time.Hour
		for i := 0; i < tries && err == nil; i++ {
			var r reading
			r, err = p.run(t)
			best = min(best, r.used)
		}
		return float64(trialTime) / float64(max(best, time.Microsecond))
	}
	const probeTrips, probeSteps = 50, 100_000
	trips := max(int(probeTrips*fitting(trial{trips: probeTrips}, 5)), probeTrips)
	steps := int(probeSteps * fitting(trial{trips: 1, steps: probeSteps, alone: true}, 5))
	plan.bare.trips = 4 * trips

	// Each level's trips divide the work exactly, since 60 is a multiple of 1 to 5.
	unit := 2 * trips / levels
	share := 60 * max(steps/(60*unit), 1)
	for k := 1; k <= levels; k++ {
		plan.levels = append(plan.levels, contrast{trial: trial{trips: k * unit, steps: share / k}})
	}
	for _, size := range sets {
		t := trial{trips: 1, lines: int(size / lineSize)}
		fit := fitting(t, 2)
		if fit < 1.0/slowestSet && len(plan.sets) > 0 {
			break
		}
		t.trips = min(max(int(fit), 1), trips)
		plan.sets = append(plan.sets, contrast{trial: t})
	}
	return plan, err
}

// rounds repeats the plan. Only some rounds have the working sets, which would otherwise take nearly all the time.
func (p *pair) rounds(plan round, length time.Duration) ([]round, error) {
	const sweepEvery = 3
	var rounds []round
	for began := time.Now(); len(rounds) <= sweepEvery*(leastSweeps-1) || time.Since(began) < length; {
		next := plan
		if len(rounds)%sweepEvery != 0 {
			next.sets = nil
		}
		r, err := p.round(next)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, r)
	}
	return rounds, nil
}

// round runs the plan's trials in a new order, so that none always inherits the same caches.
func (p *pair) round(plan round) (round, error) {
	r := round{plan.bare, slices.Clone(plan.levels), slices.Clone(plan.sets)}
	all := r.all()
	// The short trials stay together, so that a slope is fitted to readings from one moment.
	for _, group := range [][]*contrast{all[:1+levels], all[1+levels:]} {
		for _, i := range rand.Perm(len(group)) {
			c := group[i]
			alone := c.trial
			alone.alone = true
			var err error
			if c.pair, err = p.run(c.trial); err != nil {
				return r, err
			}
			if c.solo, err = p.run(alone); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}
