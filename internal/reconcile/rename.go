package reconcile

import "slices"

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
	if len(heirs) > 0 {
		v.Intents = slices.Clone(v.Intents)
		for i := range v.Intents {
			if heir := heirs[v.Intents[i].Target.Lab]; heir != nil {
				v.Intents[i].Target.Lab = heir.Name
			}
		}
	}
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
	if seat, ok := l.RenamedSeats[p.Seat]; ok && !taken[Target{Lab: p.Lab, Seat: seat}] {
		p.Seat = seat
	}
	if changed = p.Target() != old.Target(); changed && taken[p.Target()] {
		return p, false
	}
	for _, spec := range l.Machines {
		if spec.RenamedFrom != "" && p.Machine(spec.RenamedFrom) != nil && p.Machine(spec.Name) == nil {
			p = p.Clone()
			p.Machine(spec.RenamedFrom).Name, changed = spec.Name, true
		}
	}
	return p, changed
}
