package lab

import (
	"time"

	"vclab/inventory"
	"vclab/sched"
)

const (
	// minQuantum is less than any host takes to save and restore a pod.
	minQuantum = time.Second
	maxWeight  = 1000
	maxWork    = 366 * 24 * time.Hour
)

func readSharing(v value) Sharing {
	t := v.table("requests", "batch", "quantum", "efficiency")
	s := Sharing{
		Requests: sched.Policy(t.get("requests").choice("", sched.Policies())),
		Batch:    sched.Policy(t.get("batch").choice("", sched.Policies())),
		Quantum:  t.get("quantum").timeout(0),
	}
	if s.Quantum != 0 && s.Quantum < minQuantum {
		t.get("quantum").failf("must be at least %s, or the hosts would do nothing but switch", minQuantum)
	}
	if target, ok := t.get("efficiency").number(); ok {
		if s.Efficiency = target; !(target >= 0.5 && target <= 0.999) {
			t.get("efficiency").failf("must be a share from 0.5 to 0.999, such as 0.95, not %v", target)
		}
	}
	if s.Quantum != 0 && s.Efficiency != 0 {
		t.get("efficiency").fail("it only serves to choose a quantum; give that or quantum, not both")
	}
	return s
}

var shareKeys = []string{"work", "weight", "quota"}

// readShare reads how a lab takes part in what is spare.
func readShare(t table, lab *Lab) {
	if lab.Work, _ = measure(t.get("work"), ParseDuration, time.Second, maxWork); lab.Work != 0 && !lab.Batch {
		t.get("work").fail(`only a lab with start = "batch" has work; take it out`)
	}
	if lab.Batch && lab.Disposable {
		t.get("disposable").fail("a batch pod's disk holds its results, so it cannot be disposable")
	}
	if weight, ok := t.get("weight").number(); ok {
		if lab.Weight = weight; !(weight >= 1.0/maxWeight && weight <= maxWeight) {
			t.get("weight").failf("must be from %v to %d, not %v", 1.0/maxWeight, maxWeight, weight)
		}
	}
	quota := t.get("quota").table("cpus", "memory", "bandwidth")
	lab.Quota.CPUs = quota.get("cpus").integer(1, maxHostCPUs*maxHosts)
	lab.Quota.Memory, _ = measure(quota.get("memory"), ParseSize, inventory.MiB, maxHostBytes)
	lab.Quota.Bandwidth, _ = measure(quota.get("bandwidth"), parseRate, minBandwidth, maxBandwidth)
	var pod inventory.Resources
	for _, m := range lab.Machines {
		pod = pod.Add(inventory.Resources{CPUs: m.CPUs, Memory: m.Memory, Bandwidth: m.Bandwidth})
	}
	for _, k := range inventory.AllResources {
		if limit := lab.Quota.Of(k); limit > 0 && limit < pod.Of(k) {
			quota.get(k.String()).failf("is less than one pod's %s, so none could ever run", k.Format(pod.Of(k)))
		}
	}
}
