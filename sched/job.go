package sched

import (
	"math"
	"time"
)

// Forever is an unknown or endless length.
const Forever time.Duration = math.MaxInt64

// after adds a length to a time without overflow.
func after(t, d time.Duration) time.Duration {
	if d == Forever || t > Forever-max(d, 0) {
		return Forever
	}
	return t + d
}

// Vector is an amount of processors, memory and bandwidth.
type Vector [3]int64

func (v Vector) plus(w Vector) Vector  { return Vector{v[0] + w[0], v[1] + w[1], v[2] + w[2]} }
func (v Vector) minus(w Vector) Vector { return Vector{v[0] - w[0], v[1] - w[1], v[2] - w[2]} }
func (v Vector) least(w Vector) Vector {
	return Vector{min(v[0], w[0]), min(v[1], w[1]), min(v[2], w[2])}
}

// within ignores a shortage of what v does not ask for.
func (v Vector) within(room Vector) bool {
	return v[0] <= max(room[0], 0) && v[1] <= max(room[1], 0) && v[2] <= max(room[2], 0)
}

// Dominant returns the largest fraction that v is of any resource of whole.
func (v Vector) Dominant(whole Vector) float64 {
	share := 0.0
	for i, all := range whole {
		if all > 0 {
			share = max(share, float64(v[i])/float64(all))
		}
	}
	return share
}

var unlimited = Vector{math.MaxInt64, math.MaxInt64, math.MaxInt64}

// Job is work that needs all of its demand at once.
type Job struct {
	ID     int
	Group  string
	Demand Vector
	// Since is when it last joined the queue, on the caller's clock. ID breaks ties.
	Since time.Duration
	// Left is the work expected to be left, or Forever.
	Left time.Duration
	// Sliced says that it joined the queue because its slice was over. It matters
	// only at that very instant: the job goes behind those that arrive then, and
	// pushes nobody out.
	Sliced bool
}

// Turn is a job that holds its demand.
type Turn struct {
	Job
	// Began is when it got its room, and the time at which Left was true.
	// Neither changes while the job keeps its place.
	Began time.Duration
	// Until is the end of its slice, or Forever.
	Until time.Duration
	// Extended says that it has had rr-finish's one extension.
	Extended bool
}

// Share is a group's claim on a pool.
type Share struct {
	// Weight scales what Fair gives the group. 0 is 1.
	Weight float64
	// Quota binds under every policy, and includes Elsewhere. 0 is no limit.
	Quota Vector
	// Elsewhere is what the group holds outside this pool.
	Elsewhere Vector
	// Served is when a job of the group last began or ended a slice here. Between
	// equal shares Fair takes the group served longest ago, and then the job that
	// has waited longest. Left at 0 it starves nobody, but when there are more
	// groups than room, a group gets turns in proportion to its jobs.
	Served time.Duration
}

// Config describes a pool of room and how it is shared.
type Config struct {
	Policy   Policy
	Capacity Vector
	// Whole is what dominant shares are measured against. Zero is Capacity.
	Whole  Vector
	Shares map[string]Share
	// Quantum is the length of a slice. With 0 nothing is sliced.
	Quantum time.Duration
	// Floor is the least quantum of RRDynamic. 0 is Quantum.
	Floor time.Duration
}
