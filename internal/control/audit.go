package control

import (
	"cmp"
	"maps"

	"vclab/internal/reconcile"
)

// spare decides which hosts are not to be surveyed unless there is work on them, and returns the audits that it went by.
func (c *Controller) spare(in *reconcile.Input, specHash string) (map[string]reconcile.Audit, error) {
	audits, err := c.Store.Audits()
	budget := cmp.Or(c.AuditBudget, 1000)
	if in.Unproven {
		return audits, err
	}
	if c.Prompted {
		budget = 0
	} else if len(c.Scope) == 0 && in.Rebalances() {
		return audits, err // that takes every host's use
	}
	in.Spared = in.Spare(audits, specHash, budget)
	if c.Acquainted != nil {
		maps.DeleteFunc(in.Spared, func(host string, _ bool) bool { return !c.Acquainted(host) })
	}
	return audits, err
}

// audit notes which hosts passed. A run for some targets does not look for all that may be wrong.
func (r *run) audit() error {
	audits := map[string]reconcile.Audit{}
	for name := range r.stations {
		switch last, audited := r.audits[name]; {
		case r.plan.Suspect[name]:
		case len(r.Scope) == 0 && !r.in.Spared[name]:
			audits[name] = reconcile.Audit{At: r.in.Began, Spec: r.specHash}
		case audited:
			audits[name] = last
		}
	}
	if maps.Equal(audits, r.audits) {
		return nil
	}
	return r.Store.PutAudits(audits)
}
