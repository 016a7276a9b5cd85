package main

import (
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/reconcile"
)

func (a *app) startCommand() *cobra.Command {
	var cold bool
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "start LAB[/SEAT[/MACHINE]]...",
		Short: "Start or resume machines, and wait until they are ready",
		Long: `Start or resume machines. Without --for, those of a lab with a timetable or that
runs on request are put away again at the end of the session, or else after 2 hours.
What does not fit now waits in the queue.`,
		Example: "  vclab start net101/s1007 --for 3h\n  vclab start intro/3 --cold",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cold {
				return a.override(cmd, args, reconcile.WishCold, length)
			}
			return a.override(cmd, args, reconcile.WishStart, length)
		},
	}
	cmd.Flags().BoolVar(&cold, "cold", false, "discard saved memory and boot afresh; the disk is kept")
	durationFlag(cmd.Flags(), &length, "for", 0, "run for this long, from when there is room")
	return a.changes(cmd)
}
