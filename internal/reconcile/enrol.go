package reconcile

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/placement"
)

// enrol places, all together, the seats that have no pod, and returns the tasks that create them.
func (pl *planner) enrol() []*Task {
	var tasks []*Task
	surveyed := sync.OnceValue(func() bool { return pl.surveyed(pl.Site.Hosts...) })
	for i := range pl.Labs {
		l := &pl.Labs[i]
		for _, seat := range l.Seats {
			switch target := (Target{Lab: l.Name, Seat: seat}); {
			case pl.pods[target] != nil || !pl.attends(target) || !pl.mayGrow(target):
			case pl.outdated != nil || slices.ContainsFunc(pl.lent[target], pl.unsettled) || pl.lookalikes[l.Name] || pl.Unread[l.Name] || pl.trusted == 0 || !surveyed():
				pl.leaveOpen(target)
			case slices.ContainsFunc(l.Machines, func(m lab.Machine) bool { return pl.orphaned(target, m.Name) }):
			default:
				tasks = append(tasks, &Task{Pod: pl.newPod(l, seat)})
			}
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	promised := pl.promises()
	requests := make([]placement.Pod, len(tasks))
	for i, t := range tasks {
		// A lab's new pods are all alike.
		if i > 0 && t.Pod.Lab == tasks[i-1].Pod.Lab {
			requests[i], t.Pod.Scarcity = requests[i-1], tasks[i-1].Pod.Scarcity
			continue
		}
		requests[i] = pl.request(&t.Pod)
		t.Pod.Scarcity = 1 - float64(promised.Feasible(requests[i]))/float64(len(pl.Site.Hosts))
	}
	options := pl.options()
	if pl.Unoptimised {
		options.Steps = -1
	}
	pl.placed = promised.PlaceAll(requests, options)
	var created []*Task
	for i, t := range tasks {
		t.Pod.Host, t.Pod.Turn, t.Pod.PlacedBy = pl.placed.Hosts[i], pl.placed.Turns[i], pl.labs[t.Pod.Lab].Placement
		if pl.placed.Optimised {
			t.Pod.PlacedBy = ByOptimiser
		}
		if pl.create(t, pl.placed.Refusals[i]) {
			created = append(created, t)
		}
	}
	return created
}

// ByOptimiser is the Pod.PlacedBy of pods for which the optimiser bettered their strategy.
const ByOptimiser = "the optimiser"

func (pl *planner) create(t *Task, refusal placement.Refusal) bool {
	if t.Pod.Host == "" {
		pl.hold(noRoom(t.Pod.Target(), refusal))
		return false
	}
	if problem := pl.address(&t.Pod); problem != nil {
		pl.hold(*problem)
		return false
	}
	action := Create
	if own := pl.lent[t.Pod.Target()]; len(own) > 0 {
		action, t.Pod.Loan, t.Pod.Password = Lend, true, cmp.Or(own[0].Password, t.Pod.Password)
		pl.inherit(&t.Pod, own[0])
	}
	for i := range t.Pod.Machines {
		pl.pin(&t.Pod.Machines[i], t.Pod.Host)
		t.change(action, t.Pod.Machines[i].Name)
	}
	return true
}

func noRoom(t Target, refusal placement.Refusal) Hold {
	if refusal.Never() {
		return Hold{Target: t, Reason: "fits on no host", Refusal: refusal, Remedy: "change the lab, or add a host that suits it"}
	}
	remedy := "free some room or add a host, then apply again"
	if refusal.ByRulesAlone() {
		remedy = "relax the lab's rules or add a host, then apply again"
	}
	return Hold{Target: t, Reason: "does not fit now", Refusal: refusal, Remedy: remedy}
}

// request is a pod's demand, with all that bears on choosing a host for it.
func (v *view) request(p *Pod) placement.Pod {
	d := v.demand(p)
	c := v.cycle(p.Lab)
	d.Waiting = d.When == nil || c != nil && len(c.open) > 0
	return d
}

func (v *view) options() placement.Options {
	return placement.Options{CopyTime: v.copyTime, Wait: v.wait}
}

// assumedCopyRate stands in, in bytes a second, for a host that has never been sent an image.
const assumedCopyRate = 50 * inventory.MiB

func (v *view) copyTime(host string, size inventory.Bytes) time.Duration {
	rate := assumedCopyRate
	if r := v.hosts[host].record; r != nil && r.CopyRate > 0 {
		rate = r.CopyRate
	}
	return time.Duration(float64(size) / float64(rate) * float64(time.Second))
}

// wait is the host's time over each machine that it boots, whatever the lab.
func (v *view) wait(host string) time.Duration {
	r := v.hosts[host].record
	var total, n time.Duration
	for i := 0; r != nil && i < len(r.Costs); i++ {
		if !r.Costs[i].Resumed {
			total, n = total+r.Costs[i].Each, n+1
		}
	}
	if n == 0 {
		return r.cost("", false).Each
	}
	return total / n
}
