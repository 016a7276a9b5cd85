package sched

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Scheduler shares one pool of room between jobs. Its decisions follow from its
// Config and from the jobs and turns that it holds, so one that is rebuilt from
// those decides as the original would.
type Scheduler struct {
	config Config
	rule   rule
	free   Vector
	groups map[string]*lane
	common *lane
	// busy are the lanes in which jobs wait.
	busy []*lane
	// unfit are larger than the pool or than their quota. They wait, and block nobody.
	unfit []Job
	turns map[int]*entry
	// ends are the turns in the order in which they should give their room back.
	ends   []end
	median median
	// smallest is no more than any job's demand. It only saves looking for a job that fits.
	smallest Vector
	passed   []*entry
}

// How many jobs that cannot start are looked past in one round: for want of room,
// and in each group for want of quota.
const (
	mostBlocked   = 32
	mostOverQuota = 8
)

// New returns a Scheduler with no jobs. A policy that it does not know is FCFS.
func New(c Config) *Scheduler {
	c.Whole, c.Floor = cmp.Or(c.Whole, c.Capacity), cmp.Or(c.Floor, c.Quantum)
	s := &Scheduler{
		config: c, rule: c.Policy.rule(), free: c.Capacity, smallest: unlimited,
		groups: map[string]*lane{}, common: &lane{slicedAt: math.MinInt64}, turns: map[int]*entry{},
	}
	s.rule.slices = s.rule.slices && c.Quantum > 0
	return s
}

func (s *Scheduler) lane(group string) *lane {
	if l := s.groups[group]; l != nil {
		return l
	}
	l, share := s.common, s.config.Shares[group]
	if s.rule.shares || share.Quota != (Vector{}) {
		l = &lane{Share: share, slicedAt: math.MinInt64}
	}
	if share.Quota != (Vector{}) {
		l.sizes = map[Vector]int{}
	}
	s.groups[group] = l
	return l
}

// Wait puts a job in the queue. No two jobs may have one ID.
func (s *Scheduler) Wait(j Job) { s.wait(j, s.lane(j.Group)) }

func (s *Scheduler) wait(j Job, l *lane) {
	if !j.Demand.within(s.config.Capacity) || !j.Demand.within(l.allowance(Vector{})) {
		s.unfit = append(s.unfit, j)
		return
	}
	if l.count == 0 {
		s.busy = append(s.busy, l)
	}
	l.join(s.enter(Turn{Job: j}, l), s.rule)
	s.smallest = s.smallest.least(j.Demand)
}

// Running records a turn that is under way, whether or not there is room for it.
func (s *Scheduler) Running(t Turn) { s.hold(s.enter(t, s.lane(t.Group))) }

func (s *Scheduler) enter(t Turn, l *lane) *entry {
	e := &entry{Turn: t, lane: l}
	if s.rule.median && e.Left != Forever {
		s.median.add(e)
	}
	return e
}

func (s *Scheduler) hold(e *entry) {
	e.state, s.turns[e.ID] = running, e
	s.free, e.lane.held = s.free.minus(e.Demand), e.lane.held.plus(e.Demand)
	s.expect(e)
}

// Finish frees the room of a running job.
func (s *Scheduler) Finish(id int) {
	e := s.turns[id]
	if e == nil {
		return
	}
	delete(s.turns, id)
	s.forget(e)
	e.state = left
	s.free, e.lane.held = s.free.plus(e.Demand), e.lane.held.minus(e.Demand)
	if s.rule.median && e.Left != Forever {
		s.median.remove(e)
	}
}

// Served returns the group's Share.Served as it is now, for a caller that rebuilds the state.
func (s *Scheduler) Served(group string) time.Duration { return s.lane(group).Served }

