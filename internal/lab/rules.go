package lab

import (
	"maps"
	"slices"
)

var ruleKeys = []string{"placement", "require", "hypervisor", "pin", "affinity", "anti_affinity", "max_per_host", "spread_over", "overflow"}

// readRules reads what a lab asks of its hosts.
func (l *loader) readRules(t table, lab *Lab) {
	lab.Placement = t.get("placement").choice(defaultPlacement, l.strategies)
	lab.Require = readLabels(t.get("require"))
	lab.Hypervisor = t.get("hypervisor").choice("", accels)
	lab.MaxPerHost = int(t.get("max_per_host").integer(1, MaxSeats))

	lab.Pin = readReferences(t.get("pin"), "host", func() (hosts []string) {
		for _, h := range l.site.Hosts {
			hosts = append(hosts, h.Name)
		}
		return hosts
	})
	if v := t.get("spread_over"); v.present() {
		var labels []string
		for _, h := range l.site.Hosts {
			labels = slices.AppendSeq(labels, maps.Keys(h.Labels))
		}
		if lab.SpreadOver = longName.read(v); lab.SpreadOver != "" && !slices.Contains(labels, lab.SpreadOver) {
			slices.Sort(labels)
			v.failf("no host has a label %s%s", quote(lab.SpreadOver), advice(lab.SpreadOver, slices.Compact(labels)))
		}
	}

	others := func() []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(l.labs.fields)), func(name string) bool { return name == lab.Name })
	}
	lab.With = readReferences(t.get("affinity"), "other lab", others)
	lab.Apart = readReferences(t.get("anti_affinity"), "other lab", others)
	if i := slices.IndexFunc(lab.With, func(name string) bool { return slices.Contains(lab.Apart, name) }); i >= 0 {
		t.get("anti_affinity").failf("%s is in affinity too", quote(lab.With[i]))
	}

	if chance, ok := t.get("overflow").number(); ok {
		if lab.Overflow = chance; !(chance > 0 && chance <= 0.5) {
			t.get("overflow").failf("must be a chance above 0 and at most 0.5, such as 0.01, not %v", chance)
		}
	}
}

// readReferences reads a list of names that must each be among the known ones.
func readReferences(v value, kind string, known func() []string) []string {
	items, ok := v.list(maxHosts)
	if !ok {
		return nil
	}
	var names []string
	choices := known()
	for _, item := range items {
		switch name := longName.read(item); {
		case name == "":
		case !slices.Contains(choices, name):
			item.failf("there is no %s %s%s", kind, quote(name), advice(name, choices))
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
