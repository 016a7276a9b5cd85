package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"vclab/internal/reconcile"
)

func (a *app) queueCommand() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "queue",
		Short: "Show the pods that wait for room, and why",
		Long: `Show the pods that wait for room. Each host serves its classes, then its requests in the order
of the site's policy, then its batch pods. A request waits until it is granted, or withdrawn by vclab stop.`,
		Example: "  vclab queue",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.queue(cmd.Context()) },
	})
}

func (a *app) queue(ctx context.Context) error {
	plan, faults, err := a.preview(ctx, "")
	if err != nil {
		return err
	}
	// Of a silent host or a paused lab, the queue says nothing.
	blind := slices.DeleteFunc(plan.Holds, func(h reconcile.Hold) bool { return h.Target.Seat != "" })
	a.printFaults(faults)
	printHolds(a.stderr, blind)
	if a.json {
		return errors.Join(printJSON(a.stdout, struct {
			Queue []reconcile.Waiting `json:"queue"`
		}{list(plan.Queue)}), verdict(faults, blind))
	}
	t := table{{"HOST", "POSITION", "POD", "FOR", "SINCE", "REASON"}}
	for _, w := range plan.Queue {
		for _, o := range w.Refusal {
			w.Reason += fmt.Sprintf("; %s: %s", o.Rule, o.Reason)
		}
		t.add(w.Host, fmt.Sprint(w.Position), w.String(), string(w.Cause), a.moment(w.Since), w.Reason)
	}
	if len(plan.Queue) == 0 {
		fmt.Fprintln(a.stdout, "Nothing is waiting.")
	} else {
		t.print(a.stdout)
	}
	return verdict(faults, blind)
}
