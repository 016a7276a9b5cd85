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

func (a *app) hostCommand() *cobra.Command {
	cmd := family(&cobra.Command{
		Use:     "host",
		Short:   "Take a host out of service, and put it back",
		Example: "  vclab host drain kvm1\n  vclab host restore kvm1",
	})
	var dryRun, stay bool
	var length time.Duration
	verb := func(name, short, long, example string, run func(*cobra.Command, string) error) *cobra.Command {
		sub := a.changes(&cobra.Command{
			Use: name + " HOST", Short: short, Long: long, Example: example, Args: arguments(1, 1),
			RunE: func(cmd *cobra.Command, args []string) error {
				if err := a.withSite(a.open, func(_ *site, ledger control.Ledger) error { return checkHost(ledger, args[0]) }); err != nil {
					return err
				}
				return run(cmd, args[0])
			},
		})
		cmd.AddCommand(sub)
		return sub
	}
	verb("drain", "Move every pod off a host, and keep new ones away", `Move every pod off a host, live if it is running. Exit code 0 means that nothing runs there,
and that vclab will start nothing there: it is safe to reboot. If it is interrupted,
run it again; apply also carries on with it. The trash stays where it is.`,
		"  vclab host drain kvm1 --dry-run\n  vclab host drain kvm1",
		func(cmd *cobra.Command, host string) error { return a.drain(cmd, host, dryRun) },
	).Flags().BoolVar(&dryRun, "dry-run", false, "only show where each pod would go")
	verb("restore", "Put a drained or dead host back in service", `Put a host back in service, and move back the pods that were drained from it. If it was dead,
each seat gets its own pod again, and its loan goes to the trash as SEAT.loan.`,
		"  vclab host restore kvm1\n  vclab host restore kvm1 --stay",
		func(cmd *cobra.Command, host string) error { return a.restoreHost(cmd, host, stay) },
	).Flags().BoolVar(&stay, "stay", false, "leave the drained pods where they are")
	verb("dead", "Confirm that a silent host is off, and lend its seats pods elsewhere", `Say that you have seen that a silent host is powered off. Each seat on it gets a loan: a
pod with blank disks on another host, and the same password. Its own disks are kept for host restore.
If another host's pool is the same store, the pods restart there on their own disks instead.`,
		"  vclab host dead kvm1", a.declareDead)
	durationFlag(verb("wake", "Wake a host, and keep it awake", "Run a sleeping host's wake command, wait until it answers, and keep it from sleeping for a while.",
		"  vclab host wake kvm1 --for 4h",
		func(cmd *cobra.Command, host string) error { return a.wake(cmd, host, length) },
	).Flags(), &length, "for", time.Hour, "keep it awake for this long")
	return cmd
}

// look asks the hosts what they hold now.
func (a *app) look(cmd *cobra.Command) (in reconcile.Input, err error) {
	err = a.withSite(a.open, func(s *site, ledger control.Ledger) error {
		s.Patient = true
		in = s.Look(cmd.Context(), ledger.Records, false)
		return cmd.Context().Err()
	})
	return in, err
}

func (a *app) drain(cmd *cobra.Command, host string, dryRun bool) error {
	intents := []reconcile.Intent{{Wish: reconcile.WishDrain, Host: host}}
	if dryRun {
		return a.rehearse(cmd, intents)
	}
	outcome, err := a.carryOut(cmd, intents)
	if err != nil {
		return err
	}
	// The verdict comes from the host itself, whoever did the work.
	in, err := a.look(cmd)
	if err != nil {
		return err
	}
	left := reconcile.Undrained(in, host)
	if len(left) == 0 {
		// The exit code answers one question only.
		outcome.Notes, outcome.Holds, outcome.Faults.Labs = append(outcome.Notes, outcome.Holds...), nil, nil
	}
	for _, h := range left {
		if !slices.ContainsFunc(outcome.Holds, func(o reconcile.Hold) bool {
			return o.Target == h.Target && (h.Target.Lab != "" || o.Reason == h.Reason)
		}) {
			outcome.Holds = append(outcome.Holds, h)
		}
	}
	err = a.printOutcome(outcome, "")
	switch {
	case a.json:
	case len(left) == 0:
		fmt.Fprintf(a.stdout, "%s is drained, and safe to reboot. Afterwards: vclab host restore %[1]s\n", host)
	default:
		fmt.Fprintf(a.stderr, "vclab: %s is not safe to reboot\n", host)
	}
	return err
}

func (a *app) restoreHost(cmd *cobra.Command, host string, stay bool) error {
	in, err := a.look(cmd)
	if err != nil {
		return err
	}
	var standing []int64
	for _, i := range in.Intents {
		if i.Host == host && (i.Wish == reconcile.WishDrain || i.Wish == reconcile.WishDead) {
			standing = append(standing, i.ID)
		}
	}
	if problem := reconcile.Usages(in)[host].Problem; problem != "" {
		return fmt.Errorf("host %s stays out of service: %s", host, problem)
	}
	intents := []reconcile.Intent{{Wish: reconcile.WishReturn, Host: host}}
	for i := range in.Pods {
		if p := &in.Pods[i]; p.DrainedFrom == host && p.Host != host && p.Live() && !p.Lent && !stay {
			intents = append(intents, reconcile.Intent{Wish: reconcile.WishMove, Target: p.Target(), Host: host})
		}
	}
	err = a.withSite(a.openToChange, func(s *site, _ control.Ledger) error {
		return s.Store.Withdraw(standing, store.Event{At: s.Now(), Kind: "in-service", Host: host, Who: who()})
	})
	if err != nil {
		return err
	}
	return a.requestAndSay(cmd, intents, host+" is in service.")
}

func (a *app) declareDead(cmd *cobra.Command, host string) error {
	in, err := a.look(cmd)
	if err != nil {
		return err
	}
	if seen := in.Seen[host]; seen.Answered && seen.Sleep == "" {
		return fmt.Errorf("host %s answers, so it is not dead; to empty it, run vclab host drain %[1]s", host)
	}
	var seats []string
	for i := range in.Pods {
		if p := &in.Pods[i]; p.Host == host && p.Live() && !p.Lent {
			seats = append(seats, p.Target().String())
		}
	}
	if len(seats) > 0 {
		fmt.Fprintf(a.stderr, "These seats get loans with blank disks, unless another host shares its pool: %s.\n", plain(some(seats)))
	}
	if err := a.confirm(cmd.Context(), "Have you seen that "+host+" is powered off?"); err != nil {
		return err
	}
	return a.requestAndSay(cmd, []reconcile.Intent{{Wish: reconcile.WishDead, Host: host}}, host+" is marked dead. Once it is back: vclab host restore "+host)
}

func (a *app) wake(cmd *cobra.Command, host string, length time.Duration) error {
	if length <= 0 || length > reconcile.MaxLease {
		return errors.New("--for must be more than 0s, and at most 366 days")
	}
	until := clock().Add(length)
	return a.requestAndSay(cmd, []reconcile.Intent{{Wish: reconcile.WishAwake, Host: host, Until: until}}, host+" is awake, and stays so until "+a.moment(until)+".")
}

// requestAndSay is request, with a last line if all went well.
func (a *app) requestAndSay(cmd *cobra.Command, intents []reconcile.Intent, line string) error {
	outcome, err := a.carryOut(cmd, intents)
	if err != nil {
		return err
	}
	if err = a.printOutcome(outcome, ""); err == nil && !a.json {
		fmt.Fprintln(a.stdout, line)
	}
	return err
}
