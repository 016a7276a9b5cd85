package reconcile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"vclab/inventory"
)

// Recovery is what the hosts know and the ledger does not.
type Recovery struct {
	// Pods are the records to write. One that was not in the ledger has no Password.
	Pods []Pod
	// Machines names those that were missing from the ledger, or out of date in it.
	Machines []Target
	// Superseded are pods of which no host has anything, and that have been purged or whose seats have had a new pod since.
	Superseded []Pod
	// Markers has each host's present markers. Even this ledger's own must go: it may be a copy.
	Markers map[string][]string
	// Foreign is whether any of them is another ledger's.
	Foreign bool
	// Orphans are the site's disks that no domain accounts for. They are left alone.
	Orphans []Orphan
	// Fittings are likewise its seeds and UEFI variables, for which no seat is held.
	Fittings []Orphan
}

// Recover works out the ledger from the domains' stamps. It needs a survey of
// every host: the pods of a silent one would be created again.
func Recover(in Input) (Recovery, error) {
	r := Recovery{Markers: map[string][]string{}}
	pods, changed, homes := map[string]*Pod{}, map[string]bool{}, map[string]string{}
	for i := range in.Pods {
		pods[in.Pods[i].ID] = new(in.Pods[i].Clone())
	}
	v, daemons, found := newView(in), map[string]string{}, map[string]copies{}
	for _, spec := range in.Site.Hosts {
		if err := r.checkHost(in, in.Surveys[spec.Name]); err != nil {
			return r, fmt.Errorf("host %s: %w", spec.Name, err)
		}
	}
	for _, spec := range in.Site.Hosts {
		survey := in.Surveys[spec.Name]
		if first, twice := daemons[daemon(survey)]; twice {
			return r, fmt.Errorf("hosts %s and %s are the same host and pool; remove one from lab.toml", first, spec.Name)
		}
		daemons[daemon(survey)] = spec.Name
		for _, d := range survey.Domains {
			if !d.Of(in.Site.Name) {
				continue
			}
			stamped, err := readStamp(d, survey)
			if err != nil {
				return r, fmt.Errorf("host %s: domain %s: %w", spec.Name, d.Name, err)
			}
			if p := v.known[d.UUID]; p != nil && p.expects(spec.Name, d.UUID) && v.twins[p.ID] == "" && !v.overtaken[p.ID] && !r.Foreign {
				continue
			}
			if c := v.cycle(stamped.Lab); c != nil {
				// What it holds may be this session's work.
				open, _ := c.session(in.Now, time.Time{})
				stamped.Machines[0].Lease.Bell = open.Start
			}
			if found[stamped.ID] == nil {
				found[stamped.ID] = copies{}
			}
			found[stamped.ID][spec.Name] = append(found[stamped.ID][spec.Name], sighted{d, stamped, !survey.Pool.Has(stamped.Machines[0].Disk)})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(found)) {
		home, err := found[id].home()
		if err != nil {
			return r, err
		}
		homes[id] = home
		for _, s := range found[id].latest(home) {
			merged, err := r.merge(pods, s.pod, s.Domain, in.Surveys[home].Pool)
			if err != nil {
				return r, err
			}
			if merged || len(found[id]) > 1 {
				changed[id], r.Machines = true, append(r.Machines, s.pod.TargetOf(s.machine()))
			}
		}
		if changed[id] {
			found[id].reopen(pods[id])
		}
	}
	slices.SortFunc(r.Machines, Target.Compare)
	spareCopies(in, pods, changed)
	forgetGhosts(in, pods, changed)
	bequeath(in, pods, changed)
	suspectMirrors(in, pods, changed)
	return r, r.conclude(in, pods, changed, homes)
}

func (r *Recovery) checkHost(in Input, survey inventory.Host) error {
	if survey.Facts == nil {
		return fmt.Errorf("%s; recover must read every host", survey.Problem)
	}
	if survey.Sleep != "" {
		return fmt.Errorf("it is asleep, and recover must read every host; run vclab host wake %s", survey.Name)
	}
	own := Marker(in.Site.Name, in.Controller)
	for _, v := range survey.Pool.Volumes {
		if strings.HasPrefix(v.Name, Marker(in.Site.Name, "")) {
			r.Markers[survey.Name], r.Foreign = append(r.Markers[survey.Name], v.Name), r.Foreign || v.Name != own
		}
	}
	used := slices.ContainsFunc(survey.Domains, func(d inventory.Domain) bool { return d.Of(in.Site.Name) }) ||
		slices.ContainsFunc(in.Hosts, func(h HostRecord) bool { return h.Name == survey.Name })
	if used && r.Markers[survey.Name] == nil {
		return errUnmarked
	}
	return nil
}

var errUnmarked = errors.New("its pool has no marker, so it is not the storage that its machines use; mount it, or correct the host's pool")

// readStamp returns the pod, with one machine, that a domain was last stamped with.
func readStamp(d inventory.Domain, host inventory.Host) (p Pod, err error) {
	if err := d.Stamp.Check(); err != nil {
		return p, err
	}
	if err := json.Unmarshal([]byte(d.Stamp.Record), &p); err != nil || p.ID == "" || len(p.Machines) != 1 || p.Machines[0].UUID != d.UUID {
		return p, errors.New("its metadata is damaged; undefine it with virsh, which keeps its disk, and its seat is then held")
	}
	p.Host = host.Name
	return p, nil
}

// knows is whether the ledger's record of a pod is as new as a stamp. If another ledger has run the
// site since, the two have counted revisions separately, and only a record that says the same will do.
func (r *Recovery) knows(p *Pod, id string, s *inventory.Stamp) bool {
	m := p.ByID(id)
	return m != nil && m.Revision >= s.Revision && (!r.Foreign || p.Stamp(s.Site, m).Record == s.Record)
}

// merge takes a stamp into the ledger's pods, unless the ledger is as new.
func (r *Recovery) merge(pods map[string]*Pod, stamped Pod, d inventory.Domain, pool inventory.Pool) (bool, error) {
	m, old := stamped.Machines[0], cmp.Or(pods[stamped.ID], &Pod{})
	if old.Host == stamped.Host && r.knows(old, m.ID, d.Stamp) {
		return false, nil
	}
	if namesake := old.Machine(m.Name); namesake != nil && namesake.ID != m.ID && pool.Has(namesake.Disk) {
		return false, fmt.Errorf("%s has two disks on %s, %s and %s; move the one without the student's work out of the pool",
			stamped.TargetOf(&m), stamped.Host, namesake.Disk, m.Disk)
	}
	// How its guest stands is not known, so the next apply listens for it afresh.
	m.Progress = Progress{
		Built: true, Used: true, Primed: true, Defined: m.definitionHash(), Stamped: deriveID("", d.Stamp.Record), Revision: d.Stamp.Revision, Lease: m.Lease,
	}
	for _, data := range m.Hardware.Data {
		m.DataBuilt = append(m.DataBuilt, data.Name)
	}
	others := slices.DeleteFunc(slices.Clone(old.Machines), func(o Machine) bool { return o.ID == m.ID || o.Name == m.Name })
	stamped.Password, stamped.Machines = old.Password, slices.Concat(others, []Machine{m})
	pods[stamped.ID] = &stamped
	return true, nil
}

func (r *Recovery) conclude(in Input, pods map[string]*Pod, changed map[string]bool, homes map[string]string) error {
	present := func(p *Pod) bool {
		return homes[p.ID] != "" || slices.ContainsFunc(p.Machines, func(m Machine) bool { return in.Surveys[p.Host].Pool.Has(m.Disk) })
	}
	seats := map[Target]*Pod{}
	loans, taken := map[Target]bool{}, map[Target]bool{}
	for _, p := range pods {
		loans[p.Target()], taken[p.Target()] = loans[p.Target()] || p.Loan && present(p), true
	}
	var all []Pod
	for _, id := range slices.Sorted(maps.Keys(pods)) {
		changed[id] = pods[id].forgetPurged(in.Surveys) || changed[id]
		if p := pods[id]; p.Gone() || !present(p) && p.bare() && (!p.Live() || !in.asks(p.Target())) {
			r.Superseded = append(r.Superseded, *p)
			continue
		}
		if p := pods[id]; loans[p.Target()] && (!p.Loan || present(p) && seats[p.Target()] != nil && present(seats[p.Target()])) {
			// Its host was dead when it stepped aside, so its stamps do not say so. That can befall a loan too.
			p.For, p.Seat, p.Lent, changed[id] = p.Seat, alias(p, "original", func(t Target) bool { return taken[t] }), true, true
			taken[p.Target()] = true
		}
		p, other := pods[id], seats[pods[id].Target()]
		all = append(all, *p)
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
	all = slices.DeleteFunc(all, func(p Pod) bool {
		return slices.ContainsFunc(r.Superseded, func(o Pod) bool { return o.ID == p.ID })
	})
	r.Orphans, r.Fittings = findOrphans(in, all, isDisk), findOrphans(in, all, isFitting)
	visited := map[string][]string{}
	for _, o := range slices.Concat(r.Orphans, r.Fittings) {
		visited[o.pod()] = append(visited[o.pod()], o.Host)
	}
	for _, p := range all {
		if changed[p.ID] {
			for _, l := range p.resting() {
				visited[p.ID] = append(visited[p.ID], l.host)
			}
		}
		if p.retrace(visited[p.ID]) || changed[p.ID] {
			r.Pods = append(r.Pods, p)
		}
	}
	return nil
}
