package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

func (a *app) eventsCommand() *cobra.Command {
	var since time.Duration
	var limit int
	cmd := &cobra.Command{
		Use:     "events [LAB[/SEAT[/MACHINE]]]",
		Short:   "Show what has happened, oldest first",
		Example: "  vclab events\n  vclab events intro/3 --since 2h",
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 0 {
				return errors.New("--limit must be 0 or more")
			}
			if since > 0 && !cmd.Flags().Changed("limit") {
				limit = 0
			}
			return a.events(args, since, limit)
		},
	}
	durationFlag(cmd.Flags(), &since, "since", 0, "show all the events of this last while")
	cmd.Flags().IntVarP(&limit, "limit", "n", 200, "show only the latest `n`; 0 for all")
	return a.reports(cmd)
}

func (a *app) events(args []string, since time.Duration, limit int) error {
	return a.withLedger(func(s *site, ledger control.Ledger) (err error) {
		var about reconcile.Target
		if len(args) > 0 {
			if about, err = reconcile.ParseTarget(args[0]); err != nil {
				return err
			}
		}
		var from time.Time
		if since > 0 {
			from = s.Now().Add(-since)
		}
		events, err := s.Store.Events(about, from, limit)
		if err != nil {
			return err
		}
		// A purged seat has a history but no pod, so only an empty one is checked.
		if len(events) == 0 {
			if _, err := targets(ledger, args); err != nil {
				return err
			}
		}
		if a.json {
			return printJSON(a.stdout, struct {
				Events []store.Event `json:"events"`
			}{list(events)})
		}
		if len(events) == 0 {
			fmt.Fprintln(a.stdout, "No events.")
			return nil
		}
		t := table{{"TIME", "EVENT", "TARGET", "HOST", "BY", "DETAIL"}}
		for _, e := range events {
			t.add(a.moment(e.At), string(e.Kind), e.String(), e.Host, e.Who, e.Detail)
		}
		t.print(a.stdout)
		if len(events) == limit {
			fmt.Fprintf(a.stderr, "vclab: these are the latest %d; see --limit\n", limit)
		}
		return nil
	})
}
