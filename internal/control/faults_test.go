package control_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func TestSilentHostCreatesNothingTwice(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "4"))
		w.settle()
		w.hosts["h2"].SetSilent(true)
		w.labs(class("a", "1GiB", "6"))
		w.held("did not answer")
		w.expect("a", 6, inventory.Running)
		for _, m := range w.status() {
			if silent := m.Seat == "2" || m.Seat == "4"; silent != (m.State == reconcile.StateUnknown) {
				w.Errorf("%s on %s is %s", m.Target, m.Host, m.State)
			}
		}
	})
}

func TestUnmountedPoolIsUnknownNotEmpty(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		for _, v := range w.hosts["h1"].Volumes() {
			w.hosts["h1"].RemoveVolume(v.Name)
		}
		w.labs(class("a", "1GiB", "2"))
		w.held("lacks the marker")
		w.idle()
	})
}

func TestMissingDiskIsNeverReplacedByABlankOne(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		d := w.domain("a/1")
		d.host.RemoveDomain(d.UUID)
		d.host.RemoveVolume(d.Machine.Disk.Volume)
		w.held("is gone from the pool")
		w.idle()
	})
}

func TestUndefinedDomainComesBackOnItsDisk(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		d := w.domain("a/1")
		d.host.RemoveDomain(d.UUID)
		w.settle()
		if back := w.domain("a/1"); back.serial() != d.serial() || back.Power != inventory.Running {
			w.Fatalf("it came back as %+v", back)
		}
	})
}

func TestLostOrOldLedgerCreatesNothing(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		backup := filepath.Join(w.dir, "backup")
		w.must(os.CopyFS(backup, os.DirFS(w.stateDir())))
		w.labs(class("a", "1GiB", "3"))
		w.settle()

		w.must(os.RemoveAll(w.stateDir()))
		w.hosts["h1"].SetSilent(true)
		w.held("another state folder")
		w.idle()

		w.hosts["h1"].SetSilent(false)
		w.must(os.RemoveAll(w.stateDir()))
		w.must(os.Rename(backup, w.stateDir()))
		w.held("does not know it")
		w.idle()
	})
}

func TestRemovingAHostWithPodsIsRefused(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.header, _, _ = strings.Cut(w.header, "[hosts.h2]")
		w.labs(class("a", "1GiB", "2"))
		if err := w.apply().Faults.File; err == nil || !strings.Contains(err.Error(), "holds the disks of a/2") {
			w.Fatalf("the fault is %v", err)
		}
		w.idle()
	})
}

func TestSecondCopyOfAPodHoldsIt(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		d := w.domain("a/1")
		w.hosts["h2"].AddDomain(d.Domain.Domain)
		d.host.Stop(d.UUID, inventory.Crashed)
		w.held("second copy of it on h2")
		w.idle()
	})
}

func TestMassRetirementWaitsForAPerson(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.labs(class("a", "1GiB", "15"))
		w.settle()
		w.labs(class("a", "1GiB", "12"))
		w.settle()
		// One more is the fourth within a week.
		w.labs(class("a", "1GiB", "11"))
		w.held("--allow-retire a")
		w.expect("a/12", 1, inventory.Running)
		time.Sleep(7 * 24 * time.Hour)
		w.settle()
		w.expect("a/12", 1, inventory.Saved)

		w.labs(class("a", "1GiB", "6"))
		w.held("--allow-retire a")
		w.ask(reconcile.WishRetire, "a")
		w.settle()
		w.expect("a/7", 1, inventory.Saved)
		// That approval is spent.
		w.labs("")
		w.held("--allow-retire a")
		w.expect("a/1", 1, inventory.Running)
	})
}

func TestRestoredSeatIsKeptUntilDiscarded(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.ask(reconcile.WishRestore, "a/2/main")
		w.settle()
		w.idle()
		if d := w.domain("a/2"); d.Power != inventory.Running || d.ColdBoots != 1 {
			w.Fatalf("it should have resumed: %+v", d)
		}
		w.ask(reconcile.WishDiscard, "a/2/main")
		w.settle()
		w.expect("a/2", 1, inventory.Saved)
	})
}

func TestPurgeSparesASeatThatCameBack(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		serial := w.domain("a/2").serial()
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.ask(reconcile.WishPurge, "a/2/main")
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		if w.domain("a/2").serial() != serial {
			w.Fatal("the disk was destroyed")
		}
	})
}

