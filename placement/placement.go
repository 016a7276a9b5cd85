// Package placement decides which host a pod lives on. Each rule gives the set
// of hosts that it accepts, the intersection of those sets is feasible, and a
// strategy picks one feasible host. Where that leaves a pod out, or the aim is
// fewest hosts, an optimiser takes over. It is pure: the same calls in the same
// order give the same result.
package placement

import (
	"time"

	"vclab/inventory"
)

// Host is a host as placement sees it.
type Host struct {
	Name string
	// Unavailable, if set, says why the host can take nothing at present.
	Unavailable string
	// Unfit, if set, says why the host can run no guest at all.
	Unfit string
	// Draining hosts keep their pods, and take no new ones.
	Draining bool
	// Undrain, if set, is the command that would end that.
	Undrain string

	Labels     map[string]string
	Hypervisor string // "kvm", "tcg", "xen"
	Arch       string // "x86_64"
	Lacks      []inventory.Ability
	Networks   bool // it can make private networks
	Bridges    []string

	// Capacity is what may be promised, after overcommit and reserve.
	Capacity inventory.Resources
	// Foreign is what other people's domains and volumes take of Capacity.
	Foreign inventory.Resources
	// Extra has its capacity in any further dimensions that the caller counts, which hold at all moments.
	Extra []int64
	// Physical is what the host really has for guests, which the stochastic
	// strategies weigh measured use against. A zero field stands for Capacity's.
	Physical Amount
	// IdleWatts and PeakWatts are its draw when empty and when full. With both
	// 0, it is taken to draw in proportion to its processors.
	IdleWatts, PeakWatts float64
}

// Amount is a quantity of the two resources whose use is measured.
type Amount struct {
	CPUs   float64
	Memory inventory.Bytes
}

// Use is what a pod is measured to use while it runs.
type Use struct{ Mean, StdDev Amount }

// Pod is a request for room.
type Pod struct {
	// Group is the pod's lab. Pods of one group share their Rules and Strategy.
	Group  string
	Demand inventory.Resources
	Extra  []int64 // as in Host
	// When lists, in order, the cluster's moments at which the pod runs; nil
	// stands for all. Its storage counts always. With an empty list it is promised
	// storage alone, and the rest of Demand need only fit an empty host.
	When []int
	// Files take storage once on a host, however many pods use them.
	Files []File
	// Use is zero if unmeasured, and the pod is then taken to use all of its Demand.
	Use Use
	Rules
	Strategy Strategy
	// Overflow is the chance that a stochastic Strategy may leave of a host's pods
	// using more than it has. 0 stands for DefaultOverflow.
	Overflow float64
	// Home, if set, is the host that the pod is on already and asks more of. Only
	// what that host has and can do is checked, not where its Rules would put it now.
	Home string
	// Returning is set on a pod with a Home that has been away, so that the rules about groups bind it again.
	Returning bool
	// Only, if set, is the one host to try. Unlike a Home, it must meet all the Rules.
	Only string
	// Barred are the caller's own objections to hosts, such as to moving there.
	Barred []Objection
	// Waiting is set if somebody is waiting for the pod. Spread then weighs the time
	// to copy its Files to a host against the wait on one that has them.
	Waiting bool
}

// DefaultOverflow is the chance of overflow that the stochastic strategies accept unless told otherwise.
const DefaultOverflow = 0.01

// Rules are what a pod asks of its host, besides room. A zero field asks nothing.
type Rules struct {
	Require          map[string]string // labels
	Hypervisor, Arch string
	Needs            []inventory.Ability
	Networks         bool // it needs private networks
	Bridges          []string
	// Pin lists the only hosts to consider.
	Pin []string
	// With lists groups that must each have a pod on the host.
	With []string
	// Apart lists groups with which it may not share a host. It binds both sides.
	Apart []string
	// MaxPerHost limits the group's pods on one host.
	MaxPerHost int
	// SpreadOver names a label that the host must have. No one of its values gets
	// more than an even share of the group's GroupSize pods, rounded up, among the
	// values of the usable hosts that Require, Pin and Hypervisor allow.
	SpreadOver string
	GroupSize  int
}

// File is an image's content.
type File struct {
	Digest string
	Size   inventory.Bytes
}

// Options adjust PlaceAll.
type Options struct {
	// Steps bounds the optimiser's work, so that its result does not depend on the
	// clock. 0 stands for a default that takes about a second at most; below 0 turns it off.
	Steps int64
	// Stop, if set, ends the optimiser when it returns true, and has next fit place
	// any pods that the strategies have not reached. The result is then not repeatable.
	Stop func() bool
	// CopyTime is how long it would take to send that much to a host, and Wait how
	// much longer a pod would wait there for each one ahead of it. Either may be nil.
	CopyTime func(host string, size inventory.Bytes) time.Duration
	Wait     func(host string) time.Duration
}

// Result is what came of PlaceAll.
type Result struct {
	// Hosts has each pod's host, or "" if it got none. Refusals then says why; it is nil for the others.
	Hosts    []string
	Refusals []Refusal
	// Turns has each pod's place in the order in which the strategies took them.
	Turns []int
	// Used counts the hosts that have any pod, and LowerBound is the fewest that
	// could hold all those pods, given the ones that were there before.
	Used, LowerBound int
	// Optimised is whether the optimiser bettered what the strategies found.
	Optimised bool
}

// Shortfall is a promise that a host cannot keep.
type Shortfall struct {
	Host string
	// Moment is an index of the cluster's moments, or -1 for storage.
	Moment           int
	Resource         inventory.Resource
	Needed, Capacity int64
	// Groups are those that run there then, sorted.
	Groups []string
}

// Explanation shows how a pod's host is chosen.
type Explanation struct {
	// Rules has each rule that bears on the pod, in order.
	Rules []RuleSet `json:"rules"`
	// Feasible is the intersection of the rules' sets, best first.
	Feasible []Candidate `json:"feasible"`
	// Strategy says in a sentence what the pod's strategy prefers.
	Strategy string `json:"strategy"`
}

// RuleSet is the hosts that one rule accepts, and its objections to the rest.
type RuleSet struct {
	Rule       string      `json:"rule"`
	Accepts    []string    `json:"accepts"`
	Objections []Objection `json:"objections"`
}

// Candidate is a feasible host, with what the strategy makes of it in words.
type Candidate struct {
	Host string `json:"host"`
	Why  string `json:"why"`
}
