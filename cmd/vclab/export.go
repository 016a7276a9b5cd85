package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"vclab/internal/archive"
	"vclab/internal/control"
	"vclab/internal/reconcile"
)

type exportOptions struct {
	all, verify, quiet bool
	keep               int
}

func (a *app) exportCommand() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export {LAB[/SEAT[/MACHINE]]... | --all} DIR",
		Short: "Write pods' disks to verified archives; from cron, this is the backup",
		Long: `Write each pod to DIR/LAB/SEAT/TIME, as qcow2 disks that need neither vclab nor their image.
Running machines go on running. A pod that has not changed since its latest archive is skipped.`,
		Example: "  vclab export net101 /srv/archive\n  vclab export --all --keep 14 --quiet /mnt/backup",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case o.all == (len(args) > 1):
				return errors.New("name what to export, or give --all; and then the folder")
			case o.keep < 0:
				return errors.New("--keep cannot be less than 0")
			}
			return a.withSite(a.openToChange, func(s *site, ledger control.Ledger) error { return a.export(cmd, s, ledger, args, o) })
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.all, "all", false, "export every lab")
	flags.IntVar(&o.keep, "keep", 0, "remove all but this many of each seat's archives; 0 keeps all")
	flags.BoolVar(&o.verify, "verify", false, "read the latest archives again, and write afresh any that is damaged")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "print only what failed")
	return a.changes(cmd)
}

// subjects returns the pods that have disks, those in the trash included, or single machines of theirs.
func subjects(ledger control.Ledger, args []string) (found []archive.Subject, err error) {
	scope, err := targets(ledger, args)
	if len(args) == 0 {
		scope = []reconcile.Target{{}}
	}
	for i := range ledger.Pods {
		p := &ledger.Pods[i]
		whole := slices.ContainsFunc(scope, func(t reconcile.Target) bool { return t.Covers(p.Target()) })
		for j := range p.Machines {
			m, t := &p.Machines[j], p.Target()
			if !whole {
				t = p.TargetOf(m)
			}
			if s := (archive.Subject{Target: t, Pod: p}); t.In(scope) && p.InStill(m, t) && !p.Lent && (len(found) == 0 || found[len(found)-1] != s) {
				found = append(found, s)
			}
		}
	}
	for _, t := range scope {
		if t.Lab != "" && !slices.ContainsFunc(found, func(s archive.Subject) bool { return t.Overlaps(s.Target) }) {
			return nil, fmt.Errorf("%s has no disk yet; run vclab apply", t)
		}
	}
	return found, err
}

func (a *app) export(cmd *cobra.Command, s *site, ledger control.Ledger, args []string, o exportOptions) error {
	pods, err := subjects(ledger, args[:len(args)-1])
	if err != nil {
		return err
	}
	ended := 0
	e := archive.Exporter{
		Controller: s.Controller, Site: ledger.Site, Dir: args[len(args)-1], Keep: o.keep, Reread: o.verify,
		Desk: s.OpenDesk(cmd.Context(), s.dir, cmd.CommandPath(), who()),
		Ended: func(archive.Result) {
			ended++
			s.progress.say(fmt.Sprintf("%d of %s exported", ended, count(len(pods), "pod")))
		},
	}
	results, err := e.Export(cmd.Context(), pods)
	e.Desk.Close()
	if s.progress.clear(); err != nil {
		return err
	}
	var holds []reconcile.Hold
	t, states := table{{"POD", "ARCHIVE", "SIZE", ""}}, map[archive.State]int{}
	for i, r := range results {
		if states[r.State]++; r.State == archive.Failed {
			holds = append(holds, reconcile.Hold{Target: r.Target, Reason: "it was not exported: " + r.Error})
			continue
		}
		note := string(r.State)
		if slices.ContainsFunc(pods[i].Pod.Machines, func(m reconcile.Machine) bool { return m.Hardware.Devices.TPM }) {
			note += ", without its TPM"
		}
		t.add(r.String(), r.Path, r.Size.String(), note)
	}
	switch {
	case a.json:
		err = printJSON(a.stdout, struct {
			Archives []archive.Result `json:"archives"`
		}{list(results)})
	case !o.quiet && len(t) > 1:
		t.print(a.stdout)
		fmt.Fprintf(a.stdout, "%s written and verified, %d unchanged.\n", count(states[archive.Written], "archive"), states[archive.Unchanged])
	case !o.quiet && len(results) == 0:
		fmt.Fprintln(a.stdout, "There is nothing to export.")
	}
	printHolds(a.stderr, holds)
	if len(holds) > 0 && len(holds) == len(results) {
		return exitFailed
	}
	return errors.Join(err, verdict(control.Faults{}, holds))
}
