package sched

import (
	"cmp"
	"slices"
	"time"
)

// end is when a turn should give its room back.
type end struct {
	at time.Duration
	id int
}

func (a end) compare(b end) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id, b.id)) }

// endOf returns when a turn will be over if another job wants its room.
func (s *Scheduler) endOf(t Turn) time.Duration {
	done := after(t.Began, t.Left)
	if s.extends(t, t.Until) {
		return done
	}
	return min(done, t.Until)
}

func (s *Scheduler) expect(e *entry) {
	at := end{s.endOf(e.Turn), e.ID}
	i, _ := slices.BinarySearchFunc(s.ends, at, end.compare)
	s.ends = slices.Insert(s.ends, i, at)
}

func (s *Scheduler) forget(e *entry) {
	i, _ := slices.BinarySearchFunc(s.ends, end{s.endOf(e.Turn), e.ID}, end.compare)
	s.ends = slices.Delete(s.ends, i, i+1)
}

// reservation is the promise to the first job that could not start (EASY backfilling).
type reservation struct {
	job *entry
	// made says that at and spare are worked out, which waits until a job asks to pass.
	made bool
	// at is when the head can start, and spare what it will leave over then.
	at    time.Duration
	spare Vector
}

// spares reports whether a turn that begins now cannot delay the head.
func (s *Scheduler) spares(r *reservation, t Turn) bool {
	if r.job == nil {
		return true
	}
	if !r.made {
		r.made = true
		r.at, r.spare = s.reserve(r.job.Demand, t.Began)
	}
	return s.endOf(t) <= r.at || t.Demand.within(r.spare)
}

func (r *reservation) book(t Turn, until time.Duration) {
	if r.made && until > r.at {
		r.spare = r.spare.minus(t.Demand)
	}
}

func (s *Scheduler) reserve(demand Vector, now time.Duration) (at time.Duration, spare Vector) {
	at, room := now, s.free
	for _, e := range s.ends {
		if e.at == Forever || e.at > at && demand.within(room) {
			break
		}
		// A job that has outlived its estimate may go on for any time.
		if e.at >= now {
			at, room = e.at, room.plus(s.turns[e.id].Demand)
		}
	}
	if !demand.within(room) {
		// The head may start at any moment, so only what it has no use for is spare.
		at, room = now, s.free
	}
	return at, room.minus(demand)
}
