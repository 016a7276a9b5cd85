package control_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/placement/balance"
)

// The virtual clock starts at midnight on Saturday 1 January 2000.
func weeklyClass(name, memory, seats, session string) string {
	return class(name, memory, seats) + fmt.Sprintf("[labs.%s.timetable]\nsessions = [%q]\nfrom = 2000-01-01\nuntil = 2000-03-31\n", name, session)
}

// lopsided creates the labs on the first host alone, and then brings the others into service.
func (w *world) lopsided(labs string) {
	w.Helper()
	header := w.header
	for _, name := range w.names[1:] {
		table := "[hosts." + name + "]\n"
		w.header = strings.Replace(w.header, table, table+"draining = true\n", 1)
	}
	w.labs(labs)
	w.settle()
	w.header = header
	w.labs(labs)
	w.settle()
}

func (w *world) rebalancing(o reconcile.RebalanceOptions) (r reconcile.Rebalancing, err error) {
	w.with(func(c *control.Controller) {
		var in reconcile.Input
		if in, _, err = c.Survey(w.Context()); err == nil {
			r, err = reconcile.Rebalance(in, o)
		}
	})
	return r, err
}

// rebalance does what the verb does, and checks that every pod arrives and that the figures come true.
func (w *world) rebalance(o balance.Options) reconcile.Rebalancing {
	w.Helper()
	r, err := w.rebalancing(reconcile.RebalanceOptions{Options: o})
	w.must(err)
	w.with(func(c *control.Controller) {
		_, err := c.Store.Ask(r.Wishes())
		w.must(err)
	})
	w.settle()
	homes := w.podHomes()
	for _, m := range r.Moves {
		if homes[m.Pod] != m.To {
			w.Fatalf("%s is on %s after %+v", m.Pod, homes[m.Pod], r.Moves)
		}
	}
	o.MaxMoves = new(0)
	now, err := w.rebalancing(reconcile.RebalanceOptions{Options: o})
	w.must(err)
	if now.Before.Hosts != r.After.Hosts || fmt.Sprintf("%.6f", now.Before.Imbalance) != fmt.Sprintf("%.6f", r.After.Imbalance) {
		w.Fatalf("the plan promised %+v, and left %+v", r.After, now.Before)
	}
	return r
}

func (w *world) podHomes() map[string]string {
	homes := map[string]string{}
	for _, p := range w.records().Pods {
		homes[p.Target().String()] = p.Host
	}
	return homes
}

// tallyOf counts a lab's pods on each host, in the hosts' order.
func (w *world) tallyOf(lab string) []int {
	counts := make([]int, len(w.names))
	for pod, host := range w.podHomes() {
		if strings.HasPrefix(pod, lab+"/") {
			counts[slices.Index(w.names, host)]++
		}
	}
	return counts
}

func (w *world) expectTally(lab string, want ...int) {
	w.Helper()
	if got := w.tallyOf(lab); !slices.Equal(got, want) {
		w.Fatalf("the hosts have %v pods of %s, not %v", got, lab, want)
	}
}

// unaskedMoves counts the moves that apply has asked for by itself.
func (w *world) unaskedMoves() (n int) {
	w.with(func(c *control.Controller) {
		var err error
		n, err = c.Store.CountAsked("rebalance", reconcile.WishMove, time.Time{})
		w.must(err)
	})
	return n
}

func eachStrategy(t *testing.T, hosts int, test func(*world, balance.Strategy)) {
	for _, s := range []balance.Strategy{balance.Optimiser, balance.Gossip} {
		t.Run(string(s), func(t *testing.T) { inWorld(t, hosts, func(w *world) { test(w, s) }) })
	}
}

