package balance_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"vclab/inventory"
	"vclab/placement/balance"
)

func size(cpus, gib int) inventory.Resources {
	return inventory.Resources{CPUs: int64(cpus), Memory: inventory.Bytes(gib) * inventory.GiB}
}

// awkward makes a small cluster, often full or overfull, with every kind of restriction.
func awkward(r *rand.Rand) balance.Cluster {
	var c balance.Cluster
	for h := range 1 + r.IntN(7) {
		host := balance.Host{Name: fmt.Sprint("h", h), Capacity: size(8+8*r.IntN(3), 16+16*r.IntN(3)), Closed: r.IntN(12) == 0}
		host.Capacity.Disk = inventory.Bytes(10 + r.IntN(30))
		c.Hosts = append(c.Hosts, host)
	}
	for _, h := range c.Hosts {
		for range r.IntN(9) {
			vm := balance.VM{Name: fmt.Sprint("v", len(c.VMs)), Host: h.Name, Promised: size(1+r.IntN(4), 1+r.IntN(8)), Fixed: r.IntN(15) == 0}
			vm.Promised.Disk, vm.Use = inventory.Bytes(r.IntN(5)), &balance.Use{CPUs: 2 * r.Float64(), Memory: vm.Promised.Memory / 2}
			if r.IntN(3) == 0 {
				vm.Pod = fmt.Sprint(h.Name, "/", r.IntN(2))
			}
			if r.IntN(8) == 0 {
				vm.Allowed = []string{c.Hosts[r.IntN(len(c.Hosts))].Name}
			}
			c.VMs = append(c.VMs, vm)
		}
	}
	return c
}

// replay makes the moves one by one, sharing no code with the planner.
func replay(t *testing.T, c balance.Cluster, moves []balance.Move) balance.Cluster {
	t.Helper()
	c.VMs = slices.Clone(c.VMs)
	hosts, moved := map[string]balance.Host{}, map[string]bool{}
	for _, h := range c.Hosts {
		hosts[h.Name] = h
	}
	for _, m := range moves {
		vm := &c.VMs[slices.IndexFunc(c.VMs, func(vm balance.VM) bool { return vm.Name == m.VM })]
		if vm.Host != m.From || m.From == m.To || moved[m.VM] || vm.Fixed || hosts[m.From].Closed || hosts[m.To].Closed ||
			vm.Allowed != nil && !slices.Contains(vm.Allowed, m.To) {
			t.Fatalf("%+v is not permitted for %+v", m, *vm)
		}
		vm.Host, moved[m.VM] = m.To, true
		free := hosts[m.To].Capacity
		for _, other := range c.VMs {
			if other.Host == m.To {
				free = free.Sub(other.Promised)
			}
		}
		if free.CPUs < 0 || free.Memory < 0 || free.Disk < 0 {
			t.Fatalf("%+v overfills its destination", m)
		}
	}
	pods := map[string]string{}
	for _, vm := range c.VMs {
		if host, seen := pods[vm.Pod]; seen && vm.Pod != "" && host != vm.Host {
			t.Fatalf("the pod %s is split", vm.Pod)
		}
		pods[vm.Pod] = vm.Host
	}
	return c
}

func score(c balance.Cluster, o balance.Options) float64 {
	var n, used, cpu, cpu2, memory, memory2 float64
	for _, h := range c.Hosts {
		if h.Closed {
			continue
		}
		var x, y, occupied float64
		for _, vm := range c.VMs {
			use := balance.Use{CPUs: float64(vm.Promised.CPUs), Memory: vm.Promised.Memory}
			if o.By == balance.ByUse {
				use = *vm.Use
			}
			if vm.Host == h.Name {
				x, y, occupied = x+use.CPUs/float64(h.Capacity.CPUs), y+float64(use.Memory)/float64(h.Capacity.Memory), 1
			}
		}
		n, used, cpu, cpu2, memory, memory2 = n+1, used+occupied, cpu+x, cpu2+x*x, memory+y, memory2+y*y
	}
	if o.Aim == balance.Fewest || n == 0 {
		return used
	}
	return (math.Sqrt(math.Abs(n*cpu2-cpu*cpu)) + math.Sqrt(math.Abs(n*memory2-memory*memory))) / n
}

