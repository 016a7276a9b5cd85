package control_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// pair is a lab of one seat on h1, with two machines and a network between them.
const pair = "[labs.a]\nimage = \"tiny\"\nmemory = \"1GiB\"\nseats = 1\n[labs.a.networks.lan]\n" +
	"[labs.a.machines.x]\nnetworks = [\"uplink\", \"lan\"]\n[labs.a.machines.y]\nnetworks = [\"lan\"]\n"

// wish records an intent as a verb would.
func (w *world) wish(i reconcile.Intent) {
	w.with(func(c *control.Controller) {
		if i.At, i.By = time.Now(), "admin"; !i.Stands() {
			i.Until = i.At.Add(time.Hour)
		}
		_, err := c.Store.Ask([]reconcile.Intent{i})
		w.must(err)
	})
}

func (w *world) move(target, host string) {
	w.wish(reconcile.Intent{Wish: reconcile.WishMove, Target: w.target(target), Host: host})
}

// withdraw takes back every intent of a kind.
func (w *world) withdraw(wish reconcile.Wish) {
	for _, i := range w.records().Intents {
		if i.Wish == wish {
			w.with(func(c *control.Controller) { w.must(c.Store.Withdraw([]int64{i.ID})) })
		}
	}
}

// scribble has each machine write its own name on its disk.
func (w *world) scribble() {
	for _, d := range w.domains("") {
		d.host.Write(d.Machine.Disk.Volume, []byte(d.UUID))
	}
}

func (p placed) data() string {
	v, _ := p.host.Volume(p.Machine.Disk.Volume)
	return string(v.Data)
}

// expectOn checks that a target's n machines are on a host, with what they scribbled, and have booted once.
func (w *world) expectOn(target, host string, n int, power inventory.Power) {
	w.Helper()
	w.expect(target, n, power)
	for _, d := range w.domains(target) {
		if d.on != host || d.data() != d.UUID || power != inventory.Off && d.ColdBoots != 1 {
			w.Fatalf("%s is on %s, not %s; or its disk holds %q; or it has booted %d times", d.target, d.on, host, d.data(), d.ColdBoots)
		}
	}
}

// neverTwice fails the test if a machine ever runs on two hosts.
func (w *world) neverTwice() {
	seen := map[string]bool{}
	for _, d := range w.domains("") {
		if d.Power == inventory.Running && seen[d.UUID] {
			w.Errorf("%s runs twice", d.target)
		}
		seen[d.UUID] = seen[d.UUID] || d.Power == inventory.Running
	}
}

// bringUp leaves the pair on h1 in some state, with something on its disks.
func (w *world) bringUp(power inventory.Power) {
	w.labs(pair)
	w.settle()
	w.scribble()
	w.bringTo(power)
}

func (w *world) bringTo(power inventory.Power) {
	if power != inventory.Running {
		w.ask(map[inventory.Power]reconcile.Wish{inventory.Saved: reconcile.WishSave, inventory.Off: reconcile.WishShutdown}[power], "a")
		w.settle()
	}
}

var powers = []inventory.Power{inventory.Running, inventory.Saved, inventory.Off}

func TestPodMovesThereAndBackAsItWas(t *testing.T) {
	for _, power := range powers {
		inWorld(t, 2, func(w *world) {
			w.bringUp(power)
			before, disks := w.records().Pods[0], map[string]bool{}
			for _, host := range []string{"h2", "h1", "h2"} {
				w.move("a/1", host)
				if o := w.settle(); len(o.Moves) != 1 || o.Moves[0].Power != power || o.Moves[0].Way != inventory.OverSSH {
					w.Fatalf("the moves were %+v", o.Moves)
				}
				w.expectOn("a", host, 2, power)
				if parts := w.domain("a/1/y").Parts; power != inventory.Off && parts != 2 {
					w.Fatalf("each machine has one of %d parts of its seat's share", parts)
				}
				w.idle()
				w.checkNoStrays()
				// No disk's name is ever used again.
				if disk := w.domain("a/1/x").Machine.Disk.Volume; disks[disk] {
					w.Fatalf("%s was used before", disk)
				} else {
					disks[disk] = true
				}
			}
			after := w.records().Pods[0]
			if x := after.Machines[0]; !slices.Equal(before.NICs(), after.NICs()) || x.Instance != before.Machines[0].Instance || len(x.Left) != 3 {
				w.Fatalf("it changed from %+v to %+v", before, after)
			}
			if s := w.status()[0]; power == inventory.Running && s.State != reconcile.StateReady {
				w.Fatalf("after a move it is %s", s.State)
			}
		})
	}
}

