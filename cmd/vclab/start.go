package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) startCommand() *cobra.Command {
	var cold bool
	cmd := &cobra.Command{
		Use:     "start LAB[/SEAT[/MACHINE]]...",
		Short:   "Start or resume machines, and wait until they are ready",
		Example: "  vclab start intro\n  vclab start intro/3 --cold",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cold {
				return a.power(cmd, reconcile.WishCold, args)
			}
			return a.power(cmd, reconcile.WishStart, args)
		},
	}
	cmd.Flags().BoolVar(&cold, "cold", false, "discard saved memory and boot afresh; the disk is kept")
	return a.changes(cmd)
}

// power makes a wish about the machines that the arguments name.
func (a *app) power(cmd *cobra.Command, wish reconcile.Wish, args []string) error {
	var scope []reconcile.Target
	err := a.withLedger(func(_ *site, ledger control.Ledger) (err error) {
		if scope, err = targets(ledger, args); err != nil {
			return err
		}
		for _, t := range scope {
			one := []reconcile.Target{t}
			if len(selection(ledger, one, false))+len(unplaced(ledger, one)) == 0 && len(selection(ledger, one, true)) > 0 {
				return fmt.Errorf("%s is in the trash; bring it back with vclab trash restore %[1]s", t)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.request(cmd, wish, scope)
}
