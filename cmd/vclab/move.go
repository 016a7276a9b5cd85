package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (a *app) moveCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "move LAB[/SEAT] HOST",
		Short: "Move a pod to another host, running or not",
		Long: `Move a whole pod, or each of a lab's. Running machines go on running, saved ones keep
their memory, and all keep their addresses. A move that fails leaves the pod where it was.
The disks that it leaves behind go to the trash.`,
		Example: "  vclab move intro/3 kvm2\n  vclab move intro kvm2 --dry-run",
		Args:    arguments(2, 2),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.move(cmd, args[0], args[1], dryRun) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only check that it can move")
	return a.changes(cmd)
}

func (a *app) move(cmd *cobra.Command, target, host string, dryRun bool) error {
	var intents []reconcile.Intent
	err := a.withLedger(func(_ *site, ledger control.Ledger) error {
		scope, err := targets(ledger, []string{target})
		if err != nil {
			return err
		}
		t := scope[0]
		if t.Machine != "" {
			return fmt.Errorf("the machines of a pod move together; name %s/%s", t.Lab, t.Seat)
		}
		for i := range ledger.Pods {
			if p := &ledger.Pods[i]; t.Covers(p.Target()) && !p.Lent && (p.Live() || t.Seat != "") {
				intents = append(intents, reconcile.Intent{Wish: reconcile.WishMove, Target: p.Target(), Host: host})
			}
		}
		if len(intents) == 0 {
			return fmt.Errorf("%s has no pod to move; see vclab status", t)
		}
		return checkHost(ledger, host)
	})
	if err != nil {
		return err
	}
	if dryRun {
		return a.rehearse(cmd, intents)
	}
	outcome, err := a.carryOut(cmd, intents)
	if err != nil {
		return err
	}
	err = a.printOutcome(outcome, "It is on "+host+".")
	if errors.Is(err, exitHeld) && len(outcome.Moves) == 0 && !a.anyOn(host, intents) {
		return exitFailed
	}
	return err
}

// anyOn is whether any of the intents' pods is on a host.
func (a *app) anyOn(host string, intents []reconcile.Intent) (found bool) {
	_ = a.withSite(a.open, func(_ *site, ledger control.Ledger) error { // unread, none is known to be
		found = slices.ContainsFunc(ledger.Pods, func(p reconcile.Pod) bool {
			return p.Host == host && slices.ContainsFunc(intents, func(i reconcile.Intent) bool { return i.Target == p.Target() })
		})
		return nil
	})
	return found
}

type rehearsalJSON struct {
	Moves []reconcile.Passage `json:"moves"`
	Held  []reconcile.Hold    `json:"held"`
}

// rehearse shows the moves that some intents would lead to, and records nothing.
func (a *app) rehearse(cmd *cobra.Command, intents []reconcile.Intent) error {
	return a.withSite(a.open, func(s *site, ledger control.Ledger) error {
		for _, i := range intents {
			s.Scope = append(s.Scope, ledger.Concerned(i)...)
		}
		in, faults, err := s.Survey(cmd.Context())
		if err != nil {
			return err
		}
		a.printFaults(faults)
		moves, holds := reconcile.Rehearse(in, intents)
		if intents[0].Wish == reconcile.WishDrain {
			holds = append(holds, reconcile.Strangers(in, intents[0].Host)...)
		}
		if a.json {
			return errors.Join(printJSON(a.stdout, rehearsalJSON{list(moves), list(holds)}), verdict(faults, holds))
		}
		t := table{{"POD", "FROM", "TO", "HOW", "ROUTE"}}
		for _, m := range moves {
			t.add(m.String(), m.From, m.To, travel(m.Power), string(m.Way))
		}
		if len(moves) > 0 {
			t.print(a.stdout)
		}
		fmt.Fprintf(a.stdout, "%s would move. Nothing was changed.\n", count(len(moves), "pod"))
		printHolds(a.stderr, holds)
		return verdict(faults, holds)
	})
}

func travel(p inventory.Power) string {
	switch p {
	case inventory.Running:
		return "live"
	case inventory.Saved:
		return "saved"
	default:
		return "cold"
	}
}

func (a *app) printJourneys(trips []control.Journey) {
	millis := func(seconds float64) string {
		if seconds == 0 {
			return ""
		}
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	}
	t := table{{"POD", "FROM", "TO", "HOW", "ROUTE", "SENT", "TOOK", "PAUSED", "NETWORK SPLIT"}}
	for _, j := range trips {
		t.add(j.Target.String(), j.From, j.To, travel(j.Power), string(j.Way), j.Sent.String(), fmt.Sprintf("%.1f s", j.Seconds), millis(j.Downtime), millis(j.Split))
	}
	t.print(a.stdout)
	fmt.Fprintf(a.stdout, "%s moved.\n", count(len(trips), "pod"))
}
