package placement_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"vclab/inventory"
	"vclab/placement"
)

// site is a random problem, with a checker that shares no code with the placer.
type site struct {
	hosts   []placement.Host
	moments []string
	pods    []placement.Pod
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// randomSite has mixed hosts and every rule. With no strategy, each group gets any.
func randomSite(seed uint64, hosts, groups, each int, strategy placement.Strategy) site {
	r := rand.New(rand.NewPCG(seed, 4))
	s := site{moments: []string{"Mon", "Tue"}}
	sometimes := func() bool { return r.IntN(7) == 0 }
	for i := range hosts {
		h := placement.Host{
			Name: fmt.Sprint("h", i), Labels: map[string]string{"room": pick(r, "a", "b")}, Draining: r.IntN(15) == 0,
			Hypervisor: pick(r, "kvm", "kvm", "kvm", "xen"), Arch: pick(r, "x86_64", "x86_64", "x86_64", "aarch64"), Lacks: []inventory.Ability{pick(r, inventory.Nest, inventory.BootUEFI)},
			Capacity: inventory.Resources{CPUs: pick[int64](r, 8, 12, 16), Memory: pick[inventory.Bytes](r, 8, 10, 16), Disk: pick[inventory.Bytes](r, 12, 40), Bandwidth: pick(r, 5, inventory.Unlimited)},
			Foreign:  inventory.Resources{Memory: pick[inventory.Bytes](r, 0, 0, 3)}, Physical: placement.Amount{CPUs: 6},
		}
		if r.IntN(15) == 0 {
			h.Unavailable = "silent"
		}
		s.hosts = append(s.hosts, h)
	}
	for g := range groups {
		p := placement.Pod{
			Group: fmt.Sprint("g", g), When: pick(r, nil, nil, []int{0}, []int{1}, []int{}), Files: []placement.File{{Digest: pick(r, "x", "y"), Size: 3}},
			Demand:   inventory.Resources{CPUs: pick[int64](r, 1, 3, 5), Memory: pick[inventory.Bytes](r, 2, 3, 5), Disk: 2, Bandwidth: pick[inventory.BitRate](r, 0, 0, 2)},
			Use:      placement.Use{Mean: placement.Amount{CPUs: 1, Memory: 1}, StdDev: placement.Amount{CPUs: 0.5}},
			Strategy: strategy,
		}
		if strategy == "" {
			p.Strategy = placement.Strategy(pick(r, placement.Strategies()...))
		}
		other := fmt.Sprint("g", (g+1+r.IntN(max(groups-1, 1)))%groups)
		for _, set := range []func(){
			func() { p.Require = map[string]string{"room": "a"} }, func() { p.Hypervisor = "kvm" }, func() { p.Arch = "x86_64" },
			func() { p.Needs = []inventory.Ability{inventory.BootUEFI} }, func() { p.Pin = []string{"h0", "h1"} }, func() { p.MaxPerHost = 1 + r.IntN(2) },
			func() { p.SpreadOver = "room" }, func() { p.With = []string{other} }, func() { p.Apart = []string{other} },
		} {
			if sometimes() {
				set()
			}
		}
		p.GroupSize = 1 + r.IntN(each)
		s.pods = append(s.pods, slices.Repeat([]placement.Pod{p}, p.GroupSize)...)
	}
	return s
}

func (s site) cluster() *placement.Cluster { return placement.NewCluster(s.hosts, s.moments) }

func chosen(p placement.Pod, h placement.Host) bool {
	return !h.Draining && (p.Require == nil || h.Labels["room"] == "a") && (p.Hypervisor == "" || h.Hypervisor == "kvm") && (p.Pin == nil || slices.Contains(p.Pin, h.Name))
}

// broken names a rule that an assignment breaks.
func (s site) broken(hosts []string) string {
	for _, h := range s.hosts {
		var here []placement.Pod
		groups := map[string]int{}
		for i, p := range s.pods {
			if hosts[i] == h.Name {
				here, groups[p.Group] = append(here, p), groups[p.Group]+1
			}
		}
		for _, p := range here {
			switch {
			case h.Unavailable != "" || !chosen(p, h) || p.Arch != "" && h.Arch != p.Arch || p.Needs != nil && slices.Contains(h.Lacks, p.Needs[0]):
				return "a host's kind"
			case p.MaxPerHost > 0 && groups[p.Group] > p.MaxPerHost:
				return "max per host"
			case p.With != nil && groups[p.With[0]] == 0, p.Apart != nil && groups[p.Apart[0]] > 0:
				return "affinity"
			case p.Demand.Max(h.Capacity) != h.Capacity:
				return "size"
			case p.SpreadOver != "" && s.crowded(hosts, p, h):
				return "spread over"
			}
		}
		if len(here) > 0 && overloaded(h, here) {
			return "capacity"
		}
	}
	return ""
}

func (s site) crowded(hosts []string, p placement.Pod, h placement.Host) bool {
	rooms, n := map[string]bool{}, 0
	for _, o := range s.hosts {
		if chosen(p, o) {
			rooms[o.Labels["room"]] = true
		}
		for i := range s.pods {
			if hosts[i] == o.Name && s.pods[i].Group == p.Group && o.Labels["room"] == h.Labels["room"] {
				n++
			}
		}
	}
	return float64(n) > math.Ceil(float64(p.GroupSize)/float64(len(rooms)))
}

func overloaded(h placement.Host, pods []placement.Pod) bool {
	stochastic := slices.ContainsFunc(pods, func(p placement.Pod) bool {
		return p.Strategy == "max-min" || strings.HasPrefix(string(p.Strategy), "stochastic")
	})
	for moment := range 2 {
		used, files, running := h.Foreign, map[string]bool{}, 0.0
		for _, p := range pods {
			if files[p.Files[0].Digest] = true; p.When == nil || slices.Contains(p.When, moment) {
				used, running = used.Add(p.Demand), running+1
			} else {
				used.Disk += p.Demand.Disk
			}
		}
		used.Disk += inventory.Bytes(3 * len(files))
		if used.Max(h.Capacity) != h.Capacity || stochastic && running+2.3263*0.5*math.Sqrt(running) > h.Physical.CPUs {
			return true
		}
	}
	return false
}

func score(hosts []string) (placed, used int) {
	names := slices.DeleteFunc(slices.Clone(hosts), func(h string) bool { return h == "" })
	placed = len(names)
	slices.Sort(names)
	return placed, len(slices.Compact(names))
}

func TestNoResultBreaksARuleAndAllAreRepeatable(t *testing.T) {
	for seed := range uint64(400) {
		s := randomSite(seed, 2+int(seed%9), 2+int(seed%5), 9, "")
		options := placement.Options{Steps: 2_000_000}
		got := s.cluster().PlaceAll(s.pods, options)
		if rule := s.broken(got.Hosts); rule != "" {
			t.Fatalf("seed %d breaks %s: %v", seed, rule, got.Hosts)
		}
		if again := s.cluster().PlaceAll(s.pods, options); !slices.Equal(got.Hosts, again.Hosts) {
			t.Fatalf("seed %d gave %v, then %v", seed, got.Hosts, again.Hosts)
		}
		if _, used := score(got.Hosts); got.Used != used || got.LowerBound > used {
			t.Fatalf("seed %d uses %d hosts, but says %d with a bound of %d", seed, used, got.Used, got.LowerBound)
		}
		for i, host := range got.Hosts {
			if (host == "") != (len(got.Refusals[i]) > 0) {
				t.Fatalf("seed %d: pod %d is on %q, with the refusal %v", seed, i, host, got.Refusals[i])
			}
		}
	}
}

func TestIndexFindsTheHostThatAScanWould(t *testing.T) {
	for seed := range uint64(420) {
		strategy := append(placement.Strategies(), "")[seed%21]
		s := randomSite(seed, 5+int(seed%60), 25, 14, placement.Strategy(strategy))
		if seed%2 == 0 {
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(s.pods), func(i, j int) { s.pods[i], s.pods[j] = s.pods[j], s.pods[i] })
		}
		if got, want := s.cluster().PlaceAll(s.pods, placement.Options{Steps: -1}).Hosts, s.cluster().ScanAll(s.pods); !slices.Equal(got, want) {
			t.Fatalf("seed %d, %s:\n%v\n%v", seed, strategy, got, want)
		}
	}
}

