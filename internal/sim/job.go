// Package sim runs the policies of sched against a virtual clock.
package sim

import "time"

// Job is one piece of work. Jobs may be given in any order.
type Job struct {
	// Arrival is measured from any origin, and is not negative.
	Arrival time.Duration
	// Burst is how long it must run, switches aside. It is more than 0.
	Burst time.Duration
	// Lab is its group for weights and quotas.
	Lab string
	// Slots is how many it needs at once. 0 is 1.
	Slots int
	// Line is where a jobs file gives it, or 0.
	Line int
}
