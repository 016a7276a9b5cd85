package sim

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"vclab/sched"
)

// progress is how far a job has got.
type progress struct {
	// left is its work at speed 1, as of the beginning of its turn.
	left time.Duration
	// start is when it first ran, or none, and ran is for how long it has.
	start, end, ran time.Duration
	// slot is the first of those of its latest turn, and held counts them.
	slot, held int
}

// run is one simulation. A job's ID is its place in the order of arrival.
type run struct {
	Config
	jobs     []Job
	progress []progress
	room     slots
	agenda   agenda
	now      time.Duration
	arrived  int

	switches, turns int
	// worked and switching are in slot-nanoseconds.
	worked, switching float64
	trace             [][]Stint
}

func byArrival(a, b Job) int { return cmp.Compare(a.Arrival, b.Arrival) }

// Sorted returns the jobs in the order of arrival. Those that arrive together keep their order.
func Sorted(jobs []Job) []Job {
	if slices.IsSortedFunc(jobs, byArrival) {
		return jobs
	}
	// A stable sort in place is several times slower on a million jobs.
	type key struct {
		arrival time.Duration
		index   int
	}
	keys := make([]key, len(jobs))
	for i, j := range jobs {
		keys[i] = key{j.Arrival, i}
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(a.arrival, b.arrival), cmp.Compare(a.index, b.index)) })
	sorted := make([]Job, len(jobs))
	for i, k := range keys {
		sorted[i] = jobs[k.index]
	}
	return sorted
}

// Run simulates the jobs until all are done. It refuses what Check refuses.
func Run(ctx context.Context, jobs []Job, c Config) (Result, error) {
	c.Policy = cmp.Or(c.Policy, sched.FCFS)
	if err := c.Check(jobs); err != nil {
		return Result{}, err
	}
	r := &run{Config: c, jobs: Sorted(jobs), progress: make([]progress, len(jobs)), room: newSlots(c), trace: make([][]Stint, min(c.Trace, len(jobs)))}
	for i, j := range r.jobs {
		r.progress[i] = progress{left: j.Burst, start: none, slot: none}
	}
	step := r.queueing()
	if c.onTree() {
		step = r.dealing()
	}
	for i := 0; r.advance(); i++ {
		if r.now > maxClock {
			return Result{}, errors.New("the jobs would run for more than 150 years; give more slots or fewer jobs")
		}
		if i%1024 == 0 && ctx.Err() != nil {
			return Result{}, ctx.Err()
		}
		step()
	}
	return r.result(), nil
}

// advance moves the clock to the next thing that happens, if anything does.
func (r *run) advance() bool {
	r.now = sched.Forever
	if r.arrived < len(r.jobs) {
		r.now = r.jobs[r.arrived].Arrival
	}
	if len(r.agenda) > 0 {
		r.now = min(r.now, r.agenda[0].at)
	}
	return r.now != sched.Forever
}

func (r *run) due() bool { return len(r.agenda) > 0 && r.agenda[0].at == r.now }

func (r *run) arrival() (sched.Job, bool) {
	if r.arrived == len(r.jobs) || r.jobs[r.arrived].Arrival > r.now {
		return sched.Job{}, false
	}
	id, j := r.arrived, r.jobs[r.arrived]
	r.arrived++
	return sched.Job{ID: id, Group: j.Lab, Demand: sched.Vector{int64(max(j.Slots, 1))}, Since: j.Arrival, Left: j.Burst}, true
}

