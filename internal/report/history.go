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

// History is what was recorded, in any order.
type History struct {
	Boots  []Boot
	Bells  []Bell
	Sleeps []Sleep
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
