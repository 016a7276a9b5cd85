package control_test

import (
	"os"
	"testing"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

// share gives h1 and h2 one store.
func (w *world) share() { w.hosts["h2"].SharePool(w.hosts["h1"]) }

func (w *world) expectSameDisk(serial int, host string, power inventory.Power) {
	w.Helper()
	w.expectOn("a", host, 2, power)
	if p := w.records().Pods[0]; w.domain("a/1/x").serial() != serial || len(p.Machines[0].Left) > 0 || len(p.Strays) > 0 {
		w.Fatalf("its disk was copied, or something is left: %+v", p)
	}
	w.idle()
}

func TestMoveOnSharedStorageCopiesNothingThroughACrashAtEveryMoment(t *testing.T) {
	for _, power := range powers {
		t.Run(string(power), func(t *testing.T) {
			t.Parallel()
			for moment, crashed := 1, true; crashed; moment += *stride {
				inWorld(t, 2, func(w *world) {
					w.share()
					w.bringUp(power)
					serial, volumes := w.domain("a/1/x").serial(), len(w.hosts["h1"].Volumes())
					w.fail = func(string, string) error { w.neverTwice(); return nil }
					w.move("a/1", "h2")
					_, crashed = w.applyCrashing(moment)
					w.settle()
					w.expectSameDisk(serial, "h2", power)
					if now := w.hosts["h1"].Volumes(); len(now) != volumes {
						w.Fatalf("after a crash at %d the store has %+v", moment, now)
					}
				})
			}
		})
	}
}

func TestDeadHostsPodRestartsOnItsOwnDisks(t *testing.T) {
	t.Parallel()
	for moment, crashed := 1, true; crashed; moment += *stride {
		inWorld(t, 3, func(w *world) {
			w.share()
			w.bringUp(inventory.Running)
			w.idle()
			serial := w.domain("a/1/x").serial()
			w.hosts["h1"].Crash()
			w.hosts["h1"].SetSilent(true)
			w.held("did not answer")
			if len(w.hosts["h2"].Domains()) > 0 {
				w.Fatal("it failed over unasked")
			}
			w.wish(reconcile.Intent{Wish: reconcile.WishDead, Host: "h1"})
			_, crashed = w.applyCrashing(moment)
			w.settle()
			for _, m := range w.status() {
				if m.Loan || m.Host != "h2" || m.State != reconcile.StateReady {
					w.Fatalf("%+v", m)
				}
			}
			w.hosts["h1"].SetSilent(false)
			w.withdraw(reconcile.WishDead)
			w.settle()
			w.expectSameDisk(serial, "h2", inventory.Running)
		})
	}
}

func TestPodLeavesASharedStoreAndComesBack(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.share()
		w.bringUp(inventory.Running)
		for _, host := range []string{"h3", "h2", "h1"} {
			w.move("a/1", host)
			w.settle()
			w.expectOn("a", host, 2, inventory.Running)
		}
		w.must(os.RemoveAll(w.stateDir()))
		w.mustRecover()
		w.settle()
		w.expectOn("a", "h1", 2, inventory.Running)
		if left := w.records().Pods[0].Machines[0].Left; len(left) != 2 {
			w.Fatalf("two disks were left behind, not %+v", left)
		}
	})
}

func TestPoolsThatAreOnlyKeptInStepAreNotOneStore(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		for from, to := range map[string]string{"h1": "h2", "h2": "h1"} {
			for _, v := range w.hosts[from].Volumes() {
				if _, has := w.hosts[to].Volume(v.Name); !has {
					w.hosts[to].AddVolume(v.Volume)
				}
			}
		}
		w.move("a/1", "h2")
		w.held("look like one store")
		w.expectOn("a", "h1", 2, inventory.Running)
	})
}
