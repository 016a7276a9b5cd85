package placement

import (
	"fmt"
	"math"
	"slices"

	"vclab/inventory"
)

// Strategy names a way of choosing among the feasible hosts. The zero value is Spread.
type Strategy string

const (
	// Spread gives each host a part of every group in proportion to its size, so
	// that a class boots on all hosts at once and no failure takes all of it.
	Spread Strategy = "spread"
	// Pack aims at the fewest hosts, and so always has the optimiser behind it.
	Pack Strategy = "pack"
)

// A strategy is an order for the pods and a rank for the hosts. One loop runs them all.
type strategy struct {
	name Strategy
	// size, if set, puts the largest pods first.
	size func(axes []axis) float64
	way
	stochastic bool
}

// way is how a strategy picks a host.
type way struct {
	prefers string
	rank    func(trial) rank
	why     func(trial, rank) string
	// step, unless 0, starts the search at the host that got the last pod (1), or at the one after it (2).
	step int
	// fills is whether a host may rank better for having got a pod.
	fills bool
}

// A rank orders hosts: the lowest wins, field by field, and then the earlier host.
type rank [3]float64

var strategies = []strategy{
	{name: Spread, size: sum, way: evenly},
	{name: Pack, size: sum, way: tightly},
	{name: "round-robin", way: inTurn},
	{name: "next-fit", way: nextFit},
	{name: "next-fit-decreasing", size: sum, way: nextFit},
	{name: "first-fit", way: firstFit},
	{name: "first-fit-decreasing", size: sum, way: firstFit},
	{name: "best-fit", way: bestFit},
	{name: "best-fit-decreasing", size: sum, way: bestFit},
	{name: "worst-fit", way: worstFit},
	{name: "worst-fit-decreasing", size: sum, way: worstFit},
	{name: "volume", size: volume, way: scored("that is left with the least volume", "volume left", leftVolume)},
	{name: "dot-product", size: sum, way: scored("whose room has the largest dot product with the pod", "dot product", negated(dotProduct))},
	{name: "euclidean", size: sum, way: scored("whose room is nearest to the pod's size", "distance", distance)},
	{name: "imbalance", size: sum, way: scored("whose resources are left most evenly used", "imbalance", imbalance)},
	{name: "power-aware", size: leading, way: thrifty},
	{name: "max-min", size: sum, stochastic: true, way: scored("whose least used resource is then most used", "least use", negated(leastUse))},
	{name: "stochastic-next-fit", stochastic: true, way: nextFit},
	{name: "stochastic-first-fit", stochastic: true, way: firstFit},
	{name: "stochastic-first-fit-decreasing", size: sum, stochastic: true, way: firstFit},
}

// Strategies returns the names of all strategies.
func Strategies() []string {
	names := make([]string, len(strategies))
	for i, s := range strategies {
		names[i] = string(s.name)
	}
	return names
}

// Spreads is whether the strategy uses every host that it is given.
func (s Strategy) Spreads() bool { return s.find().name == Spread || s.find().step == 2 }

// find takes an unknown name for Spread.
func (s Strategy) find() *strategy {
	return &strategies[max(slices.IndexFunc(strategies, func(o strategy) bool { return o.name == s }), 0)]
}

func (t trial) rank() rank {
	r := t.r.strategy.rank(t)
	if t.stranded() {
		r[0] += lastResort
	}
	return r
}

// lastResort is worse than any strategy's rank.
const lastResort = 1 << 30

// stranded is whether a pod that runs only on request could never start beside what always runs on the host.
func (t trial) stranded() bool {
	return len(t.r.when) == 0 && slices.ContainsFunc(timed[:], func(k inventory.Resource) bool {
		return t.r.Demand.Of(k) > 0 && t.r.Demand.Of(k) > t.h.Capacity.Of(k)-t.h.steady.Of(k)
	})
}

