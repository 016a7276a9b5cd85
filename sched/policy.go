package sched

import (
	"cmp"
	"slices"
	"time"
)

// Policy says which waiting job goes next, and for how long. The zero value is FCFS.
type Policy string

// The policies.
const (
	FCFS      Policy = "fcfs"
	SJF       Policy = "sjf"
	RR        Policy = "rr"
	RRDynamic Policy = "rr-dynamic"
	RRFinish  Policy = "rr-finish"
	Fair      Policy = "fair"
	Tree      Policy = "tree"
)

// rule is all that sets one policy apart from another.
type rule struct {
	name Policy
	// rank orders the queue, lowest first. Without it the order is that of joining.
	rank func(Job) time.Duration
	// slices takes a job's room back after a quantum.
	slices bool
	// median makes the quantum the median of the work left.
	median bool
	// extends lets a job that is nearly done have one more quantum.
	extends bool
	// shares serves the group with the least dominant share first.
	shares bool
}

var rules = []rule{
	{name: FCFS},
	{name: SJF, rank: func(j Job) time.Duration { return j.Left }},
	{name: RR, slices: true},
	{name: RRDynamic, slices: true, median: true},
	{name: RRFinish, slices: true, extends: true},
	{name: Fair, slices: true, shares: true},
	{name: Tree, rank: func(j Job) time.Duration { return -j.Left }},
}

// Policies returns the names of the policies, the default first.
func Policies() []string {
	var names []string
	for _, r := range rules {
		names = append(names, string(r.name))
	}
	return names
}

// Slices reports whether the policy takes a job's room back after a quantum.
func (p Policy) Slices() bool { return p.rule().slices }

func (p Policy) rule() rule {
	return rules[max(0, slices.IndexFunc(rules, func(r rule) bool { return r.name == cmp.Or(p, FCFS) }))]
}

// A job is overdue once it has waited both this long and so many times its own length.
const (
	patience        = time.Hour
	patienceLengths = 10
)

// due returns when a waiting job becomes overdue.
func (j Job) due() time.Duration {
	if j.Left > Forever/patienceLengths {
		return after(j.Since, patience)
	}
	return after(j.Since, max(patience, patienceLengths*j.Left))
}
