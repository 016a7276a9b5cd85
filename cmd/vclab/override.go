package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

// override makes a wish about the power of the machines that the arguments name.
// With no length, it lasts as long as suits their lab.
func (a *app) override(cmd *cobra.Command, args []string, wish reconcile.Wish, length time.Duration) error {
	var intents []reconcile.Intent
	err := a.withLedger(func(s *site, ledger control.Ledger) error {
		scope, err := targets(ledger, args)
		if err != nil {
			return err
		}
		for _, t := range scope {
			one := []reconcile.Target{t}
			if len(selection(ledger, one, false))+len(unplaced(ledger, one)) == 0 && len(selection(ledger, one, true)) > 0 {
				return fmt.Errorf("%s is in the trash; bring it back with vclab trash restore %[1]s", t)
			}
			i := reconcile.Intent{Wish: wish, Target: t, At: s.Now()}
			l, outlook := ledger.Outlook(t.Lab, i.At)
			if err := i.Bound(length, &l, outlook); err != nil {
				return fmt.Errorf("--for: %w", err)
			}
			intents = append(intents, i)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := a.request(cmd, intents); err != nil {
		return err
	}
	return a.printEnds(intents)
}

// printEnds says when the overrides end.
func (a *app) printEnds(intents []reconcile.Intent) error {
	return a.withLedger(func(s *site, ledger control.Ledger) error {
		var notes []reconcile.Hold
		for _, i := range intents {
			var until time.Time
			for _, h := range selection(ledger, []reconcile.Target{i.Target}, false) {
				if h.machine.Lease.Until.After(until) {
					until = h.machine.Lease.Until
				}
			}
			switch {
			case i.For > 0 && until.After(s.Now()):
				notes = append(notes, reconcile.Hold{Target: i.Target, Reason: "runs until " + a.moment(until)})
			case i.Wish == reconcile.WishExtend:
				return fmt.Errorf("nothing of %s is running towards an end; see vclab status", i.Target)
			case !i.Until.IsZero():
				notes = append(notes, reconcile.Hold{Target: i.Target, Reason: "stays stopped until " + a.moment(i.Until)})
			}
		}
		if !a.json {
			printHolds(a.stdout, notes)
		}
		return nil
	})
}
