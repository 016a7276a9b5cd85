package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/inventory"
	"vclab/placement"
	"vclab/sched"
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
	// over is set once it has been granted, or its task dealt with otherwise.
	over bool
}

// precedence puts what was promised before requests, those before visits and first boots, and batch work last.
func (c Cause) precedence() int {
	return slices.Index([]Cause{OnRequest, Visit, FirstBoot, Batch}, c) + 1
}

func (pl *planner) newBid(t *Task, starts []start) *bid {
	b := &bid{task: t, starts: starts, cause: Batch, arrived: pl.Now}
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

// award hands out each host's room: first what was promised, then to requests in
// the order of the site's policy, then to visits and first boots. It returns the bids of batch
// pods. The queue is durable because it is nothing but the requests that have not been granted.
func (pl *planner) award() (batch []*bid) {
	slices.SortStableFunc(pl.bids, func(a, b *bid) int {
		return cmp.Or(cmp.Compare(a.cause.precedence(), b.cause.precedence()), a.arrived.Compare(b.arrived))
	})
	requests, blocked := map[string][]*bid{}, map[string]Target{}
	var spare []*bid
	for _, b := range pl.bids {
		p := &b.task.Pod
		switch {
		case !pl.surveyed(pl.hosts[p.Host].Host):
			pl.leaveOpen(p.Target())
			pl.file(b.task, false)
		case b.cause == Batch:
			batch = append(batch, b)
		case b.cause == FirstBoot || b.cause == Visit:
			spare = append(spare, b)
		case b.cause == OnRequest && pl.needs(b) != inventory.Resources{}:
			requests[p.Host] = append(requests[p.Host], b)
		default:
			if reason, refusal := pl.room().refuses(b); reason == "" {
				pl.admitBid(b)
			} else if pl.deny(b, reason, refusal) {
				blocked[p.Host] = cmp.Or(blocked[p.Host], p.Target())
			}
		}
	}
	for _, h := range pl.Site.Hosts {
		if bids := requests[h.Name]; len(bids) > 0 {
			pl.serve(h.Name, bids, blocked[h.Name])
		}
	}
	for _, b := range spare {
		switch reason, refusal := pl.room().refuses(b); {
		case reason == "" && (pl.queued[b.task.Pod.Host] == 0 || b.cause == Visit && len(requests[b.task.Pod.Host]) == 0 && blocked[b.task.Pod.Host].Lab == ""):
			pl.admitBid(b)
		case b.cause == Visit:
			pl.deny(b, cmp.Or(reason, "people are waiting for room on its host"), refusal)
		default:
			// It can wait for a quieter moment; at worst its class boots it.
			pl.refuse(b)
		}
	}
	return batch
}

// serve grants a host's requests. None passes a pod whose room was promised, if one is waiting ahead.
func (pl *planner) serve(host string, bids []*bid, ahead Target) {
	room, now := pl.room(), since(pl.Now)
	// One that waits only for its own lab's bookings goes last, so that it keeps no other waiting.
	var crowding []*bid
	bids = slices.DeleteFunc(bids, func(b *bid) bool {
		reason, refusal := room.refuses(b)
		if reason == quotaBooked {
			crowding = append(crowding, b)
			return true
		}
		return reason != "" && room.hopeless(b, refusal) && !pl.deny(b, reason, refusal)
	})
	s := room.requestScheduler(host, len(bids))
	for i, b := range bids {
		job := sched.Job{ID: i, Group: b.task.Pod.Lab, Demand: vector(pl.needs(b)), Since: since(b.arrived)}
		for _, start := range b.starts {
			job.Left = max(job.Left, start.lease, start.machine.Lease.Until.Sub(pl.Now))
		}
		s.Wait(job)
	}
	s.Admit(now, func(job sched.Job) bool {
		reason, _ := room.refuses(bids[job.ID])
		if reason == "" && ahead.Lab == "" {
			pl.admitBid(bids[job.ID])
		}
		return bids[job.ID].over
	})
	for _, job := range s.Queue(now) {
		b := bids[job.ID]
		reason, refusal := room.refuses(b)
		switch {
		case pl.exceeds(job.Group, room.holding(job.Group, host, false).Add(pl.needs(b))):
			reason, refusal = overQuota, nil
		case ahead.Lab != "":
			reason, refusal = "behind "+ahead.String(), nil
		default:
			ahead = b.task.Pod.Target()
		}
		pl.deny(b, cmp.Or(reason, "its turn has not come"), refusal)
	}
	for _, b := range crowding {
		pl.deny(b, quotaBooked, nil)
	}
}

// admitBid gives a bid its room. It starts once any batch pods that are in the way have gone.
func (pl *planner) admitBid(b *bid) {
	p := &b.task.Pod
	if b.over = true; pl.room().lend(b) {
		pl.dispatch(b)
		return
	}
	pl.refuse(b)
	if b.cause != FirstBoot {
		pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: "it is waiting for batch pods to give way", Remedy: "see vclab events for why they have not"})
	}
}

func (pl *planner) dispatch(b *bid) {
	starting := pl.needs(b) != inventory.Resources{}
	b.over, b.task.Spare = true, b.cause == Batch
	pl.launch(b)
	pl.file(b.task, starting)
}

// deny holds a bid that gets no room, and says whether it is queued for some.
func (pl *planner) deny(b *bid, reason string, refusal placement.Refusal) bool {
	p := &b.task.Pod
	pl.refuse(b)
	if pl.needs(b) == (inventory.Resources{}) || pl.room().hopeless(b, refusal) {
		pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: reason, Refusal: refusal, Remedy: "ask for less, or free some room on that host"})
		return false
	}
	pl.queued[p.Host]++
	pl.plan.Queue = append(pl.plan.Queue, Waiting{p.Target(), p.Host, pl.queued[p.Host], b.cause, b.arrived, reason, refusal})
	remedy := "none needed: apply starts it when there is room. See vclab queue; vclab stop withdraws it"
	for _, o := range pl.room().residents[p.Host] {
		if o.Stint.Turn.Open() && pl.pause(o.Target()).Wish != "" {
			remedy = "the batch pods of " + o.Lab + " give way once you vclab resume it"
		}
	}
	if b.cause == Visit {
		remedy = "try again when less is running"
	}
	pl.hold(Hold{Target: p.Target(), Host: p.Host, Queued: b.cause == OnRequest || b.cause == Visit, Reason: "it is queued: " + reason, Refusal: refusal, Remedy: remedy})
	return true
}

// clock writes a time as the site's people would.
func (v *view) clock(t time.Time) string {
	if v.zone == nil {
		v.zone = v.Site.Zone()
	}
	return t.In(v.zone).Format("Mon 2 Jan 15:04")
}
