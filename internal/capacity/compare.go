package capacity

import (
	"slices"

	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/placement"
)

// Outcome is how one strategy does with all labs, placed from nothing.
type Outcome struct {
	Strategy   string `json:"strategy"`
	Seats      int    `json:"seats"`
	Placed     int    `json:"placed"`
	HostsUsed  int    `json:"hosts_used"`
	LowerBound int    `json:"lower_bound"`
	// The figures above are what apply would reach. These are the strategy's own, without the optimiser.
	PlacedAlone    int `json:"placed_alone"`
	HostsUsedAlone int `json:"hosts_used_alone"`
}

// Compare tries every strategy. What is not the site's stays on the hosts.
func Compare(in reconcile.Input) []Outcome {
	in = withoutPods(in)
	names := placement.Strategies()
	outcomes := make([]Outcome, len(names))
	inParallel(len(names), func(i int) {
		in := in
		in.Labs = slices.Clone(in.Labs)
		for j := range in.Labs {
			in.Labs[j].Placement = names[i]
		}
		t := try(in)
		in.Unoptimised = true
		alone := reconcile.Fit(in)
		outcomes[i] = Outcome{names[i], t.seats, len(t.Placed), t.Used, t.LowerBound, len(alone.Placed), alone.Used}
	})
	return outcomes
}

// withoutPods takes the pods off the hosts too, where they would count as other people's.
func withoutPods(in reconcile.Input) reconcile.Input {
	domains, volumes := map[string]bool{}, map[string]bool{}
	for i := range in.Pods {
		for j := range in.Pods[i].Machines {
			m := &in.Pods[i].Machines[j]
			domains[m.UUID] = true
			for _, volume := range m.Volumes() {
				volumes[volume] = true
			}
			for _, f := range m.Files() {
				volume, _ := reconcile.FileVolume(in.Site.Name, f)
				volumes[volume] = true
			}
		}
	}
	emptied := func(hosts map[string]inventory.Host) map[string]inventory.Host {
		left := make(map[string]inventory.Host, len(hosts))
		for name, h := range hosts {
			h.Domains = slices.DeleteFunc(slices.Clone(h.Domains), func(d inventory.Domain) bool { return domains[d.UUID] })
			var kept []inventory.Volume
			for _, v := range h.Pool.Volumes {
				if volumes[v.Name] {
					h.Pool.Available += v.Allocation
				} else {
					kept = append(kept, v)
				}
			}
			h.Pool.Volumes = kept
			left[name] = h
		}
		return left
	}
	in.Pods, in.Seen, in.Surveys = nil, emptied(in.Seen), emptied(in.Surveys)
	return in
}
