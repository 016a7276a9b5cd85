package jobs

import (
	"context"
	"time"
)

// Worker is somewhere to run jobs. Its methods are called one at a time.
type Worker interface {
	Name() string
	// Speed is what is known beforehand of its speed beside the others'. It is more than 0.
	Speed() float64
	// Open returns once it is ready and holds nothing of any job. It may wait for room.
	Open(ctx context.Context) error
	// Run sets a result's status and output. An error means that the worker died, and says nothing of the job.
	Run(ctx context.Context, j Job) (Result, error)
	// Close follows every Open that succeeded.
	Close() error
}

type state int

const (
	down state = iota
	opening
	idle
	running
	closing
)

// noJob is the strike of a worker that could not be opened.
const noJob = -1

// worker is the dispatcher's view of a Worker. Times count from the start of the run.
type worker struct {
	Worker
	name    string
	nominal float64
	record

	state state
	since time.Duration
	// job is the one that it is running.
	job int
	// abandon gives up opening it.
	abandon context.CancelFunc
	// proven is set while its last job ended with a result.
	proven bool
	// strikes are the jobs that it has died under since it last finished one, and its failures to open.
	strikes   []int
	restUntil time.Duration

	// dealt is the speed at which it is in the tree, or 0 if it is not, and number its place there.
	dealt  float64
	number int

	jobs          int
	trouble, left string
}

func (w *worker) dropped() bool { return len(w.strikes) >= maxStrikes }