func TestRebalanceEvensOutAndThenDoesNothing(t *testing.T) {
	eachStrategy(t, 3, func(w *world, s balance.Strategy) {
		w.lopsided(class("a", "1GiB", "6"))
		r := w.rebalance(balance.Options{Strategy: s})
		if r.Cost != (balance.Cost{Moves: 4, Memory: 4 * inventory.GiB}) || r.Before.Hosts != 1 || r.After.Imbalance > 1e-9 {
			w.Fatalf("the plan was %+v", r)
		}
		w.expectTally("a", 2, 2, 2)
		w.expect("a", 6, inventory.Running)
		if again := w.rebalance(balance.Options{Strategy: s}); len(again.Moves) > 0 {
			w.Fatalf("a second plan has %+v", again.Moves)
		}
		w.idle()
	})
}

func TestRebalanceEvensOutEveryPeakWhileNothingRuns(t *testing.T) {
	eachStrategy(t, 2, func(w *world, s balance.Strategy) {
		w.lopsided(weeklyClass("mon", "1GiB", "4", "Mon 09:00-11:00") + weeklyClass("tue", "1GiB", "4", "Tue 09:00-11:00"))
		if r := w.rebalance(balance.Options{Strategy: s}); len(r.Peaks) != 2 {
			w.Fatalf("the peaks are %+v", r.Peaks)
		}
		w.expectTally("mon", 2, 2)
		w.expectTally("tue", 2, 2)
	})
}

func TestFewestLeavesRoomForEveryPeak(t *testing.T) {
	eachStrategy(t, 4, func(w *world, s balance.Strategy) {
		// Monday is the fuller, and would fit on two hosts; Tuesday's pods need one each.
		w.labs(weeklyClass("mon", "2GiB", "8", "Mon 09:00-11:00") + weeklyClass("tue", "5GiB", "3", "Tue 09:00-11:00") +
			class("spare", "1GiB", "4") + "start = \"on-request\"\n")
		w.settle()
		if r := w.rebalance(balance.Options{Aim: balance.Fewest, Strategy: s}); r.Before.Hosts != 4 || r.After.Hosts != 3 {
			w.Fatalf("the plan was %+v", r)
		}
		if again := w.rebalance(balance.Options{Aim: balance.Fewest, Strategy: s}); len(again.Moves) > 0 {
			w.Fatalf("a second plan has %+v", again.Moves)
		}
	})
}

func TestFewestMovesNothingUnlessAHostIsEmptied(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "4") + "max_per_host = 3\n")
		w.settle()
		if r := w.rebalance(balance.Options{Aim: balance.Fewest}); len(r.Moves) > 0 {
			w.Fatalf("the plan has %+v", r.Moves)
		}
	})
}

func TestRebalanceLeavesAPodThatAnotherMustBeWith(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.lopsided(class("server", "3GiB", "1") + class("client", "1GiB", "3") + "affinity = [\"server\"]\n")
		if r := w.rebalance(balance.Options{}); len(r.Moves) > 0 {
			w.Fatalf("the plan has %+v", r.Moves)
		}
	})
}

