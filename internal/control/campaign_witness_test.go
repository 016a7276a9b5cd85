package control_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// witness checks the invariants by what the hosts hold, and by what people asked for. It plays the guests,
// which write a new record on each of their disks whenever their host has been changed, and first read the last.
type witness struct {
	site   *world
	shared bool // whether h1 and h2 have one store
	story  story

	violations []string
	records    int
	guests     map[string]*guest // by UUID
	kept       map[volumeID]*workDisk
	permits    []*permit
	stamps     map[string]reconcile.Pod // by their text
	// specs has the machines of each valid spec so far.
	specs []map[reconcile.Target]bool
	// unstamped has the UUIDs of the domains that a fault has taken away.
	unstamped map[string]bool
	// excused is what a ledger that was lost had yet to write on any domain.
	excused  map[string]bool
	termOver bool
}

type guest struct {
	seat reconcile.Target
	loan bool
	host string
	// volumes are the disks that it last ran on, and last is what it wrote on each.
	volumes, last []string
}

type volumeID struct {
	pool   string
	serial int
}

// workDisk is one that a guest has written to, or a snapshot's.
type workDisk struct{ volume, uuid, text string }

// permit is a request that lets something become of a machine, once.
type permit struct {
	reconcile.Intent
	// uuid and volume are what a purge may take, and gives is what a swap may put on a disk.
	uuid, volume string
	gives        []string
	// over is set once the request no longer stands. It is then spent on any guest that is seen running.
	over  bool
	spent map[string]bool
}

// archived is what every import holds.
const archived = "from an archive"

var (
	mail  = inventory.Domain{Name: "mail", UUID: "foreign", Power: inventory.Running, CPUs: 2, Memory: 3 * inventory.GiB}
	clone = inventory.Domain{Name: "clone", UUID: "clone", Stamp: &inventory.Stamp{Version: 1, Site: "default", UUID: "original", Lab: "a", Seat: "s1", Machine: "main"}}
)

func newWitness(w *world, shared bool) *witness {
	w.hosts["h1"].AddDomain(clone)
	w.hosts["h3"].AddDomain(mail)
	w.hosts["h3"].AddVolume(inventory.Volume{Name: "mail.img", Capacity: inventory.GiB, Allocation: inventory.GiB})
	return &witness{
		site: w, shared: shared, guests: map[string]*guest{}, kept: map[volumeID]*workDisk{}, stamps: map[string]reconcile.Pod{},
		unstamped: map[string]bool{}, excused: map[string]bool{},
	}
}

func (w *witness) note(format string, args ...any) { fmt.Fprintf(&w.story, format+"\n", args...) }

func (w *witness) violate(invariant int, format string, args ...any) {
	if text := fmt.Sprintf("invariant %d: ", invariant) + fmt.Sprintf(format, args...); len(w.violations) < 5 && !slices.Contains(w.violations, text) {
		w.violations = append(w.violations, text)
		w.note("VIOLATION %s", text)
	}
}

func (w *witness) pool(host string) string {
	if w.shared && host == "h2" {
		return "h1"
	}
	return host
}

// seatOf leaves out the alias that a loan, or the pod that it stands in for, may have.
func seatOf(t reconcile.Target) reconcile.Target {
	t.Seat, _, _ = strings.Cut(t.Seat, ".")
	return t
}

func (w *witness) stamped(d inventory.Domain) reconcile.Pod {
	p, ok := w.stamps[d.Stamp.Record]
	if !ok {
		w.site.must(json.Unmarshal([]byte(d.Stamp.Record), &p))
		w.stamps[d.Stamp.Record] = p
	}
	return p
}

func (w *witness) wanted(t reconcile.Target) bool { return w.specs[len(w.specs)-1][t] }

// dropped is whether some valid spec has lacked a machine that an earlier one had.
func (w *witness) dropped(t reconcile.Target) bool {
	first := slices.IndexFunc(w.specs, func(s map[reconcile.Target]bool) bool { return s[t] })
	return slices.ContainsFunc(w.specs[first+1:], func(s map[reconcile.Target]bool) bool { return !s[t] })
}