func plan(t *testing.T, c balance.Cluster, o balance.Options) balance.Result {
	t.Helper()
	r, err := balance.Plan(c, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// checked plans, and returns the cluster that the plan leaves.
func checked(t *testing.T, c balance.Cluster, o balance.Options) (balance.Result, balance.Cluster) {
	t.Helper()
	r := plan(t, c, o)
	after := replay(t, c, r.Moves)
	if gain := score(c, o) - score(after, o); len(r.Moves) > 0 && (gain <= 0 || gain < o.MinGain-1e-6) {
		t.Fatalf("%d moves gain %g", len(r.Moves), gain)
	}
	reported := r.After.Imbalance
	if o.Aim == balance.Fewest {
		reported = float64(r.After.Hosts)
	}
	if math.Abs(reported-score(after, o)) > 1e-6 || r.Cost.Moves != len(r.Moves) || o.MaxMoves != nil && len(r.Moves) > *o.MaxMoves {
		t.Fatalf("%+v does not match the options or the replay's %g", r, score(after, o))
	}
	return r, after
}

func TestPlansAreSafeAndRepeatable(t *testing.T) {
	for _, aim := range []balance.Aim{balance.Even, balance.Fewest} {
		for _, strategy := range []balance.Strategy{balance.Optimiser, balance.Gossip} {
			useful := 0
			for seed := range uint64(150) {
				t.Run(fmt.Sprint(aim, "/", strategy, "/", seed), func(t *testing.T) {
					r := rand.New(rand.NewPCG(seed, 1))
					c, o := awkward(r), balance.Options{Aim: aim, Strategy: strategy, Steps: 3000, MinGain: 0.02 * float64(r.IntN(3))}
					if r.IntN(2) == 0 {
						o.MaxMoves = new(r.IntN(8))
					}
					if r.IntN(3) == 0 && len(c.VMs) > 0 {
						o.By = balance.ByUse
					}
					first, after := checked(t, c, o)
					if !reflect.DeepEqual(first, plan(t, c, o)) {
						t.Fatal("the same question got another plan")
					}
					checked(t, after, o)
					useful += min(len(first.Moves), 1)
				})
			}
			if useful < 30 {
				t.Errorf("%s by %s: only %d plans have moves", aim, strategy, useful)
			}
		}
	}
}

// lopsided has 10 hosts, of which the first 8 have more and more VMs. They would fit on 4.
func lopsided() balance.Cluster {
	var c balance.Cluster
	for h := range 10 {
		c.Hosts = append(c.Hosts, balance.Host{Name: fmt.Sprint("h", h), Capacity: size(48, 128)})
	}
	for h := range 8 {
		for i := range 2 * (h + 1) {
			c.VMs = append(c.VMs, balance.VM{Name: fmt.Sprint("v", len(c.VMs)), Host: c.Hosts[h].Name, Promised: size(1+i%4, 2<<(i%3))})
		}
	}
	return c
}

func TestAimsAreReachedAndThenLeftAlone(t *testing.T) {
	for _, c := range []struct {
		aim      balance.Aim
		strategy balance.Strategy
		most     float64
	}{
		{balance.Even, balance.Optimiser, 0.03}, {balance.Even, balance.Gossip, 0.08},
		{balance.Fewest, balance.Optimiser, 4}, {balance.Fewest, balance.Gossip, 4},
	} {
		o := balance.Options{Aim: c.aim, Strategy: c.strategy, MinGain: balance.DefaultMinGain}
		_, after := checked(t, lopsided(), o)
		if got := score(after, o); got > c.most {
			t.Errorf("%v: reached only %g", c, got)
		}
		if again := plan(t, after, o); len(again.Moves) > 0 {
			t.Errorf("%v: a second plan has %d moves", c, len(again.Moves))
		}
	}
}

func TestFullHostsDoNotSwap(t *testing.T) {
	c := balance.Cluster{
		Hosts: []balance.Host{{Name: "a", Capacity: size(8, 8)}, {Name: "b", Capacity: size(8, 8)}},
		VMs: []balance.VM{
			{Name: "1", Host: "a", Promised: size(4, 1)}, {Name: "2", Host: "a", Promised: size(4, 1)},
			{Name: "3", Host: "b", Promised: size(1, 4)}, {Name: "4", Host: "b", Promised: size(1, 4)},
		},
	}
	if r := plan(t, c, balance.Options{}); len(r.Moves) > 0 {
		t.Errorf("neither host has room to begin, but got %v", r.Moves)
	}
}

func TestBadFiles(t *testing.T) {
	const file = `{"hosts": [{"name": "a", "vcpus": 1, "memory_mib": 1}],
"vms": [{"name": "v", "vcpus": 1, "memory_mib": 1, "host": "a", %s}]}`
	for key, want := range map[string]string{
		`"fixed": "yes"`:              `c.json:2: "vms.fixed" must be true or false`,
		`"used_vcpus": -1`:            `c.json: vms[0]: "used_vcpus" must be from 0`,
		`"used_memory_mib": 1e300`:    `"used_memory_mib" must be from 0`,
		`"allowed_hosts": ["b"]`:      `"v" is allowed on "b", which is not among the hosts`,
		`"pod": "p"}], "VMS": [{}, {`: "must be in lower case",
	} {
		c, err := balance.Parse("c.json", fmt.Appendf(nil, file, key))
		if err == nil {
			_, err = balance.Plan(c, balance.Options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", key, err, want)
		}
	}
}
