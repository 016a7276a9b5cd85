package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/lab"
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
			if err := expire(&i, length, l, outlook); err != nil {
				return err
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

const (
	// defaultLease is how long start lasts outside a session, in a lab that does not always run.
	defaultLease = 2 * time.Hour
	maxLease     = 366 * 24 * time.Hour
)

// expire gives an override its end, so that one that is forgotten does not fight the timetable for ever.
func expire(i *reconcile.Intent, length time.Duration, l lab.Lab, o reconcile.Outlook) error {
	always, open := l.Timetable == nil && !l.OnRequest, !o.Closes.IsZero() && !o.Opens.After(i.At)
	switch {
	case length > maxLease:
		return errors.New("--for is at most 366 days")
	case i.Wish == reconcile.WishExtend:
		i.For = length
	case i.Wish.Run() && (length > 0 || always):
		i.For = length
	case i.Wish.Run() && open:
		i.For = o.Closes.Sub(i.At)
	case i.Wish.Run():
		i.For = defaultLease
	case length > 0:
		i.Until = i.At.Add(length)
	case !o.Resumes.IsZero():
		i.Until = o.Resumes
	case l.Timetable != nil:
		i.Until = i.At.Add(defaultLease)
	}
	return nil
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
