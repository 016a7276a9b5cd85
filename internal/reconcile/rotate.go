package reconcile

import (
	"cmp"
	"slices"

	"vclab/placement"
	"vclab/sched"
)

// hopeful holds a pod that would not fit even if nothing but what always runs were there.
func (r *rota) hopeful(b *bid) bool {
	p := &b.task.Pod
	refusal := r.room().steady.Refuses(placement.Pod{Home: p.Host, Demand: p.size()})
	if refusal != nil {
		r.hold(Hold{Target: p.Target(), Host: p.Host, Reason: "its host has no room to run it", Refusal: refusal, Remedy: "make it smaller, or move it"})
	}
	return refusal == nil
}

func (r *rota) job(id int, p *Pod) sched.Job {
	return sched.Job{ID: id, Group: p.Lab, Demand: vector(p.size()), Since: since(p.Stint.Since), Left: r.left(p)}
}

// running describes a holder. Its slice does not begin until it runs.
func (r *rota) running(id int, p *Pod) sched.Turn {
	began := p.TurnBegan()
	turn := sched.Turn{Job: r.job(id, p), Began: since(cmp.Or(began, r.Now)), Until: sched.Forever, Extended: p.Stint.Turn.Extended}
	if r.config.Policy.Slices() {
		turn.Until = turn.Began + cmp.Or(p.Stint.Turn.Length, r.config.Quantum)
	}
	if !began.IsZero() && turn.Left != sched.Forever {
		r.again(began.Add(turn.Left))
	}
	// A guest that never answers must not keep its turn for all the time that it is given to.
	if had := r.Now.Sub(p.Stint.Turn.Granted) - startLimit; r.Busy[p.ID] && (had > turn.Left || had > turn.Until-turn.Began && len(r.waiters) > 0) {
		r.plan.Interrupt = append(r.plan.Interrupt, p.ID)
	}
	return turn
}

// rotate grants what room there is, and ends the slices that are over if others want their room.
func (r *rota) rotate(s *sched.Scheduler, turns []sched.Turn) {
	now, yielded := since(r.Now), map[int]bool{}
	admit := func() {
		for _, turn := range s.Admit(now, nil) {
			// Until those that are on their way out have gone, the room is theirs; the next plan decides the same.
			if turn.ID >= len(r.holders) {
				r.grant(r.waiters[turn.ID-len(r.holders)], turn)
			} else {
				delete(yielded, turn.ID)
				r.prolong(r.holders[turn.ID], turns[turn.ID], turn)
			}
		}
	}
	admit()
	for _, id := range s.Over(now) {
		if p := r.holders[id]; r.Busy[p.ID] {
			continue
		} else if next, keeps := s.Expire(id, now); keeps {
			r.prolong(p, turns[id], next)
		} else {
			yielded[id] = true
			admit()
		}
	}
	for id, turn := range turns {
		if yielded[id] {
			r.evict(r.holders[id])
		} else if len(r.waiters) > 0 {
			r.againAt(turn.Until)
		}
	}
}

// prolong gives a holder a further slice. While nobody waits there is no need to write that down.
func (r *rota) prolong(p *Pod, old, next sched.Turn) {
	if len(r.waiters) > 0 && next.Until != sched.Forever {
		r.retask(p, func(t *Task) {
			t.Pod.Stint.Turn.Extended, t.Pod.Stint.Turn.Length = next.Extended, next.Until-old.Began
		})
	}
}

func (r *rota) grant(b *bid, turn sched.Turn) {
	p := &b.task.Pod
	if r.room().occupy(p, r.needs(b)) != nil {
		return
	}
	r.room().book(p.Lab, p.size(), true)
	p.Stint.Turn = Turn{Granted: r.Now, Resumed: !slices.ContainsFunc(b.starts, func(s start) bool { return s.action != Resume })}
	if turn.Until != sched.Forever {
		p.Stint.Turn.Length = turn.Until - turn.Began
	}
	r.dispatch(b)
}

// sliceOut saves all of a pod's machines together.
func (r *rota) sliceOut(p *Pod) {
	r.retask(p, func(t *Task) {
		r.endTurn(&t.Pod, true)
		t.Steps = nil
		r.steps(t)
	})
}

// retask changes a holder's task, or gives it one. A busy pod has to wait for the next plan.
func (r *rota) retask(p *Pod, change func(*Task)) {
	if r.Busy[p.ID] {
		return
	}
	i := r.planned(p.ID)
	t := Task{Pod: *p}
	if b := r.unstarted[p.ID]; i >= 0 {
		t = r.plan.Tasks[i]
	} else if b != nil {
		t, b.over = *b.task, true
	}
	t.Spare = true
	t.change(Amend, "")
	change(&t)
	if i >= 0 {
		t.order()
		r.plan.Tasks[i] = t
		return
	}
	r.file(&t, false)
}
