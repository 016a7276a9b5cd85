package main

import (
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/reconcile"
)

func (a *app) stopCommand() *cobra.Command {
	var save, force bool
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "stop LAB[/SEAT[/MACHINE]]...",
		Short: "Shut machines down, and keep them down",
		Long: `Ask the guests to shut down. One that has not done so within its lab's
shutdown_timeout is saved to disk. apply leaves them stopped until vclab start,
or in a lab with a timetable until its next session.`,
		Example: "  vclab stop intro\n  vclab stop intro/3 --save",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case save:
				return a.override(cmd, args, reconcile.WishSave, length)
			case force:
				return a.override(cmd, args, reconcile.WishPowerOff, length)
			}
			return a.override(cmd, args, reconcile.WishShutdown, length)
		},
	}
	cmd.Flags().BoolVar(&save, "save", false, "save memory to disk, so that start carries on where the guest was")
	cmd.Flags().BoolVar(&force, "force", false, "pull the plug and discard saved memory; the disk is kept, unless it is disposable")
	durationFlag(cmd.Flags(), &length, "for", 0, "stay stopped for this long, through any sessions")
	either(cmd, "save", "force")
	return a.changes(cmd)
}
