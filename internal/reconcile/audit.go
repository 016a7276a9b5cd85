package reconcile

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"vclab/internal/lab"
)

// Audit is a host's latest survey, in which nothing was found wrong with it.
type Audit struct {
	At time.Time
	// Spec is the SpecHash that it was judged by.
	Spec string
}

// SpecHash changes with the accepted spec.
func (r *Records) SpecHash() string {
	site, _ := json.Marshal(r.Site) // these types hold nothing that can fail
	labs, _ := json.Marshal(r.Labs)
	return deriveID("", string(site), string(labs))
}

// Spare returns the hosts that a run need not survey unless it has work there. A survey takes
// four calls a machine, where an observation takes a few a host. A run for some targets spares all
// other hosts. Any other spares those that passed under this spec, but for the longest unsurveyed, up to a budget of machines.
func (in *Input) Spare(audits map[string]Audit, spec string, budget int) map[string]bool {
	batch, machines, needed := map[string]bool{}, map[string]int{}, map[string]bool{}
	for i := range in.Labs {
		batch[in.Labs[i].Name] = in.Labs[i].Batch
	}
	asked := map[Target]bool{}
	for _, i := range in.Intents {
		if !i.Settled && !i.Lapsed(in.Now) && i.Target.In(in.Scope) {
			asked[Target{Lab: i.Target.Lab, Seat: i.Target.Seat}] = true
		}
	}
	for i := range in.Pods {
		p := &in.Pods[i]
		machines[p.Host] += len(p.Machines)
		// What a job has been served is reckoned from the surveys, and a request is nearly sure to need one.
		if batch[p.Lab] || asked[p.Target()] || asked[Target{Lab: p.Lab}] || len(in.Scope) > 0 && p.Target().In(in.Scope) {
			needed[p.Host] = true
		}
	}
	spared := map[string]bool{}
	longestAgo := func(a, b lab.Host) int {
		// A time to come is from before the clock was set back.
		return cmp.Compare(in.Now.Sub(audits[b.Name].At).Abs(), in.Now.Sub(audits[a.Name].At).Abs())
	}
	for _, h := range slices.SortedStableFunc(slices.Values(in.Site.Hosts), longestAgo) {
		switch {
		case needed[h.Name]:
		case len(in.Scope) > 0:
			spared[h.Name] = true
		case audits[h.Name].Spec != spec:
		case budget > 0:
			budget -= machines[h.Name]
		default:
			spared[h.Name] = true
		}
	}
	return spared
}

// vouch keeps back the work on hosts that have no survey. Only that shows whether a host knows more of a pod than the ledger does.
func (pl *planner) vouch() {
	unsurveyed := func(names ...string) (some bool) {
		for _, name := range names {
			some = !pl.surveyed(pl.hosts[name].Host) || some
		}
		return some
	}
	pl.plan.Tasks = slices.DeleteFunc(pl.plan.Tasks, func(t Task) bool { return unsurveyed(t.Hosts()...) })
	// An uplink is removed only if the ledger is up to date, and no task may go before its host's chore.
	if slices.ContainsFunc(pl.plan.Chores, func(c Chore) bool { return len(c.Remove) > 0 }) && !pl.surveyed(pl.Site.Hosts...) {
		pl.plan.Chores, pl.plan.Tasks = nil, nil
	}
}

// suspects returns the hosts that the next run must not spare.
func (pl *planner) suspects() map[string]bool {
	suspect := map[string]bool{}
	for _, h := range pl.plan.Holds {
		suspect[h.Host] = suspect[h.Host] || h.Target == Target{}
	}
	for name, h := range pl.hosts {
		suspect[name] = suspect[name] || h.doubt != nil || pl.outdated != nil || pl.rival != nil
	}
	return suspect
}