// permit takes in a request, with the disks that its author saw listed.
func (w *witness) permit(i reconcile.Intent, listed *reconcile.Records) {
	p := &permit{Intent: i, spent: map[string]bool{}}
	for _, pod := range listed.Pods {
		for _, m := range pod.Machines {
			if !i.Target.Covers(pod.TargetOf(&m)) {
				continue
			}
			p.uuid = m.UUID
			for _, r := range m.Left {
				if i.Name != "" && (r.ID == i.Name || r.Snapshot == i.Name) {
					v, _ := w.site.hosts[r.Host].Volume(r.Disk)
					p.volume, p.gives = r.Disk, append(p.gives, string(v.Data))
				}
			}
		}
	}
	w.permits = append(w.permits, p)
}

func (w *witness) permitted(uuid string, allows func(*permit) bool) *permit {
	if i := slices.IndexFunc(w.permits, func(p *permit) bool { return !p.spent[uuid] && allows(p) }); i >= 0 {
		return w.permits[i]
	}
	return nil
}

func (w *witness) doomed(d *workDisk) bool {
	return w.permitted(d.uuid, func(p *permit) bool {
		return p.Wish == reconcile.WishPurge && p.uuid == d.uuid || p.Wish == reconcile.WishPurgeDisk && p.volume == d.volume
	}) != nil
}

// watch looks at a host that has just been changed.
func (w *witness) watch(host string) {
	var memory inventory.Bytes
	for _, d := range w.site.hosts[host].Domains() {
		if d.Power.Active() {
			memory += d.Memory
		}
		if !d.Of("default") {
			continue
		}
		w.meet(d.Domain)
		for _, name := range w.site.names {
			if name == host || d.Power != inventory.Running {
				continue
			}
			if other, _ := w.site.hosts[name].Domain(d.UUID); other.Power == inventory.Running {
				w.violate(2, "%s runs on both %s and %s", d.Name, host, name)
			}
		}
	}
	if memory > hostMemory {
		w.violate(5, "%s runs %s", host, memory)
	}
	w.site.hosts[host].Work(func(d inventory.Domain, disks []hypervisortest.Volume) { w.work(host, d, disks) })
}

// meet makes sure that a machine which is new is not a blank twin.
func (w *witness) meet(d inventory.Domain) *guest {
	if g := w.guests[d.UUID]; g != nil {
		return g
	}
	g := &guest{seat: seatOf(reconcile.Target{Lab: d.Stamp.Lab, Seat: d.Stamp.Seat, Machine: d.Stamp.Machine}), loan: w.stamped(d).Loan}
	if g.loan && !slices.ContainsFunc(w.permits, func(p *permit) bool { return p.Wish == reconcile.WishDead }) {
		w.violate(2, "%s was lent a pod unasked", g.seat)
	}
	for _, k := range w.kept {
		if old := w.guests[k.uuid]; old.seat == g.seat && !old.loan && !g.loan && !w.doomed(k) {
			w.violate(2, "%s was created again as %s, although its work is on %s", g.seat, d.Name, k.volume)
		}
	}
	w.guests[d.UUID] = g
	return g
}

// work is a moment in the life of a guest that is running.
func (w *witness) work(host string, d inventory.Domain, disks []hypervisortest.Volume) {
	g, disposable := w.meet(d), w.stamped(d).Disposable
	if g.host != "" && g.host != host && w.permitted(d.UUID, func(p *permit) bool { return p.Host != "" && seatOf(p.Target).Covers(g.seat) }) == nil {
		w.violate(8, "%s went from %s to %s unasked", g.seat, g.host, host)
	}
	g.host, g.last = host, append(g.last, make([]string, max(len(disks)-len(g.last), 0))...)
	var used []*permit
	g.volumes = g.volumes[:0]
	for i := range disks {
		v := &disks[i]
		if text := string(v.Data); v.Serial == 0 {
			w.violate(1, "a disk of %s was destroyed under it", d.Name)
		} else if text != g.last[i] && (!disposable || text != "") {
			p := w.permitted(d.UUID, func(p *permit) bool { return p.swaps(g.seat, i, text) })
			if used = append(used, p); p == nil {
				w.violate(1, "%s finds %q on %s, where it wrote %q", d.Name, text, v.Name, g.last[i])
			}
		}
		w.records++
		g.volumes = append(g.volumes, v.Name)
		g.last[i] = fmt.Sprint(g.seat, " record ", w.records)
		if v.Data = []byte(g.last[i]); !disposable && v.Serial != 0 {
			w.kept[volumeID{w.pool(host), v.Serial}] = &workDisk{v.Name, d.UUID, g.last[i]}
		}
	}
	for _, p := range w.permits {
		inUse := slices.ContainsFunc(disks, func(v hypervisortest.Volume) bool { return v.Name == p.volume })
		if slices.Contains(used, p) || p.over && (p.Wish != reconcile.WishPurgeDisk || inUse) {
			p.spent[d.UUID] = true
		}
	}
}

