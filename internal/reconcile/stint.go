package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/inventory"
	"vclab/sched"
)

// Stint is a batch pod's job, from its arrival until it is done. Its tags, and Turn's, are a stored format.
type Stint struct {
	Arrived time.Time `json:"arrived"`
	// Since is when it last joined the queue.
	Since time.Time `json:"since"`
	// Served is how long it has run, in turns that have ended.
	Served time.Duration `json:"served,omitempty"`
	// Halted is set once its guests have powered themselves off.
	Halted bool `json:"halted,omitempty"`
	// Turn is the one under way, if any is, and Last the one before.
	Turn Turn `json:"turn,omitzero"`
	Last Turn `json:"last,omitzero"`
}

// compare orders the queue. Pods that were sliced out together would otherwise go by their names, and the first would gain on the rest.
func (s Stint) compare(o Stint) int {
	return cmp.Or(s.Since.Compare(o.Since), cmp.Compare(s.Served, o.Served))
}

// Turn is one spell of a batch pod on its host. The host does none of its work
// from Granted to Began, nor from Ended to Vacated: that is the cost of a switch.
type Turn struct {
	Granted time.Time `json:"granted"`
	// Began is written along with Ended, and stays zero if the pod never ran.
	Began   time.Time `json:"began,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	Vacated time.Time `json:"vacated,omitzero"`
	// Length is its slice, or 0 if it may run to its end.
	Length   time.Duration `json:"length,omitempty"`
	Extended bool          `json:"extended,omitempty"`
	// Resumed is whether it began from saved memory, and not with a boot.
	Resumed bool `json:"resumed,omitempty"`
	// Yielded is whether somebody was waiting for its room when it ended, and Final whether its job was done.
	Yielded bool `json:"yielded,omitempty"`
	Final   bool `json:"final,omitempty"`
}

// Open is whether the turn has been granted and has not ended.
func (t Turn) Open() bool { return !t.Granted.IsZero() && t.Ended.IsZero() }

// Cost is what it took to switch the pod in and out again, or 0 unless both were measured.
func (t Turn) Cost() time.Duration {
	if !t.Resumed || t.Began.IsZero() || t.Vacated.IsZero() {
		return 0
	}
	return t.Began.Sub(t.Granted) + t.Vacated.Sub(t.Ended)
}

// TurnBegan is when the last of the pod's machines began to run in its turn, or zero if one has yet to.
func (p *Pod) TurnBegan() (began time.Time) {
	turn := p.Stint.Turn
	if !turn.Open() {
		return turn.Began
	}
	began = turn.Granted
	for i := range p.Machines {
		switch b := p.Machines[i].Boot; {
		case !p.Machines[i].Live() || b.Requested.IsZero() || later(b.Halted, b.Released).Before(turn.Granted) && !later(b.Halted, b.Released).IsZero():
			// It has no part in this turn.
		case b.Run == 0:
			return time.Time{}
		case b.Resumed && b.Answered && b.Ready.After(b.Dispatched):
			began = later(began, b.Ready)
		default:
			// Booting is part of its work.
			began = later(began, b.Dispatched)
		}
	}
	return began
}

// Vacate notes that a machine has been put away at the end of a turn.
func (p *Pod) Vacate(now time.Time) {
	if !p.Stint.Turn.Ended.IsZero() {
		p.Stint.Turn.Vacated = now
	}
}

// left is how much of its work a batch pod had still to do when its turn began.
func (v *view) left(p *Pod) time.Duration {
	if work := v.labs[p.Lab].Work; work > 0 {
		return work - p.Stint.Served
	}
	return sched.Forever
}

// batch is whether a pod runs on spare capacity. One that a person has started is theirs until its lease is over.
func (v *view) batch(p *Pod) bool {
	l := v.labs[p.Lab]
	return l != nil && l.Batch && p.Live() && !p.Lent && !slices.ContainsFunc(p.Machines, func(m Machine) bool {
		i := v.override(p, &m)
		return m.Live() && (v.Now.Before(m.Lease.Until) || i.For > 0 && !i.Settled || v.visit(p, &m).ID != 0 || v.swapping[m.ID].errand)
	})
}

// working is whether a batch pod has work left, and is not on its way out.
func (v *view) working(p *Pod) bool {
	return v.batch(p) && !v.finished(p) && p.Stint.Turn.Ended.IsZero()
}

func (v *view) finished(p *Pod) bool { return p.Stint.Halted || v.left(p) <= 0 }

// startLimit is how long a pod may have the room for its turn without getting going.
const startLimit = time.Minute

// clockIn keeps a batch pod's Stint in step with its machines, before their power is planned.
func (pl *planner) clockIn(t *Task) {
	p := &t.Pod
	s, before := &p.Stint, p.Stint
	if pl.batch(p) {
		pl.enqueue(t)
	}
	active := pl.holds(p)
	if active && s.Turn.Granted.IsZero() && pl.wantsTurn(p) {
		// Its lease is over, or somebody has started it.
		s.Turn.Granted = pl.Now
	}
	if s.Turn.Open() && slices.ContainsFunc(p.Machines, func(m Machine) bool { return pl.died(p, &m) }) {
		// What it did until then is counted, and it starts afresh in the same room.
		pl.endTurn(p, false)
		s.Last, s.Turn = s.Turn, Turn{Granted: pl.Now}
	}
	if s.Turn.Open() {
		began := p.TurnBegan()
		s.Halted = p.halted()
		switch {
		case s.Halted || pl.batch(p) && active && !began.IsZero() && pl.Now.Sub(began) >= pl.left(p):
			pl.endTurn(p, slices.ContainsFunc(pl.Pods, func(o Pod) bool { return o.Host == p.Host && o.Stint.Turn.Granted.IsZero() && pl.working(&o) }))
			s.Turn.Final = true
		case !pl.batch(p), !pl.wantsTurn(p):
			pl.endTurn(p, false)
		case began.IsZero() && s.Turn.Granted.Before(later(pl.Began, pl.Now.Add(-startLimit))):
			// One that could not be started must not keep the room. A crash may be to blame, so it loses its place only the second time running.
			if pl.endTurn(p, false); !s.Last.Began.IsZero() || s.Turn.Granted.Sub(s.Last.Ended) > startLimit {
				s.Since = before.Since
			}
		}
	}
	if !s.Turn.Ended.IsZero() && (!active || !pl.batch(p)) {
		pl.clockOut(p)
	}
	if *s != before {
		t.Spare = true
		t.change(Amend, "")
	}
}

func (p *Pod) halted() bool {
	return p.Live() && !slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.Live() && m.Boot.Halted.IsZero() })
}

// died is whether a machine that was started in this turn has stopped without anybody's meaning it to.
func (v *view) died(p *Pod, m *Machine) bool {
	d, _ := v.domain(p, m)
	b := m.Boot
	return b.Run != 0 && !b.Dispatched.Before(p.Stint.Turn.Granted) && b.Released.IsZero() && b.Halted.IsZero() &&
		!d.Power.Active() && d.Reason != inventory.ShutDown && d.Reason != inventory.Destroyed
}

// clockOut closes a turn whose room is free.
func (pl *planner) clockOut(p *Pod) {
	s := &p.Stint
	for i := range p.Machines {
		// A guest may finish just as it is sliced out, and must not then be booted again.
		m := &p.Machines[i]
		if d, _ := pl.domain(p, m); s.Turn.Yielded && !s.Turn.Final && !s.Turn.Began.IsZero() && d.Reason == inventory.ShutDown && m.Boot.Halted.IsZero() {
			m.Boot.Halted = s.Turn.Ended
			s.Halted = p.halted()
			s.Turn.Final = s.Halted
		}
	}
	s.Last, s.Turn = s.Turn, Turn{}
}

// enqueue has a pod's job arrive: when the pod is new, and again when a person asks.
func (pl *planner) enqueue(t *Task) {
	p := &t.Pod
	again, lent := false, p.halted() && !p.Stint.Halted && p.Stint.Turn.Granted.IsZero()
	for i := range p.Machines {
		m := &p.Machines[i]
		if wish := pl.override(p, m); wish.Wish == WishStart && wish.For == 0 && wish.ID > m.Obeyed && m.Live() {
			m.Obeyed, again = wish.ID, true
			t.change(Amend, m.Name)
		}
		// Being powered off while a person had it does not end its job.
		if b := &m.Boot; !b.Halted.IsZero() && (again || lent) {
			b.Halted, b.Released = time.Time{}, cmp.Or(b.Released, b.Halted)
			t.change(Amend, m.Name)
		}
	}
	if s := &p.Stint; s.Arrived.IsZero() || again && pl.finished(p) {
		*s = Stint{Arrived: pl.Now, Since: pl.Now, Turn: s.Turn, Last: s.Last}
	}
}

// holds is whether any of a pod's machines has memory on its host.
func (v *view) holds(p *Pod) bool {
	return slices.ContainsFunc(p.Machines, func(m Machine) bool { d, _ := v.domain(p, &m); return d.Power.Active() })
}

// wantsTurn is whether any of a batch pod's machines is to run.
func (v *view) wantsTurn(p *Pod) bool {
	return slices.ContainsFunc(p.Machines, func(m Machine) bool { return v.desire(p, &m).cause == Batch })
}

func (v *view) endTurn(p *Pod, yielded bool) {
	s := &p.Stint
	if s.Turn.Began = p.TurnBegan(); !s.Turn.Began.IsZero() {
		until := v.Now
		for i := range p.Machines {
			// Its host may have been silent for hours since.
			if m := &p.Machines[i]; v.died(p, m) && v.Alive[m.UUID].Before(until) {
				until = v.Alive[m.UUID]
			}
		}
		s.Served += max(until.Sub(s.Turn.Began), 0)
	}
	s.Turn.Ended, s.Turn.Yielded, s.Since = v.Now, yielded, v.Now
}

// batchNote says how far a batch pod's job has got.
func (v *view) batchNote(p *Pod) string {
	s, served := p.Stint, p.Stint.Served
	if began := p.TurnBegan(); s.Turn.Open() && !began.IsZero() {
		served += v.Now.Sub(began)
	}
	ran := served.Round(time.Second).String()
	if work := v.labs[p.Lab].Work; work > 0 {
		ran += " of " + work.String()
	}
	switch {
	case v.finished(p):
		return "batch: done after " + served.Round(time.Second).String()
	case s.Turn.Open():
		return "batch: has its turn; has run " + ran
	}
	return "batch: waiting for its turn; has run " + ran
}
