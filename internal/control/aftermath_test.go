package control_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// These are histories that the campaign found, cut down to what matters.

func (w *world) loseLedger() {
	w.Helper()
	w.must(os.RemoveAll(w.stateDir()))
	w.mustRecover()
}

func TestPurgeOfALoanNeverTakesThePodThatGetsItsName(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		const x, y = "[labs.a.machines.x]\n", "[labs.a.machines.y]\n"
		for _, step := range []func(){func() {}, func() { w.declareDead("h1") }} {
			w.labs(class("a", "1GiB", "1") + x + y)
			step()
			w.settle()
			w.labs(class("a", "1GiB", "1") + x)
			w.settle()
		}
		loans := w.records().Pods[0].Machine("y")
		w.swap(reconcile.WishPurge, "a/1/y", loans.ID)
		w.hosts["h1"].SetSilent(false)
		w.withdraw(reconcile.WishDead)
		w.hosts["h2"].Before = func(call string) error { return map[string]error{"Undefine": errors.New("busy")}[call] }
		w.apply()
		w.expect("a/1/y", 1, inventory.Saved)
	})
}

func TestRecoveredDisposableMachineStartsAfreshForALaterSession(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + "disposable = true\n" + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "09:30", "a", 1, inventory.Running)
		w.scribble()
		w.hosts["h1"].Crash()
		w.at(5, "12:00")
		w.loseLedger()
		w.after(11, "09:00", "a", 1, inventory.Running)
		w.expectData("a", blank)
	})
}

func TestRescueInTheMiddleOfAResetClearsTheOldDomain(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.bringUp(inventory.Running)
		w.onCall("CreateDisk", func() error { return errors.New("injected") })
		w.swap(reconcile.WishReset, "a", "")
		w.apply()
		w.fail = nil
		w.declareDead("h1")
		w.settle()
		w.hosts["h1"].SetSilent(false)
		w.withdraw(reconcile.WishDead)
		w.settle()
		w.expect("a", 2, inventory.Running)
	})
}

func TestBackupFromBeforeARecoveryYieldsToTheHostsWhateverItsRevisions(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		// Each try at the reset counts a revision that no host gets.
		w.onCall("CreateDisk", func() error { return errors.New("injected") })
		w.swap(reconcile.WishReset, "a", "")
		w.apply()
		w.fail = nil
		swap := w.backUp()
		w.loseLedger()
		w.settle()
		w.scribble()
		w.bringTo(inventory.Off)
		swap()
		w.mustRecover()
		w.settle()
		w.expectData("a", scribbled)
	})
}

func TestFailedMoveCanBeAskedForAgainAfterTheClockHasGoneBack(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.onCall("Finish", func() error { return errors.New("injected") })
		w.move("a/1", "h2")
		w.with(func(c *control.Controller) {
			c.Now = func() time.Time { return time.Now().Add(50 * time.Minute) }
			_, err := c.Apply(w.Context())
			w.must(err)
		})
		w.fail = nil
		w.move("a/1", "h2")
		w.settle()
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}
