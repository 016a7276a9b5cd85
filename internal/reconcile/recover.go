package reconcile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vclab/inventory"
)

// Recovery is what the hosts know and the ledger does not.
type Recovery struct {
	// Pods are the records to write. One that was not in the ledger has no Password.
	Pods []Pod
	// Machines names those that were missing from the ledger, or out of date in it.
	Machines []Target
	// Superseded are pods of which no host has anything, and whose seats have had a new pod since.
	Superseded []Pod
	// Rivals has, for each host, the markers of other ledgers.
	Rivals map[string][]string
	// Orphans are the site's disks that no domain accounts for. They are left alone.
	Orphans []Orphan
}

// Orphan is a disk without a domain.
type Orphan struct {
	Host   string `json:"host"`
	Volume string `json:"volume"`
}

// Recover works out the ledger from the domains' stamps. It needs a survey of
// every host: the pods of a silent one would be created again.
func Recover(in Input) (Recovery, error) {
	r := Recovery{Rivals: map[string][]string{}}
	pods, changed, homes := map[string]*Pod{}, map[string]bool{}, map[string]string{}
	for i := range in.Pods {
		pods[in.Pods[i].ID] = new(in.Pods[i].Clone())
	}
	for _, spec := range in.Site.Hosts {
		survey := in.Surveys[spec.Name]
		if err := r.checkHost(in, survey); err != nil {
			return r, fmt.Errorf("host %s: %w", spec.Name, err)
		}
		for _, d := range survey.Domains {
			if !d.Of(in.Site.Name) {
				continue
			}
			stamped, err := readStamp(d, survey)
			if err != nil {
				return r, fmt.Errorf("host %s: domain %s: %w", spec.Name, d.Name, err)
			}
			if home, seen := homes[stamped.ID]; seen && home != spec.Name {
				return r, fmt.Errorf("%s is on both %s and %s; find out which has the student's work, and undefine the other with virsh", stamped.Target(), home, spec.Name)
			}
			homes[stamped.ID] = spec.Name
			if merge(pods, stamped, d, in.Site.Name) {
				changed[stamped.ID], r.Machines = true, append(r.Machines, stamped.TargetOf(&stamped.Machines[0]))
			}
		}
	}
	slices.SortFunc(r.Machines, Target.Compare)
	return r, r.conclude(in, pods, changed, homes)
}

func (r *Recovery) checkHost(in Input, survey inventory.Host) error {
	if survey.Facts == nil {
		return fmt.Errorf("%s; recover must read every host", survey.Problem)
	}
	own := Marker(in.Site.Name, in.Controller)
	for _, v := range survey.Pool.Volumes {
		if v.Name != own && strings.HasPrefix(v.Name, Marker(in.Site.Name, "")) {
			r.Rivals[survey.Name] = append(r.Rivals[survey.Name], v.Name)
		}
	}
	used := slices.ContainsFunc(survey.Domains, func(d inventory.Domain) bool { return d.Of(in.Site.Name) }) ||
		slices.ContainsFunc(in.Hosts, func(h HostRecord) bool { return h.Name == survey.Name })
	if used && !survey.Pool.Has(own) && r.Rivals[survey.Name] == nil {
		return errUnmarked
	}
	return nil
}

var errUnmarked = errors.New("its pool has no marker, so it is not the storage that its machines use; mount it, or correct the host's pool")

// readStamp returns the pod, with one machine, that a domain was last stamped with.
func readStamp(d inventory.Domain, host inventory.Host) (p Pod, err error) {
	if d.Stamp.Version > inventory.StampVersion {
		return p, fmt.Errorf("its metadata is version %d, and this vclab knows %d at most: upgrade vclab", d.Stamp.Version, inventory.StampVersion)
	}
	if err := json.Unmarshal([]byte(d.Stamp.Record), &p); err != nil || p.ID == "" || len(p.Machines) != 1 || p.Machines[0].UUID != d.UUID {
		return p, errors.New("its metadata is damaged; undefine it with virsh, which keeps its disk")
	}
	p.Host = host.Name
	return p, nil
}

// merge takes a stamp into the ledger's pods, unless it is one that this ledger wrote.
func merge(pods map[string]*Pod, stamped Pod, d inventory.Domain, site string) bool {
	m := stamped.Machines[0]
	old, hash := pods[stamped.ID], deriveID("", d.Stamp.Record)
	if old == nil {
		old = &Pod{}
	}
	at := slices.IndexFunc(old.Machines, func(o Machine) bool { return o.ID == m.ID })
	if at >= 0 && old.Host == stamped.Host && (old.Machines[at].Stamped == hash || old.stampHash(site, &old.Machines[at]) == hash) {
		return false
	}
	// How its guest stands is not known, so the next apply listens for it afresh.
	m.Progress = Progress{Built: true, Used: true, Primed: true, Defined: m.definitionHash(), Stamped: hash}
	stamped.Password, stamped.Machines = old.Password, slices.Clone(old.Machines)
	if at >= 0 {
		stamped.Machines[at] = m
	} else {
		stamped.Machines = append(stamped.Machines, m)
	}
	pods[stamped.ID] = &stamped
	return true
}

func (r *Recovery) conclude(in Input, pods map[string]*Pod, changed map[string]bool, homes map[string]string) error {
	present := func(p *Pod) bool {
		return homes[p.ID] != "" || slices.ContainsFunc(p.Machines, func(m Machine) bool { return in.Surveys[p.Host].Pool.Has(m.Disk) })
	}
	seats, disks := map[Target]*Pod{}, map[Orphan]bool{}
	for _, id := range slices.Sorted(maps.Keys(pods)) {
		p, other := pods[id], seats[pods[id].Target()]
		for i := range p.Machines {
			disks[Orphan{p.Host, p.Machines[i].Disk}] = true
		}
		if changed[id] {
			r.Pods = append(r.Pods, *p)
		}
		switch {
		case other == nil:
			seats[p.Target()] = p
		case !present(p):
			r.Superseded = append(r.Superseded, *p)
		case !present(other):
			r.Superseded, seats[p.Target()] = append(r.Superseded, *other), p
		default:
			return fmt.Errorf("%s has two pods, on %s and %s; find out which has the student's work, and move the other's disk aside and undefine it with virsh",
				p.Target(), other.Host, p.Host)
		}
	}
	for _, spec := range in.Site.Hosts {
		for _, v := range in.Surveys[spec.Name].Pool.Volumes {
			if o := (Orphan{spec.Name, v.Name}); strings.HasPrefix(v.Name, volumePrefix(in.Site.Name)) && strings.HasSuffix(v.Name, ".qcow2") && !disks[o] {
				r.Orphans = append(r.Orphans, o)
			}
		}
	}
	return nil
}
