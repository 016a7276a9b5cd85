package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/sched"
)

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
	// rationed has the waiters for which their lab's quota has no room.
	rationed map[string]bool
	spare    inventory.Resources
	config   sched.Config
}

// share gives what is left of each host to its batch pods, in turns.
func (pl *planner) share(bids []*bid) {
	if !slices.ContainsFunc(pl.Labs, func(l Lab) bool { return l.Batch }) {
		return
	}
	byHost := map[string]*rota{}
	at := func(host string) *rota {
		if byHost[host] == nil {
			byHost[host] = &rota{planner: pl, host: host, unstarted: map[string]*bid{}, rationed: map[string]bool{}}
		}
		return byHost[host]
	}
	for _, b := range bids {
		switch p := &b.task.Pod; {
		case pl.planned(p.ID) >= 0: // it has an errand
		case p.Stint.Turn.Open():
			at(p.Host).unstarted[p.ID] = b
		default:
			at(p.Host).waiters = append(at(p.Host).waiters, b)
		}
	}
	for _, p := range pl.latest() {
		if p.Stint.Turn.Open() && pl.sliceable(p) {
			at(p.Host).holders = append(at(p.Host).holders, new(p.Clone()))
		}
	}
	var rotas []*rota
	for _, h := range pl.Site.Hosts {
		if r := byHost[h.Name]; r != nil && pl.surveyed(h) {
			r.prepare()
			rotas = append(rotas, r)
		}
	}
	pl.ration(rotas)
	// A host with fewer labs to choose from goes first, so that the others count what it grants.
	slices.SortStableFunc(rotas, func(a, b *rota) int { return cmp.Compare(a.choice(), b.choice()) })
	for _, r := range rotas {
		r.turn()
	}
	for _, b := range bids {
		if pl.planned(b.task.Pod.ID) < 0 && !b.over {
			pl.file(b.task, false)
		}
	}
}

func (r *rota) choice() int {
	labs := map[string]bool{}
	for _, b := range r.waiters {
		labs[b.task.Pod.Lab] = true
	}
	return len(labs)
}

// planned returns the index of a pod's task in the plan, or -1.
func (pl *planner) planned(id string) int {
	if i, ok := pl.taskOf[id]; ok {
		return i
	}
	return -1
}

// prepare finds the quantum and the spare room, and ends the turns that no longer fit in it.
func (r *rota) prepare() {
	settings := r.Site.Sharing
	cost := switchCost(slices.DeleteFunc(slices.Clone(r.room().residents[r.host]), func(p *Pod) bool { return !r.batch(p) }))
	quantum := cmp.Or(settings.Quantum, max(sched.Quantum(cost, cmp.Or(settings.Efficiency, lab.DefaultEfficiency)), time.Second))
	r.plan.Batch, r.spare = true, r.findSpare()
	r.config = sched.Config{Policy: cmp.Or(settings.Batch, lab.DefaultBatchPolicy), Capacity: vector(r.spare), Quantum: quantum, Floor: quantum}
	r.waiters = slices.DeleteFunc(r.waiters, func(b *bid) bool { return !r.hopeful(b) })
	slices.SortStableFunc(r.waiters, func(a, b *bid) int { return a.task.Pod.Stint.compare(b.task.Pod.Stint) })
	slices.SortStableFunc(r.holders, func(a, b *Pod) int {
		return cmp.Or(b.Stint.Turn.Granted.Compare(a.Stint.Turn.Granted), a.Target().Compare(b.Target()))
	})
	var kept inventory.Resources
	r.holders = slices.DeleteFunc(r.holders, func(p *Pod) bool {
		if with := kept.Add(p.size()); fits(with, r.spare) {
			kept = with
			return false
		}
		r.evict(p)
		return true
	})
}

func (r *rota) turn() {
	room := r.room()
	r.config.Whole, r.config.Shares = room.shares(r.host, true)
	for _, p := range r.holders {
		r.config.Shares[p.Lab] = without(r.config.Shares[p.Lab], p.size())
	}
	s := sched.New(r.config)
	for i, b := range r.waiters {
		if !r.rationed[b.task.Pod.ID] {
			s.Wait(r.job(len(r.holders)+i, &b.task.Pod))
		}
	}
	turns := make([]sched.Turn, len(r.holders))
	for i, p := range r.holders {
		turns[i] = r.running(i, p)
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
	for _, job := range s.Queue(since(r.Now)) {
		if job.ID >= len(r.holders) {
			r.list(r.waiters[job.ID-len(r.holders)], "waiting for its turn")
		}
	}
	for _, b := range r.waiters {
		if r.rationed[b.task.Pod.ID] {
			r.list(b, overQuota)
		}
	}
}

func (r *rota) list(b *bid, reason string) {
	p := &b.task.Pod
	r.queued[r.host]++
	r.plan.Queue = append(r.plan.Queue, Waiting{Target: p.Target(), Host: r.host, Position: r.queued[r.host], Cause: Batch, Since: p.Stint.Since, Reason: reason})
}

// findSpare is what nobody else has, has asked for, or will need before batch pods could be got out of the way.
func (r *rota) findSpare() inventory.Resources {
	room := r.room()
	if r.hosts[r.host].drain.Wish != "" {
		return inventory.Resources{}
	}
	spare := room.capacity[r.host].Sub(room.firm.Used(r.host))
	for _, p := range room.leaving {
		// It should have gone by now, so its save has failed.
		if p.Host == r.host && !r.Busy[p.ID] && p.Stint.Turn.Ended.Before(r.Now) {
			spare = spare.Sub(p.size())
		}
	}
	for _, p := range room.residents[r.host] {
		c := r.cycle(p.Lab)
		if c == nil || len(c.open) > 0 || c.next.Start.IsZero() || r.holds(p) || r.pause(p.Target()).Wish != "" {
			continue
		}
		if from := c.Opens(c.next).Add(-r.clearing(r.host)); from.After(r.Now) {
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

// againAt is again, on the schedulers' clock.
func (pl *planner) againAt(t time.Duration) {
	if t != sched.Forever {
		pl.again(time.Unix(0, int64(t)))
	}
}

// evict ends a turn at once, even that of a pod whose guest is still being waited for.
func (r *rota) evict(p *Pod) {
	if r.Busy[p.ID] {
		r.plan.Interrupt = append(r.plan.Interrupt, p.ID)
	}
	r.room().held[p.Lab] = r.room().held[p.Lab].Sub(p.size())
	r.room().spared[p.Lab] = r.room().spared[p.Lab].Sub(p.size())
	r.room().leaving = append(r.room().leaving, p)
	r.sliceOut(p)
}
