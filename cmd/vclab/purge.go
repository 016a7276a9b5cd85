package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

type purgeOptions struct {
	olderThan time.Duration
	dryRun    bool
}

func (a *app) purgeCommand() *cobra.Command {
	var o purgeOptions
	cmd := &cobra.Command{
		Use:   "purge [LAB[/SEAT[/MACHINE]]...]",
		Short: "Destroy what has been in the trash for over 30 days",
		Long: `Destroy retired machines, and disks left by moves, resets and snapshots, for good. It lists them and asks first.
No other verb destroys a disk.`,
		Example: "  vclab purge --dry-run\n  vclab purge intro/3 --older-than 0 --yes",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.purge(cmd, args, o) },
	}
	durationFlag(cmd.Flags(), &o.olderThan, "older-than", 30*24*time.Hour, "take only what was retired longer ago than this")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only list what would be destroyed")
	return a.changes(cmd)
}

func (a *app) purge(cmd *cobra.Command, args []string, o purgeOptions) error {
	var doomed []held
	var recent, recentDisks, wanted int
	err := a.withLedger(func(s *site, ledger control.Ledger) error {
		// Without the whole spec, a seat that is coming back would look abandoned.
		if ledger.Faults.File != nil {
			return errors.New("nothing is purged while lab.toml is invalid")
		}
		scope, err := targets(ledger, args)
		if err != nil {
			return err
		}
		for _, h := range selection(ledger, scope, true) {
			switch {
			case !h.machine.Purging && ledger.MayWant(h.target()):
				wanted++
			case !h.machine.Purging && s.Now().Sub(h.machine.Retired) < o.olderThan:
				recent++
			default:
				doomed = append(doomed, h)
			}
		}
		for _, h := range remnants(ledger, scope) {
			// A machine takes its earlier disks and its snapshots with it.
			if h.disk.Trashed() && s.Now().Sub(h.disk.Retired) >= o.olderThan || slices.ContainsFunc(doomed, func(d held) bool { return d.machine == h.machine && d.disk == nil }) {
				doomed = append(doomed, h)
			} else if h.disk.Trashed() {
				recentDisks++
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if recent > 0 {
		fmt.Fprintf(a.stderr, "vclab: keeping %s retired in the last %s (see --older-than)\n", count(recent, "machine"), (*duration)(&o.olderThan))
	}
	if recentDisks > 0 {
		fmt.Fprintf(a.stderr, "vclab: keeping %s left behind in the last %s (see --older-than)\n", count(recentDisks, "disk"), (*duration)(&o.olderThan))
	}
	if wanted > 0 {
		fmt.Fprintf(a.stderr, "vclab: keeping %s that lab.toml asks for again, or whose lab is invalid\n", count(wanted, "machine"))
	}
	if len(doomed) == 0 && !o.dryRun || len(doomed) == 0 && !a.json {
		return a.printOutcome(control.Outcome{}, "Nothing to purge.")
	}
	if o.dryRun {
		return a.printTrash(a.stdout, doomed, a.json)
	}
	listing := a.stdout
	if a.json {
		listing = a.stderr
	}
	if err := a.printTrash(listing, doomed, false); err != nil {
		return err
	}
	if err := a.confirm(cmd.Context(), fmt.Sprintf("Destroy %s for good?", count(len(doomed), "disk"))); err != nil {
		return err
	}
	var intents []reconcile.Intent
	for _, h := range doomed {
		intents = append(intents, h.intent(reconcile.WishPurge, reconcile.WishPurgeDisk))
	}
	return a.request(cmd, intents)
}

// attended is whether there is somebody to ask.
func attended() bool { return isTerminal(os.Stdin) }

func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	if !attended() {
		return errors.New("nothing was changed; there is no terminal to ask on, so confirm with --yes")
	}
	fmt.Fprint(a.stderr, question, " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
