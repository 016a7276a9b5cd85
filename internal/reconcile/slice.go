package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/placement"
	"vclab/sched"
)

// Until a switch has been measured on a host, it is taken to cost this, and the time to write and read the memory.
const (
	assumedSwitch     = 2 * time.Second
	assumedMemoryRate = 200 * inventory.MiB
)

// switchCost is the median of what a switch last cost each of a host's batch pods.
func switchCost(pods []*Pod) (cost time.Duration) {
	var costs []time.Duration
	for _, p := range pods {
		if c, last := cmp.Or(p.Stint.Turn.Cost(), p.Stint.Last.Cost()), p.Stint.Last; c > 0 {
			costs = append(costs, c)
		} else if !last.Vacated.IsZero() {
			// It has been saved but never restored, which should take about as long.
			costs = append(costs, 2*last.Vacated.Sub(last.Ended))
		} else {
			cost = max(cost, assumedSwitch+time.Duration(2*float64(p.size().Memory)/float64(assumedMemoryRate)*float64(time.Second)))
		}
	}
	if len(costs) == 0 {
		return cost
	}
	return sched.Summarise(costs).P50
}

// size is what the pod takes while it runs.
func (p *Pod) size() (r inventory.Resources) {
	for i := range p.Machines {
		if p.Machines[i].Live() {
			r = r.Add(p.Machines[i].Hardware.running())
		}
	}
	return r
}

// sliceable is whether a pod has a turn that may be ended for somebody else's sake.
func (v *view) sliceable(p *Pod) bool {
	_, doubled := v.twins[p.ID]
	return !p.Stint.Turn.Granted.IsZero() && v.batch(p) && p.Move == nil && v.pause(p.Target()).Wish == "" && !doubled && !v.overtaken[p.ID] && v.hosts[p.Host].doubt == nil
}

// rota is one host's batch pods.
type rota struct {
	*planner
	host string
	// holders have open turns, and waiters want one. A job's id is its index among the two.
	holders []*Pod
	waiters []*bid
	// unstarted has the bids of holders whose machines are not all running.
	unstarted map[string]*bid
	cost      time.Duration
}

// share gives what is left of each host to its batch pods, in turns.
func (pl *planner) share(bids []*bid) {
	rotas := map[string]*rota{}
	at := func(host string) *rota {
		if rotas[host] == nil {
			rotas[host] = &rota{planner: pl, host: host, unstarted: map[string]*bid{}}
		}
		return rotas[host]
	}
	for _, b := range bids {
		if p := &b.task.Pod; pl.planned(p.ID) >= 0 {
			continue // it has an errand
		} else if p.Stint.Turn.Open() {
			at(p.Host).unstarted[p.ID] = b
		} else {
			at(p.Host).waiters = append(at(p.Host).waiters, b)
		}
	}
	if !slices.ContainsFunc(pl.Labs, func(l Lab) bool { return l.Batch }) {
		return
	}
	for _, p := range pl.latest() {
		if p.Stint.Turn.Open() && pl.sliceable(p) {
			at(p.Host).holders = append(at(p.Host).holders, new(p.Clone()))
		}
	}
	for _, h := range pl.Site.Hosts {
		if r := rotas[h.Name]; r != nil && pl.surveyed(h) {
			r.turn()
		}
	}
	for _, b := range bids {
		if pl.planned(b.task.Pod.ID) < 0 && !b.over {
			pl.file(b.task, false)
		}
	}
}

// planned returns the index of a pod's task in the plan, or -1.
func (pl *planner) planned(id string) int {
	if i, ok := pl.taskOf[id]; ok {
		return i
	}
	return -1
}

