package control_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor/hypervisortest"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// where lists the hosts of a target's machines.
func (w *world) where(target string) string {
	var hosts []string
	for _, d := range w.domains(target) {
		hosts = append(hosts, d.on)
	}
	return strings.Join(hosts, " ")
}

func (w *world) explain(seat string) (d reconcile.Decision) {
	w.with(func(c *control.Controller) {
		in, _, err := c.Survey(w.Context())
		w.must(err)
		d, _ = reconcile.Explain(in, w.target(seat))
	})
	return d
}

func TestLabsThatNeverMeetShareAHost(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		morning := class("a", "3GiB", "2") + weekly("a", "Tue 09:00-11:00")
		w.labs(morning + class("b", "3GiB", "2") + weekly("b", "Tue 11:00-13:00"))
		w.held("left of 8 GiB on Tue 4 Jan 11:00")
		w.labs(morning + class("b", "3GiB", "2") + weekly("b", "Tue 14:00-16:00"))
		w.after(3, "12:00", "", 4, inventory.Saved)
		w.after(4, "09:00", "a", 2, inventory.Running)
		// No run came between the two classes.
		w.after(4, "13:55", "b", 2, inventory.Running)
		w.expect("a", 2, inventory.Saved)

		// One session is moved onto the other's, three weeks ahead.
		w.labs(morning + class("b", "3GiB", "2") + weekly("b", "Tue 14:00-16:00", "2000-01-25 10:00-12:00"))
		w.held("cannot hold all of a and b on Tue 25 Jan 10:00 for want of memory Detail:4 GiB short")
		w.at(25, "09:00")
		w.apply()
		w.at(25, "10:00")
		w.held("queued")
		w.expect("a", 2, inventory.Running)
		w.expect("b", 2, inventory.Saved)
	})
}

func TestRequestIsGrantedOnlyIfItEndsBeforeAClassNeedsTheRoom(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "3GiB", "2") + weekly("a", "Tue 09:00-11:00") + class("b", "3GiB", "2") + weekly("b", "Tue 14:00-16:00"))
		w.after(4, "07:00", "", 4, inventory.Saved)
		w.askFor(reconcile.WishStart, "b/1", time.Hour)
		w.after(4, "07:01", "b/1", 1, inventory.Running)
		w.askFor(reconcile.WishExtend, "b/1", time.Hour)
		w.held("promised to others")
		w.askFor(reconcile.WishStart, "b/2", 3*time.Hour)
		w.held("on Tue 4 Jan 09:00")
		w.at(4, "09:00")
		w.held("queued")
		w.expect("a", 2, inventory.Running)
		w.expect("b", 2, inventory.Saved)
		w.after(4, "11:20", "b/2", 1, inventory.Running)
	})
}

func TestRulesOfLabTomlReachThePlacer(t *testing.T) {
	inWorld(t, 0, func(w *world) {
		for i, extra := range []string{`labels = { rack = "x" }`, `labels = { rack = "x" }`, `labels = { rack = "y" }`, "draining = true"} {
			w.addHost(fmt.Sprint("h", i+1))
			w.header += extra + "\n"
		}
		w.labs(class("apart", "1GiB", "2") + "anti_affinity = \"pinned\"\nmax_per_host = 1\n" +
			class("near", "1GiB", "2") + "affinity = [\"pinned\"]\n" +
			class("pinned", "2GiB", "1") + "pin = \"h2\"\n" +
			class("racks", "512MiB", "4") + "spread_over = \"rack\"\nplacement = \"first-fit\"\n")
		w.settle()
		for lab, want := range map[string]string{"pinned": "h2", "near": "h2 h2", "apart": "h1 h3", "racks": "h1 h1 h3 h3"} {
			if got := w.where(lab); got != want {
				w.Errorf("%s is on %s, not %s", lab, got, want)
			}
		}
		for _, d := range w.domains("") {
			if why := w.explain(d.target.Lab + "/" + d.target.Seat); why.Host != d.on || why.Feasible[0].Host != d.on {
				w.Errorf("%s is on %s, but the explanation is %+v", d.target, d.on, why)
			}
		}
	})
}

