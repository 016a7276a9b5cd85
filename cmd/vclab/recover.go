package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) recoverCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Rebuild a lost or outdated state file from the hosts",
		Long: `Read every host, and put the machines that the state file lacks back into it, with their
passwords and the trash. It also takes the site over: any other state folder can then change nothing.
No machine is touched. History, and what was stopped, paused or queued, cannot be recovered.`,
		Example: "  vclab recover --dry-run\n  vclab recover --yes",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.recover(cmd, dryRun) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would be recovered")
	return a.changes(cmd)
}

type recoveryJSON struct {
	Machines []reconcile.Target `json:"machines"`
	// TakeOver is whether another state folder has been running the site.
	TakeOver bool               `json:"take_over"`
	Orphans  []reconcile.Orphan `json:"orphans"`
	Fittings []reconcile.Orphan `json:"orphan_fittings"`
	// NoPassword are the pods whose seeds are gone.
	NoPassword []reconcile.Target `json:"no_password"`
}

// errShown ends a recovery once it has been shown.
var errShown = errors.New("only shown")

func (a *app) recover(cmd *cobra.Command, dryRun bool) (err error) {
	open := a.openToChange
	if dryRun {
		open = a.open
	}
	s, err := open()
	if err != nil {
		return err
	}
	defer s.close()
	if !dryRun {
		lock, err := control.Acquire(cmd.Context(), s.dir, cmd.CommandPath(), a.waitAloud())
		if err != nil {
			return err
		}
		defer lock.Release() //nolint:errcheck // the lock goes with the process
	}
	err = s.Recover(cmd.Context(), func(r reconcile.Recovery, faults control.Faults) error {
		s.progress.clear()
		a.printFaults(faults)
		if err := a.printRecovery(r); err != nil {
			return err
		}
		if dryRun {
			return errShown
		}
		return a.confirm(cmd.Context(), "Go ahead?")
	})
	switch {
	case errors.Is(err, errShown):
		return nil
	case err == nil && !a.json:
		fmt.Fprintln(a.stdout, "Recovered. See vclab plan before the next apply.")
	}
	return err
}

func (a *app) printRecovery(r reconcile.Recovery) error {
	out := recoveryJSON{list(r.Machines), r.Foreign, list(r.Orphans), list(r.Fittings), []reconcile.Target{}}
	var notes []reconcile.Hold
	for _, p := range r.Pods {
		if p.Password == "" {
			out.NoPassword = append(out.NoPassword, p.Target())
			notes = append(notes, reconcile.Hold{Target: p.Target(), Reason: "its seed is gone, so its password cannot be recovered"})
		}
	}
	if a.json {
		return printJSON(a.stdout, out)
	}
	var names []string
	for _, t := range r.Machines {
		names = append(names, t.String())
	}
	if len(names) == 0 {
		fmt.Fprintln(a.stdout, "The state file has every machine that the hosts have.")
	} else {
		fmt.Fprintf(a.stdout, "%s to recover: %s.\n", count(len(names), "machine"), some(names))
	}
	if out.TakeOver {
		fmt.Fprintln(a.stdout, "The site has been run from another state folder. If that still exists, it will no longer be able to change anything.")
	}
	for _, o := range r.Orphans {
		notes = append(notes, reconcile.Hold{Host: o.Host, Reason: "disk " + o.Volume + " has no domain, so it cannot be recovered; it is left alone, and its seat is held"})
	}
	for _, o := range r.Fittings {
		notes = append(notes, reconcile.Hold{Host: o.Host, Reason: o.Volume + " has no domain, and is not a disk; it is left alone"})
	}
	printHolds(a.stdout, notes)
	return nil
}