func TestRebalanceKeepsEveryRuleAtEveryStep(t *testing.T) {
	const ruled = "[labs.%s]\nimage = \"tiny\"\nmemory = \"%dMiB\"\nseats = %d\nplacement = %q\n%s\n"
	for seed := range uint64(12) {
		inWorld(t, 6, func(w *world) {
			for i, name := range w.names {
				table := "[hosts." + name + "]\n"
				w.header = strings.Replace(w.header, table, table+fmt.Sprintf("labels = { rack = \"%d\" }\n", i%2), 1)
			}
			random, o := rand.New(rand.NewPCG(seed, 0)), balance.Options{Aim: balance.Even, Strategy: balance.Optimiser}
			strategy := "pack"
			if seed%2 == 1 {
				o.Aim, strategy = balance.Fewest, "spread"
			}
			if seed%3 == 2 {
				o.Strategy = balance.Gossip
			}
			var labs string
			for _, l := range [][2]string{
				{"base", ""}, {"few", "max_per_host = 2"}, {"racks", `spread_over = "rack"`}, {"odd", `require = { rack = "1" }`},
				{"pinned", `pin = ["h1", "h3"]`}, {"shy", `anti_affinity = ["pinned"]`}, {"with", `affinity = ["base"]`},
			} {
				labs += fmt.Sprintf(ruled, l[0], 256*(1+random.IntN(3)), 4, strategy, l[1])
				if day := random.IntN(3); day > 0 {
					labs += fmt.Sprintf("timetable = { sessions = [\"%s 09:00-11:00\"], from = 2000-01-01, until = 2000-01-31 }\n", []string{"", "Mon", "Tue"}[day])
				}
				w.labs(labs)
				w.settle()
			}
			homes := w.podHomes()
			r := w.rebalance(o)
			if len(r.Moves) == 0 {
				w.Errorf("seed %d: nothing moved from %+v", seed, r.Before)
			}
			for _, m := range r.Moves {
				homes[m.Pod] = m.To
				if rule := brokenRule(homes); rule != "" {
					w.Fatalf("seed %d: %+v breaks %s", seed, m, rule)
				}
			}
		})
	}
}

// brokenRule checks the rules of TestRebalanceKeepsEveryRuleAtEveryStep without package placement.
func brokenRule(homes map[string]string) string {
	on := func(lab string, hosts ...string) (n int) {
		for pod, host := range homes {
			if strings.HasPrefix(pod, lab+"/") && slices.Contains(hosts, host) {
				n++
			}
		}
		return n
	}
	for _, h := range homes {
		switch {
		case on("few", h) > 2:
			return "max_per_host"
		case on("racks", "h1", "h3", "h5") != 2:
			return "spread_over"
		case on("odd", "h1", "h3", "h5") > 0:
			return "require"
		case on("pinned", "h1", "h3") != 4:
			return "pin"
		case on("shy", h) > 0 && on("pinned", h) > 0:
			return "anti_affinity"
		case on("with", h) > 0 && on("base", h) == 0:
			return "affinity"
		}
	}
	return ""
}

func TestRebalanceHeedsItsLimits(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.lopsided(class("a", "1GiB", "6"))
		if r := w.rebalance(balance.Options{MinGain: 0.9}); len(r.Moves) > 0 || r.Forgone == 0 || r.After != r.Before {
			w.Fatalf("under the minimum gain, the plan was %+v", r)
		}
		w.rebalance(balance.Options{MaxMoves: new(1)})
		w.expectTally("a", 5, 1)
		gather := reconcile.RebalanceOptions{Options: balance.Options{Aim: balance.Fewest, MaxMoves: new(1)}, Cooldown: time.Hour}
		for _, moves := range []int{0, 1} {
			r, err := w.rebalancing(gather)
			if w.must(err); len(r.Moves) != moves || r.Cooling != 1-moves {
				w.Fatalf("the plan was %+v, and should have had %d moves", r, moves)
			}
			time.Sleep(time.Hour)
		}
		w.ask(reconcile.WishPause, "a")
		if r, err := w.rebalancing(reconcile.RebalanceOptions{}); err != nil || len(r.Moves) > 0 {
			w.Fatalf("while paused, the plan was %+v, %v", r, err)
		}
	})
}

func TestRebalanceByUseGoesByTheLabsHistory(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.lopsided(class("busy", "1GiB", "2") + class("lazy", "1GiB", "4"))
		byUse := balance.Options{By: balance.ByUse}
		if _, err := w.rebalancing(reconcile.RebalanceOptions{Options: byUse}); !errors.Is(err, balance.ErrNoUse) {
			w.Fatalf("with no history: %v", err)
		}
		w.with(func(c *control.Controller) {
			w.must(c.Store.RecordUse(time.Now(), func(last map[string]reconcile.Meter) (map[string]reconcile.Meter, map[string]reconcile.Tally) {
				const n = 1e9
				return last, map[string]reconcile.Tally{"busy": {Samples: n, CPUs: n, Memory: n * float64(inventory.GiB)}, "lazy": {Samples: n, Memory: n}}
			}))
		})
		w.rebalance(byUse)
		w.expectTally("busy", 1, 1)
		w.expectTally("lazy", 4, 0)
	})
}

