package control_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor/hypervisortest"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/sched"
)

// batchLab has pods of which a host holds two at a time.
func batchLab(name string, seats int, more string) string {
	return class(name, "4GiB", fmt.Sprint(seats)) + "start = \"batch\"\n" + more
}

// sharing writes lab.toml with a [sharing] table, and makes a switch cost 3 s.
func (w *world) sharing(settings, labs string) {
	w.delay = map[string]time.Duration{"Save": 2 * time.Second, "Resume": time.Second}
	w.labs("[sharing]\n" + settings + "\n" + labs)
}

// stay applies for up to a time, and checks at every call that no host runs more than it has.
func (w *world) stay(length time.Duration) {
	w.Helper()
	other := w.fail
	defer func() { w.fail = other }()
	w.fail = func(host, call string) error {
		var running inventory.Bytes
		for _, d := range w.hosts[host].Domains() {
			if d.Power.Active() {
				running += d.Memory
			}
		}
		if running > hostMemory {
			w.Errorf("%s runs %s", host, running)
		}
		if other != nil {
			return other(host, call)
		}
		return nil
	}
	w.with(func(c *control.Controller) {
		w.calls, c.Stay = nil, length
		if o, err := c.Apply(w.Context()); err != nil || len(o.Holds) > 0 {
			w.Fatalf("apply left %+v, with %v", o.Holds, err)
		}
	})
}

func (w *world) running(target string) (n int) {
	for _, d := range w.domains(target) {
		if d.Power.Active() {
			n++
		}
	}
	return n
}

func (w *world) served(lab string) (all []time.Duration, total time.Duration) {
	for _, p := range w.records().Pods {
		if p.Lab == lab {
			all, total = append(all, p.Stint.Served), total+p.Stint.Served
		}
	}
	return all, total
}

func TestEveryPolicyFinishesEveryBatchPodWithoutAReboot(t *testing.T) {
	for _, policy := range sched.Policies() {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			inWorld(t, 1, func(w *world) {
				w.sharing(fmt.Sprintf("batch = %q\nquantum = \"20s\"", policy), batchLab("b", 4, "work = \"50s\"\n")+batchLab("c", 2, "work = \"30s\"\n"))
				began := time.Now()
				w.stay(time.Hour)
				// 260 s of work in two places, and at most 16 switches.
				if took := time.Since(began); took < 130*time.Second || took > 190*time.Second {
					w.Fatalf("it took %s", took)
				}
				w.expect("", 6, inventory.Saved)
				for _, p := range w.records().Pods {
					work := map[string]time.Duration{"b": 50 * time.Second, "c": 30 * time.Second}[p.Lab]
					if d := w.domain(p.Target().String()); d.ColdBoots != 1 || p.Stint.Served < work || p.Stint.Served > work+time.Second {
						w.Fatalf("%s booted %d times, and ran for %s", p.Target(), d.ColdBoots, p.Stint.Served)
					}
				}
				w.idle()
			})
		})
	}
}

func TestDefaultQuantumFollowsFromTheMeasuredSwitch(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("efficiency = 0.9", batchLab("b", 3, ""))
		w.stay(20 * time.Minute)
		for _, p := range w.records().Pods {
			if last := p.Stint.Last; last.Cost() != 3*time.Second || last.Ended.Sub(last.Began).Round(time.Second) != 27*time.Second {
				w.Fatalf("its last turn was %+v", last)
			}
		}
	})
}

func TestBatchPodIsNotSlicedWhileNobodyWaits(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("quantum = \"10s\"", batchLab("b", 2, ""))
		if w.stay(2 * time.Minute); slices.Contains(w.calls, "h1 Save") {
			w.Fatalf("it made the calls %v", w.calls)
		}
		w.idle()
	})
}

