package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"vclab/internal/archive"
	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) importCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "import PATH [LAB[/SEAT[/MACHINE]]]",
		Short: "Give seats the disks in archives; their present disks go to the trash",
		Long: `PATH is one archive, or a seat's, a lab's or an export's folder, which stands for each seat's latest.
Each goes to the seat that it came from, unless another lab or seat is named. That seat must be in
lab.toml, and gets a pod if it has none. Nothing changes unless every archive matches its checksums.`,
		Example: "  vclab import /mnt/backup/net101/s1007\n  vclab import /srv/archive/net101 net101-resit",
		Args:    arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			intents, err := a.importWishes(cmd, args)
			if err != nil {
				return err
			}
			if dryRun {
				return a.printImports(intents)
			}
			return a.swap(cmd, "Import into %s?", intents)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only verify the archives, and show which machine would get each")
	return a.swaps(cmd)
}

func (a *app) importWishes(cmd *cobra.Command, args []string) (intents []reconcile.Intent, err error) {
	archives, err := archive.Find(args[0])
	if err != nil {
		return nil, err
	}
	err = a.withLedger(func(s *site, ledger control.Ledger) error {
		if ledger.Faults.File != nil {
			return errors.New("nothing is imported while lab.toml is invalid")
		}
		as, err := targets(ledger, args[1:])
		if err != nil {
			return err
		}
		for _, invalid := range ledger.Faults.Labs {
			if len(as) == 0 && slices.ContainsFunc(archives, func(a *archive.Archive) bool { return a.Lab == invalid.Lab }) {
				return invalid.Err
			}
		}
		if intents, err = archive.Wishes(archives, ledger.Spec.Labs, append(as, reconcile.Target{})[0]); err != nil {
			return err
		}
		s.progress.say("verifying " + count(len(archives), "archive"))
		g, ctx := errgroup.WithContext(cmd.Context())
		g.SetLimit(runtime.NumCPU())
		for _, one := range archives {
			g.Go(func() error { return one.Verify(ctx) })
		}
		err = g.Wait()
		for i := range intents {
			intents[i].Until = s.Now().Add(copyLife)
		}
		return err
	})
	return intents, err
}

func (a *app) printImports(intents []reconcile.Intent) error {
	type entry struct {
		reconcile.Target
		Disk string `json:"disk"`
	}
	var all []entry
	t := table{{"MACHINE", "WOULD GET"}}
	for _, i := range intents {
		for _, d := range i.Parcel.Disks {
			all = append(all, entry{i.Target, d.File.Path})
			t.add(i.Target.String(), d.File.Path)
		}
	}
	if a.json {
		return printJSON(a.stdout, struct {
			Imports []entry `json:"imports"`
		}{all})
	}
	t.print(a.stdout)
	fmt.Fprintln(a.stdout, "All is as its checksums say. Nothing was changed.")
	return nil
}
