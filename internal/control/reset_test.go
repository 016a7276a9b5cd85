package control_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor/hypervisortest"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (w *world) swap(wish reconcile.Wish, target, name string) {
	w.wish(reconcile.Intent{Wish: wish, Target: w.target(target), Name: name})
}

// expectData checks what each of a target's machines has on its own disk.
func (w *world) expectData(target string, want func(placed) string) {
	w.Helper()
	for _, d := range w.domains(target) {
		if d.data() != want(d) {
			w.Fatalf("the disk of %s holds %q, not %q", d.target, d.data(), want(d))
		}
	}
}

func scribbled(d placed) string { return d.UUID }
func blank(placed) string       { return "" }

// throughCrashes kills the controller at each moment of what act asks for, and then has check look at the outcome.
func throughCrashes(t *testing.T, hosts int, act, check func(*world, inventory.Power)) {
	for _, power := range powers {
		t.Run(string(power), func(t *testing.T) {
			t.Parallel()
			for moment, crashed := 1, true; crashed; moment += *stride {
				inWorld(t, hosts, func(w *world) {
					act(w, power)
					_, crashed = w.applyCrashing(moment)
					w.settle()
					check(w, power)
					w.idle()
					w.checkNoStrays()
				})
			}
		})
	}
}

func TestResetAndItsUndoingSurviveCrashes(t *testing.T) {
	throughCrashes(t, 1, func(w *world, power inventory.Power) {
		w.bringUp(power)
		w.swap(reconcile.WishReset, "a", "")
	}, func(w *world, power inventory.Power) {
		w.expectData("a", blank)
		x := w.records().Pods[0].Machines[0]
		if len(x.Left) != 1 || x.Left[0].Instance == x.Instance {
			w.Fatalf("it has the instance %s, and has left %+v", x.Instance, x.Left)
		}
		w.swap(reconcile.WishUndo, "a", "")
		w.settle()
		w.expectData("a", scribbled)
		if power != inventory.Running {
			power = inventory.Off
		}
		w.expect("a", 2, power)
		if now := w.records().Pods[0].Machines[0]; now.Instance != x.Left[0].Instance || len(now.Replaced()) > 0 || !slices.Equal(now.Hardware.NICs, x.Hardware.NICs) {
			w.Fatalf("it is now %+v", now)
		}
	})
}

func TestSavedMemoryNeverMeetsAnotherDisk(t *testing.T) {
	for agent, resumes := range map[bool]bool{true: false, false: true} {
		inWorld(t, 1, func(w *world) {
			w.hosts["h1"].SetGuest("", hypervisortest.Guest{Agent: agent})
			w.bringUp(inventory.Saved)
			w.swap(reconcile.WishReset, "a/1/x", "")
			w.settle()
			// Memory that may hold unwritten data gets its chance to write it.
			if slices.Contains(w.calls, "h1 Resume") != resumes {
				w.Fatalf("with agent %t it made the calls %v", agent, w.calls)
			}
			w.expect("a/1/x", 1, inventory.Off)
			w.expect("a/1/y", 1, inventory.Saved)
			w.expectData("a/1/y", scribbled)
		})
	}
}

func TestResetMendsAGuestThatHangs(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{IgnoresShutdown: true})
		w.bringUp(inventory.Running)
		w.ask(reconcile.WishPause, "a")
		w.swap(reconcile.WishReset, "a", "")
		w.held("paused by")
		w.expect("a", 2, inventory.Running)
		w.expectData("a", blank)
	})
}

func TestPausedGuestIsResetOnlyByForce(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		w.hosts["h1"].Pause(w.domain("a/1/x").UUID, inventory.IOError)
		w.swap(reconcile.WishReset, "a/1/x", "")
		w.held("--force")
		w.expectData("a", scribbled)
		w.withdraw(reconcile.WishReset)
		w.wish(reconcile.Intent{Wish: reconcile.WishReset, Target: w.target("a/1/x"), Force: true})
		w.settle()
		w.expectData("a/1/x", blank)
	})
}

func TestResetWithNoRoomStopsNobody(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		w.hosts["h1"].AddVolume(inventory.Volume{Name: "hog", Capacity: inventory.TiB, Allocation: inventory.TiB})
		w.swap(reconcile.WishReset, "a", "")
		w.held("cannot take it")
		w.expectOn("a", "h1", 2, inventory.Running)
	})
}

