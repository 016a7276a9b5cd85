package sched

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// quantum returns the length of a slice that begins now.
func (s *Scheduler) quantum() time.Duration {
	if !s.rule.slices {
		return Forever
	}
	if d, known := s.median.value(); known {
		return max(d, s.config.Floor)
	}
	return s.config.Quantum
}

// Over returns the jobs whose slices are over, in the order in which to Expire
// them: when only some need give way, it should be those that have run longest.
func (s *Scheduler) Over(now time.Duration) []int {
	var ids []int
	for id, e := range s.turns {
		if e.Until <= now {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b int) int { return cmp.Or(cmp.Compare(s.turns[a].Began, s.turns[b].Began), cmp.Compare(a, b)) })
	return ids
}

// Expire ends a running job's slice. Either it keeps its place, and next has a new
// Until, or it goes to the back of the queue as next.Job. One that has outlived its
// estimate goes there with Forever left. The next Admit may well choose it again,
// and then it need not stop.
func (s *Scheduler) Expire(id int, now time.Duration) (next Turn, keeps bool) {
	e := s.turns[id]
	if e == nil {
		return Turn{}, false
	}
	next, e.lane.Served = e.Turn, now
	if extends := s.extends(next, now); extends || !s.rule.slices || !s.wanted(e, now) {
		next.Until, next.Extended = after(now, s.quantum()), next.Extended || extends
		s.replace(e, next)
		return next, true
	}
	s.Finish(id)
	j := next.Job
	if j.Left != Forever {
		j.Left -= max(now-next.Began, 0)
	}
	if j.Left <= 0 {
		j.Left = Forever
	}
	j.Since, j.Sliced = now, true
	s.wait(j, e.lane)
	return Turn{Job: j}, false
}

// Delay puts off the beginning of a turn, and its end, by the time that a switch takes.
func (s *Scheduler) Delay(id int, by time.Duration) Turn {
	e := s.turns[id]
	if e == nil {
		return Turn{}
	}
	t := e.Turn
	t.Began, t.Until = after(t.Began, by), after(t.Until, by)
	s.replace(e, t)
	return t
}

func (s *Scheduler) replace(e *entry, t Turn) {
	s.forget(e)
	e.Turn = t
	s.expect(e)
}

// extends reports whether a slice that ends at the given time earns one more.
func (s *Scheduler) extends(t Turn, at time.Duration) bool {
	return s.rule.extends && s.rule.slices && !t.Extended && t.Left != Forever &&
		after(t.Began, t.Left) <= after(at, s.config.Quantum)
}

// wanted reports whether a job with a better claim waits for e's room or its quota.
func (s *Scheduler) wanted(e *entry, now time.Duration) bool {
	own := e.lane
	if !own.wants(now).within(own.room()) {
		return true
	}
	var want Vector
	without := s.share(own, own.held.minus(e.Demand))
	for _, l := range s.busy {
		if l.capped() || s.rule.shares && l != own && s.claim(l.front(now).entry, now) > without {
			continue
		}
		for i, n := range l.wants(now).least(l.room()) {
			want[i] += max(n, 0)
		}
		if !want.within(s.free) {
			return true
		}
	}
	return false
}

// Quantum returns the shortest slice that keeps efficiency at or above target, a fraction of 1.
func Quantum(switchCost time.Duration, target float64) time.Duration {
	q := float64(switchCost) * target / (1 - target)
	if target >= 1 || q >= float64(Forever) {
		return Forever
	}
	// Floating point makes 0.9/0.1 a shade over 9, which must not round up.
	return time.Duration(math.Ceil(max(q, 0) * (1 - 1e-14)))
}

// Efficiency returns the fraction of time spent on work rather than on switching,
// when a job of the given length runs in slices. A quantum of 0 is no slicing.
func Efficiency(work, quantum, switchCost time.Duration) float64 {
	if switchCost <= 0 {
		return 1
	}
	run := float64(min(work, cmp.Or(quantum, Forever)))
	return run / (run + float64(switchCost))
}
