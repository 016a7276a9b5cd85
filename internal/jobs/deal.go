package jobs

import (
	"slices"
	"time"

	"vclab/sched"
)

// counted is whether a worker can be expected to take more jobs.
func (d *dispatcher) counted(w *worker) bool {
	switch w.state {
	case idle, running:
		return true
	case opening:
		return len(w.strikes) == 0 && d.now()-w.since <= d.pace.patience()
	case closing:
		return w.proven && d.now()-w.since <= d.pace.patience()+2*d.pace.close.value()
	}
	return false
}

// turnover is the time that a worker needs between two jobs.
func (d *dispatcher) turnover() time.Duration {
	if d.Reuse {
		return 0
	}
	return d.pace.close.value() + d.pace.open.value()
}

// freeAt is when a worker that is not idle should be.
func (d *dispatcher) freeAt(w *worker) time.Duration {
	switch w.state {
	case running:
		return w.since + scale(d.pace.length(d.jobs[w.job]), 1/d.pace.speed(w)) + d.turnover()
	case closing:
		return w.since + d.turnover()
	}
	return w.since + d.pace.open.value()
}

// deal builds the tree again if workers have come or gone, or their speeds are not what they
// were thought to be. Smaller errors are left to stealing.
func (d *dispatcher) deal() {
	speed := func(w *worker) float64 {
		if !d.counted(w) {
			return 0
		}
		return d.pace.speed(w)
	}
	usual := float64(d.pace.guess() + d.turnover())
	if !drifted(d.usual, usual) && !slices.ContainsFunc(d.workers, func(w *worker) bool { return drifted(w.dealt, speed(w)) }) {
		return
	}
	d.tree, d.usual = sched.WorkerTree{}, usual
	var total, members float64
	for _, w := range d.workers {
		if w.dealt = speed(w); w.dealt > 0 {
			w.number, total, members = d.tree.Add(w.dealt), total+w.dealt, members+1
			d.occupy(w)
		}
	}
	var queue []sched.Job
	for id, waits := range d.fresh {
		if waits {
			queue = append(queue, sched.Job{ID: id, Left: d.pace.length(d.jobs[id]) + scale(d.turnover(), total/members)})
		}
	}
	d.tree.Assign(queue, d.now())
}

func (d *dispatcher) occupy(w *worker) {
	if w.dealt > 0 && w.state != idle {
		d.tree.Occupy(w.number, d.freeAt(w))
	}
}

// trial returns the shortest job for a worker that has yet to show its speed, if there are jobs to
// spare. The longest would otherwise go to a slow one as likely as not, and decide when all ends.
func (d *dispatcher) trial(w *worker) (shortest int, ok bool) {
	if w.jobs > 0 || len(d.workers) == 1 || d.waiting <= 2*d.count(opening, idle, running, closing) {
		return 0, false
	}
	for id, j := range d.jobs {
		if d.fresh[id] && j.Estimate > 0 && (!ok || j.Estimate < d.jobs[shortest].Estimate) {
			shortest, ok = id, true
		}
	}
	return shortest, ok
}

// next takes a job for an idle worker. One whose worker died comes first, and goes elsewhere if it can.
func (d *dispatcher) next(w *worker) (int, bool) {
	for i, id := range d.again {
		untried := func(o *worker) bool {
			return !slices.ContainsFunc(d.results[id].Deaths, func(death Death) bool { return death.Worker == o.name })
		}
		if untried(w) || !slices.ContainsFunc(d.workers, func(o *worker) bool { return d.counted(o) && untried(o) }) {
			d.again = slices.Delete(d.again, i, i+1)
			return id, true
		}
	}
	if id, ok := d.trial(w); ok {
		d.fresh[id], d.usual = false, 0 // the tree must be dealt without it
		return id, true
	}
	d.deal()
	j, ok := d.tree.Next(w.number, d.now())
	if ok {
		d.fresh[j.ID] = false
	}
	return j.ID, ok
}