func inOrder(prefers string, step int) way {
	return way{
		prefers: prefers, step: step, rank: func(trial) rank { return rank{} },
		why: func(t trial, _ rank) string { return fmt.Sprintf("it is number %d in order", t.index+1) },
	}
}

var (
	firstFit = inOrder("the first host in order", 0)
	nextFit  = inOrder("the host that got the last pod, or else the next in order", 1)
	inTurn   = inOrder("the next host in order after the one that got the last pod", 2)
	bestFit  = scored("that is left with the least room", "room left", left)
	worstFit = scored("that is left with the most room", "room left", negated(left))
)

// scored is the way of the packing heuristics: a host that is in use comes before
// an empty one, then the lowest score, then the host that has the image.
func scored(prefers, measure string, score func([]axis) float64) way {
	return way{
		prefers: "a host that is in use, if one fits; of those, the one " + prefers, fills: true,
		rank: func(t trial) rank { return rank{t.empty(), score(t.axes()), float64(t.h.toCopy(t.r))} },
		why: func(_ trial, r rank) string {
			return fmt.Sprintf("%s; %s %.3g", [...]string{"in use", "empty"}[int(r[0])], measure, max(r[1], -r[1]))
		},
	}
}

func negated(score func([]axis) float64) func([]axis) float64 {
	return func(axes []axis) float64 { return -score(axes) }
}

func (t trial) empty() float64 { return float64(1 - min(t.h.pods, 1)) }

// tightly is best fit, except that of the empty hosts it opens the roomiest.
var tightly = way{
	prefers: "the fullest host that is in use, or else the largest empty one", fills: true, why: bestFit.why,
	rank: func(t trial) rank {
		r := bestFit.rank(t)
		r[1] *= 1 - 2*r[0]
		return r
	},
}

var evenly = way{
	prefers: "the host of which the lab would have the smallest share, and of those the least loaded",
	rank: func(t trial) rank {
		lab := t.share(t.present(t.r.Group).demand.Add(t.r.Demand))
		if t.r.Extra != nil {
			lab = fullest(t.axes())
		}
		return rank{lab + t.copyInPods()*t.share(t.r.Demand), fullest(t.axes()), float64(t.h.toCopy(t.r))}
	},
	why: func(t trial, r rank) string {
		why := fmt.Sprintf("the lab would have %.0f%% of it, and it would be %.0f%% full", 100*t.share(t.present(t.r.Group).demand.Add(t.r.Demand)), 100*r[1])
		if pods := t.copyInPods(); pods > 0 {
			why += fmt.Sprintf("; copying the image takes as long as %.0f boots", pods)
		}
		return why
	},
}

// copyInPods is how many pods a waiting one could queue behind in the time that the host needs to get its image.
func (t trial) copyInPods() float64 {
	o, size := t.r.options, t.h.toCopy(t.r)
	if !t.r.Waiting || size == 0 || o.CopyTime == nil || o.Wait == nil {
		return 0
	}
	return float64(o.CopyTime(t.h.Name, inventory.Bytes(size)) / max(o.Wait(t.h.Name), 1))
}

// idleShare is what a server is taken to draw when idle, as a share of its peak.
const idleShare = 0.7

var thrifty = way{
	prefers: "the host whose power draw rises least, and of those the fullest", fills: true,
	rank: func(t trial) rank {
		idle, peak := t.h.IdleWatts, t.h.PeakWatts
		if peak == 0 {
			peak = float64(max(t.h.Capacity.CPUs, 1))
			idle = idleShare * peak
		}
		// Rounded, so that hosts that draw alike for each processor tie.
		rise := math.Round(1e6*(t.empty()*idle+(peak-idle)*leading(t.axes()))) / 1e6
		return rank{rise, left(t.axes()), float64(t.h.toCopy(t.r))}
	},
	why: func(_ trial, r rank) string { return fmt.Sprintf("its draw would rise by %.3g", r[0]) },
}
