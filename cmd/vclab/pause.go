package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

func (a *app) pauseCommand() *cobra.Command {
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "pause [LAB...]",
		Short: "Stop all automation, and leave every machine as it is",
		Long: `Until vclab resume, apply starts, saves, creates and retires nothing. Machines that
are running go on running, and start, stop and the other verbs still work.`,
		Example: "  vclab pause\n  vclab pause net101 --for 3h",
		RunE:    func(_ *cobra.Command, args []string) error { return a.pause(args, length) },
	}
	durationFlag(cmd.Flags(), &length, "for", 0, "resume by itself after this long")
	return a.changes(cmd)
}

func (a *app) resumeCommand() *cobra.Command {
	return a.changes(&cobra.Command{
		Use:     "resume [LAB...]",
		Short:   "Undo pause",
		Long:    "Undo pause. The next apply does whatever is due by then.",
		Example: "  vclab resume",
		RunE:    func(_ *cobra.Command, args []string) error { return a.resume(args) },
	})
}

// withLabs opens the site to change it, with the labs that the arguments name, or else the whole site.
func (a *app) withLabs(args []string, do func(*site, control.Ledger, []reconcile.Target) error) error {
	return a.withSite(a.openToChange, func(s *site, ledger control.Ledger) error {
		scope, err := wholeLabs(ledger, args)
		if err != nil {
			return err
		}
		if len(scope) == 0 {
			scope = []reconcile.Target{{}}
		}
		return do(s, ledger, scope)
	})
}

type pauseJSON struct {
	Paused bool      `json:"paused"`
	Labs   []string  `json:"labs"` // empty for all
	Until  time.Time `json:"until,omitzero"`
}

func (a *app) pause(args []string, length time.Duration) error {
	return a.withLabs(args, func(s *site, _ control.Ledger, scope []reconcile.Target) error {
		out, end := pauseJSON{Paused: true, Labs: list(args)}, "vclab resume"
		if length > 0 {
			out.Until = s.Now().Add(length)
			end = a.moment(out.Until)
		}
		var intents []reconcile.Intent
		for _, t := range scope {
			intents = append(intents, reconcile.Intent{Wish: reconcile.WishPause, Target: t, Until: out.Until})
		}
		if _, err := s.ask(intents); err != nil {
			return err
		}
		if a.json {
			return printJSON(a.stdout, out)
		}
		fmt.Fprintf(a.stdout, "Paused until %s.\n", end)
		return nil
	})
}

func (a *app) resume(args []string) error {
	return a.withLabs(args, func(s *site, ledger control.Ledger, scope []reconcile.Target) error {
		var ids []int64
		var events []store.Event
		for _, i := range ledger.Intents {
			switch {
			case i.Wish != reconcile.WishPause || i.Lapsed(s.Now()):
			case slices.ContainsFunc(scope, func(t reconcile.Target) bool { return t.Covers(i.Target) }):
				ids = append(ids, i.ID)
				events = append(events, store.Event{At: s.Now(), Kind: store.Asked, Target: i.Target, Who: who(), Detail: "resume"})
			case i.Target.Lab == "":
				return errors.New("the whole site is paused; resume it with no lab named")
			}
		}
		switch err := s.Store.Withdraw(ids, events...); {
		case err != nil:
			return err
		case a.json:
			return printJSON(a.stdout, pauseJSON{Labs: list(args)})
		case len(ids) == 0:
			fmt.Fprintln(a.stdout, "It was not paused.")
		default:
			fmt.Fprintln(a.stdout, "Resumed. The next apply does what is due.")
		}
		return nil
	})
}
