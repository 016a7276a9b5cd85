package control_test

import (
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func TestStartThatALostLedgerLeftBetweenSessionsShowsAsPaused(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + weekly("a", "Tue 09:00-11:00"))
		w.after(1, "12:00", "a", 1, inventory.Saved)
		d := w.domain("a/1")
		w.must(d.host.PowerOff(w.Context(), d.UUID))
		_, err := d.host.Start(w.Context(), d.UUID, hypervisor.Probe{})
		w.must(err)
		w.loseLedger()
		w.after(1, "13:00", "a", 1, inventory.Paused)
		if got := w.status()[0].State; got != reconcile.StatePaused {
			w.Errorf("no apply will let it go, and it shows as %s", got)
		}
		w.askFor(reconcile.WishStart, "a/1", time.Hour)
		w.after(1, "13:01", "a", 1, inventory.Running)
		if got := w.status()[0].State; got != reconcile.StateReady {
			w.Errorf("after a start, it shows as %s", got)
		}
	})
}

func TestTimesOfARecoveredGuestThatWasResumedCountFromWhenItWasFound(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + weekly("a", "Tue 09:00-11:00"))
		w.after(1, "12:00", "a", 1, inventory.Saved)
		w.after(4, "09:00", "a", 1, inventory.Running)
		w.loseLedger()
		found := time.Now()
		w.settle()
		if m := w.status()[0]; m.State != reconcile.StateReady || m.Requested.Before(found) {
			w.Errorf("it is %s, and was requested at %s", m.State, m.Requested)
		}
	})
}
