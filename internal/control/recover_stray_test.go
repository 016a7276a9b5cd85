package control_test

import (
	"os"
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
