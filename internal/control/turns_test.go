package control_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor/hypervisortest"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// cron applies every five minutes for a while.
func (w *world) cron(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(5 * time.Minute) {
		w.apply()
	}
}

func (w *world) expectNote(target, text string) {
	w.Helper()
	for _, m := range w.status() {
		if w.target(target).Covers(m.Target) && !strings.Contains(m.Detail, text) {
			w.Fatalf("the note on %s is %q, without %q", m.Target, m.Detail, text)
		}
	}
}

func TestPodThatKeepsItsPlaceForLongStillGivesWayToAClass(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.at(4, "08:40")
		w.sharing("batch = \"fair\"\nquantum = \"5s\"",
			class("a", "8GiB", "1")+weekly("a", "Tue 09:00-10:00")+"warm_up = \"1m\"\n"+batchLab("b", 1, "")+batchLab("c", 2, ""))
		w.stay(20 * time.Minute)
		w.expect("a", 1, inventory.Running)
	})
}

func TestBatchPodsLeaveOnceBeforeAClass(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.at(4, "08:00")
		w.sharing("", class("a", "8GiB", "1")+weekly("a", "Tue 09:00-10:00")+batchLab("b", 2, ""))
		w.delay = map[string]time.Duration{"Save": 40 * time.Second, "Resume": 20 * time.Second}
		w.cron(10 * time.Minute)
		w.stay(50 * time.Minute)
		if calls := strings.Join(w.calls, ","); strings.Count(calls, "Save") != 2 || w.running("a") != 1 {
			w.Fatal(calls)
		}
	})
}

func TestRefusedRequestCostsABatchPodNoMemory(t *testing.T) {
	for _, wish := range []reconcile.Wish{reconcile.WishStart, reconcile.WishExtend} {
		inWorld(t, 1, func(w *world) {
			w.at(4, "08:00")
			w.sharing("", class("a", "8GiB", "1")+weekly("a", "Tue 09:00-10:00")+batchLab("b", 1, "when_done = \"shutdown\"\n"))
			w.settle()
			w.askFor(wish, "b/1", 3*time.Hour)
			w.cron(150 * time.Minute)
			if d := w.domain("b/1"); d.Power != inventory.Running || d.ColdBoots != 1 {
				w.Fatalf("after %s it is %s, and has booted %d times", wish, d.Power, d.ColdBoots)
			}
		})
	}
}

func TestBatchJobOutlastsTheTrashALeaseAndIdleness(t *testing.T) {
	for _, interrupt := range []func(*world, string){
		func(w *world, spec string) {
			w.sharing("", strings.Replace(spec, "seats = 2", "seats = 1", 1))
			w.settle()
			w.sharing("", spec)
		},
		func(w *world, _ string) {
			w.askFor(reconcile.WishStart, "b/2", 20*time.Minute)
			w.settle()
			w.hosts["h1"].Stop(w.domain("b/2").UUID, inventory.ShutDown)
		},
		func(w *world, _ string) { w.askFor(reconcile.WishStart, "b/2", 40*time.Minute) },
	} {
		inWorld(t, 1, func(w *world) {
			spec := batchLab("b", 2, "work = \"9h\"\nsave_idle_after = \"10m\"\n")
			w.sharing("", spec)
			w.settle()
			interrupt(w, spec)
			w.cron(time.Hour)
			w.expect("b", 2, inventory.Running)
			w.expectNote("b", "has its turn")
		})
	}
}

func TestQuotaGoesRoundTheHostsAndYieldsToARequest(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.sharing("quantum = \"1m\"", batchLab("b", 4, "quota = { memory = \"4GiB\" }\n"))
		w.cron(100 * time.Minute)
		if all, total := w.served("b"); slices.Min(all) < total/6 || w.running("b") != 1 {
			w.Fatalf("they ran for %v, and %d run now", all, w.running("b"))
		}
		waiting := w.domains("b")[slices.IndexFunc(w.domains("b"), func(d placed) bool { return !d.Power.Active() })].target
		w.askFor(reconcile.WishStart, waiting.String(), time.Hour)
		if w.settle(); w.running(waiting.String()) != 1 || w.running("b") != 1 {
			w.Fatalf("%d run", w.running("b"))
		}
	})
}

func TestFairSharesDoNotDependOnTheOrderOfHosts(t *testing.T) {
	for _, host := range []string{"h1", "h2"} {
		inWorld(t, 2, func(w *world) {
			small := func(name string, more string) string { return class(name, "2GiB", "12") + "start = \"batch\"\n" + more }
			w.sharing("batch = \"fair\"\nquantum = \"1m\"", small("a", "")+small("b", "pin = [\""+host+"\"]\n"))
			w.cron(20 * time.Minute)
			for range 6 {
				if w.cron(time.Minute); w.running("a") != 4 || w.running("b") != 4 {
					w.Fatalf("with b on %s, they run %d and %d", host, w.running("a"), w.running("b"))
				}
			}
		})
	}
}

func TestAnotherPodGivesWayForOneThatCannotBeSaved(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("", class("a", "4GiB", "1")+"start = \"on-request\"\n"+batchLab("b", 2, ""))
		w.settle()
		w.settle()
		saves := 0
		w.onCall("Save", func() error {
			if saves++; saves == 1 {
				return errors.New("injected")
			}
			return nil
		})
		w.askFor(reconcile.WishStart, "a", time.Hour)
		w.settle()
		w.expect("a", 1, inventory.Running)
	})
}

func TestGuestThatDiesIsCreditedUntilItWasLastSeen(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("", batchLab("b", 1, "work = \"6h\"\n"))
		w.cron(time.Hour)
		w.hosts["h1"].Crash()
		w.hosts["h1"].SetSilent(true)
		w.cron(7 * time.Hour)
		w.hosts["h1"].SetSilent(false)
		w.settle()
		if _, served := w.served("b"); served.Round(5*time.Minute) != 55*time.Minute || w.running("b") != 1 {
			w.Fatalf("it was credited %s", served)
		}
	})
}

func TestPodThatCannotStartOrNeverAnswersGivesUpItsTurn(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("quantum = \"10s\"", class("b", "8GiB", "2")+"start = \"batch\"\nwork = \"30s\"\n")
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{NeverAnswers: true})
		starts := 0
		w.onCall("Start", func() error {
			if starts++; starts <= 3 {
				return errors.New("injected")
			}
			return nil
		})
		w.stay(8 * time.Minute)
		w.expectNote("b", "done after 1m")
	})
}

func TestJobWithAStoppedMachineEndsAndRecoverDoesNotRunItAgain(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("batch = \"fcfs\"", class("b", "4GiB", "2")+"start = \"batch\"\nwork = \"10m\"\n[labs.b.machines.x]\n[labs.b.machines.y]\n")
		w.settle()
		w.ask(reconcile.WishShutdown, "b/2/y")
		w.cron(30 * time.Minute)
		w.expectNote("b/2/x", "done")
		w.must(os.RemoveAll(w.stateDir()))
		w.mustRecover()
		w.settle()
		w.expectNote("b", "done")
	})
}