func TestCronAloneTakesBatchPodsInTurnThroughCrashes(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("quantum = \"1m\"", class("b", "2GiB", "5")+"start = \"batch\"\n[labs.b.machines.x]\n[labs.b.machines.y]\n")
		for run := range 40 {
			w.applyCrashing(1 + 3*run%50)
			w.settle()
			for seat := 1; seat <= 5; seat++ {
				if n := w.running(fmt.Sprint("b/", seat)); n == 1 {
					w.Fatalf("half of b/%d runs", seat)
				}
			}
			if w.running("b") != 4 {
				w.Fatalf("%d machines run", w.running("b"))
			}
			time.Sleep(5 * time.Minute)
		}
		if all, total := w.served("b"); slices.Min(all) < total/6 {
			w.Fatalf("they ran for %v", all)
		}
		for _, d := range w.domains("b") {
			if d.ColdBoots != 1 {
				w.Fatalf("%s booted %d times", d.target, d.ColdBoots)
			}
		}
	})
}

func TestBatchPodsGiveWayToAClassAndComeBack(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.at(4, "08:50")
		w.sharing("quantum = \"1h\"", class("a", "3GiB", "2")+weekly("a", "Tue 09:00-09:05")+"warm_up = \"2s\"\nlinger = \"0s\"\n"+batchLab("b", 3, ""))
		bell := time.AfterFunc(10*time.Minute, func() {
			if w.running("a") != 2 || w.running("b") != 0 {
				w.Errorf("at the bell %d of the class run, and %d batch pods", w.running("a"), w.running("b"))
			}
		})
		if w.stay(16 * time.Minute); bell.Stop() || w.running("a") != 0 || w.running("b") != 2 {
			w.Fatalf("afterwards %d of the class run, and %d batch pods", w.running("a"), w.running("b"))
		}
	})
}

func TestClassDoesNotWaitForABatchGuestToAnswer(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.at(4, "08:00")
		lesson := class("a", "6GiB", "1") + weekly("a", "Tue 09:00-10:00") + "warm_up = \"30s\"\n"
		w.sharing("", lesson)
		w.settle()
		w.at(4, "08:58")
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{NeverAnswers: true})
		w.sharing("", lesson+batchLab("b", 1, ""))
		if o := w.apply(); len(o.Boots) > 0 && o.Boots[0].Ready.UTC().Format("15:04") != "08:59" || w.running("b") != 0 {
			w.Fatalf("at %s: %+v", time.Now(), o)
		}
	})
}

func TestRequestTakesRoomFromBatchPodsAndIsNeverSliced(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("quantum = \"10s\"", class("a", "4GiB", "1")+"start = \"on-request\"\n"+batchLab("b", 3, ""))
		w.settle()
		w.askFor(reconcile.WishStart, "a/1", time.Hour)
		w.with(func(c *control.Controller) {
			c.Scope = []reconcile.Target{w.target("a/1")}
			if o, err := c.Apply(w.Context()); err != nil || len(o.Holds) > 0 {
				w.Fatalf("%+v, %v", o.Holds, err)
			}
		})
		// A person may also take a batch pod for themselves.
		w.askFor(reconcile.WishStart, "b/3", time.Hour)
		w.settle()
		runs := []int32{w.domain("a/1").Run, w.domain("b/3").Run}
		w.stay(2 * time.Minute)
		if now := []int32{w.domain("a/1").Run, w.domain("b/3").Run}; !slices.Equal(runs, now) || slices.Contains(now, 0) || w.running("b") != 1 {
			w.Fatalf("their runs went from %v to %v", runs, now)
		}
		time.Sleep(time.Hour)
		if w.settle(); w.running("a") != 0 || w.running("b") != 2 {
			w.Fatalf("after the leases, %d batch pods run", w.running("b"))
		}
	})
}

func TestBatchPodThatPowersOffIsDoneUntilItIsQueuedAgain(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("batch = \"fcfs\"", batchLab("b", 3, ""))
		w.settle()
		w.hosts["h1"].Stop(w.domain("b/1").UUID, inventory.ShutDown)
		w.settle()
		w.expect("b/1", 1, inventory.Off)
		w.expect("b/3", 1, inventory.Running)
		if note := w.status()[0].Detail; !strings.Contains(note, "done") {
			w.Fatalf("its note is %q", note)
		}
		w.ask(reconcile.WishShutdown, "b/2")
		w.settle()
		w.idle()
		w.ask(reconcile.WishStart, "b/1")
		w.settle()
		w.expect("b/1", 1, inventory.Running)
		w.expect("b/2", 1, inventory.Off)
	})
}

