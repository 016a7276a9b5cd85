package control_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor/hypervisortest"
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

func TestMoveOnSharedStorageCopiesNothingThroughCrashes(t *testing.T) {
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

func (w *world) mirror() {
	for from, to := range map[string]string{"h1": "h2", "h2": "h1"} {
		for _, v := range w.hosts[from].Volumes() {
			if _, has := w.hosts[to].Volume(v.Name); !has && !strings.Contains(v.Name, ".image.") {
				w.hosts[to].AddVolume(v.Volume)
			}
		}
	}
}

func (w *world) declareDead(host string) {
	w.hosts[host].SetSilent(true)
	w.wish(reconcile.Intent{Wish: reconcile.WishDead, Host: host})
}

func TestPoolsThatAreOnlyKeptInStepAreNotOneStore(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.mirror()
		w.settle()
		w.declareDead("h1")
		w.settle()
		if m := w.status()[0]; !m.Loan {
			w.Fatalf("it was started on a stale copy: %+v", m)
		}
	})
}

func TestStoreThatWasSplitIntoCopiesIsFoundOut(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		empty := hypervisortest.New("", "", inventory.Facts{}, 0)
		w.share()
		w.bringUp(inventory.Running)
		w.hosts["h2"].SharePool(empty)
		w.mirror()
		w.move("a/1", "h2")
		w.held("look like one store")
		w.expectOn("a", "h1", 2, inventory.Running)
		time.Sleep(2 * time.Hour)
		w.move("a/1", "h2")
		w.settle()
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}

func TestHostThatWasOnlyCutOffStopsUsingTheDisks(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.bringUp(inventory.Running)
		serial := w.domain("a/1/x").serial()
		w.declareDead("h1")
		w.settle()
		w.hosts["h1"].SetSilent(false)
		w.held("is back")
		w.withdraw(reconcile.WishDead)
		w.expectSameDisk(serial, "h2", inventory.Running)
	})
}

func TestBackupFromBeforeAMoveRescuesNothing(t *testing.T) {
	for silent, reason := range map[bool]string{true: "must first answer", false: "vclab recover"} {
		inWorld(t, 3, func(w *world) {
			w.share()
			w.hosts["h3"].SharePool(w.hosts["h1"])
			w.bringUp(inventory.Running)
			rollBack := w.checkpoint()
			w.move("a/1", "h3")
			w.settle()
			rollBack()
			w.hosts["h3"].SetSilent(silent)
			w.declareDead("h1")
			w.held(reason)
			w.expectOn("a", "h3", 2, inventory.Running)
		})
	}
}

func TestOnlyOneHostOfAStoreSendsAnImageAtATime(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.labs(class("a", "1GiB", "4"))
		w.delay = map[string]time.Duration{"Stage": time.Second}
		at := map[time.Time]string{}
		w.fail = func(host, call string) error {
			if call != "Stage" {
				return nil
			}
			if other := at[time.Now()]; other != "" && other != host {
				w.Errorf("%s and %s write the image at once", other, host)
			}
			at[time.Now()] = host
			return nil
		}
		w.settle()
		if w.where("a/1") == w.where("a/2") {
			w.Fatal("only one host needed the image")
		}
	})
}

func TestRescuedMachineGetsTheHardwareThatWasPending(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.bringUp(inventory.Off)
		w.labs(strings.Replace(pair, "seats = 1", "seats = 1\ndisk = \"3GiB\"", 1))
		w.onCall("GrowDisk", func() error { return errors.New("the host died") })
		w.held("the host died")
		w.fail = nil
		w.declareDead("h1")
		w.settle()
		if v, _ := w.hosts["h2"].Volume(w.hosts["h2"].Domains()[0].Machine.Disk.Volume); v.Capacity != 3*inventory.GiB {
			w.Fatalf("its disk is %s", v.Capacity)
		}
	})
}

func TestPodIsNotRescuedToAHostThatItsOldCopyIsOn(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.bringUp(inventory.Off)
		w.onCall("Undefine", func() error { return errors.New("not now") })
		w.move("a/1", "h2")
		w.held("not now")
		w.withdraw(reconcile.WishMove)
		w.declareDead("h2")
		w.held("not now")
		if host := w.records().Pods[0].Host; host != "h2" {
			w.Fatalf("it was given %s, where its domains are about to be removed", host)
		}
		w.fail = nil
		w.settle()
		if m := w.status()[0]; m.Loan || m.Host != "h1" {
			w.Fatalf("%+v", m)
		}
	})
}