// queueing returns what happens at each instant when the jobs wait in one queue.
func (r *run) queueing() func() {
	s := r.scheduler(labsOf(r.jobs))
	return func() {
		for r.due() && r.agenda[0].done {
			e := r.agenda.pop()
			s.Finish(e.job)
			r.stop(e)
		}
		for j, ok := r.arrival(); ok; j, ok = r.arrival() {
			s.Wait(j)
		}
		for r.due() {
			e := r.agenda.pop()
			if next, keeps := s.Expire(e.job, r.now); keeps {
				r.expect(next)
			} else {
				r.stop(e)
			}
		}
		turns := s.Admit(r.now, nil)
		// A job that is chosen again stays where it is, so those choose first.
		for _, t := range turns {
			p := &r.progress[t.ID]
			p.slot, p.held = r.room.reclaim(t.ID, p.slot)
		}
		for _, t := range turns {
			r.dispatch(s, t)
		}
	}
}

func (r *run) dispatch(s *sched.Scheduler, t sched.Turn) {
	p, switches := &r.progress[t.ID], 0
	for ; p.held < int(t.Demand[0]); p.held++ {
		slot := r.room.best()
		if r.room.take(slot, t.ID, p.slot) {
			switches++
		}
		p.slot = slot
	}
	if cost := r.begin(t.ID, switches); cost > 0 {
		t = s.Delay(t.ID, cost)
	}
	if r.room.unequal {
		// Only now is it known how long the job will take.
		t.Left = r.remaining(p)
		s.Finish(t.ID)
		s.Running(t)
	}
	r.expect(t)
}

// dealing returns what happens at each instant when each worker has a queue of its own.
func (r *run) dealing() func() {
	var tree sched.WorkerTree
	for _, speed := range r.Speeds {
		tree.Add(speed)
	}
	var batch []sched.Job
	queued := 0
	offer := func(worker int) {
		if j, ok := tree.Next(worker, r.now); ok {
			p, switches := &r.progress[j.ID], 0
			if p.slot, p.held = worker, 1; r.room.take(worker, j.ID, none) {
				switches++
			}
			queued--
			r.expect(sched.Turn{Job: j, Began: r.now + r.begin(j.ID, switches), Until: sched.Forever})
		}
	}
	return func() {
		for r.due() {
			e := r.agenda.pop()
			r.stop(e)
			offer(r.progress[e.job].slot)
		}
		batch = batch[:0]
		for j, ok := r.arrival(); ok; j, ok = r.arrival() {
			batch = append(batch, j)
		}
		if queued += len(batch); len(batch) > 0 {
			tree.Assign(batch, r.now)
		}
		for worker := range r.Speeds {
			if queued > 0 && r.room.all[worker].free {
				offer(worker)
			}
		}
	}
}

// begin counts a turn and returns how long its switches take. A job's slots all switch at once.
func (r *run) begin(job, switches int) (cost time.Duration) {
	p := &r.progress[job]
	if switches > 0 {
		cost = r.SwitchCost
	} else if p.start == none {
		cost = r.StartCost
	}
	if cost > 0 {
		r.record(job, Stint{r.now, r.now + cost, Switching})
	}
	if p.start == none {
		p.start = r.now + cost
	}
	r.turns, r.switches = r.turns+1, r.switches+switches
	r.switching += float64(cost) * float64(p.held)
	return cost
}

// remaining returns how long the job needs on the slot that it has.
func (r *run) remaining(p *progress) time.Duration {
	if !r.room.unequal {
		return p.left
	}
	return max(time.Duration(math.Round(float64(p.left)/r.room.all[p.slot].speed)), 1)
}

func (r *run) expect(t sched.Turn) {
	done := t.Began + r.remaining(&r.progress[t.ID])
	r.agenda.push(event{at: min(done, t.Until), began: t.Began, job: t.ID, done: done <= t.Until})
}

// stop ends a turn.
func (r *run) stop(e event) {
	p, ran := &r.progress[e.job], r.now-e.began
	if r.room.unequal {
		p.left -= max(time.Duration(math.Round(float64(ran)*r.room.all[p.slot].speed)), 1)
	} else {
		p.left -= ran
	}
	p.ran, p.end = p.ran+ran, r.now
	r.worked += float64(ran) * float64(p.held)
	r.room.release(p.slot)
	r.record(e.job, Stint{e.began, r.now, Running})
}
