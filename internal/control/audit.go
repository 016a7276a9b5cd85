package control

import (
	"cmp"
	"maps"

	"vclab/internal/reconcile"
)

// spare decides which hosts the run does not begin by surveying.
func (r *run) spare() (err error) {
	if r.audits, err = r.Store.Audits(); err != nil {
		return err
	}
	budget := cmp.Or(r.AuditBudget, 1000)
	switch {
	case r.Prompted:
		budget = 0
	case len(r.Scope) == 0 && r.in.Rebalances():
		return nil // that takes every host's use
	}
	r.in.Spared = r.in.Spare(r.audits, r.specHash, budget)
	if r.Acquainted != nil {
		maps.DeleteFunc(r.in.Spared, func(host string, _ bool) bool { return !r.Acquainted(host) })
	}
	return nil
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
