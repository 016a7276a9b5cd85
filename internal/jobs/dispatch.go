package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"vclab/internal/guest"
	"vclab/sched"
)

const (
	// MaxTries is how many workers one job may kill.
	MaxTries = 3
	// maxStrikes failures in a row drop a worker.
	maxStrikes = 3
	rest       = 2 * time.Second
	// tick is how often idle workers look for a late one to steal from.
	tick = 500 * time.Millisecond
)

// Options are for Dispatch.
type Options struct {
	// Reuse keeps a worker open between jobs.
	Reuse bool
	// Ended, if set, is given each result as it comes, one at a time. An error ends the run.
	// The Report has only the Brief of one that it has taken.
	Ended func(Job, Result) error
}

// dispatcher has one goroutine that decides. Each call of a worker has another, which sends back what is to follow.
type dispatcher struct {
	Options
	ctx   context.Context
	stop  context.CancelCauseFunc
	began time.Time

	jobs    []Job
	results []Result
	// fresh marks the jobs that are in the tree; again has those whose worker died. waiting counts both.
	fresh   []bool
	again   []int
	waiting int

	workers []*worker
	tree    sched.WorkerTree
	pace    pace
	// usual is what a job of unknown length cost when the tree was dealt.
	usual float64

	sequels chan func()
	calls   int
	// peak is the most jobs that ran at once.
	peak int
}