func TestNewImageReachesAMachineOnlyAtItsReset(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		old := w.domain("a/1/x").Machine.Disk.Base
		w.write("disk.raw", strings.Repeat("next", 4096))
		w.idle()
		w.swap(reconcile.WishReset, "a/1/x", "")
		w.settle()
		if x, y := w.domain("a/1/x").Machine.Disk.Base, w.domain("a/1/y").Machine.Disk.Base; x == old || y != old {
			w.Fatalf("x is on %s and y on %s, after %s", x, y, old)
		}
		w.swap(reconcile.WishUndo, "a/1", "")
		w.settle()
		w.expectData("a", scribbled)
		if x := w.domain("a/1/x").Machine.Disk.Base; x != old {
			w.Fatalf("its old disk is now on %s", x)
		}
	})
}

const keptDisk = `data_disks = { work = { size = "1GiB", keep = true }, scratch = "2GiB" }`

func (p placed) holds(volume string) string {
	v, _ := p.host.Volume(volume)
	return string(v.Data)
}

func TestResetKeepsTheWorkDiskAndItsUndoingBringsBackTheVariables(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.equip(inventory.Running)
		w.labs(equipped(keptDisk))
		d := w.domain("a/1")
		d.host.Write(d.Machine.Data[0].Volume, []byte("notes"))
		w.swap(reconcile.WishReset, "a", "")
		w.settle()
		if d = w.domain("a/1"); d.holds(d.extras()[0]) != "thesis" || d.holds(d.Machine.NVRAM)+d.holds(d.Machine.Data[0].Volume) != "" {
			w.Fatalf("after a reset it has %+v", d.host.Volumes())
		}
		w.move("a/1", "h2")
		w.settle()
		w.must(os.RemoveAll(w.stateDir()))
		w.mustRecover()
		w.swap(reconcile.WishUndo, "a", "")
		w.settle()
		w.expectThesis()
		if d = w.domain("a/1"); d.holds(d.Machine.Data[0].Volume) != "notes" || d.data() != d.UUID || len(w.records().Pods[0].Machines[0].Replaced()) > 0 {
			w.Fatalf("after undoing it has %+v", d.host.Volumes())
		}
		w.checkNoStrays()
	})
}

func TestDisposableMachineKeepsItsWorkDisk(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.modernise()
		w.labs(equipped(keptDisk + "\ndisposable = true\nstart = \"on-request\""))
		w.askFor(reconcile.WishStart, "a", time.Hour)
		w.settle()
		w.scribble()
		w.writeThesis()
		time.Sleep(2 * time.Hour)
		w.settle()
		if d := w.domain("a/1"); d.data() != "" || d.holds(d.extras()[0]) != "thesis" {
			w.Fatalf("it has %+v", d.host.Volumes())
		}
		w.checkNoStrays()
	})
}

func TestResetReplacesADiskThatIsGone(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Off)
		w.hosts["h1"].RemoveVolume(w.domain("a/1/x").Machine.Disk.Volume)
		w.held("is gone from the pool")
		w.swap(reconcile.WishReset, "a/1/x", "")
		w.settle()
	})
}

func TestNoVerbButPurgeDeletesADiskThatWasUsed(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		var had []string
		for _, wish := range []reconcile.Wish{
			reconcile.WishSnapshot, reconcile.WishCold, reconcile.WishReset, reconcile.WishPowerOff, reconcile.WishRevert, reconcile.WishStart, reconcile.WishUndo, reconcile.WishForget,
		} {
			had = append(had, w.domain("a/1/x").Machine.Disk.Volume)
			w.labs(strings.Replace(pair, "1GiB", []string{"1GiB", "2GiB"}[len(had)%2], 1))
			w.swap(wish, "a/1", "s")
			w.settle()
			for _, volume := range had {
				if _, there := w.hosts["h1"].Volume(volume); !there {
					w.Fatalf("%s deleted %s", wish, volume)
				}
			}
		}
		for _, r := range w.records().Pods[0].Machines[0].Left {
			w.swap(reconcile.WishPurgeDisk, "a/1/x", r.ID)
		}
		w.settle()
		if left := w.records().Pods[0].Machines[0].Left; len(left) > 0 {
			w.Fatalf("purge left %+v", left)
		}
		w.checkNoStrays()
	})
}
