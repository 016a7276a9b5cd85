package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/placement/balance"
)

// rebalanceJSON is the plan, and what came of it.
type rebalanceJSON struct {
	reconcile.Rebalancing
	Moved  []control.Journey `json:"moved"`
	Done   []control.Deed    `json:"done"`
	Held   []reconcile.Hold  `json:"held"`
	Notes  []reconcile.Hold  `json:"notes"`
	Errors []string          `json:"errors"`
}

func (a *app) rebalanceSite(cmd *cobra.Command, f rebalanceFlags) error {
	plan, o, faults, err := a.planRebalance(cmd, f)
	if err != nil {
		return err
	}
	acts := len(plan.Moves) > 0 && !f.dryRun
	switch {
	case !a.json:
		a.printRebalancing(a.stdout, plan, o, f.dryRun)
	case acts && !a.yes:
		a.printRebalancing(a.stderr, plan, o, false)
	}
	outcome := control.Outcome{Faults: faults, Holds: plan.Holds}
	if acts {
		if err := a.confirm(cmd.Context(), fmt.Sprintf("Move %s?", count(len(plan.Moves), "pod"))); err != nil {
			return err
		}
		if outcome, err = a.carryOut(cmd, plan.Wishes()); err != nil {
			return err
		}
		if !a.json {
			return a.printOutcome(outcome, "Done.")
		}
	}
	a.printFaults(outcome.Faults)
	if a.json {
		err = printJSON(a.stdout, rebalanceJSON{
			plan, list(outcome.Moves), list(outcome.Done), list(outcome.Holds), list(outcome.Notes), outcome.Faults.Lines(),
		})
	} else {
		printHolds(a.stderr, outcome.Holds)
	}
	return errors.Join(err, verdict(outcome.Faults, outcome.Holds))
}

func (a *app) planRebalance(cmd *cobra.Command, f rebalanceFlags) (plan reconcile.Rebalancing, o reconcile.RebalanceOptions, faults control.Faults, err error) {
	var in reconcile.Input
	err = a.withLedger(func(s *site, ledger control.Ledger) (err error) {
		// The rules that were last accepted may be the very ones that are being changed.
		if ledger.Faults.File != nil {
			return errors.New("nothing is rebalanced while lab.toml is invalid")
		}
		in, faults, err = s.Survey(cmd.Context())
		return err
	})
	if err != nil {
		return plan, o, faults, err
	}
	o = f.options(cmd, in.Site.Rebalance)
	var found reconcile.Rebalancing
	err = unlessInterrupted(cmd.Context(), func() (err error) {
		found, err = reconcile.Rebalance(in, o)
		return err
	})
	switch {
	case errors.Is(err, balance.ErrNoUse):
		err = errors.New("no lab's use has been measured for long enough; each apply takes a sample, and until then there is --by promised")
	case err == nil:
		plan = found
	}
	return plan, o, faults, err
}

func (a *app) printRebalancing(w io.Writer, r reconcile.Rebalancing, o reconcile.RebalanceOptions, onlyPlan bool) {
	moves, peaks := table{{"STEP", "POD", "FROM", "TO"}}, table{{"PEAK", "CLASSES", "IMBALANCE", "AFTER"}}
	for i, m := range r.Moves {
		moves.add(strconv.Itoa(i+1), m.Pod, m.From, m.To)
	}
	figures := balanceTable(r.Result)
	if slices.ContainsFunc(r.Peaks, func(p reconcile.PeakBalance) bool { return len(p.Labs) > 0 }) {
		figures[0][0] = "AT THE WORST PEAK"
		for _, p := range r.Peaks {
			peaks.add(p.At.In(a.zone).Format("Mon 2 Jan 15:04"), strings.Join(p.Labs, ", "), fmt.Sprintf("%.3f", p.Before), fmt.Sprintf("%.3f", p.After))
		}
	}
	printTables(w, moves, peaks, figures)
	fmt.Fprintln(w, costOfMoves(r.Result, o.Options, onlyPlan))
	if r.Cooling > 0 {
		fmt.Fprintf(w, "Left alone: %s that moved in the last %s (see --cooldown).\n", count(r.Cooling, "pod"), (*duration)(&o.Cooldown))
	}
}
