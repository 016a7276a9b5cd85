package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) statusCommand() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "status [LAB[/SEAT[/MACHINE]]...]",
		Short: "Show each machine's host and state",
		Long: `Show each machine's host and state. A machine is ready once its guest has answered,
and unknown while its host is silent. The exit code is 3 if a host is silent, a lab
is invalid, or a machine is stuck, paused or missing.`,
		Example: "  vclab status\n  vclab status intro/3 --json",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.status(cmd.Context(), args) },
	})
}

type statusJSON struct {
	Machines []reconcile.MachineStatus `json:"machines"`
	Sessions []reconcile.Outlook       `json:"sessions"`
	// Unplaced are the seats of lab.toml that have no pod.
	Unplaced []reconcile.Target `json:"unplaced"`
	Held     []reconcile.Hold   `json:"held"`
	// Hosts says which are drained, dead or asleep.
	Hosts  []reconcile.Hold `json:"hosts"`
	Errors []string         `json:"errors"`
}

func (a *app) status(ctx context.Context, args []string) error {
	return a.withLedger(func(s *site, ledger control.Ledger) (err error) {
		if s.Scope, err = targets(ledger, args); err != nil {
			return err
		}
		site := reconcile.NewProspects(s.Look(ctx, ledger.Records, false))
		machines, holds := site.Status()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		out := statusJSON{machines, list(site.Outlooks()), unplaced(ledger, s.Scope), list(holds), list(site.HostNotes()), ledger.Faults.Lines()}
		a.printFaults(control.Faults{Labs: ledger.Faults.Labs})
		result := verdict(ledger.Faults, holds)
		if result == nil && slices.ContainsFunc(machines, func(m reconcile.MachineStatus) bool { return m.State.Wrong() }) {
			result = exitHeld
		}
		if a.json {
			return errors.Join(printJSON(a.stdout, out), result)
		}
		a.printStatus(out)
		return result
	})
}

func unplaced(ledger control.Ledger, scope []reconcile.Target) []reconcile.Target {
	placed := map[reconcile.Target]bool{}
	for i := range ledger.Pods {
		placed[ledger.Pods[i].Target()] = ledger.Pods[i].Live()
	}
	seats := []reconcile.Target{}
	for _, l := range ledger.Spec.Labs {
		for _, seat := range l.Seats {
			if t := (reconcile.Target{Lab: l.Name, Seat: seat}); !placed[t] && t.In(scope) {
				seats = append(seats, t)
			}
		}
	}
	return seats
}

func (a *app) printStatus(s statusJSON) {
	ready := 0
	t := table{{"MACHINE", "HOST", "STATE", "ADDRESS", "DOMAIN", "NOTE"}}
	for _, m := range s.Machines {
		t.add(m.String(), m.Host, string(m.State), address(m.Address), m.Domain, m.Detail)
		if m.State == reconcile.StateReady {
			ready++
		}
	}
	if len(s.Machines) > 0 {
		t.print(a.stdout)
	}
	fmt.Fprintf(a.stdout, "%d of %s ready.\n", ready, count(len(s.Machines), "machine"))
	for _, o := range s.Sessions {
		if o.Closes.IsZero() {
			fmt.Fprintf(a.stdout, "%s: no more sessions\n", o.Lab)
			continue
		}
		fmt.Fprintf(a.stdout, "%s: session on %s-%s; its pods run from %s to %s\n", o.Lab, o.Session.Start.In(a.zone).Format("Mon 2 Jan 15:04"),
			o.Session.End.In(a.zone).Format("15:04"), o.Opens.In(a.zone).Format("15:04"), o.Closes.In(a.zone).Format("15:04"))
	}
	var holds []reconcile.Hold
	for _, seat := range s.Unplaced {
		holds = append(holds, reconcile.Hold{Target: seat, Reason: "no pod yet (see vclab plan)"})
	}
	printHolds(a.stdout, append(holds, s.Hosts...))
	printHolds(a.stderr, s.Held)
}
