package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vclab/inventory"
)

// Objection is one rule's reason for refusing one host.
type Objection struct {
	Host   string `json:"host"`
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	// Never is whether the host would refuse even if it were up and empty.
	Never bool `json:"never"`
}

// Refusal lists every objection of every host, in the hosts' order.
type Refusal []Objection

// Never is whether no host could ever take the pod, as opposed to not now.
func (r Refusal) Never() bool {
	never := map[string]bool{}
	for _, o := range r {
		never[o.Host] = never[o.Host] || o.Never
	}
	return !slices.Contains(slices.Collect(maps.Values(never)), false)
}

// ByRulesAlone is whether every host that answered had room, so that freeing some would not help.
func (r Refusal) ByRulesAlone() bool {
	return !slices.ContainsFunc(r, func(o Objection) bool {
		return o.Rule == abilityRules[0].name || slices.ContainsFunc(roomRules, func(room rule) bool { return room.name == o.Rule })
	})
}

// trial is one pod tried on one host.
type trial struct {
	*Cluster
	index int
	h     *load
	r     *request
}

func (c *Cluster) trial(i int, r *request) trial { return trial{c, i, &c.hosts[i], r} }

// A rule accepts a set of hosts. Words are made only for a refusal.
type rule struct {
	name string
	// applies is whether the pod asks anything of the rule; nil stands for always.
	applies func(*request) bool
	accepts func(trial) bool
	why     func(trial) (reason string, never bool)
}

func matches(want, have string) bool { return want == "" || want == have }

func (h *load) labelled(r *request) bool {
	for key, want := range r.Require {
		if have, ok := h.Labels[key]; !ok || have != want {
			return false
		}
	}
	return true
}

func (h *load) pinned(r *request) bool { return len(r.Pin) == 0 || slices.Contains(r.Pin, h.Name) }

func (t trial) lacking() int {
	return slices.IndexFunc(t.r.Needs, func(a inventory.Ability) bool { return slices.Contains(t.h.Lacks, a) })
}

func (t trial) barred() int {
	return slices.IndexFunc(t.r.Barred, func(o Objection) bool { return o.Host == t.h.Name })
}

// abilityRules and choiceRules depend on nothing that placing a pod changes. Of the
// two, only the abilities bind a pod that is on its host already.
var abilityRules = []rule{
	{"available", nil, func(t trial) bool { return t.h.Unavailable == "" }, func(t trial) (string, bool) { return t.h.Unavailable, false }},
	{"usable", nil, func(t trial) bool { return t.h.Unfit == "" }, func(t trial) (string, bool) { return t.h.Unfit, true }},
	{
		"architecture", func(r *request) bool { return r.Arch != "" },
		func(t trial) bool { return matches(t.r.Arch, t.h.Arch) },
		func(t trial) (string, bool) { return fmt.Sprintf("it is %s, not %s", t.h.Arch, t.r.Arch), true },
	},
	{
		"abilities", func(r *request) bool { return len(r.Needs) > 0 },
		func(t trial) bool { return t.lacking() < 0 },
		func(t trial) (string, bool) { return "it cannot " + string(t.r.Needs[t.lacking()]), true },
	},
	{
		"networks", func(r *request) bool { return r.Networks },
		func(t trial) bool { return t.h.Networks || !t.r.Networks },
		func(trial) (string, bool) {
			return "a session daemon or Xen cannot keep seats apart: use qemu:///system, or give the lab networks = []", true
		},
	},
	{
		"bridges", func(r *request) bool { return len(r.Bridges) > 0 },
		func(t trial) bool { return t.missingBridge() == "" },
		func(t trial) (string, bool) {
			return fmt.Sprintf("%q is not among the host's bridges in lab.toml", t.missingBridge()), true
		},
	},
}

