package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/placement"
)

// Passage is a move that is planned, whether or not its turn has come.
type Passage struct {
	Target
	From string        `json:"from"`
	To   string        `json:"to"`
	Way  inventory.Way `json:"way"`
	// Power is that of its liveliest machine.
	Power inventory.Power `json:"power"`
}

// retryMoveAfter keeps cron from repeating a long copy that is bound to fail.
const retryMoveAfter = time.Hour

// mover is a pod that is to leave its host.
type mover struct {
	pod *Pod
	// wish has no Host if the pod is being drained.
	wish Intent
}

// errands plans the work that involves a second host. It is given only to pods
// with nothing else to do, so that no class waits for a copy.
func (pl *planner) errands() {
	planned := map[string]bool{}
	for _, t := range slices.Concat(pl.plan.Tasks, pl.plan.Deferred) {
		planned[t.Pod.ID] = true
	}
	for _, b := range pl.bids {
		// A batch pod's task is not in the plan until the turns have been shared out.
		planned[b.task.Pod.ID] = planned[b.task.Pod.ID] || len(b.task.Changes)+len(b.task.Steps) > 0
	}
	free := slices.DeleteFunc(pl.tended, func(p *Pod) bool {
		return planned[p.ID] || pl.sweep(p) || p.Lent || pl.hosts[p.Host].doubt != nil || pl.copies(p)
	})
	if movers := pl.movers(free); len(movers) > 0 && pl.surveyed(pl.Site.Hosts...) {
		pl.route(movers)
	}
	if stranded := slices.DeleteFunc(pl.marooned, func(p *Pod) bool { return pl.planned(p.ID) >= 0 }); len(stranded) > 0 && pl.surveyed(pl.Site.Hosts...) {
		pl.rescue(stranded)
	}
}

// movers picks the pods that are to leave their hosts, and can.
func (pl *planner) movers(pods []*Pod) (movers []mover) {
	for _, p := range pods {
		wish := pl.intents.latest(p.Target(), func(i Intent) bool { return i.Wish == WishMove && !i.Settled })
		if wish.Host == p.Host {
			wish = Intent{}
		}
		// A batch pod leaves a drained host once it has been sliced out.
		if wish.Host == "" && pl.sliceable(p) {
			continue
		}
		if pl.borrowedByVerb(p) && (wish.Host != "" || pl.hosts[p.Host].drain.Wish != "") {
			pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: "it cannot move while another command is using it", Remedy: "ask again once that has ended"})
			continue
		}
		if p.Lent || wish.Host == "" && (pl.hosts[p.Host].drain.Wish == "" || !p.Live()) {
			continue
		}
		pl.leaveOpen(p.Target())
		if reason, remedy := pl.immovable(p, cmp.Or(wish.At, pl.hosts[p.Host].drain.At)); reason != "" {
			pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: reason, Remedy: remedy})
			continue
		}
		movers = append(movers, mover{p, wish})
	}
	return movers
}

// immovable says why a pod can go nowhere, although that was asked for at some time.
func (pl *planner) immovable(p *Pod, asked time.Time) (reason, remedy string) {
	// A failure that seems yet to come was before the clock went back.
	if last := p.Moved; last.Failure != "" && !last.At.After(pl.Now) && !last.At.Before(asked) && (!last.At.Before(pl.Began) || pl.Unattended && pl.Now.Sub(last.At) < retryMoveAfter) {
		return "its move failed, and it stays where it was: " + last.Failure, "put that right, then ask again"
	}
	for i := range p.Machines {
		m := &p.Machines[i]
		switch d, _ := pl.domain(p, m); {
		case m.missing(pl.hosts[p.Host].pool) != "":
			return "it cannot move without the disks of " + m.Name, "put " + m.missing(pl.hosts[p.Host].pool) + " back in the pool"
		case !m.Built && len(m.DataBuilt) > 0:
			return "it cannot move until the reset of " + m.Name + " is finished", "vclab trash restore it, and move it then"
		case m.usedTPM() && !d.Power.Active() && d.Power != inventory.Saved:
			return "the state of the TPM of " + m.Name + " can move only with its memory", "vclab start it, and move it then"
		case d.Power == inventory.Paused:
			return "it cannot move while " + m.Name + " is paused", "vclab start, or vclab stop --save"
		case pl.Unattended && m.Live() && !d.Power.Active() && pl.opensBy(p.Lab, pl.arrives(p)) && !pl.hosts[p.Host].drain.Settled:
			return "it is not running, and a move now might make it miss its session", "none needed: apply moves it afterwards"
		}
	}
	return "", ""
}