func (r *rota) turn() {
	room := r.room()
	r.plan.Batch = true
	r.cost = switchCost(slices.DeleteFunc(slices.Clone(room.residents[r.host]), func(p *Pod) bool { return !r.batch(p) }))
	settings := r.Site.Sharing
	floor := max(sched.Quantum(r.cost, cmp.Or(settings.Efficiency, lab.DefaultEfficiency)), time.Second)
	config := room.config(r.host, cmp.Or(settings.Batch, lab.DefaultBatchPolicy), r.spare())
	config.Quantum, config.Floor = cmp.Or(settings.Quantum, floor), cmp.Or(settings.Quantum, floor)
	r.giveWay(config.Capacity)
	r.waiters = slices.DeleteFunc(r.waiters, func(b *bid) bool { return !r.hopeful(b) })
	for _, p := range r.holders {
		config.Shares[p.Lab] = without(config.Shares[p.Lab], p.size())
	}
	s := sched.New(config)
	for i, b := range r.waiters {
		s.Wait(r.job(len(r.holders)+i, &b.task.Pod))
	}
	turns := make([]sched.Turn, len(r.holders))
	for i, p := range r.holders {
		turns[i] = r.running(i, p, config)
		s.Running(turns[i])
	}
	// A verb that acts on a few pods sees only those in the queue, and so decides nothing about it.
	if len(r.Scope) == 0 {
		r.rotate(s, turns)
	}
	for _, p := range r.holders {
		if b := r.unstarted[p.ID]; b != nil && r.planned(p.ID) < 0 && room.occupy(&b.task.Pod, r.needs(b)) == nil {
			r.dispatch(b)
		}
	}
	for n, job := range s.Queue(since(r.Now)) {
		if job.ID >= len(r.holders) {
			p := &r.waiters[job.ID-len(r.holders)].task.Pod
			r.plan.Queue = append(r.plan.Queue, Waiting{
				Target: p.Target(), Host: r.host, Position: r.queued[r.host] + n + 1, Cause: Batch, Since: p.Stint.Since, Reason: "waiting for its turn",
			})
		}
	}
}

// spare is what nobody else has, has asked for, or will need before batch pods could be got out of the way.
func (r *rota) spare() inventory.Resources {
	room := r.room()
	if r.hosts[r.host].drain.Wish != "" {
		return inventory.Resources{}
	}
	spare := room.capacity[r.host].Sub(room.firm.Used(r.host))
	notice := r.cost * time.Duration(len(r.holders)+1)
	for _, p := range room.residents[r.host] {
		c := r.cycle(p.Lab)
		if c == nil || len(c.open) > 0 || c.next.Start.IsZero() || r.holds(p) || r.pause(p.Target()).Wish != "" {
			continue
		}
		if from := c.Opens(c.next).Add(-notice); from.After(r.Now) {
			r.again(from)
		} else {
			spare = spare.Sub(p.size())
			r.again(c.Opens(c.next))
		}
	}
	return spare.Max(inventory.Resources{})
}

// again asks for another plan by some time.
func (pl *planner) again(t time.Time) {
	if t.After(pl.Now) && (pl.plan.Due.IsZero() || t.Before(pl.plan.Due)) {
		pl.plan.Due = t
	}
}

// giveWay ends turns, the oldest first, until the rest fit.
func (r *rota) giveWay(spare sched.Vector) {
	slices.SortStableFunc(r.holders, func(a, b *Pod) int {
		return cmp.Or(b.Stint.Turn.Granted.Compare(a.Stint.Turn.Granted), a.Target().Compare(b.Target()))
	})
	var kept inventory.Resources
	r.holders = slices.DeleteFunc(r.holders, func(p *Pod) bool {
		with := vector(kept.Add(p.size()))
		if with[0] <= spare[0] && with[1] <= spare[1] && with[2] <= spare[2] {
			kept = kept.Add(p.size())
			return false
		}
		if r.Busy[p.ID] {
			r.plan.Interrupt = append(r.plan.Interrupt, p.ID)
		}
		r.sliceOut(p)
		return true
	})
}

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
func (r *rota) running(id int, p *Pod, config sched.Config) sched.Turn {
	began := p.TurnBegan()
	turn := sched.Turn{Job: r.job(id, p), Began: since(cmp.Or(began, r.Now)), Until: sched.Forever, Extended: p.Stint.Turn.Extended}
	if config.Policy.Slices() {
		turn.Until = turn.Began + cmp.Or(p.Stint.Turn.Length, config.Quantum)
	}
	if !began.IsZero() && turn.Left != sched.Forever {
		r.again(began.Add(turn.Left))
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
			r.sliceOut(r.holders[id])
		} else if turn.Until != sched.Forever && len(r.waiters) > 0 {
			r.again(time.Unix(0, int64(turn.Until)))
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
	r.room().book(p.Lab, p.size())
	if r.room().occupy(p, r.needs(b)) != nil {
		return
	}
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
