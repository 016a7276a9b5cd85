package placement_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/inventory"
	"vclab/placement"
)

func size(cpus int64, gib inventory.Bytes) inventory.Resources {
	return inventory.Resources{CPUs: cpus, Memory: gib * inventory.GiB}
}

func TestStrategies(t *testing.T) {
	equal := []placement.Host{{Name: "a", Capacity: size(64, 8)}, {Name: "b", Capacity: size(64, 8)}, {Name: "c", Capacity: size(64, 8)}}
	for _, c := range []struct {
		name     string
		hosts    []placement.Host
		strategy placement.Strategy
		want     map[string]int
	}{
		{"spread is even on equal hosts", equal, placement.Spread, map[string]int{"a": 4, "b": 4, "c": 4}},
		{"pack fills one host after another", equal, placement.Pack, map[string]int{"a": 8, "b": 4}},
		{"spread follows the hosts' sizes", []placement.Host{{Name: "a", Capacity: size(64, 8)}, {Name: "b", Capacity: size(64, 16)}}, "", map[string]int{"a": 4, "b": 8}},
		{
			"spread does not send a whole class to the emptier host",
			[]placement.Host{{Name: "a", Capacity: size(64, 32), Foreign: size(0, 20)}, {Name: "b", Capacity: size(64, 32)}},
			placement.Spread, map[string]int{"a": 6, "b": 6},
		},
	} {
		cluster, got := placement.NewCluster(c.hosts, nil), map[string]int{}
		for range 12 {
			host, _ := cluster.Place(placement.Pod{Group: "lab", Demand: size(1, 1), Strategy: c.strategy})
			got[host]++
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", c.name, diff)
		}
	}
}

func TestImageIsChargedOnceAndPreferred(t *testing.T) {
	room := inventory.Resources{CPUs: 8, Disk: 12}
	cluster := placement.NewCluster([]placement.Host{{Name: "a", Capacity: room}, {Name: "b", Capacity: room}}, nil)
	pod := placement.Pod{Demand: inventory.Resources{Disk: 1}, Files: []placement.File{{Digest: "x", Size: 10}}}
	cluster.Add("b", pod)
	if host, _ := cluster.Place(pod); host != "b" || cluster.Used("b").Disk != 12 {
		t.Errorf("placed on %q, with %v used on b", host, cluster.Used("b"))
	}
}