// Dispatch runs jobs until each has a result, no worker is left, or ctx ends. When it
// returns, every worker is closed. The report holds even if there is an error.
func Dispatch(ctx context.Context, jobs []Job, workers []Worker, o Options) (Report, error) {
	d := &dispatcher{Options: o, began: time.Now(), jobs: jobs, fresh: slices.Repeat([]bool{true}, len(jobs)), waiting: len(jobs), sequels: make(chan func())}
	d.ctx, d.stop = context.WithCancelCause(ctx)
	defer d.stop(nil)
	for _, j := range jobs {
		if d.results = append(d.results, Result{Name: j.Name, Status: NotRun}); j.Estimate > 0 {
			d.pace.given.add(j.Estimate)
		}
	}
	for _, w := range workers {
		d.workers = append(d.workers, &worker{Worker: w, name: w.Name(), nominal: w.Speed()})
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for d.advance() {
		select {
		case sequel := <-d.sequels:
			d.calls--
			sequel()
		case <-ticker.C:
		}
	}
	return d.report(), context.Cause(d.ctx)
}

func (d *dispatcher) now() time.Duration { return time.Since(d.began) }

func (d *dispatcher) wanted() bool { return d.waiting > 0 && d.ctx.Err() == nil }

func (d *dispatcher) count(states ...state) (n int) {
	for _, w := range d.workers {
		if slices.Contains(states, w.state) {
			n++
		}
	}
	return n
}

// advance starts all that can be started, and returns whether anything is left to wait for.
func (d *dispatcher) advance() bool {
	fastest := slices.Clone(d.workers)
	slices.SortStableFunc(fastest, func(a, b *worker) int { return cmp.Compare(d.pace.speed(b), d.pace.speed(a)) })
	coming := 0
	for _, w := range fastest {
		if w.state != running && d.counted(w) {
			coming++
		}
	}
	for _, w := range fastest {
		if w.state == down && d.wanted() && !w.dropped() && d.now() >= w.restUntil && coming < d.waiting {
			d.open(w)
			coming++
		}
	}
	for _, w := range fastest {
		if w.state == idle && d.wanted() {
			if id, ok := d.next(w); ok {
				d.run(w, id)
			}
		}
	}
	for _, w := range fastest {
		switch {
		case d.wanted():
		case w.state == idle:
			d.close(w)
		case w.state == opening:
			w.abandon()
		}
	}
	return d.calls > 0 || d.wanted() && slices.ContainsFunc(d.workers, func(w *worker) bool { return !w.dropped() })
}

// call puts a worker in a state for as long as do takes. What do returns is run by the goroutine that decides.
func (d *dispatcher) call(w *worker, s state, do func() func()) {
	w.state, w.since = s, d.now()
	d.occupy(w)
	d.calls++
	go func() { d.sequels <- do() }()
}

func (d *dispatcher) open(w *worker) {
	ctx, abandon := context.WithCancel(d.ctx)
	w.abandon = abandon
	d.call(w, opening, func() func() {
		err := w.Open(ctx)
		return func() {
			defer abandon()
			switch took := d.now() - w.since; {
			case err == nil:
				// A wait for room says nothing of how long a start takes.
				if d.pace.open.n == 0 || took <= d.pace.patience() {
					d.pace.open.add(took)
				}
				w.state, w.nominal = idle, w.Speed()
			case ctx.Err() != nil:
				w.state = down
			default:
				w.state, w.restUntil = down, d.now()+rest
				w.strikes, w.trouble = append(w.strikes, noJob), err.Error()
			}
		}
	})
}

func (d *dispatcher) close(w *worker) {
	d.call(w, closing, func() func() {
		err := w.Close()
		return func() {
			if w.state, w.left = down, ""; err != nil {
				w.left = err.Error()
				return
			}
			if w.proven {
				d.pace.close.add(d.now() - w.since)
				if d.wanted() {
					d.open(w)
				}
			}
		}
	})
}

func (d *dispatcher) run(w *worker, id int) {
	w.job = id
	d.waiting--
	d.call(w, running, func() func() {
		started := time.Now()
		r, err := w.Run(d.ctx, d.jobs[id])
		r.Started, r.Ended = started, time.Now()
		return func() {
			w.state, w.proven = idle, err == nil
			switch {
			case err == nil:
				d.pace.learn(w, d.jobs[id], r)
				w.jobs, w.strikes, w.trouble = w.jobs+1, nil, ""
				r.Worker, r.Tries, r.Seconds = w.name, d.results[id].Tries+1, r.Ended.Sub(started).Seconds()
				d.end(id, r)
			case errors.Is(err, guest.ErrNoRoom):
				// No other worker would do better, and no later job.
				d.stop(fmt.Errorf("fetch the files of %s: %w", d.jobs[id].Name, err))
			case d.ctx.Err() == nil:
				d.died(w, id, err)
			}
			// What timed out may have left anything running.
			if !d.Reuse || err != nil || r.Status == TimedOut {
				d.close(w)
			}
		}
	})
	d.peak = max(d.peak, d.count(running))
}

func (d *dispatcher) died(w *worker, id int, cause error) {
	r := &d.results[id]
	r.Tries, r.Deaths = r.Tries+1, append(r.Deaths, Death{w.name, cause.Error()})
	if w.trouble = cause.Error(); !slices.Contains(w.strikes, id) {
		w.strikes = append(w.strikes, id)
	}
	if r.Tries < MaxTries {
		d.again = append(d.again, id)
		d.waiting++
		return
	}
	// The job is to blame, and not those that it killed.
	for _, o := range d.workers {
		if o.strikes = slices.DeleteFunc(o.strikes, func(job int) bool { return job == id }); len(o.strikes) == 0 {
			o.trouble = ""
		}
	}
	d.end(id, Result{Status: Lost, Tries: r.Tries, Ended: time.Now()})
}

func (d *dispatcher) end(id int, r Result) {
	r.Name, r.Deaths = d.jobs[id].Name, d.results[id].Deaths
	if d.results[id] = r; d.Ended == nil {
		return
	}
	if err := d.Ended(d.jobs[id], r); err != nil {
		d.stop(err)
		return
	}
	d.results[id] = r.Brief()
}

func (d *dispatcher) report() Report {
	report := Report{Results: d.results}
	speedOf := map[string]float64{}
	var speeds []float64
	for _, w := range d.workers {
		if w.jobs > 0 {
			speedOf[w.name], speeds = d.pace.speed(w), append(speeds, d.pace.speed(w))
		}
	}
	slices.Sort(speeds)
	for _, w := range d.workers {
		part := WorkerReport{Name: w.name, Jobs: w.jobs, Trouble: w.trouble, Dropped: w.dropped(), Left: w.left}
		if w.jobs > 0 {
			part.Speed = speedOf[w.name] / speeds[len(speeds)-1]
		}
		report.Workers = append(report.Workers, part)
	}
	var work []time.Duration
	for _, r := range d.results {
		if r.Status != NotRun {
			report.Makespan = max(report.Makespan, r.Ended.Sub(d.began))
		}
		if r.Status.Final() {
			work = append(work, scale(r.Ended.Sub(r.Started), speedOf[r.Worker]))
		}
	}
	// Workers that took turns in one place count as one.
	report.LowerBound = sched.LowerBound(work, speeds[max(0, len(speeds)-d.peak):])
	return report
}
