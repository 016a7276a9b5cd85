package control_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

func TestRecoverListsOrClearsAllThatALostMoveLeft(t *testing.T) {
	t.Parallel()
	for moment, crashed := 1, true; crashed; moment += *stride {
		inWorld(t, 2, func(w *world) {
			w.bringUp(inventory.Running)
			w.move("a/1", "h2")
			_, crashed = w.applyCrashing(moment)
			w.must(os.RemoveAll(w.stateDir()))
			r, err := w.recover()
			w.must(err)
			for _, o := range slices.Concat(r.Orphans, r.Fittings) {
				w.must(w.hosts[o.Host].DeleteVolume(w.Context(), o.Volume))
			}
			w.ask(reconcile.WishStart, "a")
			w.settle()
			w.checkNoStrays()
		})
	}
}

func TestRecoverForgetsWhatWasPurgedSinceTheBackup(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "3"))
		w.settle()
		w.ask(reconcile.WishReset, "a/1")
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		backup := filepath.Join(w.dir, "backup")
		w.must(os.CopyFS(backup, os.DirFS(w.stateDir())))
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.ask(reconcile.WishPurge, "a/2/main")
		w.ask(reconcile.WishPurge, "a/3/main")
		w.settle()
		earlier := w.records().Pods[0].Machines[0].Left[0]
		w.must(w.hosts[earlier.Host].DeleteVolume(w.Context(), earlier.Disk))

		w.must(os.RemoveAll(w.stateDir()))
		w.must(os.Rename(backup, w.stateDir()))
		w.mustRecover()
		if pods := w.records().Pods; len(pods) != 1 || len(pods[0].Machines[0].Left) > 0 {
			w.Fatalf("the ledger has %+v", pods)
		}
		w.labs(class("a", "1GiB", "3"))
		w.settle()
		w.expect("a", 3, inventory.Running)
	})
}
