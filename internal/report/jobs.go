package report

import (
	"cmp"
	"slices"
	"time"

	"vclab/internal/reconcile"
	"vclab/sched"
)

// job is the turns of one batch job, in order.
type job []*Turn

func jobsOf(turns []*Turn) (jobs []job) {
	type key struct {
		pod     string
		arrived int64
	}
	index := map[key]int{}
	for _, t := range turns {
		k := key{t.Pod, t.Arrived.UnixNano()}
		i, ok := index[k]
		if !ok {
			i, index[k], jobs = len(jobs), len(jobs), append(jobs, nil)
		}
		jobs[i] = append(jobs[i], t)
	}
	for _, j := range jobs {
		slices.SortFunc(j, func(a, b *Turn) int { return a.Granted.Compare(b.Granted) })
	}
	slices.SortFunc(jobs, func(a, b job) int {
		return cmp.Or(a[0].Arrived.Compare(b[0].Arrived), a[0].Granted.Compare(b[0].Granted), cmp.Compare(a[0].Pod, b[0].Pod))
	})
	return jobs
}

// run sums a job up as one start, whose dispatch is put off by all the time that it was sliced out.
func (j job) run() run {
	first, last := j[0], j[len(j)-1]
	r := run{cause: reconcile.Batch, arrived: nanos(first.Arrived), dispatched: never, ready: never, released: never, weight: first.Share + first.Scarcity}
	var waited int64
	for _, t := range j {
		r.ready = min(r.ready, nanos(t.Ready))
		waited += max(t.waitEnded()-nanos(t.Queued), 0)
	}
	if last.Final {
		r.dispatched, r.released = r.arrived+waited, nanos(last.Ended)
	}
	return r
}

// waitEnded is when the pod began to run, or else when it was given up.
func (t *Turn) waitEnded() int64 { return nanos(cmp.Or(t.Began, t.Ended)) }

// Workload is what a site was asked to do, in a simulator's terms.
type Workload struct {
	// Jobs are in the order of arrival.
	Jobs []Job
	// Slots is the most that ran at once.
	Slots int
	// SwitchCost and StartCost, which is that of a first turn, are 0 if none was measured.
	// They are means, because a job's wait is a sum of them.
	SwitchCost, StartCost time.Duration
}

// Job is one batch job or request. One that is not over has the Burst that it has had so far.
type Job struct {
	Lab     string
	Arrived time.Time
	Burst   time.Duration
}

// Workload returns the batch jobs that arrived and ran in the period or, if there are none, the requests.
func (h History) Workload(p Period) Workload {
	var w Workload
	var turns []*Turn
	var costs, starts []time.Duration
	for i := range h.Turns {
		t := &h.Turns[i]
		if p.Holds(t.Arrived) {
			turns = append(turns, t)
		}
		if cost := t.Cost(); cost > 0 {
			costs = append(costs, cost)
		} else if !t.Resumed && !t.Began.IsZero() {
			starts = append(starts, t.Began.Sub(t.Granted))
		}
	}
	var running []stretch
	add := func(lab string, arrived time.Time, spells ...stretch) {
		var burst time.Duration
		for _, s := range spells {
			if d := p.overlap(s.from, s.to); d > 0 {
				burst, running = burst+d, append(running, s)
			}
		}
		if burst > 0 {
			w.Jobs = append(w.Jobs, Job{lab, arrived, burst})
		}
	}
	for _, j := range jobsOf(turns) {
		var spells []stretch
		for _, t := range j {
			spells = append(spells, stretch{from: nanos(t.Began), to: nanos(t.Ended)})
		}
		add(j[0].Lab, j[0].Arrived, spells...)
	}
	if len(w.Jobs) == 0 {
		for _, r := range requests(h.Boots) {
			if p.Holds(r.dated()) {
				add(r.lab, r.dated(), stretch{from: r.dispatched, to: r.released})
			}
		}
	}
	w.Slots, w.SwitchCost, w.StartCost = mostAtOnce(running), sched.Summarise(costs).Mean, sched.Summarise(starts).Mean
	return w
}

// request is a run that a person asked for.
type request struct {
	run
	pod, lab string
	share    float64
}

// requests are in the order of arrival.
func requests(boots []Boot) (all []request) {
	type key struct {
		pod string
		at  int64
	}
	together := map[key][]*Boot{}
	for i := range boots {
		if b := &boots[i]; b.Cause == reconcile.OnRequest {
			k := key{b.Pod, b.Requested.UnixNano()}
			together[k] = append(together[k], b)
		}
	}
	for _, machines := range together {
		r, b := newRun(machines, nil), machines[0]
		all = append(all, request{r, b.Pod, b.Lab, r.weight - b.Scarcity})
	}
	slices.SortFunc(all, func(a, b request) int {
		return cmp.Or(cmp.Compare(a.arrived, b.arrived), cmp.Compare(a.dispatched, b.dispatched), cmp.Compare(a.pod, b.pod))
	})
	return all
}

func mostAtOnce(spells []stretch) (most int) {
	var starts, ends []int64
	for _, s := range spells {
		starts, ends = append(starts, s.from), append(ends, s.to)
	}
	slices.Sort(starts)
	slices.Sort(ends)
	ended := 0
	for i, at := range starts {
		for ends[ended] <= at {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}