// swaps is whether the request accounts for a text on one of a machine's disks. A reset spares the work disk.
func (p *permit) swaps(seat reconcile.Target, disk int, text string) bool {
	switch {
	case !p.Wish.Swaps() || !seatOf(p.Target).Covers(seat):
		return false
	case p.Wish == reconcile.WishReset:
		return disk == 0 && text == ""
	case p.Wish == reconcile.WishImport:
		return disk == 0 && text == archived
	case p.Wish == reconcile.WishUndo:
		return text == "" || text == archived || strings.HasPrefix(text, seat.String()+" ")
	}
	return slices.Contains(p.gives, text)
}

// inspect looks at everything, between commands. Of the ledger it uses only the requests that stand, and the promises.
func (w *witness) inspect(ledger *reconcile.Records, promisedLabs []string) {
	for _, p := range w.permits {
		p.over = p.over || !slices.ContainsFunc(ledger.Intents, func(i reconcile.Intent) bool { return i.ID == p.ID && i.Wish == p.Wish }) &&
			// A move that has begun is completed or reversed, whatever becomes of its request.
			(p.Host == "" || !slices.ContainsFunc(ledger.Pods, func(pod reconcile.Pod) bool { return pod.Move != nil }))
	}
	all := w.site.domains("")
	for _, name := range w.site.names {
		w.watch(name)
	}
	for _, d := range all {
		w.checkStamp(d)
	}
	w.checkDisks()
	w.checkIsolation(all)
	w.checkStrangers()
	for _, text := range w.overpromised(ledger.Pods, promisedLabs) {
		w.violate(5, "%s", text)
	}
}

func (w *witness) checkStamp(d placed) {
	p, g := w.stamped(d.Domain.Domain), w.guests[d.UUID]
	if !d.Stamp.Retired.IsZero() && !g.loan && !w.dropped(g.seat) {
		w.violate(6, "%s was retired, although every valid spec has it", d.target)
	}
	for _, r := range p.Machines[0].Left {
		v, there := w.site.hosts[r.Host].Volume(r.Disk)
		if id := (volumeID{w.pool(r.Host), v.Serial}); there && r.Snapshot != "" && w.kept[id] == nil && !p.Disposable {
			w.kept[id] = &workDisk{v.Name, d.UUID, string(v.Data)}
		}
	}
}

// checkDisks is invariant 1: each disk that holds work is still there, as it was left, on its base.
func (w *witness) checkDisks() {
	for id, k := range w.kept {
		host := w.site.hosts[id.pool]
		v, _ := host.Volume(k.volume)
		_, based := host.Volume(cmp.Or(v.Base, k.volume))
		switch {
		case v.Serial != id.serial && w.doomed(k):
			delete(w.kept, id)
		case v.Serial != id.serial:
			w.violate(1, "%s was lost from %s", k.volume, id.pool)
		case string(v.Data) != k.text:
			w.violate(1, "%s holds %q, not %q", k.volume, v.Data, k.text)
		case !based:
			w.violate(1, "the base of %s is gone", k.volume)
		}
	}
}

// checkIsolation is invariant 7, as far as it is the controller's: what the filters do is tested on real hosts.
func (w *witness) checkIsolation(all []placed) {
	for _, d := range all {
		if d.Power != inventory.Running {
			continue
		}
		filters := d.host.Filters()
		for _, nic := range d.Machine.NICs {
			i := slices.IndexFunc(filters, func(f hypervisor.NIC) bool { return f.Filter == nic.Filter && f.MAC == nic.MAC })
			if i < 0 {
				w.violate(7, "a card of %s has no filter", d.target)
				continue
			}
			private := !nic.Address.IsValid()
			if !private && !slices.Contains(filters[i].Hosts, netip.MustParseAddr("192.0.2.1")) {
				w.violate(7, "%s may reach its host", d.target)
			}
			for j := range all {
				other := &all[j]
				if other.on == d.on && other.Power == inventory.Running && w.stamped(other.Domain.Domain).ID != w.stamped(d.Domain.Domain).ID && slices.ContainsFunc(other.Machine.NICs, func(o hypervisor.NIC) bool {
					return o.Network.Name == nic.Network.Name && (private || o.Address == nic.Address) || slices.Contains(filters[i].Peers, hypervisor.Peer{MAC: o.MAC, Address: o.Address})
				}) {
					w.violate(7, "%s can reach %s, or has its address", d.target, other.target)
				}
			}
		}
	}
}

