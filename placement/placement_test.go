package placement_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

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
		cluster, got := placement.NewCluster(c.hosts), map[string]int{}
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
	cluster := placement.NewCluster([]placement.Host{{Name: "a", Capacity: room}, {Name: "b", Capacity: room}})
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
	})
	_, got := cluster.Place(placement.Pod{Demand: size(2, 4), Require: b12})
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

func TestPlacementKeepsTheRulesAndRefusesOnlyWhatFitsNowhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		resources := func(most int64) inventory.Resources {
			n := rapid.SliceOfN(rapid.Int64Range(0, most), 4, 4).Draw(t, "resources")
			return inventory.Resources{CPUs: n[0], Memory: inventory.Bytes(n[1]), Disk: inventory.Bytes(n[2]), Bandwidth: inventory.BitRate(n[3])}
		}
		room := func() map[string]string {
			return rapid.SampledFrom([]map[string]string{nil, {"room": "a"}, {"room": "b"}}).Draw(t, "labels")
		}
		hosts := make([]placement.Host, rapid.IntRange(1, 5).Draw(t, "hosts"))
		for i := range hosts {
			hosts[i] = placement.Host{Name: fmt.Sprint(i), Capacity: resources(30), Labels: room(), Networks: rapid.Bool().Draw(t, "networks")}
		}
		cluster, twin, used := placement.NewCluster(hosts), placement.NewCluster(hosts), map[string]inventory.Resources{}
		for range 20 {
			pod := placement.Pod{
				Demand: resources(8), Require: room(), Networks: rapid.Bool().Draw(t, "networks"),
				Strategy: placement.Strategy(rapid.SampledFrom(placement.Strategies()).Draw(t, "strategy")),
			}
			got, _ := cluster.Place(pod)
			if again, _ := twin.Place(pod); again != got {
				t.Fatalf("the same input gave %q and %q", got, again)
			}
			for _, h := range hosts {
				fits := used[h.Name].Add(pod.Demand).Max(h.Capacity) == h.Capacity &&
					(pod.Require == nil || pod.Require["room"] == h.Labels["room"]) && (h.Networks || !pod.Networks)
				if got == h.Name && !fits || got == "" && fits {
					t.Fatalf("%+v went to %q, and whether it fits %+v is %v", pod, got, h, fits)
				}
			}
			used[got] = used[got].Add(pod.Demand)
		}
	})
}
