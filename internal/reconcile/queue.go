package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/inventory"
	"vclab/placement"
)

// Waiting is a pod in the queue for room on its host.
type Waiting struct {
	Target
	Host string `json:"host"`
	// Position counts from 1 on each host.
	Position int               `json:"position"`
	Cause    Cause             `json:"cause"`
	Since    time.Time         `json:"since"`
	Reason   string            `json:"reason"`
	Refusal  placement.Refusal `json:"hosts,omitempty"`
}

// bid is a pod's machines that are to run: all of them, or none.
type bid struct {
	task    *Task
	starts  []start
	cause   Cause
	arrived time.Time
}

// precedence puts what was promised before requests, and those before first boots.
func (c Cause) precedence() int { return slices.Index([]Cause{OnRequest, FirstBoot}, c) + 1 }

func (pl *planner) newBid(t *Task, starts []start) *bid {
	b := &bid{task: t, starts: starts, cause: FirstBoot, arrived: pl.Now}
	for i := range starts {
		s := &starts[i]
		// A request that was interrupted keeps its place in the queue, and its time.
		if boot := s.machine.Boot; s.intent == 0 && !s.bell.After(s.machine.Lease.Bell) && boot.interrupted() {
			s.arrived = boot.Requested
		}
		if s.arrived.IsZero() {
			s.arrived = pl.Began
		}
		if s.arrived.Before(b.arrived) {
			b.arrived = s.arrived
		}
		if s.cause.precedence() < b.cause.precedence() {
			b.cause = s.cause
		}
	}
	return b
}

func (b Boot) interrupted() bool { return !b.Requested.IsZero() && b.Released.IsZero() && b.Run == 0 }

// award hands out each host's room, first come, first served. The queue is
// durable because it is nothing but the requests that have not been granted.
func (pl *planner) award() {
	slices.SortStableFunc(pl.bids, func(a, b *bid) int {
		return cmp.Or(cmp.Compare(a.cause.precedence(), b.cause.precedence()), a.arrived.Compare(b.arrived))
	})
	queues := map[string][]Target{}
	for _, b := range pl.bids {
		p := &b.task.Pod
		if !pl.surveyed(pl.hosts[p.Host].Host) {
			pl.leaveOpen(p.Target())
			pl.file(b.task, false)
			continue
		}
		ahead, running := queues[p.Host], pl.needs(b) == inventory.Resources{}
		w := Waiting{Target: p.Target(), Host: p.Host, Position: len(ahead) + 1, Cause: b.cause, Since: b.arrived}
		if len(ahead) > 0 && b.cause.precedence() > 0 && !running {
			w.Reason = "behind " + ahead[0].String()
		} else if w.Reason, w.Refusal = pl.room().lend(b); w.Reason == "" {
			pl.launch(b)
			pl.file(b.task, !running)
			continue
		}
		pl.refuse(b)
		switch {
		case b.cause == FirstBoot:
			// It can wait for a quieter moment; at worst its class boots it.
		case running || len(w.Refusal) > 0 && (w.Refusal.Never() || pl.room().hopeless(b)):
			pl.hold(Hold{Target: w.Target, Host: w.Host, Reason: w.Reason, Refusal: w.Refusal, Remedy: "ask for less, or free some room on that host"})
		default:
			queues[p.Host] = append(ahead, w.Target)
			pl.plan.Queue = append(pl.plan.Queue, w)
			pl.hold(Hold{
				Target: w.Target, Host: w.Host, Queued: b.cause == OnRequest, Reason: "it is queued: " + w.Reason, Refusal: w.Refusal,
				Remedy: "none needed: apply starts it when there is room. See vclab queue; vclab stop withdraws it",
			})
		}
	}
}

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
		m.Used = true
		t.step(s.action, m.Name)
	}
}

// clock writes a time as the site's people would.
func (v *view) clock(t time.Time) string {
	if v.zone == nil {
		v.zone = v.Site.Zone()
	}
	return t.In(v.zone).Format("Mon 2 Jan 15:04")
}
