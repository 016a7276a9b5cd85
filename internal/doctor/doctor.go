// Package doctor finds what would break a class, before the class. Gather asks the
// hosts, Judge is pure, and Trial proves the hosts with real guests.
package doctor

import (
	"net/netip"
	"slices"
	"time"

	"vclab/hypervisor"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Evidence is all that Judge looks at.
type Evidence struct {
	Site  lab.Site
	Hosts []Host
	// Knocks has what came of each attempt to reach a host's migration ports.
	Knocks map[Pair]Knock
	// Holds are those of a plan, and Faults what is wrong in lab.toml.
	Holds  []reconcile.Hold
	Faults []string
}

// Pair is the two ends of a move.
type Pair struct{ From, To string }

func (p Pair) String() string { return p.From + " to " + p.To }

// Knock is what came of trying a port. The zero value is an open one.
type Knock struct {
	Failure string
	// Untried is set if it was the login that failed.
	Untried bool
}

// Host is what is known of one host.
type Host struct {
	lab.Host
	Seen  inventory.Host
	Usage reconcile.Usage
	// Away says why it is not expected to answer.
	Away      string
	Addresses []netip.Addr
	Subnets   []hypervisor.Subnet
	// NoNetworks says why it cannot make networks, though a host of its kind should.
	NoNetworks string
	// Unlisted says why its libvirt networks are unknown.
	Unlisted string
	// Local is whether it is this machine. Without Inside, LoginFailure is empty if it has no login.
	Local        bool
	Inside       *Inside
	LoginFailure string
	// NoForwarding says why its login cannot carry a connection.
	NoForwarding string
}

// Inside is what only a shell on a host can tell.
type Inside struct {
	// Skew is the least by which its clock is ahead of ours.
	Skew time.Duration
	// Routes include its own addresses.
	Routes []Route
	// Devices are its network devices, bridges included.
	Devices []string
	// BridgesUnfiltered is set if br_netfilter has been turned off.
	BridgesUnfiltered bool
	// Ports is the range for outgoing connections, or zero.
	Ports [2]int
}

// Route is a range that a host sends to one of its devices.
type Route struct {
	Prefix netip.Prefix
	Device string
}

func (h Host) up() bool { return h.Away == "" && h.Seen.Answered && h.Seen.Facts != nil }

// Finding is one cause, with all the hosts, pairs or labs of which it is true.
type Finding struct {
	Check    string   `json:"check"`
	Subjects []string `json:"subjects"`
	Problem  string   `json:"problem"`
	Fix      string   `json:"fix"`
}

// Report keeps what is wrong apart from what could not be looked at.
type Report struct {
	Findings  []Finding `json:"findings"`
	Unchecked []Finding `json:"unchecked"`
}

func (r *Report) find(check, subject, problem, fix string) {
	r.Findings = merge(r.Findings, check, subject, problem, fix)
}

func (r *Report) skip(check, subject, why, fix string) {
	r.Unchecked = merge(r.Unchecked, check, subject, why, fix)
}

// Include adds what a Trial showed, and drops the doubts about moves that it settled.
func (r *Report) Include(p Proof) {
	for i, f := range r.Unchecked {
		r.Unchecked[i].Subjects = slices.DeleteFunc(f.Subjects, func(s string) bool { return slices.Contains(p.Passed, Pass{f.Check, s}) })
	}
	r.Unchecked = slices.DeleteFunc(r.Unchecked, func(f Finding) bool { return len(f.Subjects) == 0 })
	r.Findings, r.Unchecked = append(r.Findings, p.Findings...), append(r.Unchecked, p.Unchecked...)
}

func merge(all []Finding, check, subject, problem, fix string) []Finding {
	at := slices.IndexFunc(all, func(f Finding) bool { return f.Check == check && f.Problem == problem && f.Fix == fix })
	if at < 0 {
		return append(all, Finding{check, []string{subject}, problem, fix})
	}
	if !slices.Contains(all[at].Subjects, subject) {
		all[at].Subjects = append(all[at].Subjects, subject)
	}
	return all
}
