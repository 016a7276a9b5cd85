package reconcile

import (
	"cmp"
	"slices"
)

// relabel gives the view's pods the names that renamed_from asks for, so that all
// else sees them under those, even while their hosts are silent. Only labels
// change: a pod's ids, domains, disks and addresses stay. A name that is taken is not given.
func (v *view) relabel() {
	heirs := map[string]*Lab{}
	for i := range v.Labs {
		// A lab that has left lab.toml inherits nothing.
		if l := &v.Labs[i]; l.RenamedFrom != "" && len(l.Seats) > 0 {
			heirs[l.RenamedFrom] = l
		}
	}
	taken := make(map[Target]bool, len(v.Pods))
	for i := range v.Pods {
		taken[v.Pods[i].Target()] = true
	}
	for i := range v.Pods {
		p, changed := renamed(&v.Pods[i], v.labs[v.Pods[i].Lab], heirs[v.Pods[i].Lab], taken)
		if !changed {
			continue
		}
		if len(v.renamed) == 0 {
			v.Pods = slices.Clone(v.Pods)
		}
		v.Pods[i], v.renamed[p.ID], taken[p.Target()] = p, true, true
	}
	v.Intents = slices.Clone(v.Intents)
	for i := range v.Intents {
		v.Intents[i].Target = v.Relabel(v.Intents[i].Target)
	}
}

// Relabel returns what a target is called once the labs' renames are done.
func (r *Records) Relabel(t Target) Target {
	for i := range r.Labs {
		l := &r.Labs[i]
		if t.Lab == "" || len(l.Seats) == 0 || t.Lab != l.Name && t.Lab != l.RenamedFrom {
			continue
		}
		t.Lab, t.Seat = l.Name, cmp.Or(l.RenamedSeats[t.Seat], t.Seat)
		for _, m := range l.Machines {
			if t.Machine != "" && t.Machine == m.RenamedFrom {
				t.Machine = m.Name
			}
		}
		break
	}
	return t
}

func renamed(old *Pod, l, heir *Lab, taken map[Target]bool) (p Pod, changed bool) {
	if heir != nil {
		l = heir
	}
	if l == nil {
		return p, false
	}
	p = *old
	p.Lab = l.Name
	p.For = cmp.Or(l.RenamedSeats[p.For], p.For)
	if seat, ok := l.RenamedSeats[p.Seat]; ok && !taken[Target{Lab: p.Lab, Seat: seat}] {
		p.Seat = seat
	}
	if changed = p.Target() != old.Target(); changed && taken[p.Target()] {
		return p, false
	}
	changed = changed || p.For != old.For
	for _, spec := range l.Machines {
		if spec.RenamedFrom != "" && p.Machine(spec.RenamedFrom) != nil && p.Machine(spec.Name) == nil {
			p = p.Clone()
			p.Machine(spec.RenamedFrom).Name, changed = spec.Name, true
		}
	}
	return p, changed
}