// best tries every assignment, and returns the most pods that can be placed and the fewest hosts for them.
func (s site) best(hosts []string) (placed, used int) {
	if len(hosts) == len(s.pods) {
		if s.broken(hosts) != "" {
			return -1, 0
		}
		return score(hosts)
	}
	placed, used = s.best(append(hosts, ""))
	for _, h := range s.hosts {
		// Pods that are alike need be tried in one order only.
		if i := len(hosts); i > 0 && s.pods[i].Group == s.pods[i-1].Group && h.Name > hosts[i-1] {
			break
		}
		if p, u := s.best(append(hosts, h.Name)); p > placed || p == placed && u < used {
			placed, used = p, u
		}
	}
	return placed, used
}

func TestSmallCasesEqualBruteForce(t *testing.T) {
	for seed := range uint64(300) {
		strategy := []placement.Strategy{placement.Pack, placement.Pack, ""}[seed%3]
		s := randomSite(seed, 2+int(seed%2), 3, 3, strategy)
		got := s.cluster().PlaceAll(s.pods, placement.Options{})
		placed, used := score(got.Hosts)
		most, fewest := s.best(nil)
		if placed != most || strategy == placement.Pack && used != fewest || got.LowerBound > fewest && strategy == placement.Pack {
			t.Errorf("seed %d: %d pods on %d hosts (bound %d), but the best is %d on %d", seed, placed, used, got.LowerBound, most, fewest)
		}
	}
}
