package control_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Whoever starts a machine with virsh leaves no trace of that in the ledger.
func TestResetKeepsADiskThatVclabNeverBooted(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Off)
		w.swap(reconcile.WishReset, "a", "")
		w.settle()
		w.ruin()
		w.swap(reconcile.WishReset, "a", "")
		w.settle()
		w.swap(reconcile.WishUndo, "a", "")
		w.settle()
		w.expectData("a", func(placed) string { return "ruined" })
	})
}

func TestDisposableMachineKeepsARestoredDiskForItsNextUse(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + "disposable = true\nstart = \"on-request\"\n")
		use := func() {
			w.askFor(reconcile.WishStart, "a", time.Hour)
			w.settle()
		}
		use()
		w.scribble()
		w.swap(reconcile.WishReset, "a", "")
		w.settle()
		time.Sleep(2 * time.Hour)
		w.settle()
		w.swap(reconcile.WishUndo, "a", "")
		w.settle()
		use()
		w.expectData("a", scribbled)
		time.Sleep(2 * time.Hour)
		w.settle()
		w.expectData("a", blank)
	})
}

func TestResetDoesNotLetAMoveLoseTheTPM(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.modernise()
		w.labs(equipped("tpm = true"))
		w.settle()
		w.bringTo(inventory.Off)
		w.swap(reconcile.WishReset, "a", "")
		w.settle()
		w.move("a/1", "h2")
		w.held("TPM")
	})
}

func TestMachineThatIsNotInASnapshotKeepsItsMemory(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		w.snapshot("good")
		w.labs(pair + "[labs.a.machines.z]\n")
		w.settle()
		w.scribble()
		w.swap(reconcile.WishRevert, "a/1", "good")
		w.settle()
		w.expectOn("a/1/z", "h1", 1, inventory.Running)
	})
}

func TestForcedResetReplacesTheLostDiskOfASavedMachine(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Saved)
		w.hosts["h1"].RemoveVolume(w.domain("a/1/x").Machine.Disk.Volume)
		w.wish(reconcile.Intent{Wish: reconcile.WishReset, Target: w.target("a/1/x"), Force: true})
		w.settle()
		w.expect("a/1/x", 1, inventory.Off)
	})
}

func TestResetTakesNoVolumeThatALostLedgerLeft(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Off)
		left := strings.Replace(w.domain("a/1/x").Machine.Disk.Volume, ".g1.", ".g2.", 1)
		w.hosts["h1"].AddVolume(inventory.Volume{Name: left, Capacity: inventory.GiB})
		w.hosts["h1"].Write(left, []byte("half a copy"))
		w.must(os.RemoveAll(w.stateDir()))
		w.mustRecover()
		w.swap(reconcile.WishReset, "a", "")
		w.settle()
		w.expectData("a", blank)
	})
}

func TestPodStaysWhileAVerbIsUsingOneOfItsMachines(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.ask(reconcile.WishVisit, "a/1/x")
		w.move("a/1", "h2")
		w.held("another command is using it")
	})
}

func TestPurgeOfALoanSparesTheDisksOfItsSeatsOwnPod(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.move("a/1", "h2")
		w.settle()
		left := w.records().Pods[0].Machines[0].Left[0]
		w.declareDead("h2")
		w.settle()
		w.labs(strings.Replace(pair, "seats = 1", `seats = ["2"]`, 1))
		w.settle()
		w.ask(reconcile.WishPurge, "a/1")
		w.settle()
		if slices.ContainsFunc(w.records().Pods, func(p reconcile.Pod) bool { return p.Loan }) {
			w.Fatal("the loan was not purged")
		}
		if _, there := w.hosts["h1"].Volume(left.Disk); !there {
			w.Fatalf("%s went with the loan", left.Disk)
		}
	})
}
