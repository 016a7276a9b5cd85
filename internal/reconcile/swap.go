package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
)

// A swap gives a machine other disks: blank ones, ones from the trash, or copies of a snapshot
// or an archive. Copies are made first, while the guest runs on. Then the machine is turned off,
// and one write to the ledger changes the disks and retires the old ones.

// swapWish returns the oldest swap that the machine has yet to make, or the zero Intent.
func (v *view) swapWish(p *Pod, m *Machine) Intent {
	if m.Purging {
		return Intent{}
	}
	return v.intents.oldest(p.TargetOf(m), func(i Intent) bool {
		return i.Wish.Swaps() && !i.Settled && i.ID > m.Fetched && (m.Live() || i.Wish == WishRestoreDisk)
	})
}

// sources returns the remnants that a swap is to bring back. A reset and an import have none.
func (m *Machine) sources(wish Intent) []Remnant {
	switch wish.Wish {
	case WishRevert:
		return m.Snapshot(wish.Name)
	case WishUndo:
		return m.Replaced()
	case WishRestoreDisk:
		return m.left(func(r Remnant) bool { return r.ID == wish.Name })
	}
	return nil
}

// incoming returns the disks that a swap is to give the machine, and whether they are all on its host and may be written to.
func (m *Machine) incoming(p *Pod, wish Intent) (disks []Remnant, ready bool) {
	if m.Next != nil && m.Next.Intent == wish.ID {
		return m.Next.Disks, true
	}
	disks = m.sources(wish)
	return disks, wish.Wish != WishImport && !slices.ContainsFunc(disks, func(r Remnant) bool { return r.Host != p.Host || !r.Trashed() || !m.owns(r) })
}

// swaps makes the swaps of the machines that are off, and sees to the others' being turned off.
func (pl *planner) swaps(t *Task, old *Pod) {
	p := &t.Pod
	for i := range p.Machines {
		m := &p.Machines[i]
		wish := pl.swapWish(p, m)
		if wish.ID == 0 {
			continue
		}
		pl.leaveOpen(p.Target())
		d, defined := pl.domain(p, m)
		disks, ready := m.incoming(p, wish)
		switch h := pl.unswappable(p, m, wish); {
		case h.Reason != "":
			h.Target, h.Host = p.TargetOf(m), p.Host
			pl.hold(h)
		case ready && len(disks) == 0 && wish.Wish != WishReset:
			// Only others of its pod have disks to get back, so it keeps its memory.
			m.Fetched = wish.ID
			t.change(Amend, m.Name)
		case !ready, !defined && m.Defined != "" && m.missing(pl.hosts[p.Host].pool) == "":
		case !defined || d.Power == inventory.Off:
			t.change(pl.swap(p, m, wish, disks), m.Name)
		default:
			// Nobody's guest is stopped for a swap that would then be refused.
			trial := Task{Pod: p.Clone()}
			pl.swap(&trial.Pod, &trial.Pod.Machines[i], wish, disks)
			if _, fits := pl.fits(&trial, old); fits {
				pl.swapping[m.ID] = clearance(m, d, wish)
			}
		}
	}
}

func (pl *planner) unswappable(p *Pod, m *Machine, wish Intent) Hold {
	d, _ := pl.domain(p, m)
	force := "give it up with --force"
	switch {
	case wish.Wish == WishReset && (!pl.wanted(p, m) || pl.Invalid[p.Lab]):
		return Hold{Reason: "it is not reset, because lab.toml does not say what image it should have", Remedy: "see vclab validate"}
	case wish.Wish == WishRestoreDisk && d.Power == inventory.Saved:
		return Hold{Reason: "disk " + wish.Name + " cannot be restored: the machine has saved memory, which belongs with its present disk", Remedy: "vclab start, then vclab stop; or vclab stop --force"}
	case wish.Wish == WishRestoreDisk && d.Power.Active():
		return Hold{Reason: "disk " + wish.Name + " cannot be restored: the machine is running", Remedy: "vclab stop " + p.TargetOf(m).String()}
	case held(m, d) && !wish.Force:
		return Hold{Reason: "it is paused, and its memory may hold what it has yet to write", Remedy: "vclab start; or " + force}
	}
	if i := slices.IndexFunc(m.sources(wish), func(r Remnant) bool { return pl.unreadable(r) != "" }); i >= 0 && m.Next == nil {
		r := m.sources(wish)[i]
		return Hold{Reason: "disk " + r.ID + " cannot be restored: " + pl.unreadable(r)}
	}
	return Hold{}
}

// clearance says how a machine is to get off its disks with all that it has written on them.
func clearance(m *Machine, d inventory.Domain, wish Intent) desire {
	switch {
	case wish.Force, d.Power == inventory.Saved && m.Boot.Flushed:
		return desire{wish: WishPowerOff, errand: true}
	case d.Power == inventory.Saved:
		return desire{wish: WishStart, cause: Visit, arrived: wish.At, errand: true}
	}
	return desire{wish: wishQuit, errand: true}
}

