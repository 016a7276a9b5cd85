package reconcile

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/placement"
)

// view is the Input, indexed, with the hosts' word weighed against the ledger.
type view struct {
	Input
	site    string
	labs    map[string]*Lab
	pods    map[Target]*Pod
	hosts   map[string]*hostView
	intents intents
	// lent has the pods that have stepped aside, by their seats.
	lent map[Target][]*Pod
	// renamed has the ids of the pods whose names here differ from the ledger's.
	renamed map[string]bool
	// swapping has what must become of machines, by id, before their disks can be swapped.
	swapping map[string]desire
	// These are made on first use.
	unknownDisks func() []Orphan
	promised     *placement.Cluster
	peak         *schedule
	clearances   map[string]time.Duration
	cycles       map[string]*cycle
	zone         *time.Location
	// fleet is a hash of the hosts' URIs.
	fleet string
	// trusted counts the hosts that are not in doubt.
	trusted int
	// known maps the UUID of each machine in the ledger to its pod.
	known map[string]*Pod
	// twins maps a pod's id to a host, not its home, that has one of its domains.
	twins map[string]string
	// overtaken has the ids of pods of which a host knows more than the ledger.
	overtaken map[string]bool
	// rival is set if another controller has claimed a host: nothing may be done.
	rival *Hold
	// outdated is set if a host has machines that the ledger lacks: nothing may be created.
	outdated *Hold
	// behind is set if a stamp proves that the ledger is old, and probation if it may be: nothing may be done.
	behind, probation bool
}

type hostView struct {
	lab.Host
	pool    inventory.Pool
	domains map[string]inventory.Domain // by UUID
	record  *HostRecord
	// doubt, if set, says why nothing is known of the host.
	doubt *Hold
	// These are the wishes about it that stand, if any do.
	drain, dead, wake Intent
	// sharers is made on first use.
	sharers []string
	// moving counts the pods on their way to or from it or being copied, and sending the machines whose memory it sends.
	moving, sending int
	// copying is the storage that this plan's copies will take.
	copying inventory.Bytes
}

func newView(in Input) *view {
	v := &view{
		Input: in, site: in.Site.Name, renamed: map[string]bool{}, lent: map[Target][]*Pod{}, swapping: map[string]desire{},
		labs: map[string]*Lab{}, pods: make(map[Target]*Pod, len(in.Pods)), hosts: map[string]*hostView{},
		known: make(map[string]*Pod, len(in.Pods)), twins: map[string]string{}, overtaken: map[string]bool{},
	}
	v.unknownDisks = sync.OnceValue(func() []Orphan { return findOrphans(v.Input, v.Pods, isDisk) })
	for i := range in.Labs {
		v.labs[in.Labs[i].Name] = &in.Labs[i]
	}
	for _, h := range in.Site.Hosts {
		v.hosts[h.Name] = &hostView{Host: h}
		v.fleet = deriveID(v.fleet, h.URI)
	}
	v.Pods = v.housed(in.Site)
	v.relabel()
	v.intents = indexIntents(v.Intents, in.Now)
	for i := range v.Pods {
		p := &v.Pods[i]
		v.pods[p.Target()] = p
		for j := range p.Machines {
			v.known[p.Machines[j].UUID] = p
		}
		if p.Lent {
			v.lent[p.seat()] = append(v.lent[p.seat()], p)
		}
		if p.Move != nil && in.Busy[p.ID] && !in.Ended[p.ID] {
			v.noteMove(p.Move)
		}
		if in.Busy[p.ID] && slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.Copying }) {
			v.hosts[p.Host].moving++
		}
	}
	for _, i := range v.intents[Target{}] {
		switch h := v.hosts[i.Host]; {
		case h == nil:
		case i.Wish == WishDrain:
			h.drain = i
		case i.Wish == WishDead:
			h.dead = i
		case i.Wish == WishAwake:
			h.wake = i
		}
	}
	for i, r := range in.Hosts {
		if h := v.hosts[r.Name]; h != nil {
			h.record = &in.Hosts[i]
		}
	}
	// Of two names for one daemon, the one that is already in use keeps it.
	daemons := map[string]string{}
	for _, claimed := range []bool{true, false} {
		for _, h := range in.Site.Hosts {
			if h := v.hosts[h.Name]; (h.record != nil) == claimed {
				v.weigh(h, in.Seen[h.Name], daemons)
			}
		}
	}
	v.vet()
	return v
}

