package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) startCommand() *cobra.Command {
	var cold, batch bool
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "start LAB[/SEAT[/MACHINE]]...",
		Short: "Start or resume machines, and wait until they are ready",
		Long: `Start or resume machines. Without --for, those of a lab with a timetable or that
runs on request are put away again at the end of the session, or else after 2 hours.
What does not fit now waits in the queue. A batch pod is yours for that time, and is not sliced.`,
		Example: "  vclab start net101/s1007 --for 3h\n  vclab start intro/3 --cold",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if batch {
				return a.requeue(cmd, args, cold || length > 0)
			}
			if cold {
				return a.override(cmd, args, reconcile.WishCold, length)
			}
			return a.override(cmd, args, reconcile.WishStart, length)
		},
	}
	cmd.Flags().BoolVar(&cold, "cold", false, "discard saved memory and boot afresh; the disk is kept")
	cmd.Flags().BoolVar(&batch, "batch", false, "put pods of a batch lab that are done or stopped back in its queue")
	durationFlag(cmd.Flags(), &length, "for", 0, "run for this long, from when there is room")
	return a.changes(cmd)
}

// requeue is a start that has no length, which in a batch lab asks only for a place in the queue.
func (a *app) requeue(cmd *cobra.Command, args []string, otherFlags bool) error {
	if otherFlags {
		return errors.New("give --batch without --cold or --for")
	}
	var scope []reconcile.Target
	err := a.withLedger(func(s *site, ledger control.Ledger) (err error) {
		scope, err = targets(ledger, args)
		for _, t := range scope {
			if l, _ := ledger.Outlook(t.Lab, s.Now()); !l.Batch {
				return fmt.Errorf(`%s is not a batch lab; that is one with start = "batch"`, t.Lab)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.requestAndSay(cmd, wishes(reconcile.WishStart, scope), "Queued. apply gives out the turns.")
}
