package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/reconcile"
)

func (a *app) extendCommand() *cobra.Command {
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "extend LAB[/SEAT[/MACHINE]]...",
		Short: "Keep running machines running for longer",
		Long: `Put off the time at which running machines are saved or shut down. It adds to
what they had left, and starts nothing.`,
		Example: "  vclab extend net101\n  vclab extend net101/s1007 --for 2h",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if length == 0 {
				return errors.New("--for must be more than 0")
			}
			return a.override(cmd, args, reconcile.WishExtend, length)
		},
	}
	durationFlag(cmd.Flags(), &length, "for", 30*time.Minute, "how much longer")
	return a.changes(cmd)
}