func TestFairPolicyKeepsToWeightsAndQuotasAcrossHosts(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		small := func(name, more string) string { return class(name, "1GiB", "16") + "start = \"batch\"\n" + more }
		w.sharing("batch = \"fair\"\nquantum = \"1m\"", small("a", "weight = 3\n")+small("b", "")+small("c", "weight = 9\nquota = { memory = \"4GiB\" }\n"))
		for range 6 {
			w.settle()
			time.Sleep(2 * time.Minute)
		}
		if got := []int{w.running("a"), w.running("b"), w.running("c")}; !slices.Equal(got, []int{9, 3, 4}) {
			w.Fatalf("the labs run %v pods", got)
		}
	})
}

func TestFairPolicyTakesLabsInTurnWhateverTheirSizes(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		whole := func(name string, seats int) string {
			return class(name, "8GiB", fmt.Sprint(seats)) + "start = \"batch\"\n"
		}
		w.sharing("batch = \"fair\"\nquantum = \"1m\"", whole("a", 5)+whole("b", 1))
		w.stay(30 * time.Minute)
		_, a := w.served("a")
		if _, b := w.served("b"); (a - b).Abs() > 2*time.Minute {
			w.Fatalf("the labs ran for %s and %s", a, b)
		}
	})
}

func TestSmallRequestPassesALargeOneOnlyIfThatCostsItNothing(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		const asked = "start = \"on-request\"\n"
		w.labs(class("big", "6GiB", "1") + asked + class("mid", "4GiB", "1") + asked + class("small", "3GiB", "2") + asked)
		w.settle()
		w.askFor(reconcile.WishStart, "mid", time.Hour)
		w.askFor(reconcile.WishStart, "big", time.Hour)
		w.askFor(reconcile.WishStart, "small/1", 2*time.Hour)
		w.askFor(reconcile.WishStart, "small/2", 30*time.Minute)
		w.held("behind big/1")
		if w.running("small/1") != 0 || w.running("small/2") != 1 {
			w.Fatal("the wrong one went ahead")
		}
		time.Sleep(61 * time.Minute)
		w.apply()
		w.expect("big", 1, inventory.Running)
	})
}

func TestRequestsFollowTheSitesPolicyAndTheirLabsQuota(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.sharing("requests = \"sjf\"", class("a", "2GiB", "3")+"start = \"on-request\"\nquota = { memory = \"2GiB\" }\n")
		w.settle()
		for seat, hours := range []time.Duration{3, 1, 2} {
			w.askFor(reconcile.WishStart, fmt.Sprint("a/", seat+1), hours*10*time.Minute)
		}
		for _, seat := range []string{"a/2", "a/3", "a/1"} {
			if o := w.apply(); w.running(seat) != 1 || w.running("a") != 1 || len(o.Holds) > 0 && !strings.Contains(o.Holds[0].Reason, "quota") {
				w.Fatalf("%s is not the one that runs: %+v", seat, o.Holds)
			}
			time.Sleep(21 * time.Minute)
		}
	})
}

func TestDrainSlicesBatchPodsOutAndTakesRoomFromOthers(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.sharing("", class("a", "2GiB", "2")+batchLab("b", 4, ""))
		w.settle()
		w.scribble()
		w.wish(reconcile.Intent{Wish: reconcile.WishDrain, Host: "h1"})
		w.stay(0)
		w.expectOn("a", "h2", 2, inventory.Running)
		if len(w.hosts["h1"].Domains()) != 0 || w.running("b") != 1 {
			w.Fatalf("h1 has %d domains, and %d batch pods run", len(w.hosts["h1"].Domains()), w.running("b"))
		}
	})
}
