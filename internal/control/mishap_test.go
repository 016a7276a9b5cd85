package control_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

// onCall makes something happen as a call begins.
func (w *world) onCall(name string, do func() error) {
	w.fail = func(_, call string) error {
		if call == name {
			return do()
		}
		return nil
	}
}

func TestBackupFromBeforeAMoveStartsNoSecondCopy(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		rollBack := w.checkpoint()
		w.move("a/1", "h2")
		w.settle()
		rollBack()
		w.hosts["h2"].SetSilent(true)
		w.held("did not move there")
		w.hosts["h2"].SetSilent(false)
		w.mustRecover()
		w.settle()
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}

func TestBackupFromWhileAHostWasDeadLendsNothingAgain(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.loseHost()
		w.settle()
		swap := w.backUp()
		w.hosts["h1"].SetSilent(false)
		w.withdraw(reconcile.WishDead)
		w.expectOriginalsBack()
		swap()
		w.mustRecover()
		w.expectOriginalsBack()
	})
}

func TestPodOnADeadHostFollowsItsLabsNewName(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.loseHost()
		w.settle()
		w.labs(class("b", "1GiB", "4") + "renamed_from = \"a\"\n")
		w.settle()
		w.labs(class("b", "1GiB", "4"))
		w.hosts["h1"].SetSilent(false)
		w.withdraw(reconcile.WishDead)
		w.settle()
		w.expectOn("b/1", "h1", 1, inventory.Running)
	})
}

func TestLoanCanTakeTheDiskThatAMoveLeftOnALivingHost(t *testing.T) {
	for victim, call := range map[string]string{"h1": "Finish", "h2": "Run"} {
		inWorld(t, 2, func(w *world) {
			w.labs(class("a", "1GiB", "1"))
			w.settle()
			w.scribble()
			work := w.domain("a/1").UUID
			w.onCall(call, func() error {
				if victim == "h1" {
					w.fuse = 1
				}
				w.hosts[victim].SetSilent(true)
				return nil
			})
			w.move("a/1", "h2")
			w.applyCrashing(1 << 30)
			w.fail = nil
			w.withdraw(reconcile.WishMove)
			w.wish(reconcile.Intent{Wish: reconcile.WishDead, Host: victim})
			w.settle()
			loan := w.records().Pods[0]
			w.ask(reconcile.WishShutdown, "a/1")
			w.wish(reconcile.Intent{Wish: reconcile.WishRestoreDisk, Target: w.target("a/1/main"), Name: loan.Machines[0].Left[0].ID})
			w.settle()
			living := w.hosts[loan.Host]
			if all := living.Domains(); len(all) != 1 || (placed{Domain: all[0], host: living}).data() != work {
				w.Fatalf("with %s dead, the other has %+v", victim, all)
			}
		})
	}
}

func TestHostThatDiesInItsSleepIsNotBack(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.switchable()
		w.labs(class("a", "1GiB", "2") + "start = \"on-request\"\n")
		w.settle()
		w.wish(reconcile.Intent{Wish: reconcile.WishDead, Host: "h1"})
		if w.settle(); !w.status()[0].Loan {
			w.Fatalf("%+v", w.status())
		}
		time.Sleep(10 * time.Minute)
	})
}

func TestCronFindsADeadHostThatIsSlowToAnswer(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.loseHost()
		w.settle()
		w.hosts["h1"].SetSilent(false)
		w.unattended, w.delay = true, map[string]time.Duration{"Load": 2 * time.Second, "Observe": 2 * time.Second}
		w.held("is back")
	})
}

func TestNothingStartsOnAHostThatIsSafeToReboot(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "3"))
		w.settle()
		w.scribble()
		w.labs(class("a", "1GiB", "2"))
		w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h1"})
		w.settle()
		w.labs(class("a", "1GiB", "3"))
		if w.settle(); slices.Contains(w.calls, "h1 Resume") {
			w.Fatalf("it ran there: %v", w.calls)
		}
		w.expectOn("a", "h2", 3, inventory.Running)
	})
}

func TestCronBeginsNoMoveThatWouldMakeAClassLate(t *testing.T) {
	for _, target := range []string{"a/1", "b/1"} {
		inWorld(t, 3, func(w *world) {
			w.at(4, "12:00")
			w.labs(class("a", "6GiB", "2") + weekly("a", "Mon-Sun 09:00-11:00") + class("b", "6GiB", "1") + "pin = [\"h1\", \"h2\"]\n" + weekly("b", "Mon-Sun 14:00-15:00"))
			w.settle()
			w.at(5, "08:40")
			w.unattended = true
			to := slices.DeleteFunc([]string{"h1", "h2", "h3"}, func(h string) bool {
				return h == w.domain(target).on || target == "a/1" && h == w.domain("a/2").on
			})[0]
			w.move(target, to)
			if o := w.apply(); len(o.Moves) > 0 || len(o.Holds) != 1 {
				w.Fatalf("%s: %+v", target, o)
			}
			w.at(5, "12:00")
			w.move(target, to)
			if o := w.settle(); len(o.Moves) != 1 {
				w.Fatalf("%s: %+v", target, o)
			}
		})
	}
}

func TestSecondDrainTriesAnotherHost(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.labs(class("a", "1GiB", "3"))
		w.settle()
		w.scribble()
		w.hosts["h2"].Write(w.domain("a/1").Machine.Disk.Base, []byte("other"))
		w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h1"})
		w.held("not the same on h2")
		w.settle()
		w.expectOn("a/1", "h3", 1, inventory.Running)
	})
}

func TestMoveIsCompletedAlthoughItsSourceWasSavedMeanwhile(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.onCall("Run", func() error { w.fuse = 1; return errors.New("injected") })
		w.move("a/1", "h2")
		w.applyCrashing(1 << 30)
		w.fail = nil
		for _, d := range w.hosts["h1"].Domains() {
			w.must(w.hosts["h1"].Save(w.Context(), d.UUID))
		}
		w.settle()
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}

func TestOldCopyThatARestartedDaemonResumesIsCleared(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.onCall("Confirm", func() error { w.hosts["h1"].SetSilent(true); return nil })
		w.move("a/1", "h2")
		w.apply()
		w.hosts["h1"].SetSilent(false)
		w.hosts["h1"].Unpause(w.records().Pods[0].Machines[0].UUID, inventory.Reverted)
		w.settle()
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}

func TestMemoryLostAfterTheCommitIsReported(t *testing.T) {
	for _, power := range powers[:2] {
		inWorld(t, 2, func(w *world) {
			w.bringUp(power)
			w.onCall("Run", func() error { w.hosts["h2"].Crash(); return nil })
			w.move("a/1", "h2")
			if o, x := w.apply(), w.domain("a/1/x"); len(o.Holds) != 2 || !strings.Contains(o.Holds[0].Reason, "memory is lost") || x.data() != x.UUID {
				w.Fatalf("%+v, and its disk holds %q", o.Holds, x.data())
			}
		})
	}
}