// Admit starts the jobs that may start now, and returns their turns in order.
// The first job that cannot start is the head, and no later one may delay it.
//
// allowed may be nil. It is asked last, and its yes is binding. A job that it refuses counts as blocked.
func (s *Scheduler) Admit(now time.Duration, allowed func(Job) bool) []Turn {
	var turns []Turn
	var head reservation
	defer s.endRound()
	for blocked := 0; blocked < mostBlocked && s.smallest.within(s.free); {
		e := s.next(now, (*lane).open)
		if e == nil {
			break
		}
		if !e.Demand.within(e.lane.room()) {
			s.pass(e)
			e.lane.misses++
			e.lane.closeFor(e, now)
			continue
		}
		t := Turn{Job: e.Job, Began: now, Until: after(now, s.quantum())}
		if e.Demand.within(s.free) && s.spares(&head, t) && (allowed == nil || allowed(e.Job)) {
			head.book(t, s.endOf(t))
			s.start(e, t)
			turns = append(turns, t)
			continue
		}
		s.pass(e)
		if blocked++; head.job == nil {
			head.job = e
		} else if s.rule.shares {
			e.lane.closeFor(e, now)
		}
	}
	return turns
}

func (l *lane) open() bool { return l.misses < mostOverQuota && !l.capped() }

// closeFor ends the group's round if the job that it could not start is overdue.
// Otherwise its own smaller jobs could use up its quota or its share for ever.
func (l *lane) closeFor(e *entry, now time.Duration) {
	if e.due() <= now {
		l.misses = mostOverQuota
	}
}

func (s *Scheduler) start(e *entry, t Turn) {
	l := e.lane
	if l.leave(e); l.count == 0 {
		s.busy, l.misses = slices.DeleteFunc(s.busy, func(b *lane) bool { return b == l }), 0
	}
	e.Turn, l.Served = t, t.Began
	s.hold(e)
}

func (s *Scheduler) pass(e *entry) { e.state, s.passed = passed, append(s.passed, e) }

func (s *Scheduler) endRound() {
	if len(s.passed) == 0 {
		return
	}
	for _, e := range s.passed {
		e.state, e.lane.misses = waiting, 0
		e.lane.byRank.restore()
		e.lane.byDue.restore()
	}
	s.passed = s.passed[:0]
}

// next returns the job whose turn it is among the lanes that are open, or nil.
func (s *Scheduler) next(now time.Duration, open func(*lane) bool) *entry {
	var best item
	var least float64
	for _, l := range s.busy {
		it := l.front(now)
		if it.entry == nil || !open(l) {
			continue
		}
		share := 0.0
		if s.rule.shares {
			share, it.rank = s.claim(it.entry, now), l.Served
		}
		if best.entry == nil || share < least || share == least && it.before(&best) {
			best, least = it, share
		}
	}
	return best.entry
}

// claim returns the share by which a waiting job is ranked. What its group holds
// elsewhere is overlooked once the job is overdue, or it might never run here.
func (s *Scheduler) claim(e *entry, now time.Duration) float64 {
	if e.lane.held == (Vector{}) && e.due() <= now {
		return 0
	}
	return s.share(e.lane, e.lane.held)
}

func (s *Scheduler) share(l *lane, held Vector) float64 {
	return held.plus(l.Elsewhere).Dominant(s.config.Whole) / cmp.Or(l.Weight, 1)
}

// Queue returns the jobs that wait, in the order in which they would go were
// there room and quota for all. Those that can never fit come last.
func (s *Scheduler) Queue(now time.Duration) []Job {
	type standing struct {
		held   Vector
		served time.Duration
	}
	var was []standing
	for _, l := range s.busy {
		was = append(was, standing{l.held, l.Served})
	}
	var jobs []Job
	all := func(*lane) bool { return true }
	for e := s.next(now, all); e != nil; e = s.next(now, all) {
		jobs = append(jobs, e.Job)
		s.pass(e)
		e.lane.held, e.lane.Served = e.lane.held.plus(e.Demand), now
	}
	s.endRound()
	for i, l := range s.busy {
		l.held, l.Served = was[i].held, was[i].served
	}
	slices.SortFunc(s.unfit, func(a, b Job) int { return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.ID, b.ID)) })
	return append(jobs, s.unfit...)
}
