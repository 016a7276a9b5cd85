package capacity

import (
	"cmp"
	"fmt"
	"slices"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
)

// maxSets bounds the sets of several hosts that are tried.
const maxSets = 64

// Loss is what comes of losing the worst few hosts.
type Loss struct {
	// Hosts are the worst of the sets that were tried; of equals, the largest.
	Hosts []string `json:"hosts"`
	Fits  bool     `json:"fits"`
	Tried int      `json:"tried"`
	// Exhaustive is whether every set was tried.
	Exhaustive bool               `json:"exhaustive"`
	LeftOut    []reconcile.Target `json:"left_out"`
	Held       []reconcile.Hold   `json:"held"`
}

// Lose takes n working hosts away, and places their pods afresh. All other pods stay where they are.
func Lose(in reconcile.Input, n int) (Loss, error) {
	usages := reconcile.Usages(in)
	var hosts []string
	for _, h := range in.Site.Hosts {
		if usages[h.Name].Problem == "" {
			hosts = append(hosts, h.Name)
		}
	}
	if n < 1 || n > len(hosts) {
		return Loss{}, fmt.Errorf("must be from 1 to %d, the number of working hosts", len(hosts))
	}
	slices.SortStableFunc(hosts, func(a, b string) int {
		x, y := usages[a].Capacity, usages[b].Capacity
		return cmp.Or(cmp.Compare(y.Memory, x.Memory), cmp.Compare(y.CPUs, x.CPUs))
	})
	most := maxSets
	if n == 1 {
		most = len(hosts)
	}
	sets, all := subsets(hosts, n, most)
	losses := make([]Loss, len(sets))
	inParallel(len(sets), func(i int) {
		t := try(withoutHosts(in, sets[i]))
		losses[i] = Loss{sets[i], len(t.out)+len(t.Shortfalls) == 0, len(sets), all, t.out, t.holds()}
	})
	return slices.MaxFunc(losses, func(a, b Loss) int {
		return cmp.Or(cmp.Compare(len(a.LeftOut), len(b.LeftOut)), cmp.Compare(len(a.Held), len(b.Held)))
	}), nil
}

// subsets returns up to most sets of n, and whether that is all of them. Every set
// of the first k hosts comes before any that has a later one.
func subsets(hosts []string, n, most int) (sets [][]string, all bool) {
	at := make([]int, n+1)
	for i := range n {
		at[i] = i
	}
	for at[n] = len(hosts); len(sets) < most; {
		set := make([]string, n)
		for i := range set {
			set[i] = hosts[at[i]]
		}
		sets = append(sets, set)
		i := 0
		for ; i < n && at[i]+1 == at[i+1]; i++ {
			at[i] = i
		}
		if i == n {
			return sets, true
		}
		at[i]++
	}
	return sets, false
}

func withoutHosts(in reconcile.Input, lost []string) reconcile.Input {
	in.Site.Hosts = slices.DeleteFunc(slices.Clone(in.Site.Hosts), func(h lab.Host) bool { return slices.Contains(lost, h.Name) })
	in.Pods = slices.DeleteFunc(slices.Clone(in.Pods), func(p reconcile.Pod) bool { return slices.Contains(lost, p.Host) })
	return in
}
