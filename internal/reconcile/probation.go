package reconcile

import (
	"maps"
	"slices"
)

// vet puts a ledger that may be old on probation, until every host has shown that it is not. Any
// pod of an old one may have been made anew on a silent host, or have gone there and left a stale copy.
func (v *view) vet() {
	if v.probation = v.Unproven || v.behind; !v.probation {
		return
	}
	if v.outdated == nil {
		v.findNews()
	}
	for _, spec := range v.Site.Hosts {
		switch h := v.hosts[spec.Name]; {
		case v.outdated != nil:
			return
		case h.doubt != nil && h.dead.Wish != "":
		case h.doubt != nil, v.Seen[h.Name].Sleep != "":
			v.outdated = &Hold{
				Host: h.Name, Reason: "the state file may be an old copy, and this host has yet to show that it is not; " + nothingChanges,
				Remedy: "bring the host back; or, if you have seen that it is off: vclab host dead " + h.Name,
			}
		}
	}
	v.probation = v.outdated != nil || slices.ContainsFunc(slices.Collect(maps.Values(v.hosts)), func(h *hostView) bool {
		return h.doubt == nil && v.Surveys[h.Name].Facts == nil
	})
}

const nothingChanges = "nothing will be changed"

// findNews looks for the signs of age that would have other causes in a ledger that is trusted.
func (v *view) findNews() {
	for i := range v.Pods {
		p := &v.Pods[i]
		if host, doubled := v.twins[p.ID]; doubled {
			v.noteOutdated(host, p.Target().String()+" has a domain here that the state file does not know")
		}
		for _, m := range p.Machines {
			if m.adopt(v.hosts[p.Host].pool) {
				v.noteOutdated(p.Host, "the state file does not know that "+p.TargetOf(&m).String()+" has its disks")
			}
		}
	}
	if orphans := v.unknownDisks(); len(orphans) > 0 {
		v.noteOutdated(orphans[0].Host, "the state file does not know disk "+orphans[0].Volume)
	}
}

// inquire is all that a ledger on probation may do: have every host woken and surveyed.
func (pl *planner) inquire() Plan {
	for _, h := range pl.Site.Hosts {
		pl.awake(h.Name)
	}
	pl.surveyed(pl.Site.Hosts...)
	pl.naps()
	pl.plan.Unproven, pl.plan.Survey, pl.plan.Suspect = true, slices.Sorted(maps.Keys(pl.survey)), pl.suspects()
	return pl.plan
}