func (v *view) weigh(h *hostView, seen inventory.Host, daemons map[string]string) {
	doubt := func(reason, remedy string) { h.doubt = &Hold{Host: h.Name, Reason: reason, Remedy: remedy} }
	if !seen.Answered {
		doubt(seen.Problem, "")
		return
	}
	if first, ok := daemons[daemon(seen)]; ok {
		doubt("it is the same host and pool as "+first, "remove one of the two from lab.toml")
		return
	}
	daemons[daemon(seen)] = h.Name
	v.findRival(h.Name, seen.Pool)
	if marker := Marker(v.site, v.Controller); h.record != nil && !seen.Pool.Has(marker) {
		doubt(fmt.Sprintf("pool %q lacks the marker %s, so it is not the storage that vclab has been using", h.Pool, marker),
			"mount the pool's file system and run virsh pool-refresh; or correct the host's uri and pool")
		return
	}
	v.trusted++
	h.pool = seen.Pool
	h.domains = make(map[string]inventory.Domain, len(seen.Domains))
	for _, d := range seen.Domains {
		h.domains[d.UUID] = d
		switch p := v.known[d.UUID]; {
		// A daemon that dies as it drops a finished migration resumes the old copy when it restarts. That is nobody's work.
		case p != nil && p.Host != h.Name && (!p.expects(h.Name, d.UUID) || d.Power == inventory.Running && d.Reason != inventory.Reverted && !p.doomed(h.Name)):
			v.twins[p.ID] = h.Name
		case d.Of(v.site) && d.Stamp.Check() != nil:
			v.noteNewer(h.Name, d)
		case p == nil && d.Of(v.site):
			v.noteOutdated(h.Name, "domain "+d.Name+" is this site's, but the state file does not know it")
		}
	}
	for _, d := range v.Surveys[h.Name].Domains {
		p := v.known[d.UUID]
		if d.Of(v.site) && d.Stamp.Check() != nil {
			v.noteNewer(h.Name, d)
		} else if p != nil && !v.Busy[p.ID] && d.Of(v.site) && slices.ContainsFunc(p.Machines, func(m Machine) bool { return m.UUID == d.UUID && m.Revision < d.Stamp.Revision }) {
			v.overtaken[p.ID], v.behind = true, true
			v.noteOutdated(h.Name, "domain "+d.Name+" has changed since the state file was written")
		}
	}
}

func (v *view) noteOutdated(host, sign string) {
	effect := "nothing will be created"
	if v.Unproven || v.behind {
		effect = nothingChanges
	}
	if v.outdated == nil {
		v.outdated = &Hold{
			Host: host, Reason: sign + "; " + effect,
			Remedy: "put the latest state folder back, or bring this one up to date with vclab recover",
		}
	}
}

// noteNewer outranks noteOutdated, whose remedy this release could not carry out.
func (v *view) noteNewer(host string, d inventory.Domain) {
	if p := v.known[d.UUID]; p != nil {
		v.overtaken[p.ID] = true
	}
	v.outdated = &Hold{
		Host: host, Reason: fmt.Sprintf("domain %s is left as it is, and nothing will be created; %v", d.Name, d.Stamp.Check()),
		Remedy: "install the release that last ran this site, or a later one",
	}
}

// daemon is the same for two names of one host and pool.
func daemon(h inventory.Host) string { return h.Hostname + " " + h.Pool.UUID }

func (v *view) findRival(host string, pool inventory.Pool) {
	prefix := Marker(v.site, "")
	if v.rival == nil && slices.ContainsFunc(pool.Prefixed(prefix), func(vol inventory.Volume) bool { return vol.Name != prefix+v.Controller }) {
		v.rival = &Hold{
			Host:   host,
			Reason: fmt.Sprintf("site %q is run from another state folder, or this one was lost; %s", v.site, nothingChanges),
			Remedy: "run vclab where that folder is, or take the site over with vclab recover; to set up a separate site, give this lab.toml another site name",
		}
	}
}

// unsure is whether lab.toml may say something of a lab that has not been accepted.
func (v *view) unsure(lab string) bool { return v.Invalid[lab] || v.Unread[lab] }

// domain returns what the pod's home host says of a machine. Its Power is
// Unknown if the host is in doubt or has no such domain.
func (v *view) domain(p *Pod, m *Machine) (d inventory.Domain, defined bool) {
	d, defined = v.hosts[p.Host].domains[m.UUID]
	return d, defined
}

// siteHolds lists what is wrong with the hosts, rather than with any pod.
func (v *view) siteHolds() []Hold {
	var holds []Hold
	for _, h := range v.Site.Hosts {
		switch h := v.hosts[h.Name]; {
		case h.dead.Wish == "" && h.doubt != nil:
			holds = append(holds, *h.doubt)
		case h.dead.Wish != "" && h.doubt == nil:
			holds = append(holds, Hold{
				Host: h.Name, Reason: "it was declared dead, and is back; nothing on it will start",
				Remedy: "vclab host restore " + h.Name + " gives each seat its own pod again, and keeps the loans in the trash",
			})
		}
	}
	switch {
	case v.rival != nil:
		holds = append(holds, *v.rival)
	case v.outdated != nil:
		holds = append(holds, *v.outdated)
	}
	return holds
}
