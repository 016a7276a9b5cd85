package control

import (
	"errors"

	"vclab/internal/reconcile"
	"vclab/placement/balance"
)

// rebalancer signs the moves that apply asks for by itself.
const rebalancer = "rebalance"

// rebalance asks for the moves that the site's [rebalance] table calls for. The hosts must have been surveyed.
func (r *run) rebalance() error {
	if !r.in.Rebalances() || r.outcome.Faults.File != nil {
		return nil
	}
	// Requests are counted, not moves, so that ones which keep failing run out too.
	spent, err := r.Store.CountAsked(rebalancer, reconcile.WishMove, r.in.Now.Add(-r.in.Site.Rebalance.Cooldown))
	if err != nil {
		return err
	}
	plan, err := reconcile.DueRebalance(r.in, spent)
	if errors.Is(err, balance.ErrNoUse) {
		return nil // each run adds to the history
	}
	if err != nil || len(plan.Moves) == 0 {
		return err
	}
	wishes := plan.Wishes()
	for i := range wishes {
		wishes[i].By, wishes[i].At, wishes[i].Until = rebalancer, r.in.Now, r.in.Now.Add(reconcile.RebalanceNotice)
	}
	if _, err := r.Store.Ask(wishes); err != nil {
		return err
	}
	r.Log.Info().Int("pods", len(wishes)).Float64("imbalance", plan.Before.Imbalance).Float64("after", plan.After.Imbalance).Msg("rebalancing")
	r.in.Intents, err = r.Store.Intents()
	r.stale = true
	return err
}
