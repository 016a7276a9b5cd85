package reconcile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"vclab/internal/lab"
	"vclab/placement"
)

// planner is the state of one call of Next.
type planner struct {
	*view
	plan Plan
	// pinned has a machine that was pinned on each kind of host, for the rest to copy.
	pinned    map[pinning]*Machine
	placed    placement.Result
	addresses *addressBook
	survey    map[string]bool
	seats     map[Target]bool
	// retiring are the labs that have machines to retire; guarded, those in which that must wait.
	retiring, guarded map[string]bool
	// lookalikes are the new labs that may be old ones renamed, and get no pods yet.
	lookalikes map[string]bool
	// bids are the tasks whose machines have yet to be given leave to run.
	bids []*bid
	// open are the targets whose work is not finished.
	open map[Target]bool
	room func() *lending
	// tended are the pods that are free for an errand, unless they get a task.
	tended []*Pod
	// taskOf has the index of each pod's task, and queued the length of each host's queue.
	taskOf, queued map[string]int
	// marooned are the pods on dead hosts that other hosts can take as they are.
	marooned []*Pod
	// needed are the hosts that must be woken.
	needed map[string]bool
	// aliases are the names that this plan has given to pods.
	aliases map[Target]bool
}

func newPlanner(in Input) *planner {
	pl := &planner{
		view: newView(in), pinned: map[pinning]*Machine{}, survey: map[string]bool{}, seats: map[Target]bool{},
		retiring: map[string]bool{}, guarded: map[string]bool{}, lookalikes: map[string]bool{}, open: map[Target]bool{},
		taskOf: map[string]int{}, queued: map[string]int{}, needed: map[string]bool{}, aliases: map[Target]bool{},
	}
	pl.room = sync.OnceValue(pl.newLending)
	for i := range in.Labs {
		for _, seat := range in.Labs[i].Seats {
			pl.seats[Target{Lab: in.Labs[i].Name, Seat: seat}] = true
		}
	}
	return pl
}

// Next returns what to do now. Given the outcome of that as Input, it returns
// what is left, until nothing is.
func Next(in Input) Plan {
	pl := newPlanner(in)
	pl.plan.Holds = pl.siteHolds()
	if pl.rival != nil {
		pl.plan.Unproven, pl.plan.Suspect = pl.Unproven, pl.suspects()
		return pl.plan
	}
	if pl.probation {
		return pl.inquire()
	}
	pl.guardRetirement()
	pl.plan.Holds = append(pl.plan.Holds, pl.pauses()...)
	// Pods that exist come first: their needs outrank a newcomer's.
	for i := range pl.Pods {
		if p := &pl.Pods[i]; pl.attends(p.Target()) || pl.attends(p.seat()) {
			pl.tend(p)
		}
	}
	for _, t := range pl.enrol() {
		pl.finish(t)
	}
	pl.forecast()
	batch := pl.award()
	pl.errands()
	pl.share(batch)
	pl.chores()
	pl.naps()
	pl.vouch()
	pl.plan.Survey, pl.plan.Suspect = slices.Sorted(maps.Keys(pl.survey)), pl.suspects()
	pl.settle()
	return pl.plan
}

// attends is whether a seat is this plan's business. While it is paused, only a person's request makes it so.
func (pl *planner) attends(t Target) bool {
	if !t.In(pl.Scope) {
		return false
	}
	return pl.pause(t).Wish == "" || slices.ContainsFunc(pl.Intents, func(i Intent) bool {
		return !i.Settled && i.Wish != WishPause && !i.Lapsed(pl.Now) && pl.concerns(i, t)
	})
}

// byHand is whether nothing may happen to a seat but what a person has asked for.
func (v *view) byHand(t Target) bool { return len(v.Scope) > 0 || v.pause(t).Wish != "" }

func (v *view) pause(t Target) Intent {
	return v.intents.latest(t, func(i Intent) bool { return i.Wish == WishPause })
}

func (v *view) pauses() (holds []Hold) {
	for _, i := range v.Intents {
		if i.Wish != WishPause || i.Lapsed(v.Now) || !i.Target.In(v.Scope) {
			continue
		}
		reason := "automation was paused by " + i.By + " on " + v.clock(i.At)
		if !i.Until.IsZero() {
			reason += ", until " + v.clock(i.Until)
		}
		holds = append(holds, Hold{Target: i.Target, Reason: reason, Remedy: strings.TrimSpace("vclab resume " + i.Target.Lab)})
	}
	return holds
}

// tend plans for a pod that is in the ledger. Such a pod is never created again.
func (pl *planner) tend(p *Pod) {
	switch twin, doubled := pl.twins[p.ID]; {
	case pl.Busy[p.ID]:
		pl.leaveOpen(p.seat())
	case pl.hosts[p.Host].dead.Wish != "" && pl.hosts[p.Host].doubt != nil:
		pl.lend(p)
	case pl.hosts[p.Host].dead.Wish != "" && !p.Lent:
	case pl.hosts[p.Host].doubt != nil:
		pl.leaveOpen(p.Target())
		if p.Live() {
			pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: "left as it is until its host's state is known"})
		}
	case pl.overtaken[p.ID]:
		pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: "left as it is until this controller is up to date"})
	case pl.labs[p.Lab] == nil && pl.unsure(p.Lab):
		// After a recovery there is no accepted spec to fall back on.
		pl.leaveOpen(p.Target())
	case doubled:
		pl.hold(Hold{
			Target: p.Target(), Host: p.Host, Reason: "there is a second copy of it on " + twin,
			Remedy: "find out which disk has the student's work, and undefine the other copy with virsh",
		})
	case p.Move != nil:
		pl.land(p)
	case p.Lent:
		pl.tended = append(pl.tended, p)
		pl.tendLent(p)
	case pl.displaced(p):
		pl.dismiss(&Task{Pod: p.Clone()})
	case slices.ContainsFunc(p.Machines, func(m Machine) bool { return pl.purgeInUse(p, &m) }):
		pl.hold(Hold{
			Target: p.Target(), Host: p.Host, Reason: "it is not purged, because it is running",
			Remedy: "if nobody is using it, vclab apply saves it; then purge again",
		})
	default:
		t := pl.newTask(p)
		pl.tended = append(pl.tended, p)
		pl.amend(&t, p)
		pl.finish(&t)
	}
}