func TestClassThatFirstFitCannotPlaceIsPlacedWhole(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		const firstFit = "placement = \"first-fit\"\n"
		w.labs(class("a", "3GiB", "2") + firstFit + class("b", "5GiB", "2") + firstFit)
		w.settle()
		if w.where("") != "h1 h2 h1 h2" || w.explain("b/2").PlacedBy != reconcile.ByOptimiser {
			w.Errorf("the pods are on %s", w.where(""))
		}
	})
}

func TestMeasuredUseLetsAStochasticLabGrowAndIsForgotten(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		// The guests use half of their memory.
		w.header += "memory_overcommit = 4\n"
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{Busy: 0.25})
		w.labs(class("a", "2GiB", "12") + "placement = \"stochastic-first-fit\"\n")
		w.held("use of memory could reach")
		w.expect("a", 4, inventory.Running)
		for range 12 {
			time.Sleep(time.Minute)
			w.apply()
		}
		w.expect("a", 8, inventory.Running)
		if use := w.records().Use["a"].Use(); use.Mean.Memory != inventory.GiB || use.Mean.CPUs < 0.24 || use.Mean.CPUs > 0.26 {
			w.Errorf("the measured use is %+v", use)
		}
		w.ask(reconcile.WishSave, "a")
		w.apply()
		time.Sleep(29 * 24 * time.Hour)
		w.apply()
		if use := w.records().Use; len(use) > 0 {
			w.Errorf("after 29 days there is still %+v", use)
		}
	})
}

func TestNewClassAvoidsRoomThatIsLent(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		const firstFit = "placement = \"first-fit\"\n"
		site := class("a", "6GiB", "1") + firstFit + "start = \"on-request\"\n" + class("z", "1GiB", "1") + weekly("z", "Thu 10:00-12:00")
		w.labs(site)
		w.after(4, "07:00", "", 2, inventory.Saved)
		w.askFor(reconcile.WishStart, "a", 4*time.Hour)
		w.settle()
		w.labs(site + class("c", "6GiB", "1") + firstFit + weekly("c", "Tue,Thu 10:00-12:00"))
		w.settle()
		w.after(4, "10:00", "c", 1, inventory.Running)
	})
}

func TestPackedLabsArePlacedWithTheWarmUpThatTheyWillNeed(t *testing.T) {
	inWorld(t, 8, func(w *world) {
		const pack = "placement = \"pack\"\n"
		w.labs(class("a", "128MiB", "60") + pack + weekly("a", "Tue 09:00-11:00") + class("b", "128MiB", "60") + pack + weekly("b", "Tue 11:40-13:00"))
		w.after(1, "12:00", "", 120, inventory.Saved)
	})
}

func TestOnRequestPodGoesWhereItCanStartAndBlocksNobodyIfItCannot(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		const onRequest = "start = \"on-request\"\n"
		site := class("a", "7GiB", "1") + class("big", "2GiB", "1") + onRequest + "pin = \"h1\"\n" + class("small", "512MiB", "1") + onRequest + "pin = \"h1\"\n"
		w.labs(site + class("r", "2GiB", "2") + onRequest)
		w.settle()
		for _, target := range []string{"big", "small", "r"} {
			w.askFor(reconcile.WishStart, target, time.Hour)
		}
		w.held("ask for less")
		w.expect("r", 2, inventory.Running)
		w.expect("small", 1, inventory.Running)

		w.ask(reconcile.WishPowerOff, "r")
		w.labs(site + class("r", "9GiB", "2") + onRequest)
		w.held("the host offers 8 GiB in all")
	})
}

func TestReturningSeatKeepsTheRules(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		for _, seats := range []string{`["x", "y"]`, `["y"]`, `["y", "z"]`} {
			w.labs(class("a", "1GiB", seats) + "max_per_host = 1\n")
			w.settle()
		}
		w.labs(class("a", "1GiB", `["x", "y", "z"]`) + "max_per_host = 1\n")
		w.held("it has the most allowed, 1")
		w.expect("a/x", 1, inventory.Saved)
	})
}
