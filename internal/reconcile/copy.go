package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/placement"
)

// Copies are disks that were made for a request, and last only as long as it does. Their tags are a stored format.
type Copies struct {
	Intent int64     `json:"intent"`
	Disks  []Remnant `json:"disks"`
}

// Parcel is a machine's part of an archive. Its tags are a stored format.
type Parcel struct {
	Disks []ParcelDisk `json:"disks"`
}

// ParcelDisk is a disk with no base. Its Remnant has Data and Size, or else Size, Instance, Ready and an Image with no Disk.
type ParcelDisk struct {
	Remnant
	File image.File `json:"file"`
	// Variables are those that it boots with under UEFI. They must be for secure boot if, and only if, the machine has that.
	Variables image.File `json:"variables,omitzero"`
}

// Copy is a disk that a task makes on its pod's host.
type Copy struct {
	Machine string
	// From has no Host if the source is in an archive.
	From ParcelDisk
	To   Remnant
	// InUse is set if a guest is writing to the source.
	InUse bool
	For   Intent
}

// copies plans the copying of disks that a pod is asked for, and says whether there is any.
func (pl *planner) copies(p *Pod) bool {
	t := Task{Pod: p.Clone(), Others: []string{p.Host}}
	for _, gather := range []func(*Task, *Machine){pl.fetch, pl.snapshot, pl.still, pl.fetchSnapshots} {
		if len(t.Copies) > 0 {
			break
		}
		for i := range t.Pod.Machines {
			if m := &t.Pod.Machines[i]; !m.Purging {
				gather(&t, m)
			}
		}
	}
	if len(t.Copies) == 0 {
		return false
	}
	if pl.leaveOpen(p.Target()); !pl.surveyed(pl.hosts[p.Host].Host) || !pl.hasSlot(p.Host) {
		return true
	}
	if h := cmp.Or(pl.uncopyable(&t), pl.reserveCopies(&t)); h != nil {
		h.Target, h.Host = p.Target(), p.Host
		pl.hold(*h)
		// Snapshots that cannot follow it here may follow it to its next host.
		return t.Copies[0].For.ID != 0
	}
	for _, c := range t.Copies {
		if from := c.From.Host; from != "" && !slices.Contains(t.Others, from) {
			t.Others = append(t.Others, from)
		}
	}
	pl.hosts[p.Host].moving++
	t.step(CopyDisks, "")
	pl.add(&t)
	return true
}

// copy adds disks of one machine to a task. Until the copies are whole they are scrap, which the next task removes.
func (pl *planner) copy(t *Task, m *Machine, wish Intent, disks []ParcelDisk, change func(*Remnant)) {
	p := &t.Pod
	disk, seed := pl.unusedVolumes(p, m, p.Host)
	d, _ := pl.domain(p, m)
	for _, from := range disks {
		to := from.at(p.Host, disk)
		if from.Data != "" {
			to = from.at(p.Host, dataVolume(seed, from.Data))
		} else if from.Seed != "" || from.Host == "" {
			to.Seed = seed
		}
		change(&to)
		detached := slices.ContainsFunc(m.Hardware.Data, func(d DataDisk) bool { return d.Name == from.Data && d.Detached })
		inUse := d.Power.Active() && from.Host == p.Host && slices.Contains(m.Disks(), from.Disk) && !detached
		t.Copies = append(t.Copies, Copy{m.Name, from, to, inUse, wish})
		m.Scrap, m.Copying = append(slices.Clip(m.Scrap), m.VolumesOf(to)...), true
	}
}

func onHosts(disks []Remnant) (all []ParcelDisk) {
	for _, r := range disks {
		all = append(all, ParcelDisk{Remnant: r})
	}
	return all
}

// fetch copies the disks that a swap is to give a machine.
func (pl *planner) fetch(t *Task, m *Machine) {
	wish := pl.swapWish(&t.Pod, m)
	if _, ready := m.incoming(&t.Pod, wish); wish.ID == 0 || ready || m.Next != nil || pl.unswappable(&t.Pod, m, wish).Reason != "" {
		return
	}
	disks := onHosts(m.sources(wish))
	if wish.Wish == WishImport {
		disks = wish.Parcel.Disks
	}
	pl.copy(t, m, wish, disks, func(r *Remnant) {
		// Another machine has other cards, and cloud-init sets those up only for a new instance.
		if r.Instance != "" && !strings.HasPrefix(r.Instance, m.ID) {
			r.Instance = m.instance(m.Named)
		}
	})
}

// still copies a machine's disks, each with its base, for a verb to read.
func (pl *planner) still(t *Task, m *Machine) {
	p := &t.Pod
	wish := pl.intents.latest(p.TargetOf(m), func(i Intent) bool { return i.Wish == WishStill })
	if wish.ID == 0 || wish.Settled || !p.InStill(m, wish.Target) || m.Still != nil && m.Still.Intent == wish.ID {
		return
	}
	pl.copy(t, m, wish, onHosts(m.Present(p.Host, pl.Now)), func(r *Remnant) {
		// Should the ledger be lost, the name must not pass for a student's only disk.
		*r = r.at(r.Host, r.Disk+".copy")
		r.Image.Disk, r.Image.Format = image.File{}, ""
	})
}

