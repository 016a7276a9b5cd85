package jobs

import (
	"cmp"
	"time"
)

// mean is of durations. It is 0 until there is one.
type mean struct {
	sum time.Duration
	n   int
}

func (m *mean) add(d time.Duration) { m.sum, m.n = m.sum+d, m.n+1 }

func (m mean) value() time.Duration { return m.sum / time.Duration(max(m.n, 1)) }

// record compares the estimates of some jobs with the time that they took.
type record struct {
	estimated, took float64
}

// pace is what a run has learnt about how long things take.
type pace struct {
	open, close mean
	// given is of the file's estimates, and unestimated of the work that jobs without one turned out to be.
	given, unestimated mean
	// all has the times as they would be on a worker of nominal speed 1.
	all     record
	typical mean
}

// learn takes in a job that ran to its end.
func (p *pace) learn(w *worker, j Job, r Result) {
	took := r.Ended.Sub(r.Started)
	switch {
	case j.Estimate == 0:
		p.unestimated.add(scale(took, p.speed(w)))
	case r.Status == OK && took > 0: // one that failed may have stopped anywhere
		w.estimated, w.took = w.estimated+float64(j.Estimate), w.took+float64(took)
		p.all.estimated, p.all.took = p.all.estimated+float64(j.Estimate), p.all.took+float64(took)*w.nominal
		p.typical.add(took)
	}
}

// speed is the estimated work that a worker does in a unit of time. Its nominal
// speed counts for half a job, so that one wrong estimate does not condemn it.
func (p *pace) speed(w *worker) float64 {
	if p.typical.n == 0 {
		return w.nominal
	}
	weight := float64(p.typical.value()) / 2
	return (w.estimated + weight*w.nominal*p.all.estimated/p.all.took) / (w.took + weight)
}

// guess is the length of a job that has no estimate.
func (p *pace) guess() time.Duration {
	return cmp.Or(p.unestimated.value(), p.given.value(), time.Minute)
}

func (p *pace) length(j Job) time.Duration { return cmp.Or(j.Estimate, p.guess()) }

// patience is for how long work is kept for a worker that is starting. One that takes longer probably has no room.
func (p *pace) patience() time.Duration {
	return 2*cmp.Or(p.open.value(), time.Minute) + time.Second
}

func scale(d time.Duration, by float64) time.Duration { return time.Duration(float64(d) * by) }

// drifted is whether a figure has changed enough to be worth dealing again.
func drifted(was, is float64) bool { return is > 1.05*was || was > 1.05*is }
