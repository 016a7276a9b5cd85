package control_test

import (
	"errors"
	"os"
	"slices"
	"strings"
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

func TestPurgeWaitsUntilTheOldCopyOfAMachineIsCleared(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.bringUp(inventory.Running)
		w.labs(strings.Replace(pair, "[labs.a.machines.y]\nnetworks = [\"lan\"]\n", "", 1))
		w.settle()
		w.declareDead("h1")
		w.settle()
		w.ask(reconcile.WishPurge, "a/1/y")
		w.held("old copy on h1")
		w.hosts["h1"].SetSilent(false)
		w.withdraw(reconcile.WishDead)
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}

func TestRecoverEndsAMirrorThatALostLedgerBegan(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		w.onCall("Cut", func() error { w.fuse = 1; return errors.New("injected") })
		w.swap(reconcile.WishSnapshot, "a/1", "s")
		w.applyCrashing(1 << 30)
		w.fail = nil
		w.loseLedger()
		w.bringTo(inventory.Saved)
		w.expect("a", 2, inventory.Saved)
	})
}

func TestRecoverGivesAPodTheDiskThatOnlyItsLoanKnewOf(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.onCall("Perform", func() error { w.hosts["h1"].SetSilent(true); return nil })
		w.move("a/1", "h2")
		w.apply()
		w.fail = nil
		w.withdraw(reconcile.WishMove)
		w.declareDead("h1")
		w.settle()
		w.hosts["h1"].SetSilent(false)
		w.loseLedger()
		w.settle()
		if left := w.records().Pods[0].Machines[0].Left; len(left) != 1 || left[0].Host != "h2" {
			w.Fatalf("its trash has %+v", left)
		}
	})
}

func TestResetIsMadeAlthoughNewHardwareDoesNotFit(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "4GiB", "2"))
		w.settle()
		w.scribble()
		w.labs(class("a", "5GiB", "2"))
		w.swap(reconcile.WishReset, "a/1", "")
		w.settle()
		if d := w.domain("a/1"); d.data() != "" || d.ColdBoots != 2 || d.Power != inventory.Running {
			w.Fatalf("it is %s after %d boots, with %q", d.Power, d.ColdBoots, d.data())
		}
	})
}

func TestAllOfManySnapshotsFollowAMoveInOneRun(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		for _, name := range strings.Fields("a b c d e f g") {
			w.swap(reconcile.WishSnapshot, "a/1", name)
			w.settle()
		}
		w.move("a/1", "h2")
		w.settle()
		w.idle()
	})
}

func TestRecoverTellsApartTwoLoansOfOneSeat(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.scribble()
		for range 2 {
			w.declareDead(w.records().Pods[0].Host)
			w.settle()
		}
		for _, h := range w.hosts {
			h.SetSilent(false)
		}
		w.loseLedger()
		w.settle()
		w.expectOn("a/1", "h1", 1, inventory.Running)
		w.expect("a/1.loan", 1, inventory.Saved)
		w.expect("a/1.loan2", 1, inventory.Saved)
	})
}

func TestMoveOfAPodThatWasNeverFinishedLeavesNoDataDisk(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1") + twoDisks + "\n" + class("b", "1GiB", "1"))
		made := 0
		w.fail = func(host, call string) error {
			if call == "CreateDisk" && host == "h1" {
				if made++; made > 1 {
					return errors.New("injected")
				}
			}
			return nil
		}
		w.held("a/1")
		w.fail = nil
		w.labs(class("b", "1GiB", "1"))
		w.move("a/1", "h2")
		w.settle()
		w.checkNoStrays()
	})
}

func TestBackupScrapsNothingOfAMachineThatNoDomainSpeaksFor(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		var swap func()
		w.onCall("Cut", func() error { swap = w.backUp(); return nil })
		w.swap(reconcile.WishSnapshot, "a/1", "s")
		w.settle()
		w.fail = nil
		snapshot := w.records().Pods[0].Machines[0].Left[0].Disk
		w.hosts["h1"].RemoveDomain(w.domain("a/1").UUID)
		swap()
		w.mustRecover()
		w.held("may have later work")
		w.expectCopies(snapshot, "h1")
	})
}