// arrives is when a move that began now should be over, with a wide margin.
func (v *view) arrives(p *Pod) time.Time {
	var size inventory.Bytes
	for i := range p.Machines {
		m := &p.Machines[i]
		size += m.Hardware.Size.Memory + v.Surveys[p.Host].Pool.Volume(m.Disk).Allocation
	}
	return v.Now.Add(min(max(2*v.copyTime(p.Host, size), firstBootLease), RebalanceNotice))
}

// bars lists the hosts that cannot take a pod as it is now, whatever room they have.
func (v *view) bars(p *Pod) (all []placement.Objection) {
	from := v.hosts[p.Host]
	for _, to := range v.Site.Hosts {
		facts, reason := v.Surveys[to.Name].Facts, ""
		if facts != nil {
			reason = v.misfit(p, to, facts)
		}
		switch _, err := lab.Route(from.Host, to); {
		case to.Name == p.Host:
			reason = "it is the host that the pod is to leave"
		case reason != "": // no route would help a misfit
		case err != nil && (!v.shared(p, to.Name) || v.load(p, inventory.Running).Add(v.load(p, inventory.Saved)).Memory > 0):
			reason = err.Error()
		case slices.ContainsFunc(p.Strays, func(s Stray) bool { return s.Host == to.Name }):
			reason = uncleared
		}
		if reason != "" {
			all = append(all, placement.Objection{Host: to.Name, Reason: reason})
		}
	}
	return all
}

// misfit says why a host cannot carry on from a machine's memory. One that is off has none.
func (v *view) misfit(p *Pod, to lab.Host, f *inventory.Facts) string {
	const remedy = "; shut the pod down to move it cold"
	for i := range p.Machines {
		m := &p.Machines[i]
		switch d, defined := v.domain(p, m); {
		case !defined || d.Power == inventory.Off:
		case v.cannotSend(p, m, to, f) != "":
			return v.cannotSend(p, m, to, f) + remedy
		case to.Accel != v.hosts[p.Host].Accel:
			return fmt.Sprintf("it runs %s, not %s%s", to.Accel, v.hosts[p.Host].Accel, remedy)
		case m.CPUModel != "" && !slices.Contains(f.CPUModels, m.CPUModel):
			return "its processor cannot run the CPU model " + m.CPUModel + remedy
		case !slices.Contains(f.Types(m.Hardware.Devices), m.MachineType):
			return "its QEMU lacks the machine type " + m.MachineType + remedy
		}
	}
	return ""
}

// cannotSend says what either host's driver lacks for a move with memory.
func (v *view) cannotSend(p *Pod, m *Machine, to lab.Host, theirs *inventory.Facts) string {
	route, _ := lab.Route(v.hosts[p.Host].Host, to) // bars reports the lack of one
	needs := m.needs()
	for _, c := range []struct {
		ability inventory.Ability
		needed  bool
		because string
	}{
		{inventory.MigrateLive, true, ""},
		{inventory.MigrateDisks, !v.shared(p, to.Name), ", and the two hosts do not share a store"},
		{inventory.MigrateEmulated, slices.Contains(needs, inventory.BootDisk) || slices.Contains(needs, inventory.Emulate), ""},
		{inventory.MigrateTLS, route.Way == inventory.OverTLS, ", and so needs ssh or a migration_address on both hosts, and no migration_tls"},
	} {
		switch ours := v.Surveys[p.Host].Facts; {
		case !c.needed:
		case ours != nil && !ours.Can(c.ability):
			return p.Host + " cannot " + string(c.ability) + c.because
		case !theirs.Can(c.ability):
			return "it cannot " + string(c.ability) + c.because
		}
	}
	return ""
}