func TestMoveSurvivesACrashAtEveryMoment(t *testing.T) {
	for _, power := range powers {
		t.Run(string(power), func(t *testing.T) {
			t.Parallel()
			for moment, crashed := 1, true; crashed; moment++ {
				inWorld(t, 2, func(w *world) {
					w.bringUp(power)
					w.fail = func(string, string) error { w.neverTwice(); return nil }
					w.move("a/1", "h2")
					_, crashed = w.applyCrashing(moment)
					w.withdraw(reconcile.WishMove)
					w.settle()
					w.expectOn("a", w.records().Pods[0].Host, 2, power)
					w.idle()
					w.checkNoStrays()
				})
			}
		})
	}
}

func TestMoveSurvivesEitherHostFallingSilentAtEveryMoment(t *testing.T) {
	for _, victim := range []string{"h1", "h2"} {
		for _, power := range powers {
			t.Run(victim+" "+string(power), func(t *testing.T) {
				t.Parallel()
				for moment, reached := 1, true; reached; moment += *stride {
					inWorld(t, 2, func(w *world) {
						w.bringUp(power)
						calls := 0
						w.fail = func(string, string) error {
							if calls++; calls == moment {
								w.hosts[victim].SetSilent(true)
							}
							w.neverTwice()
							return nil
						}
						w.move("a/1", "h2")
						w.apply()
						reached = calls >= moment
						w.withdraw(reconcile.WishMove)
						calls = -1000
						w.apply()
						// The students need not wait for a host that their pod is not on.
						if p := w.records().Pods[0]; p.Host != victim && p.Move != nil {
							w.Fatalf("at moment %d the move is still open: %+v", moment, p.Move)
						}
						w.hosts[victim].SetSilent(false)
						w.settle()
						w.expectOn("a", w.records().Pods[0].Host, 2, power)
						w.idle()
						w.checkNoStrays()
					})
				}
			})
		}
	}
}

func TestRecoverSettlesAMoveCutShortAtAnyMoment(t *testing.T) {
	t.Parallel()
	for _, power := range []inventory.Power{inventory.Running, inventory.Off} {
		for moment, crashed := 1, true; crashed; moment += *stride {
			inWorld(t, 2, func(w *world) {
				w.bringUp(power)
				w.move("a/1", "h2")
				_, crashed = w.applyCrashing(moment)
				w.must(os.RemoveAll(w.stateDir()))
				w.fail = func(string, string) error { w.neverTwice(); return nil }
				w.mustRecover()
				// Killed before the destination had anything, it looks like any pod that somebody has paused.
				w.ask(map[inventory.Power]reconcile.Wish{inventory.Running: reconcile.WishStart, inventory.Off: reconcile.WishShutdown}[power], "a")
				w.settle()
				p := w.records().Pods[0]
				w.expectOn("a", p.Host, 2, power)
				if p.Host == "h2" && len(p.Machines[0].Left) != 1 {
					w.Fatalf("at moment %d the trash was lost: %+v", moment, p)
				}
			})
		}
	}
}

func TestBackupFromTheMiddleOfAMoveDestroysNothing(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		var backup reconcile.Pod
		w.move("a/1", "h2")
		w.with(func(c *control.Controller) {
			w.fail = func(_, call string) error {
				if call == "Perform" {
					r, err := c.Store.Records()
					backup = r.Pods[0]
					return err
				}
				return nil
			}
			_, err := c.Apply(w.Context())
			w.must(errors.Join(err, c.Store.PutPods([]reconcile.Pod{backup}, nil)))
		})
		w.hosts["h2"].SetSilent(true)
		w.held("cannot be settled")
		w.hosts["h2"].SetSilent(false)
		w.held("recover")
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}

