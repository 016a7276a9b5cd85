package control_test

import (
	"flag"
	"strings"
	"testing"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

var stride = flag.Int("stride", 3, "how many moments apart the longer tests try a fault; 1 tries each")

// checkNoStrays expects every volume, network and filter to be some machine's.
func (w *world) checkNoStrays() {
	w.Helper()
	if found := w.strays(w.records().Pods, func(host string) string { return host }); len(found) > 0 {
		w.Fatalf("there are strays: %v", found)
	}
}

// strays lists what the hosts have of vclab's that none of the pods accounts for. Hosts of one store have one pool.
func (w *world) strays(pods []reconcile.Pod, pool func(host string) string) (found []string) {
	used := map[string]bool{}
	for _, p := range pods {
		for _, m := range p.Machines {
			used[p.Host+" "+m.Domain] = true
			for _, volume := range m.Volumes() {
				used[pool(p.Host)+" "+volume] = true
			}
			for _, r := range m.Left {
				for _, volume := range m.VolumesOf(r) {
					used[pool(r.Host)+" "+volume] = true
				}
			}
			for _, n := range m.Hardware.NICs {
				used[p.Host+" "+n.Filter()], used[p.Host+" "+p.Switch("default", n).Name] = true, true
			}
		}
	}
	for name, host := range w.hosts {
		var have []string
		for _, v := range host.Volumes() {
			have = append(have, pool(name)+" "+v.Name)
		}
		for _, n := range host.Networks() {
			have = append(have, name+" "+n.Name)
		}
		for _, f := range host.Filters() {
			have = append(have, name+" "+f.Filter)
		}
		for _, d := range host.Domains() {
			have = append(have, name+" "+d.Name)
		}
		for _, thing := range have {
			if !used[thing] && strings.Contains(thing, " vclab") && !strings.Contains(thing, ".image.") && !strings.Contains(thing, ".controller.") && !strings.Contains(thing, ".host.") {
				found = append(found, thing)
			}
		}
	}
	return found
}

func TestCrashAtEveryMomentConverges(t *testing.T) {
	spec := class("a", "1GiB", "2") + "[labs.a.networks.lan]\n[labs.a.machines.x]\nnetworks = [\"uplink\", \"lan\"]\n[labs.a.machines.y]\nnetworks = [\"lan\"]\n"
	for moment, crashed := 1, true; crashed; moment++ {
		inWorld(t, 2, func(w *world) {
			w.labs(spec)
			_, crashed = w.applyCrashing(moment)
			w.settle()
			w.idle()
			w.expect("a", 4, inventory.Running)
			for _, d := range w.domains("a") {
				if d.ColdBoots != 1 {
					w.Fatalf("after a crash at moment %d, %s booted %d times", moment, d.target, d.ColdBoots)
				}
			}
			w.checkNoStrays()
		})
	}
}