// newTask begins one that at least records any new names.
func (pl *planner) newTask(p *Pod) Task {
	t := Task{Pod: p.Clone()}
	for i := 0; pl.renamed[p.ID] && i < len(p.Machines); i++ {
		t.change(Rename, p.Machines[i].Name)
	}
	return t
}

// mayGrow is whether machines may be created or brought back for a seat. A verb
// that acts on a few targets does that only if it was asked to start them.
func (pl *planner) mayGrow(t Target) bool {
	return !pl.byHand(t) || len(pl.lent[t]) > 0 || slices.ContainsFunc(pl.Intents, func(i Intent) bool {
		return (i.Wish.Run() || i.Wish == WishImport || i.Wish == WishVisit) && !i.Settled && i.Target.Overlaps(t)
	})
}

// finish adds the steps that bring the host into line with the task's record.
func (pl *planner) finish(t *Task) {
	if l := pl.labs[t.Pod.Lab]; l != nil {
		t.UserData, t.ShutdownTimeout = l.UserData, l.ShutdownTimeout
	}
	// A host that has been drained may be rebooted at any moment, so a pod that turns up there leaves before it starts.
	if starts := pl.steps(t); len(starts) > 0 && !pl.hosts[t.Pod.Host].drain.Settled {
		pl.bids = append(pl.bids, pl.newBid(t, starts))
		return
	}
	pl.file(t, false)
}

// file puts a task in the plan, unless there is nothing to it.
func (pl *planner) file(t *Task, starting bool) {
	// A host may have restarted, or been tidied, since the networks were last made.
	if t.Pod.Live() && (starting || t.Pod.Filtered != t.Pod.rulesHash()) {
		t.step(Connect, "")
	}
	t.order()
	pl.add(t)
}

func (t *Task) order() {
	slices.SortStableFunc(t.Steps, func(a, b Step) int {
		return cmp.Compare(slices.Index(stepOrder, a.Action), slices.Index(stepOrder, b.Action))
	})
}

// add puts a task in the plan as it is, once its hosts are awake. It says whether there is anything to it.
func (pl *planner) add(t *Task) bool {
	if len(t.Changes)+len(t.Steps) == 0 {
		return false
	}
	if len(t.Steps) == 0 || pl.awake(t.Hosts()...) {
		pl.taskOf[t.Pod.ID], pl.plan.Tasks = len(pl.plan.Tasks), append(pl.plan.Tasks, *t)
	} else {
		pl.plan.Deferred = append(pl.plan.Deferred, *t)
	}
	pl.leaveOpen(t.Pod.Target())
	pl.leaveOpen(t.Pod.seat())
	return true
}

// latest returns every pod as the plan so far has it.
func (pl *planner) latest() []*Pod {
	var pods []*Pod
	seen := map[string]bool{}
	note := func(p *Pod) {
		if !seen[p.ID] {
			pods, seen[p.ID] = append(pods, p), true
		}
	}
	for i := range pl.plan.Tasks {
		note(&pl.plan.Tasks[i].Pod)
	}
	for _, b := range pl.bids {
		note(&b.task.Pod)
	}
	for i := range pl.Pods {
		note(&pl.Pods[i])
	}
	return pods
}

func (t *Task) change(a Action, machine string) { t.Changes = append(t.Changes, Step{a, machine}) }
func (t *Task) step(a Action, machine string)   { t.Steps = append(t.Steps, Step{a, machine}) }

func (pl *planner) hold(h Hold) {
	pl.plan.Holds = append(pl.plan.Holds, h)
	pl.leaveOpen(h.Target)
}

func (pl *planner) leaveOpen(t Target) {
	pl.open[Target{}], pl.open[Target{Lab: t.Lab}], pl.open[Target{Lab: t.Lab, Seat: t.Seat}] = true, true, true
}

// surveyed is whether the Facts of the hosts are at hand. It asks for those that are not.
func (pl *planner) surveyed(hosts ...lab.Host) bool {
	all := true
	for _, h := range hosts {
		if pl.hosts[h.Name].doubt == nil && pl.Surveys[h.Name].Facts == nil {
			pl.survey[h.Name], all = true, false
		}
	}
	return all
}

// settle finds the intents about which nothing is left to do.
func (pl *planner) settle() {
	for _, i := range pl.Intents {
		pod := Target{Lab: i.Target.Lab, Seat: i.Target.Seat}
		looked := len(pl.Scope) == 0 || slices.ContainsFunc(pl.Scope, func(s Target) bool { return s.Covers(i.Target) })
		open := pl.open[pod]
		if i.Wish == WishRetire {
			// Approval must not outlive what it was given for.
			open = pl.retiring[pod.Lab]
		}
		if i.OfHost() {
			looked, open = true, pl.hostOpen(i)
		}
		if !i.Settled && looked && !open && !pl.Unread[pod.Lab] {
			pl.plan.Settled = append(pl.plan.Settled, i.ID)
		}
	}
}