func TestRefusalNamesEveryShortfallOfEveryHost(t *testing.T) {
	b12 := map[string]string{"room": "b12"}
	cluster := placement.NewCluster([]placement.Host{
		{Name: "small", Capacity: size(1, 2), Labels: b12},
		{Name: "busy", Capacity: size(8, 8), Foreign: size(0, 6), Labels: b12},
		{Name: "elsewhere", Capacity: size(8, 8)},
		{Name: "silent", Unavailable: "its state is unknown"},
	}, nil)
	_, got := cluster.Place(placement.Pod{Demand: size(2, 4), Rules: placement.Rules{Require: b12}})
	want := placement.Refusal{
		{Host: "small", Rule: "cpus", Reason: "needs 2, the host offers 1 in all", Never: true},
		{Host: "small", Rule: "memory", Reason: "needs 4 GiB, the host offers 2 GiB in all", Never: true},
		{Host: "busy", Rule: "memory", Reason: "needs 4 GiB, 2 GiB left of 8 GiB (6 GiB is taken by what is not vclab's)"},
		{Host: "elsewhere", Rule: "labels", Reason: `lacks room = "b12"`, Never: true},
		{Host: "silent", Rule: "available", Reason: "its state is unknown"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got.Never() || !got[:2].Never() {
		t.Error(`"not now" was not kept apart from "never"`)
	}
}

// place puts items of two dimensions into bins of 10 by 10 by a heuristic alone, and lists each one's bin.
func place(strategy placement.Strategy, bins int, items ...[2]int64) string {
	var hosts []placement.Host
	for i := range bins {
		hosts = append(hosts, placement.Host{Name: fmt.Sprint(i), Extra: []int64{10, 10}})
	}
	var pods []placement.Pod
	for _, item := range items {
		pods = append(pods, placement.Pod{Group: "items", Extra: item[:], Strategy: strategy})
	}
	return strings.Join(placement.NewCluster(hosts, nil).PlaceAll(pods, placement.Options{Steps: -1}).Hosts, "")
}

func TestHeuristicsChooseAsTheirDefinitionsSay(t *testing.T) {
	even := [][2]int64{{5, 5}, {8, 8}, {6, 6}, {2, 2}, {2, 2}}
	// The first three leave room of (4, 1), (2, 5) and (3, 3) for the last.
	uneven := [][2]int64{{6, 9}, {7, 7}, {8, 5}, {2, 1}}
	for _, c := range []struct {
		strategy placement.Strategy
		items    [][2]int64
		want     string
	}{
		{"round-robin", even, "01230"}, {"next-fit", even, "01222"}, {"first-fit", even, "01200"},
		{"best-fit", even, "01212"}, {"worst-fit", even, "01202"},
		{"next-fit-decreasing", even, "20122"}, {"first-fit-decreasing", even, "20101"},
		{"best-fit-decreasing", even, "20101"}, {"worst-fit-decreasing", even, "20121"},
		{"dot-product", [][2]int64{{8, 7}, {5, 9}, {2, 1}}, "011"}, {"euclidean", uneven, "0120"},
		{"volume", uneven, "0120"}, {"imbalance", uneven, "0121"}, {"max-min", [][2]int64{{5, 9}, {6, 7}, {2, 1}}, "011"},
	} {
		if got := place(c.strategy, 4, c.items...); got != c.want {
			t.Errorf("%s gave %s, not %s", c.strategy, got, c.want)
		}
	}
}

func TestPowerAwareFillsTheThriftyHostFirst(t *testing.T) {
	cluster := placement.NewCluster([]placement.Host{
		{Name: "old", Capacity: size(8, 8), IdleWatts: 200, PeakWatts: 400}, {Name: "new", Capacity: size(8, 8), IdleWatts: 60, PeakWatts: 300},
	}, nil)
	pods := slices.Repeat([]placement.Pod{{Group: "lab", Demand: size(4, 1), Strategy: "power-aware"}}, 3)
	if got := cluster.PlaceAll(pods, placement.Options{}).Hosts; !slices.Equal(got, []string{"new", "new", "old"}) {
		t.Errorf("got %v", got)
	}
}

func TestStochasticStrategiesKeepTheStatedChanceOfOverflow(t *testing.T) {
	// n pods use 0.25 n + z × 0.25 × √n processors, which must not pass 8.
	for chance, want := range map[float64]int{0.5: 32, 0.05: 23, 0.01: 21} {
		cluster := placement.NewCluster([]placement.Host{{Name: "a", Capacity: size(64, 64), Physical: placement.Amount{CPUs: 8}}}, nil)
		got := cluster.PlaceAll(slices.Repeat([]placement.Pod{{
			Group: "lab", Demand: size(1, 1), Strategy: "stochastic-first-fit", Overflow: chance,
			Use: placement.Use{Mean: placement.Amount{CPUs: 0.25, Memory: inventory.GiB}, StdDev: placement.Amount{CPUs: 0.25}},
		}}, 40), placement.Options{Steps: 1_000_000})
		if placed, _ := score(got.Hosts); placed != want || got.Refusals[39][0].Rule != "overflow" {
			t.Errorf("with a chance of %v, %d were placed, and the last was told %v", chance, placed, got.Refusals[39])
		}
	}
}

func TestLabsThatNeverMeetShareMemoryButNotStorage(t *testing.T) {
	room := inventory.Resources{CPUs: 8, Memory: 8 * inventory.GiB, Disk: 3 * inventory.GiB}
	cluster := placement.NewCluster([]placement.Host{{Name: "a", Capacity: room}}, []string{"Mon 09:00", "Tue 09:00"})
	pod := func(group string, when ...int) placement.Pod {
		return placement.Pod{Group: group, When: append([]int{}, when...), Demand: inventory.Resources{Memory: 6 * inventory.GiB, Disk: inventory.GiB}}
	}
	var got []string
	for _, p := range []placement.Pod{pod("mon", 0), pod("tue", 1), pod("clash", 1), pod("on request"), pod("fourth")} {
		host, refusal := cluster.Place(p)
		if host == "" {
			host = refusal[0].Reason
		}
		got = append(got, host)
	}
	if diff := cmp.Diff([]string{"a", "a", "needs 6 GiB, 2 GiB left of 8 GiB on Tue 09:00", "a", "needs 1 GiB, 0 B left of 3 GiB"}, got); diff != "" {
		t.Error(diff)
	}
	cluster.Add("a", placement.Pod{Group: "moved", When: []int{1}, Demand: size(0, 3)})
	want := []placement.Shortfall{{Host: "a", Moment: 1, Resource: inventory.Memory, Needed: 9 << 30, Capacity: 8 << 30, Groups: []string{"moved", "tue"}}}
	if diff := cmp.Diff(want, cluster.Shortfalls()); diff != "" {
		t.Error(diff)
	}
}

func TestWaitingPodWeighsTheCopyAgainstTheQueue(t *testing.T) {
	room := inventory.Resources{CPUs: 64, Disk: 100}
	pod := placement.Pod{Group: "lab", Demand: size(1, 0), Files: []placement.File{{Digest: "x", Size: 10}}}
	options := placement.Options{
		CopyTime: func(string, inventory.Bytes) time.Duration { return 35 * time.Second },
		Wait:     func(string) time.Duration { return 10 * time.Second },
	}
	for waiting, want := range map[bool]string{false: "baab", true: "bbba"} {
		cluster := placement.NewCluster([]placement.Host{{Name: "a", Capacity: room}, {Name: "b", Capacity: room}}, nil)
		cluster.Add("b", placement.Pod{Files: pod.Files})
		pod.Waiting = waiting
		if got := strings.Join(cluster.PlaceAll(slices.Repeat([]placement.Pod{pod}, 4), options).Hosts, ""); got != want {
			t.Errorf("waiting %v gave %s", waiting, got)
		}
	}
}

func TestOptimiserPlacesWhatFirstFitCannot(t *testing.T) {
	hosts := []placement.Host{{Name: "a", Capacity: size(64, 10)}, {Name: "b", Capacity: size(64, 10)}}
	pods := slices.Concat(
		slices.Repeat([]placement.Pod{{Group: "small", Demand: size(1, 3), Strategy: "first-fit"}}, 2),
		slices.Repeat([]placement.Pod{{Group: "big", Demand: size(1, 7), Strategy: "first-fit"}}, 2))
	alone := placement.NewCluster(hosts, nil).PlaceAll(pods, placement.Options{Steps: -1})
	got := placement.NewCluster(hosts, nil).PlaceAll(pods, placement.Options{})
	if !slices.Contains(alone.Hosts, "") || slices.Contains(got.Hosts, "") || !got.Optimised || got.LowerBound != 2 {
		t.Errorf("first fit gave %+v, and the optimiser %+v", alone, got)
	}
}

func TestExplainShowsEachRulesSetAndTheirIntersection(t *testing.T) {
	b12 := map[string]string{"room": "b12"}
	cluster := placement.NewCluster([]placement.Host{
		{Name: "small", Capacity: size(8, 2), Labels: b12}, {Name: "elsewhere", Capacity: size(8, 8)},
		{Name: "medium", Capacity: size(8, 8), Labels: b12}, {Name: "large", Capacity: size(8, 16), Labels: b12},
	}, nil)
	got := cluster.Explain(placement.Pod{Group: "lab", Demand: size(0, 4), Rules: placement.Rules{Require: b12}}, placement.Options{})
	sets := map[string]string{}
	for _, r := range got.Rules {
		sets[r.Rule] = strings.Join(r.Accepts, " ")
	}
	if sets["labels"] != "small medium large" || sets["memory"] != "elsewhere medium large" || len(got.Feasible) != 2 ||
		got.Feasible[0] != (placement.Candidate{Host: "large", Why: "the lab would have 25% of it, and it would be 25% full"}) {
		t.Errorf("got %+v", got)
	}
}
