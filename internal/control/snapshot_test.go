package control_test

import (
	"errors"
	"os"
	"testing"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (w *world) ruin() {
	for _, d := range w.domains("") {
		d.host.Write(d.Machine.Disk.Volume, []byte("ruined"))
	}
}

func (w *world) snapshot(name string) {
	w.swap(reconcile.WishSnapshot, "a/1", name)
	w.settle()
}

func (w *world) expectSnapshots(n int, host string) {
	w.Helper()
	all := w.records().Pods[0].Snapshots()
	if len(all) != n {
		w.Fatalf("its snapshots are %+v", all)
	}
	for _, s := range all {
		if s.Host != host || len(s.Machines) != len(w.domains("a")) {
			w.Fatalf("it has the snapshot %+v", s)
		}
	}
}

func TestSnapshotLeavesItsPodAsItWasThroughCrashes(t *testing.T) {
	throughCrashes(t, 1, func(w *world, power inventory.Power) {
		w.bringUp(power)
		w.swap(reconcile.WishSnapshot, "a/1", "good")
	}, func(w *world, power inventory.Power) {
		w.expectOn("a", "h1", 2, power)
		w.expectSnapshots(1, "h1")
	})
}

func TestPodGoesBackToASnapshotThroughCrashes(t *testing.T) {
	throughCrashes(t, 1, func(w *world, power inventory.Power) {
		w.bringUp(power)
		w.snapshot("good")
		w.ruin()
		w.swap(reconcile.WishRevert, "a/1", "good")
	}, func(w *world, _ inventory.Power) {
		w.expectData("a", scribbled)
		w.expectSnapshots(1, "h1")
		w.swap(reconcile.WishUndo, "a/1", "")
		w.settle()
		w.expectData("a", func(placed) string { return "ruined" })
	})
}

func TestSnapshotsFollowAMoveAndOutliveTheLedger(t *testing.T) {
	for _, shared := range []bool{false, true} {
		inWorld(t, 2, func(w *world) {
			if shared {
				w.share()
			}
			w.equip(inventory.Running)
			w.snapshot("first")
			w.ruin()
			w.snapshot("second")
			w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h1"})
			w.settle()
			w.expectSnapshots(2, "h2")
			w.must(os.RemoveAll(w.stateDir()))
			w.mustRecover()
			w.settle()
			w.declareDead("h1")
			for _, volume := range w.domain("a/1").extras() {
				w.hosts["h2"].Write(volume, []byte("ruined"))
			}
			w.swap(reconcile.WishRevert, "a/1", "first")
			w.settle()
			w.expectData("a", scribbled)
			w.expectThesis()
		})
	}
}

func TestDeletedSnapshotIsInTheTrash(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Off)
		w.snapshot("good")
		id := w.records().Pods[0].Machines[0].Left[0].ID
		w.swap(reconcile.WishPurgeDisk, "a/1/x", id)
		w.settle()
		w.expectSnapshots(1, "h1")
		w.ruin()
		w.swap(reconcile.WishForget, "a/1", "good")
		w.settle()
		w.expectSnapshots(0, "")
		w.swap(reconcile.WishRestoreDisk, "a/1/x", id)
		w.settle()
		w.expectData("a/1/x", scribbled)
		w.checkNoStrays()
	})
}

func TestSnapshotThatFailsLeavesNothing(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		w.onCall("Cut", func() error { return errors.New("the pool is full") })
		w.swap(reconcile.WishSnapshot, "a/1", "good")
		w.held("the pool is full")
		// Its guests must not stay paused until the next run.
		w.expectOn("a", "h1", 2, inventory.Running)
		w.withdraw(reconcile.WishSnapshot)
		w.settle()
		w.expectSnapshots(0, "")
		w.checkNoStrays()
	})
}

func TestRunningGuestIsNotCopiedByAHostThatCannot(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.hosts["h1"].SetFacts(func(f *inventory.Facts) { f.Lacks = []inventory.Ability{inventory.MigrateDisks} })
		w.bringUp(inventory.Running)
		w.swap(reconcile.WishSnapshot, "a/1", "good")
		w.held("vclab stop it first")
		w.bringTo(inventory.Saved)
		w.expectSnapshots(1, "h1")
	})
}
