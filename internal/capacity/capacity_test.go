package capacity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

func TestMoreIsWhatTheReconcilerThenPlaces(t *testing.T) {
	loaded, small, narrow := hostsOf(16, 16), hostsOf(16), hostsOf(16)
	loaded.VMs = []inventory.ClusterVM{{Name: "v", Host: "h1", ClusterSize: inventory.ClusterSize{MemoryMiB: 9 << 10}}}
	small.Hosts[0].DiskMiB = new(int64(10 << 10))
	narrow.Hosts[0].BandwidthKbps = new(int64(1000))
	narrow.VMs = []inventory.ClusterVM{{Name: "v", Host: "h1", ClusterSize: inventory.ClusterSize{BandwidthKbps: new(int64(500))}}}
	limited, talker := labOf("a", 1, 1), labOf("a", 1, 1)
	limited.MaxPerHost, talker.Machines[0].Bandwidth = 3, 100e3
	for _, c := range []struct {
		name string
		in   reconcile.Input
		more int
		rule string
	}{
		{"what is left on a host is wasted", siteOf(hostsOf(7, 7, 7), labOf("a", 1, 2)), 8, "memory"},
		{"the file's VMs count", siteOf(loaded, labOf("a", 1, 2)), 10, "memory"},
		{"storage", siteOf(small, labOf("a", 1, 2)), 2, "disk"},
		{"bandwidth", siteOf(narrow, talker), 4, "bandwidth"},
		{"a rule", siteOf(hostsOf(16, 16), limited), 5, ""},
		{"full", siteOf(hostsOf(4), labOf("a", 2, 2)), 0, "memory"},
		{"labs that never meet", siteOf(hostsOf(8), labOf("a", 1, 1, hours(9, 11)), labOf("b", 8, 1, hours(12, 14))), 7, "memory"},
		{"labs that overlap", siteOf(hostsOf(8), labOf("a", 1, 1, hours(9, 13)), labOf("b", 5, 1, hours(12, 14))), 2, "memory"},
		{"pods that exist", applied(siteOf(hostsOf(8, 8), labOf("a", 1, 4), labOf("b", 3, 1))), 1, "memory"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := Rooms(c.in, []string{"a"}, NewWeek(c.in))[0]
			equal(t, "more", r.More, c.more)
			if r.Next == nil || !strings.Contains(fmt.Sprint(r.Next.Refusal), c.rule) {
				t.Errorf("the next is stopped by %v, want %s", r.Next, c.rule)
			}
			for extra := range 2 {
				holds := reconcile.Next(withLab(c.in, withSeats(c.in.Labs[0], r.More+extra))).Holds
				refused := 0
				for _, h := range holds {
					if h.Reason == "does not fit now" {
						refused++
					}
				}
				equal(t, "seats refused", refused, extra)
			}
		})
	}
}

func TestALabWithUnplacedSeatsHasNoRoom(t *testing.T) {
	in := siteOf(hostsOf(4), labOf("a", 3, 2))
	r := Rooms(in, []string{"a"}, NewWeek(in))[0]
	equal(t, "more and unplaced", [2]int{r.More, r.Unplaced}, [2]int{0, 1})
}

func TestTheBestAndWorstTimesForANewClass(t *testing.T) {
	in := siteOf(hostsOf(16), labOf("a", 4, 1, hours(9, 12)), labOf("b", 3, 2, hours(11, 14)))
	week := NewWeek(in)
	r := Rooms(in, []string{"a"}, week)[0]
	equal(t, "most", r.Most.number()+" "+r.Most.when(), "16 Mon 11 Jan 14:00 to Mon 18 Jan 00:00")
	equal(t, "least", r.Least.number()+" "+r.Least.when(), "6 Mon 11 Jan 11:00 to 12:00")
	equal(t, "Monday", week.Hours(inventory.Memory, monday), "·········▂▂▅▃▃··········")
}

func TestTakingACourse(t *testing.T) {
	site := applied(siteOf(hostsOf(8, 8), labOf("a", 10, 1, hours(9, 11), hours(900, 902))))
	for _, c := range []struct {
		course reconcile.Lab
		want   string
	}{
		{labOf("c", 16, 1, hours(11, 13)), "Yes: every seat of c fits (16)."},
		{labOf("c", 9, 1, hours(11, 13), hours(901, 903)), "No: 6 of the 9 seats of c fit. From Wed 17 Feb 13:00, with a and c running, memory is 3 GiB short"},
		{labOf("c", 1, 4), "No: 0 of the 1 seats of c fit. The hosts have enough in total"},
	} {
		course, _ := Take(site, []reconcile.Lab{c.course})
		if got := strings.Join(course.Answer(), " "); !strings.HasPrefix(got, c.want) {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}

func TestLosingHosts(t *testing.T) {
	pinned := labOf("a", 2, 1)
	pinned.Pin = []string{"h1"}
	for _, c := range []struct {
		in   reconcile.Input
		n    int
		want string
	}{
		{siteOf(hostsOf(4, 8, 4), labOf("a", 8, 1)), 1, "[h2] true 0 3 true"},
		{siteOf(hostsOf(4, 8, 4), labOf("a", 10, 1)), 1, "[h2] false 2 3 true"},
		{siteOf(hostsOf(4, 8, 6), labOf("a", 8, 1)), 2, "[h2 h3] false 4 3 true"},
		{siteOf(hostsOf(4, 8), labOf("a", 3, 1)), 2, "[h2 h1] false 3 1 true"},
		{siteOf(hostsOf(4, 8, 8), pinned), 1, "[h1] false 2 3 true"},
		{siteOf(hostsOf(1, 1, 1, 1, 1, 1, 2, 2, 2), labOf("a", 6, 1)), 3, "[h7 h8 h9] true 0 64 false"},
	} {
		l, err := Lose(applied(c.in), c.n)
		equal(t, "error", err, nil)
		equal(t, "hosts, fits, left out, tried, all", fmt.Sprint(l.Hosts, l.Fits, len(l.LeftOut), l.Tried, l.Exhaustive), c.want)
	}
}

func TestComparingStartsFromNothing(t *testing.T) {
	used := map[string]int{}
	for _, o := range Compare(applied(siteOf(hostsOf(4, 4, 4, 4), labOf("a", 8, 1)))) {
		equal(t, o.Strategy+" placed", o.Placed, 8)
		equal(t, o.Strategy+" bound", o.LowerBound, 2)
		used[o.Strategy] = o.HostsUsed
	}
	equal(t, "hosts for spread and pack", [2]int{used["spread"], used["pack"]}, [2]int{4, 2})
}

func TestTheLedgersOwnMachinesCountOnce(t *testing.T) {
	c := hostsOf(8)
	in := applied(siteOf(c, labOf("a", 1, 2)))
	c.VMs = []inventory.ClusterVM{{Name: "v", Host: "h1", UUID: in.Pods[0].Machines[0].UUID, ClusterSize: inventory.ClusterSize{MemoryMiB: 2 << 10}}}
	in.Hosts = []reconcile.HostRecord{{Name: "h1"}}
	in = StandIn(in, c)
	equal(t, "more", Rooms(in, []string{"a"}, NewWeek(in))[0].More, 3)
}

func TestComparingShowsWhatAStrategyDoesAlone(t *testing.T) {
	outcomes := Compare(siteOf(hostsOf(7, 7), labOf("a", 2, 3), labOf("b", 4, 2)))
	o := outcomes[slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Strategy == "first-fit" })]
	equal(t, "placed, with the optimiser and without", [2]int{o.Placed, o.PlacedAlone}, [2]int{6, 5})
}