func TestUnfitMoveIsRefusedBeforeAnythingChanges(t *testing.T) {
	for reason, spoil := range map[string]func(*world){
		"cannot run the CPU model Nehalem": func(w *world) {
			w.hosts["h2"].SetFacts(func(f *inventory.Facts) { f.CPUModels = []string{"Penryn"} })
		},
		"lacks the machine type": func(w *world) {
			w.hosts["h2"].SetFacts(func(f *inventory.Facts) { f.MachineTypes = []string{"pc-i440fx-6.0"} })
		},
		"Rule:memory": func(w *world) {
			w.hosts["h2"].AddDomain(inventory.Domain{Name: "mail", UUID: "mail", Memory: 7 * inventory.GiB})
		},
		"Rule:disk": func(w *world) { w.hosts["h2"].AddVolume(inventory.Volume{Name: "big", Capacity: inventory.TiB}) },
		"Rule:networks": func(w *world) {
			w.hosts["h2"].SetFacts(func(f *inventory.Facts) { f.Networks = false })
		},
		"migration_address": func(w *world) {
			w.header = strings.ReplaceAll(w.header, "+ssh", "+tcp")
			w.labs(pair)
			w.settle()
		},
		"host restore h2": func(w *world) { w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h2"}) },
	} {
		inWorld(t, 2, func(w *world) {
			w.bringUp(inventory.Running)
			spoil(w)
			w.move("a/1", "h2")
			if w.held(reason); len(w.calls) > 0 {
				w.Fatalf("%s, but it made the calls %v", reason, w.calls)
			}
			w.expectOn("a", "h1", 2, inventory.Running)
		})
	}
}

func TestMoveOntoADifferentBaseIsRefused(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.move("a/1", "h2")
		w.settle()
		w.hosts["h1"].Write(w.domain("a/1/x").Machine.Disk.Base, []byte("other"))
		w.move("a/1", "h1")
		w.held("image tiny is not the same on h1")
		if slices.Contains(w.calls, "h1 CreateDisk") || slices.ContainsFunc(w.calls, func(c string) bool { return c == "h2 Perform" || c == "h2 Restamp" }) {
			w.Fatalf("it began: %v", w.calls)
		}
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}

func TestStoppedPodMovesToAnOlderProcessor(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Off)
		w.hosts["h2"].SetFacts(func(f *inventory.Facts) { f.CPUModels = []string{"Penryn"} })
		w.move("a/1", "h2")
		w.settle()
		if w.expectOn("a", "h2", 2, inventory.Off); w.domain("a/1/x").Machine.CPUModel != "Penryn" {
			w.Fatalf("its processor is %s", w.domain("a/1/x").Machine.CPUModel)
		}
	})
}

func TestOldCopyThatSomebodyStartsHoldsThePod(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.fail = func(_, call string) error {
			if call == "Undefine" {
				return errors.New("injected")
			}
			return nil
		}
		w.move("a/1", "h2")
		w.held("could not clear h1")
		w.fail = nil
		b, err := w.hosts["h1"].Start(w.Context(), w.records().Pods[0].Machines[0].UUID, hypervisor.Probe{})
		w.must(err)
		w.must(b.Go(w.Context()))
		if w.held("a second copy of it on h1"); len(w.calls) > 0 {
			w.Fatalf("it made the calls %v", w.calls)
		}
	})
}

func TestOppositeMovesAllArriveWithinTheLimit(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.header = strings.ReplaceAll(w.header, "reserve =", "max_moves = 2\nreserve =")
		w.labs(class("a", "512MiB", "10"))
		w.settle()
		w.scribble()
		w.delay = map[string]time.Duration{"Perform": time.Minute}
		to := map[string]string{}
		for _, p := range w.records().Pods {
			to[p.Target().String()] = map[string]string{"h1": "h2", "h2": "h1"}[p.Host]
			w.move(p.Target().String(), to[p.Target().String()])
		}
		began := time.Now()
		if w.settle(); time.Since(began).Truncate(time.Minute) != 5*time.Minute {
			w.Fatalf("ten moves of a minute, two at a time, took %s", time.Since(began))
		}
		for target, host := range to {
			w.expectOn(target, host, 1, inventory.Running)
		}
	})
}

