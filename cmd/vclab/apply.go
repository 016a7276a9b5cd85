package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

type applyOptions struct {
	quiet       bool
	allowRetire []string
	stay        time.Duration
}

func (a *app) applyCommand() *cobra.Command {
	var o applyOptions
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make the hosts match lab.toml",
		Long: `Place, create and start what lab.toml asks for, retire to the trash what it no
longer does, and wait until the guests answer. It never prompts and destroys no disk
but a disposable pod's. If it is interrupted, the next apply finishes the job.`,
		Example: "  vclab apply\n  vclab apply --allow-retire intro\n  vclab apply --stay 2h",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.apply(cmd, o) },
	}
	cmd.Flags().BoolVarP(&o.quiet, "quiet", "q", false, "for cron: print only new problems, and leave at once if another vclab is at work")
	cmd.Flags().StringSliceVar(&o.allowRetire, "allow-retire", nil, "let this `lab` lose more than a fifth of its seats")
	durationFlag(cmd.Flags(), &o.stay, "stay", 0, "while batch pods have work, go on giving them turns for up to this long")
	return a.reports(cmd)
}

func (a *app) apply(cmd *cobra.Command, o applyOptions) error {
	s, err := a.openToChange()
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.allowRetire(o.allowRetire); err != nil {
		return err
	}
	s.Stay = o.stay
	wait := a.waitAloud()
	var holder control.Holder
	if o.quiet {
		s.progress.w, s.Unattended = nil, true
		wait = func(h control.Holder) bool {
			holder = h
			return false
		}
	}
	outcome, err := s.converge(cmd.Context(), cmd.CommandPath(), wait)
	switch {
	case errors.Is(err, control.ErrLocked) && holder.Stalled():
		return s.failOnce(holder.Who, fmt.Errorf("%s has shown no sign of life for %s; end it, which harms no guest", holder.Who, holder.Silent.Round(time.Second)))
	case errors.Is(err, control.ErrLocked):
		return nil
	case err != nil && o.quiet && cmd.Context().Err() == nil:
		return s.failOnce(err.Error(), err)
	case err != nil:
		return err
	case o.quiet && !a.json:
		return a.printNews(s, outcome)
	}
	return a.printOutcome(outcome, "Nothing to do.")
}

func (s *site) allowRetire(labs []string) error {
	if len(labs) == 0 {
		return nil
	}
	ledger, err := s.Ledger()
	if err != nil {
		return err
	}
	scope, err := wholeLabs(ledger, labs)
	if err == nil {
		_, err = s.ask(wishes(reconcile.WishRetire, scope))
	}
	return err
}
