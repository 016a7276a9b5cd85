package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset LAB[/SEAT[/MACHINE]]...",
		Short: "Put machines back on their image; the old disks go to the trash",
		Long: `Shut machines down and give them fresh disks on their lab's present image. They keep their
names, addresses and passwords, and any data disk with keep = true. What was due to run boots again.
vclab trash restore undoes it. It asks first if that is more than one seat.`,
		Example: "  vclab reset intro/3\n  vclab reset net101 --yes",
		Args:    arguments(1, -1),
		RunE:    a.reset,
	}
	return a.swaps(cmd)
}

// swaps gives its flags to a verb that changes machines' disks.
func (a *app) swaps(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.force, "force", false, "pull the plug at once, and lose what the guest has yet to write to its disks")
	return a.changes(cmd)
}

func (a *app) reset(cmd *cobra.Command, args []string) error {
	var intents []reconcile.Intent
	err := a.withLedger(func(_ *site, ledger control.Ledger) error {
		found, err := machines(ledger, args)
		for _, h := range found {
			intents = append(intents, reconcile.Intent{Wish: reconcile.WishReset, Target: h.target()})
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.swap(cmd, "Reset %s?", intents)
}

// swap requests swaps, after asking about %s if they are of more than one seat and there is somebody to ask.
func (a *app) swap(cmd *cobra.Command, question string, intents []reconcile.Intent) error {
	var seats []string
	for n := range intents {
		i := &intents[n]
		i.Force, seats = a.force, append(seats, reconcile.Target{Lab: i.Target.Lab, Seat: i.Target.Seat}.String())
	}
	if seats = distinct(seats); len(seats) > 1 && attended() {
		if err := a.confirm(cmd.Context(), fmt.Sprintf(question, count(len(seats), "seat"))+" Their present disks go to the trash."); err != nil {
			return err
		}
	}
	return a.request(cmd, intents)
}
