package main

import (
	"github.com/spf13/cobra"

	"vclab/internal/reconcile"
)

func (a *app) stopCommand() *cobra.Command {
	var save, force bool
	cmd := &cobra.Command{
		Use:   "stop LAB[/SEAT[/MACHINE]]...",
		Short: "Shut machines down, and keep them down",
		Long: `Ask the guests to shut down. One that has not done so within its lab's
shutdown_timeout is saved to disk. apply leaves them stopped until vclab start.`,
		Example: "  vclab stop intro\n  vclab stop intro/3 --save",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case save:
				return a.power(cmd, reconcile.WishSave, args)
			case force:
				return a.power(cmd, reconcile.WishPowerOff, args)
			}
			return a.power(cmd, reconcile.WishShutdown, args)
		},
	}
	cmd.Flags().BoolVar(&save, "save", false, "save memory to disk, so that start carries on where the guest was")
	cmd.Flags().BoolVar(&force, "force", false, "pull the plug and discard saved memory; the disk is kept")
	either(cmd, "save", "force")
	return a.changes(cmd)
}