func TestSilentHostTakesNoPartAndStopsApplyRebalancing(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		labs := class("a", "1GiB", "6")
		w.lopsided(labs)
		w.labs(labs + "[rebalance]\nabove = 0.01\n")
		w.fail = func(host, _ string) error {
			if host == "h3" {
				return errors.New("no route")
			}
			return nil
		}
		w.held("no route")
		w.expectTally("a", 6, 0, 0)
		r, err := w.rebalancing(reconcile.RebalanceOptions{})
		if w.must(err); len(r.Holds) != 1 || len(r.Moves) != 3 || slices.ContainsFunc(r.Moves, func(m balance.Move) bool { return m.To != "h2" }) {
			w.Fatalf("the plan was %+v", r)
		}
	})
}

func TestApplyRebalancesOnlyOverTheThresholdAndWithinItsBudget(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.unattended = true
		labs := class("a", "1GiB", "8")
		w.lopsided(labs)
		for _, table := range []string{"", "above = 0.9", "above = 0.1\nby = \"use\""} {
			w.labs(labs + "[rebalance]\n" + table)
			w.idle()
		}
		w.labs(labs + "[rebalance]\nabove = 0.1\nmax_moves = 3\ncooldown = \"6h\"")
		for range 6 {
			w.settle()
			w.expectTally("a", 5, 3)
			time.Sleep(time.Hour)
		}
		w.settle()
		w.expectTally("a", 4, 4)
		w.idle()
	})
}

func TestApplyKeepsItsMovesAwayFromClasses(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.unattended = true
		labs := weeklyClass("a", "1GiB", "4", "Sat 01:00-02:00")
		w.lopsided(labs)
		w.labs(labs + "[rebalance]\nabove = 0.1\n")
		for range 7 {
			w.settle()
			w.expectTally("a", 4, 0)
			time.Sleep(20 * time.Minute)
		}
		time.Sleep(time.Hour)
		w.settle()
		w.expectTally("a", 2, 2)
	})
}

func TestCronNeverMovesPodsBackAndForth(t *testing.T) {
	for _, table := range []string{"above = 0.001", "above = 0.001\nstrategy = \"gossip\"", "aim = \"fewest\""} {
		inWorld(t, 3, func(w *world) {
			w.unattended = true
			// No placement is even at both peaks, and each would have the pods that always run elsewhere.
			labs := class("all", "1GiB", "2") + weeklyClass("sun", "3GiB", "2", "Sun 09:00-11:00") + weeklyClass("mon", "1GiB", "5", "Mon 09:00-11:00")
			if w.lopsided(labs); strings.Contains(table, "fewest") {
				w.rebalance(balance.Options{})
			}
			// Nothing but the plan itself stands in the way.
			w.labs(labs + "[rebalance]\nmin_gain = 0\ncooldown = \"1m\"\nmax_moves = 100\n" + table)
			seen := []map[string]string{w.podHomes()}
			var asked int
			for run := range 36 {
				time.Sleep(2 * time.Hour)
				w.settle()
				if homes := w.podHomes(); !maps.Equal(homes, seen[len(seen)-1]) {
					if slices.ContainsFunc(seen, func(old map[string]string) bool { return maps.Equal(old, homes) }) {
						w.Fatalf("%s: run %d came back to %v", table, run, homes)
					}
					seen = append(seen, homes)
				}
				if run == 3 {
					asked = w.unaskedMoves()
				}
			}
			if n := w.unaskedMoves(); n == 0 || n != asked {
				w.Fatalf("%s: %d moves in the first four runs, and %d in all", table, asked, n)
			}
		})
	}
}
