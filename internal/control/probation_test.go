package control_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

// checkpoint returns a function that takes the state file back to now in place, as a snapshot of the controller would.
func (w *world) checkpoint() (rollBack func()) {
	data, err := os.ReadFile(filepath.Join(w.stateDir(), "state.db"))
	w.must(err)
	return func() { w.write("vclab-state/state.db", string(data)) }
}

func TestRestoredCopyMakesNoSecondPodWhileAHostIsSilent(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		swap := w.backUp()
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		swap()
		w.hosts[w.domain("a/2").on].SetSilent(true)
		w.held("may be an old copy")
		w.idle()
		w.hosts[w.domain("a/2").on].SetSilent(false)
		w.held("does not know it; nothing will be changed")
		w.mustRecover()
		w.settle()
		w.expect("a", 2, inventory.Running)
	})
}

func TestCopyThatIsUpToDateNeedsEveryHostOnlyOnce(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.backUp()()
		w.settle()
		w.hosts["h2"].SetSilent(true)
		w.labs(class("a", "1GiB", "2"))
		w.apply()
		w.expect("a", 2, inventory.Running)
	})
}

func TestCopyDoesNotWaitForAHostThatIsDeclaredDead(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "4"))
		w.settle()
		w.backUp()()
		w.hosts["h1"].SetSilent(true)
		w.held("vclab host dead h1")
		w.declareDead("h1")
		w.settle()
		w.expectLoans()
	})
}

func TestCopyWakesTheHostsThatItHasAsAsleep(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		commands := w.switchable()
		w.labs(class("a", "1GiB", "1") + weekly("a", "Tue 09:00-11:00"))
		w.settle()
		time.Sleep(time.Hour)
		w.settle()
		w.backUp()()
		before := len(*commands)
		if w.settle(); before != 1 || !slices.Contains(*commands, "on h1") || w.records().Unproven {
			w.Fatalf("%d commands ran before the restore, of %q", before, *commands)
		}
	})
}

func TestLedgerThatAHostWasAheadOfStartsNothingWhenThatHostFallsSilent(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		rollBack := w.checkpoint()
		w.fail = func(_, call string) error { return map[string]error{"Undefine": errNoSpace}[call] }
		w.move("a/1", "h2")
		w.apply()
		w.fail = nil
		rollBack()
		w.held("has changed since the state file was written; nothing will be changed")
		w.hosts["h2"].SetSilent(true)
		w.ask(reconcile.WishStart, "a/1")
		w.idle()
	})
}

func TestMachineWithNoDomainIsNotStartedFromAnEarlierDiskThanThePoolsHave(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		swap := w.backUp()
		w.move("a/1", "h2")
		w.settle()
		moved := w.domain("a/1")
		moved.host.RemoveDomain(moved.UUID)
		swap()
		w.held("does not know disk " + moved.Machine.Disk.Volume)
		w.mustRecover()
		w.held("may have later work")
		w.idle()
		moved.host.RemoveVolume(moved.Machine.Disk.Volume)
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}

func TestRecoveryThatWasCutShortCreatesNothingWhileAHostIsSilent(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		lost := w.domain("a/1")
		lost.host.RemoveDomain(lost.UUID)
		w.must(os.RemoveAll(w.stateDir()))
		w.fail = func(host, call string) error {
			return map[string]error{lost.on + "Mark": errNoSpace}[host+call]
		}
		if _, err := w.recover(); err == nil {
			w.Fatal("recover succeeded")
		}
		w.fail = nil
		lost.host.SetSilent(true)
		w.idle()
	})
}
