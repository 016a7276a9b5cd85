// Package balance plans moves of VMs between hosts, towards even load or towards fewest hosts.
// It is pure: budgets are in steps, and the same question always gets the same plan.
package balance

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"vclab/inventory"
)

// Unlimited is the capacity of a host that has no limit on storage or bandwidth.
const Unlimited = math.MaxInt64

// Host is somewhere that VMs can be.
type Host struct {
	Name string
	// Capacity is what may be promised to its VMs.
	Capacity inventory.Resources
	// Closed keeps the host and its VMs out of the plan and the figures, as does having no processors or no memory.
	Closed bool
}

// Use is what a VM was measured to use.
type Use struct {
	CPUs   float64
	Memory inventory.Bytes
}

// VM is one machine, and where it is now.
type VM struct {
	Name, Host string
	Promised   inventory.Resources
	// Use is nil if it was not measured, and the promise then stands in for it.
	Use *Use
	// Pod, if set, makes it move with the other VMs of that pod on its host.
	Pod string
	// Fixed keeps it, and so its pod, in place: it is not ours, or it moved too recently.
	Fixed bool
	// Allowed lists the hosts that it may move to. Nil allows all.
	Allowed []string
}

// Cluster is the snapshot that is planned on.
type Cluster struct {
	Hosts []Host
	VMs   []VM
}

// Aim is what a plan works towards.
type Aim string

// Basis is what counts as a VM's load. Capacity is always checked on promises.
type Basis string

// Strategy is how a plan is searched for.
type Strategy string

const (
	Even   Aim = "even"
	Fewest Aim = "fewest"

	ByPromise Basis = "promised"
	ByUse     Basis = "use"

	Optimiser Strategy = "optimiser"
	Gossip    Strategy = "gossip"
)

// DefaultMinGain is more than a second search usually finds in the result of the first.
const DefaultMinGain = 0.005

// Options has a useful zero value: the optimiser, towards even promises, with no limits.
type Options struct {
	Aim      Aim
	By       Basis
	Strategy Strategy
	// MaxMoves, if set, is the most VMs that may move. Each machine of a pod counts.
	MaxMoves *int
	// MinGain is the least by which the whole plan must lower the imbalance, or for Fewest the hosts in use.
	MinGain float64
	// Steps is the optimiser's budget; 0 chooses one from the size of the cluster.
	Steps int
}

// Move takes one VM to another host.
type Move struct {
	VM   string `json:"vm"`
	From string `json:"from"`
	To   string `json:"to"`
	Pod  string `json:"pod,omitempty"`
}

// Cost is what carrying out a plan takes. Memory is as promised, so it is an upper bound on one copy.
type Cost struct {
	Moves  int             `json:"moves"`
	Memory inventory.Bytes `json:"memory_bytes"`
}

// Result is a plan. In the order of Moves, no move takes its destination over capacity; no VM moves twice,
// and the machines of a pod are next to each other.
type Result struct {
	Moves  []Move  `json:"moves"`
	Before Figures `json:"before"`
	After  Figures `json:"after"`
	Cost   Cost    `json:"cost"`
	// Forgone is the gain of a plan that was found, but withheld for being under MinGain.
	Forgone float64 `json:"forgone_gain,omitempty"`
}

// ErrNoUse is returned for ByUse when no VM has been measured.
var ErrNoUse = errors.New("no VM has a measured use")

// Check reports the first option that makes no sense.
func (o Options) Check() error {
	switch {
	case !slices.Contains([]Aim{"", Even, Fewest}, o.Aim):
		return fmt.Errorf("there is no aim %q; choose %s or %s", o.Aim, Even, Fewest)
	case !slices.Contains([]Basis{"", ByPromise, ByUse}, o.By):
		return fmt.Errorf("cannot balance by %q; choose %s or %s", o.By, ByPromise, ByUse)
	case !slices.Contains([]Strategy{"", Optimiser, Gossip}, o.Strategy):
		return fmt.Errorf("there is no strategy %q; choose %s or %s", o.Strategy, Optimiser, Gossip)
	case o.MaxMoves != nil && *o.MaxMoves < 0:
		return errors.New("the limit on moves must be 0 or more")
	case o.MinGain < 0 || math.IsNaN(o.MinGain) || math.IsInf(o.MinGain, 0):
		return errors.New("the minimum gain must be a number, 0 or more")
	case o.Steps < 0:
		return errors.New("the budget of steps must be 0 or more")
	}
	return nil
}

// Plan proposes moves. It proposes none unless they leave the cluster better by the aim.
func Plan(c Cluster, o Options) (Result, error) {
	if err := o.Check(); err != nil {
		return Result{}, err
	}
	if o.By == ByUse && !slices.ContainsFunc(c.VMs, func(vm VM) bool { return vm.Use != nil }) {
		return Result{}, ErrNoUse
	}
	m, err := newModel(c, o)
	if err != nil {
		return Result{}, err
	}
	before, moves := m.figures(nil), m.search(o)
	after := m.figures(moves)
	gain := before.Imbalance - after.Imbalance
	if o.Aim == Fewest {
		gain = float64(before.Hosts - after.Hosts)
	}
	r := Result{Moves: []Move{}, Before: before, After: before}
	if gain < noise {
		return r, nil
	}
	if gain < o.MinGain {
		r.Forgone = gain
		return r, nil
	}
	for _, mv := range moves {
		u := &m.units[mv.unit]
		for _, i := range u.vms {
			vm := c.VMs[i]
			r.Moves = append(r.Moves, Move{vm.Name, vm.Host, m.hosts[mv.to].name, vm.Pod})
			r.Cost.Memory += vm.Promised.Memory
		}
	}
	r.After, r.Cost.Moves = after, len(r.Moves)
	return r, nil
}

// noise is the most that rounding can pass off as a gain.
const noise = 1e-9

func (m *model) search(o Options) []move {
	// The ceiling holds the largest clusters to a few seconds.
	steps := cmp.Or(o.Steps, min(max(7000*len(m.units), 100_000), 20_000_000))
	switch {
	case len(m.units) == 0 || len(m.hosts) < 2 || m.limit == 0:
		return nil
	case o.Strategy == Gossip:
		return m.gossip(o.Aim)
	case o.Aim == Fewest:
		return m.consolidate(steps)
	}
	return m.even(steps)
}
