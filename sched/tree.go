package sched

import (
	"cmp"
	"slices"
	"time"
)

// WorkerTree spreads jobs over workers of unequal speed so that all end together.
// Of a Job it reads ID and Left, the length at speed 1, which must not be Forever:
// give jobs of unknown length one guess. The zero value has no workers.
type WorkerTree struct {
	workers []*worker
	// heap has the fastest worker at its root.
	heap []*worker
}

type worker struct {
	speed float64
	queue []Job
	// queued is the work in queue. until is when the job in hand should end.
	queued float64
	until  time.Duration
	busy   bool
}

// end returns when the worker should be done with all that it has.
func (w *worker) end(now time.Duration) float64 {
	inHand := time.Duration(0)
	if w.busy {
		// A job that is late is expected to be as late again, so a worker that hangs loses its queue.
		inHand = (w.until - now).Abs()
	}
	return float64(inHand) + w.queued/w.speed
}

func (w *worker) give(j Job) { w.queue, w.queued = append(w.queue, j), w.queued+float64(j.Left) }

// take removes the first job of the queue or the last.
func (w *worker) take(first bool) Job {
	var j Job
	if first {
		j, w.queue = w.queue[0], w.queue[1:]
	} else {
		j, w.queue = w.queue[len(w.queue)-1], w.queue[:len(w.queue)-1]
	}
	if w.queued -= float64(j.Left); len(w.queue) == 0 {
		w.queued = 0
	}
	return j
}

// Add puts a worker at the last leaf, sifts it up, and returns its number, counted
// from 0. Its speed is more than 0. It may join at any time, and steals its first job.
func (t *WorkerTree) Add(speed float64) int {
	w := &worker{speed: speed}
	t.workers, t.heap = append(t.workers, w), append(t.heap, w)
	for i := len(t.heap) - 1; i > 0 && t.heap[(i-1)/2].speed < speed; i = (i - 1) / 2 {
		t.heap[i], t.heap[(i-1)/2] = t.heap[(i-1)/2], w
	}
	return len(t.workers) - 1
}

// Occupy says that a worker can start nothing before a time: it is booting, or has a job from elsewhere.
func (t *WorkerTree) Occupy(number int, until time.Duration) {
	t.workers[number].busy, t.workers[number].until = true, until
}

func longestFirst(a, b Job) int { return cmp.Or(cmp.Compare(b.Left, a.Left), cmp.Compare(a.ID, b.ID)) }

// Assign deals out a batch of jobs, behind those of earlier batches. There must be a worker.
func (t *WorkerTree) Assign(jobs []Job, now time.Duration) {
	jobs = slices.Clone(jobs)
	slices.SortFunc(jobs, longestFirst)
	had := make([]int, len(t.heap))
	for i, w := range t.heap {
		had[i] = len(w.queue)
	}
	for _, j := range t.dealPaths(jobs, now) {
		var best *worker
		var soonest float64
		for _, w := range t.heap {
			if end := w.end(now) + float64(j.Left)/w.speed; best == nil || end < soonest {
				best, soonest = w, end
			}
		}
		best.give(j)
	}
	for i, w := range t.heap {
		slices.SortFunc(w.queue[had[i]:], longestFirst)
	}
}

// pathShare is the part of the batch's ideal time that the paths may fill on any worker.
// Every path ends at the root, which would otherwise have no time for the longest jobs.
const pathShare = 0.1

// dealPaths gives a group of the shortest jobs to each path from a leaf to the
// root, in rising order, and returns those left over.
func (t *WorkerTree) dealPaths(jobs []Job, now time.Duration) []Job {
	var work, speed float64
	for _, j := range jobs {
		work += float64(j.Left)
	}
	for _, w := range t.heap {
		speed += w.speed
	}
	for leaf := len(t.heap); leaf > len(t.heap)/2; leaf-- {
		for node := leaf; node > 0 && len(jobs) > 0; node /= 2 {
			w, j := t.heap[node-1], jobs[len(jobs)-1]
			if w.end(now)+float64(j.Left)/w.speed <= pathShare*work/speed {
				w.give(j)
				jobs = jobs[:len(jobs)-1]
			}
		}
	}
	return jobs
}

// Next returns a job for a worker that is idle: its own, or else one that it would
// finish sooner than the worker that has it. After false, ask again whenever a job
// ends or arrives, and now and then while any is running late.
func (t *WorkerTree) Next(number int, now time.Duration) (Job, bool) {
	w := t.workers[number]
	w.busy = false
	if len(w.queue) == 0 && !t.steal(w, now) {
		return Job{}, false
	}
	j := w.take(true)
	w.busy, w.until = true, after(now, time.Duration(float64(j.Left)/w.speed))
	return j, true
}

func (t *WorkerTree) steal(thief *worker, now time.Duration) bool {
	var victim *worker
	var latest float64
	for _, w := range t.heap {
		if len(w.queue) == 0 {
			continue
		}
		if end := w.end(now); end > latest && float64(w.queue[len(w.queue)-1].Left)/thief.speed < end {
			victim, latest = w, end
		}
	}
	if victim != nil {
		thief.give(victim.take(false))
	}
	return victim != nil
}

// LowerBound returns a time before which no schedule can end these lengths on workers
// of these speeds: the k longest jobs can at best have the k fastest workers.
func LowerBound(lengths []time.Duration, speeds []float64) time.Duration {
	lengths, speeds = slices.Sorted(slices.Values(lengths)), slices.Sorted(slices.Values(speeds))
	var work, speed, bound float64
	for k := 1; k <= len(lengths); k++ {
		if work += float64(lengths[len(lengths)-k]); k <= len(speeds) {
			speed += speeds[len(speeds)-k]
		}
		bound = max(bound, work/speed)
	}
	return time.Duration(bound)
}
