package reconcile

import (
	"cmp"
	"time"

	"vclab/inventory"
	"vclab/sched"
)

// Until a switch has been measured on a host, it is taken to cost this, and the time to write and read the memory.
const (
	assumedSwitch     = 2 * time.Second
	assumedMemoryRate = 200 * inventory.MiB
)

// switchCost is the median of what a switch last cost each of a host's batch pods.
func switchCost(pods []*Pod) (cost time.Duration) {
	var costs []time.Duration
	for _, p := range pods {
		if c, last := cmp.Or(p.Stint.Turn.Cost(), p.Stint.Last.Cost()), p.Stint.Last; c > 0 {
			costs = append(costs, c)
		} else if !last.Vacated.IsZero() {
			// It has been saved but never restored, which should take about as long.
			costs = append(costs, 2*last.Vacated.Sub(last.Ended))
		} else {
			cost = max(cost, assumedSwitch+time.Duration(2*float64(p.size().Memory)/float64(assumedMemoryRate)*float64(time.Second)))
		}
	}
	if len(costs) == 0 {
		return cost
	}
	return sched.Summarise(costs).P50
}

// clearing is how long a host takes to get its batch pods out of a class's way. It
// does not depend on how many have a turn just now: it would shrink as they left, and let them back in.
func (v *view) clearing(host string) time.Duration {
	if v.clearances != nil {
		return v.clearances[host]
	}
	v.clearances = map[string]time.Duration{}
	byHost := map[string][]*Pod{}
	for i := range v.Pods {
		if p := &v.Pods[i]; v.batch(p) && !v.finished(p) {
			byHost[p.Host] = append(byHost[p.Host], p)
		}
	}
	for name, pods := range byHost {
		atOnce, cost := float64(len(pods)), switchCost(pods)
		if survey := v.Surveys[name]; survey.Facts != nil {
			atOnce = min(atOnce, v.labs[pods[0].Lab].podsIn(v.hosts[name].Limits.Usable(survey)))
		}
		v.clearances[name] = time.Duration(atOnce+1) * cost
	}
	return v.clearances[host]
}