// InStill is whether a machine is copied for a target. One in the trash is, unless its pod has others that are not.
func (p *Pod) InStill(m *Machine, t Target) bool {
	return m.Built && !m.Purging && t.Covers(p.TargetOf(m)) && (m.Live() || !p.Live() || t.Machine != "")
}

// unreadable says why a disk cannot be had, if it cannot.
func (v *view) unreadable(r Remnant) string {
	switch from := v.hosts[r.Host]; {
	case from == nil || from.doubt != nil:
		return "its host " + r.Host + " does not answer"
	case !from.pool.Has(r.Disk):
		return "it is gone from the pool of " + r.Host
	}
	return ""
}

func (pl *planner) uncopyable(t *Task) *Hold {
	home := pl.hosts[t.Pod.Host]
	for _, c := range t.Copies {
		m := t.Pod.Machine(c.Machine)
		switch d, _ := pl.domain(&t.Pod, m); {
		case c.From.Host == "":
		case pl.unreadable(c.From.Remnant) != "":
			return &Hold{Reason: fmt.Sprintf("disk %s cannot be copied: %s", c.From.Disk, pl.unreadable(c.From.Remnant))}
		case c.InUse && d.Power == inventory.Paused:
			return new(paused(&t.Pod, m, d))
		case c.InUse && !pl.Surveys[home.Name].Facts.Can(inventory.MigrateDisks):
			return &Hold{Reason: home.Name + " cannot " + string(inventory.MigrateDisks), Remedy: "vclab stop it first, with or without --save"}
		case c.From.Host != home.Name:
			if _, err := lab.Route(pl.hosts[c.From.Host].Host, home.Host); err != nil {
				return &Hold{Reason: fmt.Sprintf("disk %s cannot be copied: %s", c.From.ID, err)}
			}
		}
	}
	return nil
}

// stillSpare is what a Still must leave free in the pool, for the guests' disks to grow in the meantime.
const stillSpare = 256 * inventory.MiB

// reserveCopies books the storage for a task's copies. Those that stay take it from what may be promised;
// a Still is soon gone, and needs it only to be free, so that a full site can be backed up.
func (pl *planner) reserveCopies(t *Task) *Hold {
	host := t.Pod.Host
	request := placement.Pod{Home: host}
	for _, c := range t.Copies {
		size := c.From.File.Size + pl.Surveys[c.From.Host].Pool.Volume(c.From.Disk).Allocation
		if c.For.Wish == WishStill {
			size = min(size+c.From.Image.VirtualSize, c.From.Size)
		}
		request.Demand.Disk, request.Files = request.Demand.Disk+size, files(c.To.Files(), request.Files)
	}
	const remedy = "vclab purge empties the trash"
	if h := pl.hosts[host]; t.Copies[0].For.Wish == WishStill {
		if free := pl.Surveys[host].Pool.Available - h.copying; free < request.Demand.Disk+stillSpare {
			return &Hold{Reason: fmt.Sprintf("a copy of its disks may take %s, and its pool has %s free", request.Demand.Disk, max(free, 0)), Remedy: remedy}
		}
	} else if refusal := pl.promises().Refuses(request); refusal != nil {
		return &Hold{Reason: "its host has no room for a copy of its disks", Refusal: refusal, Remedy: remedy}
	} else {
		pl.promises().Add(host, request)
	}
	pl.hosts[host].copying += request.Demand.Disk
	return nil
}

// Copied takes in a task's copies, all at once, when they are whole.
func (p *Pod) Copied(copies []Copy) {
	for _, c := range copies {
		m := p.Machine(c.Machine)
		m.Scrap = slices.DeleteFunc(slices.Clone(m.Scrap), func(v string) bool { return slices.Contains(m.VolumesOf(c.To), v) })
		m.Copying, m.Generation = false, m.Named
		add := func(set *Copies) *Copies {
			if set == nil || set.Intent != c.For.ID {
				if set != nil {
					p.scrap(m, set.Disks...)
				}
				set = &Copies{}
			}
			return &Copies{c.For.ID, append(slices.Clip(set.Disks), c.To)}
		}
		if c.For.Wish != WishStill {
			c.To.Version = ""
		}
		switch c.For.Wish {
		case "":
			old := c.From.Remnant
			old.Snapshot, old.Retired = "", p.Moved.At
			m.forget(old.ID)
			m.leave(old, c.To)
		case WishSnapshot:
			m.leave(c.To)
		case WishStill:
			m.Still = add(m.Still)
		default:
			m.Next = add(m.Next)
		}
	}
}

// keepsakes is the storage that the disks which a pod is not using take on a host.
func (v *view) keepsakes(p *Pod, host string, counts func(Remnant) bool) (size inventory.Bytes) {
	for i := range p.Machines {
		m := &p.Machines[i]
		for _, r := range slices.Concat(m.Left, m.Next.disks()) {
			if r.Host == host && counts(r) {
				size += v.Surveys[host].Pool.Volume(r.Disk).Allocation
			}
		}
	}
	return size
}

func (c *Copies) disks() []Remnant {
	if c == nil {
		return nil
	}
	return c.Disks
}