var choiceRules = []rule{
	{"draining", nil, func(t trial) bool { return !t.h.Draining }, func(t trial) (string, bool) {
		if t.h.Undrain != "" {
			return "it is out of service (undo: " + t.h.Undrain + ")", false
		}
		return "it is draining", false
	}},
	{
		"move", func(r *request) bool { return len(r.Barred) > 0 },
		func(t trial) bool { return t.barred() < 0 },
		func(t trial) (string, bool) { return t.r.Barred[t.barred()].Reason, false },
	},
	{
		"hypervisor", func(r *request) bool { return r.Hypervisor != "" },
		func(t trial) bool { return matches(t.r.Hypervisor, t.h.Hypervisor) },
		func(t trial) (string, bool) {
			return fmt.Sprintf("it runs %s, not %s", t.h.Hypervisor, t.r.Hypervisor), true
		},
	},
	{
		"pin", func(r *request) bool { return len(r.Pin) > 0 },
		func(t trial) bool { return t.h.pinned(t.r) },
		func(t trial) (string, bool) { return "the lab is pinned to " + strings.Join(t.r.Pin, ", "), true },
	},
	{
		"labels", func(r *request) bool { return len(r.Require) > 0 || r.SpreadOver != "" },
		func(t trial) bool {
			_, has := t.h.Labels[t.r.SpreadOver]
			return t.h.labelled(t.r) && (has || t.r.SpreadOver == "")
		},
		func(t trial) (string, bool) { return "lacks " + strings.Join(t.missingLabels(), ", "), true },
	},
}

// groupRules depend on where the pod's group and its relations are.
var groupRules = []rule{
	{
		"affinity", func(r *request) bool { return len(r.With) > 0 },
		func(t trial) bool { return t.first(t.r.With, false) == "" },
		func(t trial) (string, bool) { return "it has no pod of " + t.first(t.r.With, false), false },
	},
	{
		"anti-affinity", nil,
		func(t trial) bool { return t.avoided() == "" },
		func(t trial) (string, bool) { return "it has a pod of " + t.avoided(), false },
	},
	{
		"max per host", func(r *request) bool { return r.MaxPerHost > 0 },
		func(t trial) bool { return t.r.MaxPerHost == 0 || t.present(t.r.Group).pods < t.r.MaxPerHost },
		func(t trial) (string, bool) { return fmt.Sprintf("it has the most allowed, %d", t.r.MaxPerHost), false },
	},
	{
		"spread over", func(r *request) bool { return r.SpreadOver != "" },
		func(t trial) bool {
			return t.r.SpreadOver == "" || t.quota(t.r).used[t.h.Labels[t.r.SpreadOver]] < t.quota(t.r).limit
		},
		func(t trial) (string, bool) {
			return fmt.Sprintf("%s = %q has its share of the lab, %d", t.r.SpreadOver, t.h.Labels[t.r.SpreadOver], t.quota(t.r).limit), false
		},
	},
}

// roomRules depend on the host's load.
var roomRules = []rule{
	timedRule(0),
	timedRule(1),
	{
		inventory.Disk.String(), nil,
		func(t trial) bool { return t.fits(diskSlot, int64(t.r.Demand.Disk)+t.h.toCopy(t.r)) },
		func(t trial) (string, bool) {
			return t.shortage(inventory.Disk, diskSlot, int64(t.r.Demand.Disk)+t.h.toCopy(t.r), "")
		},
	},
	timedRule(2),
	{
		"extra", func(r *request) bool { return len(r.Extra) > 0 },
		func(t trial) bool { return t.shortExtra() < 0 },
		func(t trial) (string, bool) {
			i := t.shortExtra()
			return fmt.Sprintf("no room for %d in dimension %d", t.r.Extra[i], i+1), i >= len(t.h.Extra) || t.r.Extra[i] > t.h.Extra[i]
		},
	},
	{
		"overflow", func(r *request) bool { return r.quantile >= 0 },
		func(t trial) bool {
			moment, _ := t.h.risk(t.Cluster, t.r)
			return moment < 0
		},
		func(t trial) (string, bool) {
			m, i := t.h.risk(t.Cluster, t.r)
			likely, whole := t.h.useWith(t.r, m).likely(i, max(t.h.quantile, t.r.quantile)), t.h.physical(i)
			return fmt.Sprintf("use of %s%s could reach %.0f%% of what it has", timed[i], t.on(m), 100*likely/whole), t.h.overflows(t.r.use, t.r.quantile) >= 0 && t.r.quantile >= 0
		},
	},
}