// swap changes the record of a machine that is off.
func (pl *planner) swap(p *Pod, m *Machine, wish Intent, disks []Remnant) Action {
	m.Fetched = wish.ID
	before := *m
	if wish.Wish == WishReset {
		l := pl.labs[p.Lab]
		pl.blank(p, m, l.machine(m.Name))
		m.Resets = append(slices.DeleteFunc(slices.Clone(m.Resets), func(at time.Time) bool { return pl.Now.Sub(at) > 24*time.Hour }), wish.At)
	}
	for _, r := range disks {
		m.forget(r.ID)
		m.take(r)
	}
	// A disposable machine's disk that counted as used would be destroyed before anybody had seen it.
	m.Used = m.Used && (!p.Disposable || m.Disk == before.Disk)
	for i, r := range m.Left {
		if wish.Wish == WishUndo && slices.Contains(before.Replaced(), r) {
			// It was copied from another host, and must not be undone a second time.
			m.Left = slices.Clone(m.Left)
			m.Left[i].Discarded = WishUndo
		}
	}
	m.retire(&before, p.Host, wish, wish.Wish == WishReset && !pl.own(p, wish))
	m.Next, m.Defined, m.Generation = nil, "", max(m.Named, m.Generation)
	m.Boot = Boot{}
	if before.Boot.Cause != Visit {
		// Its times count from the request, and it starts even in a lab that is paused.
		m.Boot.Requested = wish.At
	}
	return swapActions[wish.Wish]
}

var swapActions = map[Wish]Action{WishReset: Reset, WishUndo: RestoreDisk, WishRestoreDisk: RestoreDisk, WishRevert: Revert, WishImport: Import}

// blank puts a machine back on its lab's present image, with blank data disks but for those that are to be kept.
func (pl *planner) blank(p *Pod, m *Machine, spec lab.Machine) {
	kept := slices.DeleteFunc(slices.Clone(m.Hardware.Data), func(d DataDisk) bool {
		i := slices.IndexFunc(spec.Data, func(o lab.DataDisk) bool { return o.Name == d.Name })
		return !m.Made(d) || i >= 0 && !spec.Data[i].Keep
	})
	m.Image, m.Ready = pl.labs[p.Lab].image(spec.Image.Name), spec.Image.Ready
	m.Built, m.Used, m.Defined = false, false, ""
	m.Primed = m.Primed && p.Disposable
	m.Hardware.Size.Disk = max(m.Hardware.Size.Disk, m.Image.VirtualSize)
	// A ledger since lost may have left a volume of the next name.
	for m.newDisk(pl.site, p); pl.hosts[p.Host].pool.Has(m.Disk); {
		m.newDisk(pl.site, p)
	}
	for _, d := range kept {
		m.take(d.remnant(p.Host, pl.Now))
	}
}

// take makes a volume on the machine's host one of its disks.
func (m *Machine) take(r Remnant) {
	if r.Data == "" {
		m.Disk, m.Image, m.Built, m.Used, m.Primed = r.Disk, r.Image, true, true, true
		m.Hardware.Size.Disk = max(m.Hardware.Size.Disk, r.Size)
		m.Seed, m.Instance, m.Ready = cmp.Or(r.Seed, m.Seed), cmp.Or(r.Instance, m.Instance), cmp.Or(r.Ready, m.Ready)
		return
	}
	data := slices.Clone(m.Hardware.Data)
	i := slices.IndexFunc(data, func(d DataDisk) bool { return d.Name == r.Data })
	if i < 0 {
		i, data = len(data), append(data, DataDisk{Name: r.Data, Detached: true})
	}
	data[i].Volume, data[i].Size = r.Disk, max(data[i].Size, r.Size)
	if m.Hardware.Data = data; !m.Made(data[i]) {
		m.DataBuilt = append(slices.Clip(m.DataBuilt), r.Data)
	}
}

// retire sends to the trash the disks that a machine had before and no longer has.
// Even one that vclab never booted may have been started with virsh, unless it was made for this very request.
func (m *Machine) retire(before *Machine, host string, wish Intent, imposed bool) {
	empty := !before.Built || !before.Used && wish.Wish == WishImport && len(before.Left) == 0 && !before.Since.Before(wish.At)
	for _, r := range before.Present(host, wish.At) {
		if r.Seed == m.Seed {
			r.Seed = ""
		}
		if r.Discarded, r.Imposed = wish.Wish, imposed; !slices.Contains(m.Disks(), r.Disk) && (!empty || r.Data != "") {
			m.leave(r)
		}
	}
	kept := m.Volumes()
	for _, r := range m.Left {
		kept = append(kept, m.VolumesOf(r)...)
	}
	m.Scrap = append(slices.Clip(m.Scrap), slices.DeleteFunc(before.Volumes(), func(v string) bool { return slices.Contains(kept, v) })...)
}

func (l *Lab) machine(name string) lab.Machine {
	return l.Machines[slices.IndexFunc(l.Machines, func(spec lab.Machine) bool { return spec.Name == name })]
}