func TestBackupsLeftoversAreNotClearedFromAHostThatThePodHasSinceReached(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.fail = func(_, call string) error {
			return map[string]error{"Finish": errors.New("injected"), "Disconnect": errors.New("injected")}[call]
		}
		w.move("a/1", "h2")
		w.apply()
		w.withdraw(reconcile.WishMove)
		swap := w.backUp()
		w.fail = nil
		w.settle()
		w.onCall("Confirm", func() error { w.fuse = 1; return nil })
		w.move("a/1", "h2")
		w.applyCrashing(1 << 30)
		w.fail = nil
		swap()
		w.mustRecover()
		w.settle()
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}

func TestRecoverReplacesAnOldPodThatHadLeftSomethingElsewhere(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.move("a/1", "h2")
		w.settle()
		swap, old := w.backUp(), w.domain("a/1")
		w.hosts["h1"].AddVolume(inventory.Volume{Name: strings.Replace(old.Machine.Seed, ".g2.", ".g9.", 1)})
		earlier := w.records().Pods[0].Machines[0].Left[0]
		old.host.RemoveDomain(old.UUID)
		old.host.RemoveVolume(old.Machine.Disk.Volume)
		w.hosts[earlier.Host].RemoveVolume(earlier.Disk)
		w.loseLedger()
		w.settle()
		swap()
		w.mustRecover()
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}

func TestRecoverForgetsAPurgedMachineWhoseAddressAnotherHas(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		const x, y = "[labs.a.machines.x]\n", "[labs.a.machines.y]\n"
		w.labs(class("a", "1GiB", "1") + x + y)
		w.settle()
		swap := w.backUp()
		w.labs(class("a", "1GiB", "1") + x)
		w.settle()
		w.ask(reconcile.WishPurge, "a/1/y")
		w.settle()
		w.labs(class("a", "1GiB", "1") + x + class("b", "1GiB", "1"))
		w.settle()
		swap()
		w.mustRecover()
		if pods := w.records().Pods; len(pods) != 2 || pods[0].Machine("y") != nil {
			w.Fatalf("the ledger has %+v", pods)
		}
	})
}

func TestMachineOfARecoveredPodGetsNoBlankDiskBesideItsOwn(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		y := w.domain("a/1/y")
		y.host.RemoveDomain(y.UUID)
		w.loseLedger()
		w.held(y.Machine.Disk.Volume + " seems to be its own")
		w.expect("a", 1, inventory.Running)
	})
}

func TestRecoverPassesOverAnOldCopyWhoseDiskIsGone(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.declareDead("h1")
		w.settle()
		w.swap(reconcile.WishReset, "a/1", "")
		w.settle()
		for _, r := range w.records().Pods[0].Machines[0].Left {
			w.swap(reconcile.WishPurgeDisk, "a/1/main", r.ID)
		}
		w.settle()
		w.hosts["h1"].Crash()
		w.hosts["h1"].SetSilent(false)
		w.loseLedger()
		w.settle()
		if d := w.domain("a/1"); d.on != "h2" {
			w.Fatalf("it is on %s", d.on)
		}
	})
}

func TestDeletedSnapshotIsNotTakenAgainWhileItsPodIsHeld(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		w.labs(strings.Replace(pair, "[labs.a.machines.y]\nnetworks = [\"lan\"]\n", "", 1))
		w.settle()
		w.ask(reconcile.WishRestore, "a/1/y")
		w.settle()
		w.swap(reconcile.WishReset, "a/1/y", "")
		for _, wish := range []reconcile.Wish{reconcile.WishSnapshot, reconcile.WishForget} {
			w.swap(wish, "a/1", "s")
			w.held("it is not reset")
		}
		if p := w.records().Pods[0]; len(p.Snapshots()) > 0 || len(p.Machines[0].Left) != 1 {
			w.Fatalf("its earlier disks are %+v", p.Machines[0].Left)
		}
	})
}

func TestDiskThatABackupSawBegunSurvivesAMove(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		other := class("b", "1GiB", "1")
		w.labs(class("a", "1GiB", "1") + other)
		w.onCall("CreateDisk", func() error { return errors.New("injected") })
		w.apply()
		swap := w.backUp()
		w.fail = nil
		w.settle()
		w.scribble()
		d := w.domain("a/1")
		d.host.RemoveDomain(d.UUID)
		w.labs(other)
		swap()
		w.held("nothing will be changed")
		w.mustRecover()
		w.move("a/1", otherThan(d.on))
		w.settle()
		if v, _ := d.host.Volume(d.Machine.Disk.Volume); string(v.Data) != d.UUID {
			w.Fatalf("its disk is %+v", v)
		}
	})
}

