package report

import (
	"time"

	"vclab/internal/reconcile"
)

// Period runs from Since up to, but not including, Until.
type Period struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Holds is whether t is in the period.
func (p Period) Holds(t time.Time) bool { return !t.Before(p.Since) && t.Before(p.Until) }

// overlap is how much of a stretch of time is in the period.
func (p Period) overlap(from, to int64) time.Duration {
	return time.Duration(max(min(to, p.Until.UnixNano())-max(from, p.Since.UnixNano()), 0))
}

// History is what was recorded, in any order.
type History struct {
	Boots  []Boot
	Bells  []Bell
	Sleeps []Sleep
	Turns  []Turn
	Waits  []Wait
}

// Wait is a batch pod's, or a request's, that is still going on.
type Wait struct {
	Pod, Lab string
	Cause    reconcile.Cause
	// Arrived is that of a batch pod's job.
	Arrived, Since time.Time
	// Share is 0 if the pod has never run.
	Share float64
}

// Turn is one spell of a batch pod on its host. Its Began is set as soon as it runs.
type Turn struct {
	reconcile.Turn
	Pod, Lab, Host string
	// Arrived is that of its job, and Queued when the wait for this turn began.
	Arrived, Queued, Ready time.Time
	// Share is the pod's dominant share of its host.
	Share, Scarcity float64
}

// Sleep is a time for which a host was powered down. Until is zero while it lasts.
type Sleep struct {
	Host        string
	From, Until time.Time
}

// Boot is one start or resumption of one machine.
type Boot struct {
	Machine, Pod string // ids
	Lab, Host    string
	Cause        reconcile.Cause
	// Bell is that of the session that it was started for.
	Bell time.Time
	// Ready and Released are zero until they happen.
	Requested, Dispatched, Ready, Released time.Time
	// Machines is how many its pod had.
	Machines int
	// CPUs and Memory are its share of what its host may promise.
	CPUs, Memory float64
	// Scarcity is the share of hosts that could not take its pod.
	Scarcity float64
}

// Bell is a session that has begun.
type Bell struct {
	Lab        string
	Start, End time.Time
	Seats      int
}