func TestChangedImageLeavesExistingDisksOnTheirBase(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		base := w.domain("a/1").Machine.Disk.Base
		w.write("disk.raw", strings.Repeat("new!", 2048))
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		if _, kept := w.hosts["h1"].Volume(base); !kept || w.domain("a/1").Machine.Disk.Base != base || w.domain("a/2").Machine.Disk.Base == base {
			w.Fatalf("the bases are wrong: %+v", w.domains("a"))
		}
	})
}

func TestHardwareEditWaitsForAColdBoot(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		before := w.domain("a/1")
		w.ask(reconcile.WishSave, "a")
		w.labs(class("a", "2GiB", "1"))
		w.settle()
		w.ask(reconcile.WishStart, "a")
		if notes := w.settle().Notes; len(notes) != 1 || w.domain("a/1").Machine.Memory != inventory.GiB || w.status()[0].Detail == "" {
			w.Fatalf("the edit should be pending; the notes are %+v", notes)
		}
		w.ask(reconcile.WishSave, "a")
		w.settle()
		w.ask(reconcile.WishCold, "a")
		w.settle()
		if after := w.domain("a/1"); after.Memory != 2*inventory.GiB || after.serial() != before.serial() || after.ColdBoots != 2 {
			w.Fatalf("after a cold boot it is %+v", after)
		}
	})
}

func TestMemoryThatWillNotRestoreIsNotDiscardedUnasked(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.ask(reconcile.WishSave, "a")
		w.settle()
		w.fail = func(_, call string) error { return map[string]error{"Resume": errors.New("unknown CPU feature")}[call] }
		w.ask(reconcile.WishStart, "a")
		w.held("start --cold")
		w.expect("a", 1, inventory.Saved)
		w.ask(reconcile.WishCold, "a")
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}

func TestGuestPausedOnAFullPoolIsLeftPaused(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.hosts["h1"].Pause(w.domain("a/1").UUID, inventory.IOError)
		w.held("pool may be full")
		w.idle()
		w.ask(reconcile.WishStart, "a")
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}

func TestGuestThatIgnoresShutdownIsSaved(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{IgnoresShutdown: true})
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.ask(reconcile.WishShutdown, "a")
		w.settle()
		w.expect("a", 1, inventory.Saved)
		w.idle()
	})
}

func TestWhatAPersonStoppedStaysStopped(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.ask(reconcile.WishShutdown, "a/1")
		w.hosts["h1"].Stop(w.domain("a/2").UUID, inventory.ShutDown)
		w.settle()
		// libvirt forgets the reason when it restarts.
		w.hosts["h1"].Stop(w.domain("a/2").UUID, "")
		w.idle()
		w.expect("a", 2, inventory.Off)
		w.ask(reconcile.WishStart, "a")
		w.settle()
		w.expect("a", 2, inventory.Running)
	})
}

func TestRestartsOfADyingGuestAreBounded(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		for range 4 {
			w.settle()
			w.hosts["h1"].Stop(w.domain("a/1").UUID, inventory.Crashed)
		}
		w.held("died again")
		w.expect("a", 1, inventory.Off)
		time.Sleep(time.Hour)
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}

func TestGuestThatNeverAnswersIsNamedAndOthersGoOn(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{NeverAnswers: true})
		w.labs(class("a", "1GiB", "2"))
		w.held("printed nothing on its console")
		if s := w.status(); s[0].State != reconcile.StateStuck || s[1].State != reconcile.StateReady {
			w.Fatalf("the status is %+v", s)
		}
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{})
		w.settle()
		if s := w.status()[0]; s.State != reconcile.StateReady || w.domain("a/1").ColdBoots != 1 {
			w.Fatalf("once it answers it is %+v", s)
		}
	})
}

func TestStopReachesAReconcilerThatIsWaitingForTheGuest(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{NeverAnswers: true})
		w.labs(class("a", "1GiB", "1"))
		began := time.Now()
		w.with(func(c *control.Controller) {
			time.AfterFunc(5*time.Second, func() { w.ask(reconcile.WishPowerOff, "a/1") })
			_, err := c.Apply(w.Context())
			w.must(err)
		})
		w.expect("a", 1, inventory.Off)
		if took := time.Since(began); took > time.Minute || !w.records().Intents[0].Settled {
			w.Fatalf("after %s of virtual time the intents are %+v", took, w.records().Intents)
		}
	})
}