func TestDrainEmptiesAHostThroughCrashes(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.labs(class("a", "1GiB", "9") + "max_per_host = 5\n")
		w.settle()
		w.scribble()
		w.ask(reconcile.WishSave, "a/1")
		w.ask(reconcile.WishShutdown, "a/4")
		w.settle()
		w.ask(reconcile.WishPause, "a")
		w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h1"})
		for moment, crashed := 20, true; crashed; moment += 17 {
			_, crashed = w.applyCrashing(moment)
		}
		w.withdraw(reconcile.WishPause)
		w.labs(class("a", "1GiB", "10") + "max_per_host = 5\n")
		w.settle()
		for _, d := range w.domains("") {
			if d.on == "h1" || d.target.Seat != "10" && d.data() != d.UUID {
				w.Fatalf("%s is on %s, with %q", d.target, d.on, d.data())
			}
		}
		w.expect("a/1", 1, inventory.Saved)
		w.expect("a/4", 1, inventory.Off)
		w.idle()
		w.withdraw(reconcile.WishDrain)
		w.settle()
		w.checkNoStrays()
	})
}

func TestDrainHoldsWhatFitsNowhere(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "3GiB", "3"))
		w.settle()
		w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h1"})
		w.held("no other host can take it")
		w.expect("a", 3, inventory.Running)
		if n := len(w.hosts["h1"].Domains()); n != 1 {
			w.Fatalf("%d stayed, not one", n)
		}
	})
}

func TestCronDoesNotRepeatAFailedMoveAtOnce(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.bringUp(inventory.Running)
		w.unattended, w.fail = true, func(_, call string) error {
			if call == "Finish" {
				return errors.New("it dirties its memory too quickly")
			}
			return nil
		}
		w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h1"})
		w.held("too quickly")
		w.expectOn("a", "h1", 2, inventory.Running)
		w.checkNoStrays()
		w.fail = nil
		w.idle()
		time.Sleep(time.Hour)
		w.settle()
		w.expectOn("a", "h2", 2, inventory.Running)
	})
}

func TestDiskLeftByAMoveIsRestoredOrPurgedByItsID(t *testing.T) {
	for moment, crashed := 1, true; crashed; moment += *stride {
		inWorld(t, 2, func(w *world) {
			w.bringUp(inventory.Running)
			w.move("a/1", "h2")
			w.settle()
			x := w.domain("a/1/x")
			x.host.Write(x.Machine.Disk.Volume, []byte("later"))
			old := w.records().Pods[0].Machines[0].Left[0]
			w.wish(reconcile.Intent{Wish: reconcile.WishRestoreDisk, Target: x.target, Name: old.ID})
			w.held("the machine is running")
			w.ask(reconcile.WishShutdown, "a/1/x")
			_, crashed = w.applyCrashing(moment)
			w.settle()
			w.expectOn("a/1/x", "h2", 1, inventory.Off)
			left := w.records().Pods[0].Machines[0].Left
			if v, _ := w.hosts["h2"].Volume(left[1].Disk); len(left) != 2 || string(v.Data) != "later" {
				w.Fatalf("the disk that it replaced is not in the trash: %+v", left)
			}
			w.wish(reconcile.Intent{Wish: reconcile.WishPurgeDisk, Target: x.target, Name: old.ID})
			w.settle()
			if _, there := w.hosts["h1"].Volume(old.Disk); there || fmt.Sprint(w.records().Pods[0].Machines[0].Left) != fmt.Sprint(left[1:]) {
				w.Fatal("purge took too little or too much")
			}
			w.idle()
			w.checkNoStrays()
		})
	}
}
