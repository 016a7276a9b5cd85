package reconcile

import (
	"slices"
	"strings"
)

// Rehearse returns the moves that some further intents would lead to, and what would hold them up.
func Rehearse(in Input, intents []Intent) ([]Passage, []Hold) {
	in.Intents = slices.Clone(in.Intents)
	for n, i := range intents {
		i.ID, i.At = 1<<62+int64(n), in.Now
		in.Intents = append(in.Intents, i)
	}
	pl := newPlanner(in)
	for i := range pl.Pods {
		if p := &pl.Pods[i]; pl.attends(p.Target()) && pl.hosts[p.Host].doubt == nil && p.Move == nil {
			pl.tended = append(pl.tended, p)
		}
	}
	pl.plan.Holds = pl.siteHolds()
	pl.route(pl.movers(pl.tended))
	slices.SortStableFunc(pl.plan.Moves, func(a, b Passage) int { return a.Compare(b.Target) })
	return pl.plan.Moves, pl.plan.Holds
}

// Undrained says what keeps a host from being safe to reboot.
func Undrained(in Input, host string) []Hold {
	v := newView(in)
	if doubt := v.hosts[host].doubt; doubt != nil {
		return []Hold{*doubt}
	}
	holds := Strangers(in, host)
	for i := range v.Pods {
		p := &v.Pods[i]
		if p.Touches(host) || slices.ContainsFunc(p.Machines, func(m Machine) bool { return v.hosts[host].domains[m.UUID].Power.Active() }) {
			holds = append(holds, Hold{Target: p.Target(), Reason: "it is still on " + host, Remedy: "see vclab status, then drain again"})
		}
	}
	return holds
}

// Strangers holds up the domains that run on a host and are not vclab's to move.
func Strangers(in Input, host string) []Hold {
	known, names := newView(in).known, []string{}
	for _, d := range in.Seen[host].Domains {
		if d.Power.Active() && known[d.UUID] == nil {
			names = append(names, d.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []Hold{{Host: host, Reason: "it runs domains that are not vclab's to move: " + strings.Join(names, ", "), Remedy: "stop or move them yourself"}}
}
