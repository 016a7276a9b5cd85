package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/placement"
)

// forecast holds up the promises that a host will not be able to keep, as when a
// session is moved onto another or a host shrinks. Only the first for each host
// and resource is told: the rest are mostly the same trouble a week later.
func (pl *planner) forecast() {
	audited := slices.DeleteFunc(slices.Clone(pl.Site.Hosts), func(h lab.Host) bool { return pl.Spared[h.Name] })
	if len(pl.Scope) > 0 || len(pl.Pods) == 0 || len(audited) == 0 || !pl.surveyed(audited...) {
		return
	}
	type trouble struct {
		host     string
		resource inventory.Resource
	}
	told := map[trouble]bool{}
	shortfalls := pl.promises().Shortfalls()
	names := pl.names(pl.peaks())
	for _, s := range shortfalls {
		key := trouble{s.Host, s.Resource}
		if told[key] || len(s.Groups) == 0 {
			continue
		}
		told[key] = true
		h := Hold{Host: s.Host, Reason: "it cannot hold all of " + strings.Join(s.Groups, " and "), Remedy: "make the labs smaller, or give the host more"}
		if s.Moment >= 0 && names[s.Moment] != "" {
			h.Reason += " on " + names[s.Moment]
			h.Remedy = "move a session, shorten warm_up or linger, " + h.Remedy
		}
		h.Reason += " for want of " + s.Resource.String()
		h.Detail = fmt.Sprintf("%s short: %s is needed, and it has %s", s.Resource.Format(s.Needed-s.Capacity), s.Resource.Format(s.Needed), s.Resource.Format(s.Capacity))
		if borrower := pl.borrower(s); borrower != nil {
			h.Detail += "; " + borrower.Target().String() + " has borrowed some"
			h.Remedy = "vclab stop " + borrower.Target().String() + "; or " + h.Remedy
		}
		pl.plan.Holds = append(pl.plan.Holds, h)
	}
}

// borrower returns a pod that a request keeps running through a shortfall, or nil.
func (pl *planner) borrower(s placement.Shortfall) *Pod {
	for i := range pl.Pods {
		p := &pl.Pods[i]
		if s.Moment >= 0 && p.Host == s.Host && !slices.Contains(s.Groups, p.Lab) &&
			slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.Lease.Until.After(pl.peaks().moments[s.Moment].at) }) {
			return p
		}
	}
	return nil
}