// route finds each mover its host: first those that were asked for, in order, then the drained ones all together.
func (pl *planner) route(movers []mover) {
	slices.SortStableFunc(movers, func(a, b mover) int { return cmp.Compare(a.wish.ID, b.wish.ID) })
	asked := slices.IndexFunc(append(slices.Clip(movers), mover{wish: Intent{ID: 1}}), func(m mover) bool { return m.wish.ID > 0 })
	drained, leaving := movers[:asked], map[string]bool{}
	for _, m := range drained {
		leaving[m.pod.ID] = true
	}
	promised := pl.account(pl.latest(), leaving)
	for _, m := range movers[asked:] {
		to := m.wish.Host
		if host, refusal := promised.Place(pl.towards(pl.passage(m.pod), m.pod.Host, to)); host == "" {
			pl.hold(Hold{Target: m.pod.Target(), Host: m.pod.Host, Reason: "it cannot move to " + to, Refusal: refusal})
			continue
		}
		pl.embark(m.pod, to, false)
	}
	requests := make([]placement.Pod, len(drained))
	for i, m := range drained {
		requests[i] = pl.passage(m.pod)
		// The host on which it last failed is its last resort.
		elsewhere := requests[i]
		elsewhere.Barred = append(slices.Clip(elsewhere.Barred), placement.Objection{Host: m.pod.Moved.To, Reason: "its last move there failed"})
		if m.pod.Moved.Failure != "" && promised.Feasible(elsewhere) > 0 {
			requests[i] = elsewhere
		}
	}
	if len(drained) == 0 {
		return
	}
	placed := promised.PlaceAll(requests, pl.options())
	for i, m := range drained {
		if placed.Hosts[i] == "" {
			refusal := slices.DeleteFunc(slices.Clone(placed.Refusals[i]), func(o placement.Objection) bool { return o.Host == m.pod.Host })
			pl.hold(Hold{
				Target: m.pod.Target(), Host: m.pod.Host, Reason: "no other host can take it", Refusal: refusal,
				Remedy: "put that right or add a host, then drain again; or undo it with vclab host restore " + m.pod.Host,
			})
			continue
		}
		pl.embark(m.pod, placed.Hosts[i], true)
	}
}

// towards narrows a request to one host. The pod keeps its place in the share of a label's value that it does not leave.
func (v *view) towards(request placement.Pod, from, to string) placement.Pod {
	if h, key := v.hosts[to], request.SpreadOver; h != nil && h.Labels[key] != "" && h.Labels[key] == v.hosts[from].Labels[key] {
		request.SpreadOver = ""
	}
	request.Only = to
	return request
}

// passage is what a pod asks of its next host.
func (pl *planner) passage(p *Pod) placement.Pod {
	request := pl.claim(p)
	// Its snapshots follow it.
	request.Demand.Disk += pl.keepsakes(p, p.Host, func(r Remnant) bool { return !r.Trashed() })
	if len(pl.sharers(pl.hosts[p.Host])) == len(pl.Site.Hosts)-1 {
		request = withoutStorage(p, request)
	}
	request.Barred = pl.bars(p)
	// Even saved memory has to be loaded to be sent.
	need := pl.load(p, inventory.Running).Add(pl.load(p, inventory.Saved))
	for _, h := range pl.Site.Hosts {
		if refusal := pl.room().firm.Refuses(placement.Pod{Home: h.Name, Demand: need}); refusal != nil && h.Name != p.Host && pl.hosts[h.Name].doubt == nil {
			request.Barred = append(request.Barred, placement.Objection{Host: h.Name, Reason: "it has no room to run it now: " + refusal[0].Reason})
		}
	}
	return request
}

// load is what the pod's machines that are in some state take while they run.
func (v *view) load(p *Pod, power inventory.Power) (r inventory.Resources) {
	for i := range p.Machines {
		if d, _ := v.domain(p, &p.Machines[i]); d.Power == power {
			r = r.Add(p.Machines[i].Hardware.running())
		}
	}
	return r
}
