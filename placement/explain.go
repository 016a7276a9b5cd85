package placement

import (
	"cmp"
	"slices"
)

// candidates returns the hosts that are worth a look.
func (c *Cluster) candidates(r *request) []int {
	host := cmp.Or(r.Home, r.Only)
	if host == "" {
		return c.all
	}
	if i, ok := c.byName[host]; ok {
		return []int{i}
	}
	return nil
}

// Feasible counts the hosts that could take p.
func (c *Cluster) Feasible(p Pod) (n int) {
	r := c.compile(&p)
	for _, i := range c.candidates(r) {
		if c.trial(i, r).passes(r.rules()) {
			n++
		}
	}
	return n
}

// Refuses returns nil if some host could take p, and otherwise what each lacks.
func (c *Cluster) Refuses(p Pod) Refusal {
	if c.Feasible(p) > 0 {
		return nil
	}
	return c.refusal(c.compile(&p))
}

func (c *Cluster) refusal(r *request) Refusal {
	refusal := Refusal{}
	for _, i := range c.candidates(r) {
		refusal = append(refusal, c.trial(i, r).objections()...)
	}
	return refusal
}

func (t trial) objections() (all []Objection) {
	for _, rule := range t.r.rules() {
		if !rule.accepts(t) {
			reason, never := rule.why(t)
			all = append(all, Objection{t.h.Name, rule.name, reason, never})
		}
		// Nothing else is known of a host that is unavailable.
		if t.h.Unavailable != "" {
			break
		}
	}
	return all
}

// Explain shows how p's host would be chosen now. It promises nothing.
func (c *Cluster) Explain(p Pod, o Options) Explanation {
	r := c.compile(&p)
	r.options = o
	e := Explanation{Strategy: string(r.strategy.name) + " takes " + r.strategy.prefers + ".", Feasible: []Candidate{}}
	objections := map[string][]Objection{}
	var feasible []choice
	for _, i := range c.candidates(r) {
		t := c.trial(i, r)
		found := t.objections()
		for _, o := range found {
			objections[o.Rule] = append(objections[o.Rule], o)
		}
		if len(found) == 0 {
			feasible = append(feasible, choice{i, t.rank()})
		}
	}
	for n, rule := range r.rules() {
		// Rules that the pod does not ask for are shown only when they bite.
		asked := n == 0 || rule.name == "disk" || rule.applies != nil && rule.applies(r) || rule.name == "anti-affinity" && len(r.Apart) > 0
		if !asked && objections[rule.name] == nil {
			continue
		}
		set := RuleSet{Rule: rule.name, Accepts: []string{}, Objections: append([]Objection{}, objections[rule.name]...)}
		for _, i := range c.candidates(r) {
			if t := c.trial(i, r); t.h.Unavailable == "" && rule.accepts(t) {
				set.Accepts = append(set.Accepts, t.h.Name)
			}
		}
		e.Rules = append(e.Rules, set)
	}
	from := c.cursor(r)
	slices.SortFunc(feasible, func(a, b choice) int { return c.compare(a, b, from) })
	for _, f := range feasible {
		t := c.trial(f.host, r)
		why := r.strategy.why(t, r.strategy.rank(t))
		if t.stranded() {
			why += "; what always runs there leaves it no room to start"
		}
		if t.h.toCopy(r) == 0 && len(r.Files) > 0 {
			why += "; it has the image"
		}
		e.Feasible = append(e.Feasible, Candidate{t.h.Name, why})
	}
	return e
}
