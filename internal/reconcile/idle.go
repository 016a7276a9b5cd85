package reconcile

import (
	"time"

	"vclab/inventory"
)

// A machine is idle if, on average, it stays under both of these. Somebody who
// is typing over SSH uses hardly any processor, but sends more than that.
const (
	idleCPU         = 0.03 // of one processor
	idleBytesSecond = 50
)

// idle marks the machines of a pod that has done nothing for its lab's
// save_idle_after, outside a session, so that they are saved together.
func (pl *planner) idle(t *Task) {
	p, l := &t.Pod, pl.labs[t.Pod.Lab]
	if l == nil || l.SaveIdleAfter == 0 || pl.byHand(p.Target()) {
		return
	}
	var running []*Machine
	due := false
	for i := range p.Machines {
		m := &p.Machines[i]
		if d, _ := pl.domain(p, m); d.Power.Active() && m.Live() {
			if want := pl.desire(p, m); want.cause != Always && want.cause != OnRequest || want.intent != 0 || want.errand || m.Boot.Ready.IsZero() || d.Run != m.Boot.Run {
				return
			}
			running, due = append(running, m), due || pl.Now.Sub(m.Boot.SampledAt) >= l.SaveIdleAfter
		}
	}
	if !due || !pl.surveyed(pl.hosts[p.Host].Host) {
		return
	}
	survey, idle := pl.Surveys[p.Host], true
	for _, m := range running {
		use := useOf(survey, m)
		elapsed := pl.Now.Sub(m.Boot.SampledAt)
		idle = idle && !m.Boot.SampledAt.IsZero() && elapsed >= l.SaveIdleAfter && use.CPU > 0 && quiet(m.Boot.Sample, use, elapsed)
		m.Boot.Sample, m.Boot.SampledAt = use, pl.Now
	}
	t.change(Amend, "")
	if idle {
		for _, m := range running {
			m.Boot.Idled, m.Lease.Until = true, time.Time{}
		}
	}
}

func quiet(before, after inventory.Use, elapsed time.Duration) bool {
	return after.CPU >= before.CPU && float64(after.CPU-before.CPU) < idleCPU*float64(elapsed) &&
		float64(after.Sent-before.Sent) < idleBytesSecond*elapsed.Seconds()
}

func useOf(survey inventory.Host, m *Machine) inventory.Use {
	for _, d := range survey.Domains {
		if d.UUID == m.UUID {
			return d.Use
		}
	}
	return inventory.Use{}
}
