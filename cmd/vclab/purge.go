package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

type purgeOptions struct {
	olderThan time.Duration
	dryRun    bool
	captured  bool
}

func (a *app) purgeCommand() *cobra.Command {
	var o purgeOptions
	cmd := &cobra.Command{
		Use:   "purge [LAB[/SEAT[/MACHINE]]...]",
		Short: "Destroy what has been in the trash for over 30 days",
		Long: `Destroy retired machines, and disks left by moves, resets and snapshots, for good. It lists them and asks first.
With no target it also takes the versions of images that nothing is on, and that have not been current for as long.
No other verb destroys a disk.`,
		Example: "  vclab purge --dry-run\n  vclab purge intro/3 --older-than 0 --yes",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.purge(cmd, args, o) },
	}
	durationFlag(cmd.Flags(), &o.olderThan, "older-than", 30*day, "take only what was retired longer ago than this")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only list what would be destroyed")
	cmd.Flags().BoolVar(&o.captured, "captured", false, "take captured versions of images too, which exist nowhere else")
	return a.changes(cmd)
}

func (a *app) purge(cmd *cobra.Command, args []string, o purgeOptions) error {
	var doomed []held
	var heap control.Heap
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
		going := map[*reconcile.Machine]bool{}
		for _, h := range selection(ledger, scope, true) {
			switch {
			case !h.machine.Purging && ledger.MayWant(h.target()):
				wanted++
			case !h.machine.Purging && s.Now().Sub(h.machine.Retired) < o.olderThan:
				recent++
			default:
				doomed, going[h.machine] = append(doomed, h), true
			}
		}
		for _, h := range remnants(ledger, scope) {
			// A machine takes its earlier disks and its snapshots with it.
			if h.disk.Trashed() && s.Now().Sub(h.disk.Retired) >= o.olderThan || going[h.machine] {
				doomed = append(doomed, h)
			} else if h.disk.Trashed() {
				recentDisks++
			}
		}
		if len(args) == 0 {
			heap, err = s.FindLitter(cmd.Context(), o.collection(doomed))
		}
		return err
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
	for _, why := range heap.Kept {
		fmt.Fprintln(a.stderr, "vclab: keeping", plain(why))
	}
	return a.destroy(cmd, o, doomed, heap.Litter)
}

// destroy lists what is to go, asks, and has it destroyed: the disks first, since they rest on the images.
func (a *app) destroy(cmd *cobra.Command, o purgeOptions, doomed []held, litter []control.Litter) (err error) {
	if len(doomed)+len(litter) == 0 && (!o.dryRun || !a.json) {
		return a.printOutcome(control.Outcome{}, "Nothing to purge.")
	}
	if o.dryRun {
		return a.printTrash(a.stdout, doomed, a.json, litter...)
	}
	listing := a.stdout
	if a.json {
		listing = a.stderr
	}
	if err := a.printTrash(listing, doomed, false, litter...); err != nil {
		return err
	}
	var what []string
	if len(doomed) > 0 {
		what = append(what, count(len(doomed), "disk"))
	}
	if len(litter) > 0 {
		what = append(what, count(len(litter), "image file"))
	}
	if err := a.confirm(cmd.Context(), fmt.Sprintf("Destroy %s for good?", strings.Join(what, " and "))); err != nil {
		return err
	}
	var intents []reconcile.Intent
	for _, h := range doomed {
		intents = append(intents, h.intent(reconcile.WishPurge, reconcile.WishPurgeDisk))
	}
	if len(litter) == 0 {
		return a.request(cmd, intents)
	}
	var outcome control.Outcome
	if len(intents) > 0 {
		if outcome, err = a.carryOut(cmd, intents); err != nil {
			return err
		}
	}
	if err := a.purgeImages(cmd, o.collection(nil), litter, &outcome); err != nil {
		return err
	}
	return a.printOutcome(outcome, "No image was removed: they are in use again.")
}
