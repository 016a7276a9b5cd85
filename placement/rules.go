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

// A rule accepts a set of hosts. Words are made only for a refusal.
type rule struct {
	name    string
	accepts func(*load, Pod) bool
	why     func(*load, Pod) (reason string, never bool)
}

var rules = []rule{
	{
		"hypervisor",
		func(h *load, _ Pod) bool { return h.Unfit == "" },
		func(h *load, _ Pod) (string, bool) { return h.Unfit, true },
	},
	{
		"labels",
		func(h *load, p Pod) bool { return len(h.missingLabels(p)) == 0 },
		func(h *load, p Pod) (string, bool) { return "lacks " + strings.Join(h.missingLabels(p), ", "), true },
	},
	{
		"networks",
		func(h *load, p Pod) bool { return h.Networks || !p.Networks },
		func(*load, Pod) (string, bool) {
			return "a session daemon cannot keep seats apart: use qemu:///system, or give the lab networks = []", true
		},
	},
	{
		"bridges",
		func(h *load, p Pod) bool { return h.missingBridge(p) == "" },
		func(h *load, p Pod) (string, bool) {
			return fmt.Sprintf("%q is not among the host's bridges in lab.toml", h.missingBridge(p)), true
		},
	},
	capacity(inventory.CPUs),
	capacity(inventory.Memory),
	capacity(inventory.Disk),
	capacity(inventory.Bandwidth),
}

func capacity(k inventory.Resource) rule {
	return rule{
		k.String(),
		func(h *load, p Pod) bool {
			need := h.cost(p).Of(k)
			return p.Demand.Of(k) <= h.Capacity.Of(k) && (need <= 0 || h.used.Of(k)+need <= h.Capacity.Of(k))
		},
		func(h *load, p Pod) (string, bool) {
			need, whole := max(h.cost(p).Of(k), p.Demand.Of(k)), h.Capacity.Of(k)
			if need > whole {
				return fmt.Sprintf("needs %s, the host offers %s in all", k.Format(need), k.Format(whole)), true
			}
			reason := fmt.Sprintf("needs %s, %s left of %s", k.Format(need), k.Format(max(whole-h.used.Of(k), 0)), k.Format(whole))
			if foreign := h.Foreign.Of(k); foreign > 0 {
				reason += fmt.Sprintf(" (%s is taken by what is not vclab's)", k.Format(foreign))
			}
			return reason, false
		},
	}
}

func (h *load) feasible(p Pod) bool {
	return h.Unavailable == "" && !slices.ContainsFunc(rules, func(r rule) bool { return !r.accepts(h, p) })
}

func (c *Cluster) refuse(p Pod) Refusal {
	refusal := Refusal{}
	for _, h := range c.candidates(p) {
		// Nothing else is known of a host that is unavailable.
		if h.Unavailable != "" {
			refusal = append(refusal, Objection{Host: h.Name, Rule: "available", Reason: h.Unavailable})
			continue
		}
		for _, r := range rules {
			if !r.accepts(h, p) {
				reason, never := r.why(h, p)
				refusal = append(refusal, Objection{h.Name, r.name, reason, never})
			}
		}
	}
	return refusal
}

func (h *load) missingLabels(p Pod) []string {
	var missing []string
	for key, want := range p.Require {
		if have, ok := h.Labels[key]; !ok || have != want {
			missing = append(missing, fmt.Sprintf("%s = %q", key, want))
		}
	}
	slices.Sort(missing)
	return missing
}

func (h *load) missingBridge(p Pod) string {
	for _, b := range p.Bridges {
		if !slices.Contains(h.Bridges, b) {
			return b
		}
	}
	return ""
}