var (
	allRules    = slices.Concat(abilityRules, choiceRules, groupRules, roomRules)
	homeRules   = slices.Concat(abilityRules, roomRules[:len(roomRules)-1])
	returnRules = slices.Concat(homeRules, groupRules)
)

func (r *request) rules() []rule {
	switch {
	case r.Home == "":
		return allRules
	case r.Returning:
		return returnRules
	}
	return homeRules
}

func (t trial) passes(rules []rule) bool {
	for i := range rules {
		if !rules[i].accepts(t) {
			return false
		}
	}
	return true
}

func timedRule(resource int) rule {
	k := timed[resource]
	return rule{
		k.String(), func(r *request) bool { return r.Demand.Of(k) > 0 },
		func(t trial) bool {
			need := t.r.Demand.Of(k)
			if len(t.r.when) == 0 || need <= 0 {
				return need <= t.h.whole[slot(0, resource)]
			}
			return t.fits(slot(t.h.peak(resource, t.r.when), resource), need)
		},
		func(t trial) (string, bool) {
			m := 0
			if len(t.r.when) > 0 {
				m = t.h.peak(resource, t.r.when)
			}
			return t.shortage(k, slot(m, resource), t.r.Demand.Of(k), t.on(m))
		},
	}
}

func (t trial) fits(slot int, need int64) bool {
	return need <= 0 || need <= t.h.whole[slot]-t.h.used[slot]
}

func (t trial) on(moment int) string {
	if t.moments[moment] == "" {
		return ""
	}
	return " on " + t.moments[moment]
}

func (t trial) shortage(k inventory.Resource, slot int, need int64, when string) (string, bool) {
	whole := t.h.whole[slot]
	if need > whole {
		return fmt.Sprintf("needs %s, the host offers %s in all", k.Format(need), k.Format(whole)), true
	}
	reason := fmt.Sprintf("needs %s, %s left of %s%s", k.Format(need), k.Format(max(whole-t.h.used[slot], 0)), k.Format(whole), when)
	if foreign := t.h.Foreign.Of(k); foreign > 0 {
		reason += fmt.Sprintf(" (%s is taken by what is not vclab's)", k.Format(foreign))
	}
	return reason, false
}

func (t trial) shortExtra() int {
	for i, need := range t.r.Extra {
		if need > 0 && (i >= len(t.h.Extra) || !t.fits(t.extraSlot(i), need)) {
			return i
		}
	}
	return -1
}

func (t trial) present(name string) presence {
	if name == "" {
		return presence{}
	}
	if g := t.groups[name]; g != nil {
		return g.on[t.index]
	}
	return presence{}
}

// first returns the first of the groups that has a pod on the host, or that has none.
func (t trial) first(groups []string, has bool) string {
	for _, name := range groups {
		if (t.present(name).pods > 0) == has {
			return name
		}
	}
	return ""
}

func (t trial) avoided() string {
	name := t.first(t.r.Apart, true)
	if g := t.groups[t.r.Group]; name == "" && g != nil {
		return t.first(g.apart, true)
	}
	return name
}

func (t trial) missingLabels() []string {
	var missing []string
	for key, want := range t.r.Require {
		if have, ok := t.h.Labels[key]; !ok || have != want {
			missing = append(missing, fmt.Sprintf("%s = %q", key, want))
		}
	}
	if _, has := t.h.Labels[t.r.SpreadOver]; !has && t.r.SpreadOver != "" {
		missing = append(missing, "a label "+t.r.SpreadOver)
	}
	slices.Sort(missing)
	return missing
}

func (t trial) missingBridge() string {
	for _, b := range t.r.Bridges {
		if !slices.Contains(t.h.Bridges, b) {
			return b
		}
	}
	return ""
}