func TestEarlierDiskIsPurgedOnlyAfterTheOldCopyThatNamesIt(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.onCall("Undefine", func() error { return errors.New("injected") })
		w.move("a/1", "h2")
		w.apply()
		w.swap(reconcile.WishPurgeDisk, "a/1/main", w.records().Pods[0].Machines[0].Left[0].ID)
		w.apply()
		w.fail = nil
		w.loseLedger()
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}

func TestRecoverListsTheDiskThatALoanInheritedFromALostMachine(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		earlier := w.domain("a/1/y")
		w.move("a/1", "h2")
		w.settle()
		lost := w.domain("a/1/y")
		w.declareDead("h2")
		w.settle()
		lost.host.RemoveDomain(lost.UUID)
		lost.host.SetSilent(false)
		w.must(os.RemoveAll(w.stateDir()))
		r, err := w.recover()
		if w.must(err); !slices.Contains(r.Orphans, reconcile.Orphan{Host: "h1", Volume: earlier.Machine.Disk.Volume}) {
			w.Fatalf("it lists only %v", r.Orphans)
		}
	})
}

func TestRescueOfARetiredPodNeedsRoomForItsMemory(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		other := class("b", "512MiB", "1")
		w.labs(class("a", "4GiB", "1") + other)
		w.settle()
		w.labs(other)
		w.settle()
		w.header = strings.ReplaceAll(w.header, "reserve =", "capacity = { disk = \"3GiB\" }\nreserve =")
		w.labs(other)
		w.declareDead(w.domain("a/1").on)
		w.held("no other host of their store can take it")
	})
}

func TestRescueInTheMiddleOfAPurgeLeavesNoFilter(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.bringUp(inventory.Running)
		w.labs(strings.Replace(pair, "[labs.a.machines.y]\nnetworks = [\"lan\"]\n", "", 1))
		w.settle()
		w.onCall("Disconnect", func() error { return errors.New("injected") })
		w.ask(reconcile.WishPurge, "a/1/y")
		w.apply()
		w.fail = nil
		w.declareDead("h1")
		w.settle()
		w.hosts["h1"].SetSilent(false)
		w.withdraw(reconcile.WishDead)
		if w.settle(); len(w.hosts["h1"].Filters()) > 0 {
			w.Fatalf("h1 still has %+v", w.hosts["h1"].Filters())
		}
	})
}

func TestRecoverInTheMiddleOfARescueKeepsWhatTheDeadHostWasNeverTold(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.bringUp(inventory.Running)
		w.onCall("Restamp", func() error { return errors.New("injected") })
		w.swap(reconcile.WishSnapshot, "a/1", "s")
		w.apply()
		w.hosts["h1"].Crash()
		w.declareDead("h1")
		w.hosts["h2"].After = func(call string) error { return map[string]error{"Define": errors.New("injected")}[call] }
		w.apply()
		w.hosts["h1"].SetSilent(false)
		w.loseLedger()
		if p := w.records().Pods[0]; len(p.Snapshots()) != 1 {
			w.Fatalf("the pod is %+v", p)
		}
	})
}

func TestRecoverNeverPrefersACopyThatHasNotRunToOneThatIsRunning(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.move("a/1", "h2")
		w.settle()
		x, y := w.domain("a/1/x"), w.domain("a/1/y")
		w.hosts["h1"].After = func(call string) error { return map[string]error{"Finish": errors.New("injected")}[call] }
		w.onCall("Undefine", func() error { return errors.New("injected") })
		w.move("a/1", "h1")
		w.apply()
		w.fail = nil
		if d, _ := w.hosts["h1"].Domain(x.UUID); d.Power != inventory.Paused {
			x, y = y, x
		}
		for _, d := range w.domains(y.target.String()) {
			d.host.RemoveDomain(d.UUID)
		}
		if copies := w.domains("a"); len(copies) != 2 {
			w.Fatalf("there are %d copies", len(copies))
		}
		w.loseLedger()
		if p := w.records().Pods[0]; p.Host != "h2" || p.Machines[0].Disk != x.Machine.Disk.Volume {
			w.Fatalf("the pod is %+v", p)
		}
	})
}