// checkStrangers is invariant 4. Only a power cut ends the mail server's first run.
func (w *witness) checkStrangers() {
	m, _ := w.site.hosts["h3"].Domain(mail.UUID)
	twin, _ := w.site.hosts["h1"].Domain(clone.UUID)
	_, disk := w.site.hosts["h3"].Volume("mail.img")
	if !disk || m.Stamp != nil || m.Reason != "" || m.Run != 1 && m.Power != inventory.Off || twin.Power != inventory.Off || !reflect.DeepEqual(twin.Stamp, clone.Stamp) {
		w.violate(4, "somebody else's domain or disk was touched")
	}
}

// overpromised describes each host that breaks invariant 5.
func (w *witness) overpromised(pods []reconcile.Pod, promisedLabs []string) (hosts []string) {
	memory, storage := map[string]inventory.Bytes{"h3": mail.Memory}, map[string]inventory.Bytes{"h3": inventory.GiB}
	for _, p := range pods {
		for _, m := range p.Machines {
			if m.Live() && slices.Contains(promisedLabs, p.Lab) {
				memory[p.Host] += m.Hardware.Size.Memory
			}
			storage[p.Host] += m.Hardware.Size.Memory + m.Hardware.Size.Disk
			for _, d := range m.Hardware.Data {
				storage[p.Host] += d.Size
			}
		}
	}
	for _, name := range w.site.names {
		if memory[name] > hostMemory || storage[name] > hostStorage {
			hosts = append(hosts, fmt.Sprintf("%s has promised %s of memory and %s of storage", name, memory[name], storage[name]))
		}
	}
	return hosts
}

// checkUnchanged is invariant 6, for a lab whose input is bad.
func (w *witness) checkUnchanged(lab string, before, after []reconcile.Lab) {
	other := func(l reconcile.Lab) bool { return l.Name != lab }
	before, after = slices.DeleteFunc(slices.Clone(before), other), slices.DeleteFunc(slices.Clone(after), other)
	if len(before)+len(after) > 0 && !reflect.DeepEqual(before, after) {
		w.violate(6, "a bad file changed lab %s", lab)
	}
}

// noteUnstamped notes the domains that a fault takes away, with their metadata. One that has only just arrived goes when it stops.
func (w *witness) noteUnstamped(host string, fault func()) {
	before := w.site.hosts[host].Domains()
	fault()
	for _, d := range before {
		if _, there := w.site.hosts[host].Domain(d.UUID); !there {
			w.unstamped[d.UUID] = true
		}
	}
}

func (w *witness) lostADomain(pod string) bool {
	for uuid := range w.unstamped {
		if g := w.guests[uuid]; g != nil && seatOf(w.site.target(pod)).Covers(g.seat) {
			return true
		}
	}
	return false
}

// setAside does as recover advises with the disks that it cannot place. One may hold work only if a fault took its domain too.
func (w *witness) setAside(orphans []reconcile.Orphan) {
	for uuid, g := range w.guests {
		if w.unstamped[uuid] {
			g.host = "" // its old copy may be all that is left
		}
	}
	for _, o := range orphans {
		v, _ := w.site.hosts[o.Host].Volume(o.Volume)
		id := volumeID{w.pool(o.Host), v.Serial}
		if k := w.kept[id]; k != nil && !w.unstamped[k.uuid] && !w.doomed(k) {
			w.violate(4, "recover does not know whose %s is", o.Volume)
		}
		for uuid := range w.unstamped {
			if g := w.guests[uuid]; g != nil && slices.Contains(g.volumes, o.Volume) {
				// The admin has its latest work in hand, and the machine may carry on from an earlier disk.
				w.permits = append(w.permits, &permit{Intent: reconcile.Intent{Wish: reconcile.WishUndo, Target: g.seat}, spent: map[string]bool{}})
			}
		}
		w.note("%s is taken out of the pool of %s", o.Volume, o.Host)
		delete(w.kept, id)
		w.site.hosts[o.Host].RemoveVolume(o.Volume)
	}
}

func (w *witness) excuse(things []string) {
	for _, thing := range things {
		w.excused[thing] = true
	}
}