func TestMachinesDoNotStartOnAHostThatHasFilledUp(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "3GiB", "2"))
		w.settle()
		w.ask(reconcile.WishSave, "a")
		w.settle()
		w.hosts["h1"].AddDomain(inventory.Domain{Name: "mail", UUID: "mail", Power: inventory.Running, CPUs: 1, Memory: 4 * inventory.GiB})
		w.ask(reconcile.WishStart, "a")
		w.held("needs 3 GiB, 1 GiB left of 8 GiB")
		w.expect("a/1", 1, inventory.Running)
		w.expect("a/2", 1, inventory.Saved)
	})
}

func TestAwkwardSeatNamesGetShortDistinctNames(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		long := strings.Repeat("x", 120)
		w.labs(class("a", "1GiB", fmt.Sprintf(`["%s1", "%[1]s2", "李", "王", "<a&b>"]`, long)) + "[labs.a.networks.lan]\n")
		w.settle()
		var names []string
		for _, d := range w.domains("a") {
			names = append(names, d.Name, d.Machine.Disk.Volume, d.Machine.NICs[1].Network.Bridge)
		}
		unsafe := func(s string) bool {
			return len(s) > 128 || strings.ContainsFunc(s, func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789.-", r) })
		}
		if slices.Sort(names); len(slices.Compact(names)) != 15 || slices.ContainsFunc(names, unsafe) {
			w.Fatalf("the names are %q", names)
		}
	})
}

func TestPendingPurgeSparesWhatIsRunningOrMayBeComingBack(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.ask(reconcile.WishPurge, "a/2/main")
		w.labs(class("a", "1GiB", "2") + "cpu = 1\n")
		w.apply()
		w.expect("a/2", 1, inventory.Saved)

		w.labs(class("a", "1GiB", "1"))
		_, err := w.hosts["h1"].Resume(w.Context(), w.domain("a/2").UUID)
		w.must(err)
		w.held("because it is running")
		w.expect("a/2", 1, inventory.Running)
	})
}

func TestForcedStopActsOnceAndOnlyOnWhatWasThere(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "3GiB", "2"))
		w.settle()
		// Seat 2 goes to the trash, seat 3 takes its room, and seat 4 is held for good.
		w.labs(class("a", "3GiB", "[1]"))
		w.settle()
		w.labs(class("a", "3GiB", "[1, 3, 4]"))
		w.ask(reconcile.WishPowerOff, "a")
		w.held("does not fit")
		w.expect("a/1", 1, inventory.Off)
		w.expect("a/2", 1, inventory.Saved)
		w.expect("a/3", 1, inventory.Running)
		_, err := w.hosts["h1"].Start(w.Context(), w.domain("a/1").UUID, hypervisor.Probe{})
		w.must(err)
		w.idle()
	})
}

func TestImageThatFailedToCopyCanBeCorrectedAndADeletedOneComesBack(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.fail = func(_, call string) error { return map[string]error{"Stage": errors.New("cut off")}[call] }
		w.held("cut off")
		w.fail = nil
		w.write("disk.raw", strings.Repeat("new!", 2048))
		w.settle()
		d := w.domain("a/1")
		d.host.RemoveVolume(d.Machine.Disk.Base)
		w.settle()
		if _, back := d.host.Volume(d.Machine.Disk.Base); !back || w.domain("a/1").serial() != d.serial() {
			w.Fatal("the image was not copied again, or the disk was replaced")
		}
	})
}

func TestVerbRetiresAndCreatesNothingUnasked(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.labs(class("a", "1GiB", "[1, 3]") + class("b", "lots", "1"))
		w.ask(reconcile.WishShutdown, "a")
		w.with(func(c *control.Controller) {
			c.Scope = []reconcile.Target{{Lab: "a"}}
			if o, err := c.Apply(w.Context()); err != nil || len(o.Faults.Labs)+len(o.Holds) > 0 {
				w.Fatalf("got %+v, %v", o, err)
			}
		})
		w.expect("", 2, inventory.Off)
		if !w.domain("a/2").Stamp.Retired.IsZero() {
			w.Fatal("a/2 was retired")
		}
	})
}
