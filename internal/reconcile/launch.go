package reconcile

import (
	"slices"

	"vclab/inventory"
)

// refuse files a bid's task without its starts. Asking for more time does not
// keep a machine running once its own is up.
func (pl *planner) refuse(b *bid) {
	p := &b.task.Pod
	for _, s := range b.starts {
		m := s.machine
		if s.action == Extend && !pl.Now.Before(m.Lease.Until) && !pl.rule(p, m).wish.Run() && pl.pause(p.Target()).Wish == "" {
			d, _ := pl.domain(p, m)
			pl.stop(b.task, m, d, pl.rest(p, m))
		}
	}
	pl.file(b.task, false)
}

// needs is what the bid's machines would take that they do not have already.
func (pl *planner) needs(b *bid) (r inventory.Resources) {
	for _, s := range b.starts {
		if d, _ := pl.domain(&b.task.Pod, s.machine); !d.Power.Active() {
			r = r.Add(s.machine.Hardware.running())
		}
	}
	return r
}

// launch adds the steps of a bid that has been granted.
func (pl *planner) launch(b *bid) {
	t := b.task
	t.Prime = b.cause == FirstBoot
	for _, s := range b.starts {
		m := s.machine
		m.grant(s.desire, pl.Now)
		if s.action == Extend {
			t.change(Extend, m.Name)
			continue
		}
		restarts, resumed := m.Boot.Restarts, s.action == Resume
		if s.restart {
			restarts = append(slices.Clone(restarts[max(len(restarts)-restartLimit+1, 0):]), pl.Now)
			t.change(Restart, m.Name)
		}
		whole := pl.hosts[t.Pod.Host].Limits.Usable(pl.Surveys[t.Pod.Host])
		m.Boot = Boot{
			Requested: s.arrived, Cause: s.cause, Bell: s.bell, Resumed: resumed, Answered: m.Boot.Answered && resumed, Restarts: restarts,
			CPUShare:    float64(m.Hardware.Size.CPUs) / float64(max(whole.CPUs, 1)),
			MemoryShare: float64(m.Hardware.Size.Memory) / float64(max(whole.Memory, 1)),
		}
		if s.cause == Visit {
			m.Boot.PutBack = pl.putBack(&t.Pod, m, resumed)
		}
		m.Used = true
		t.step(s.action, m.Name)
	}
}
