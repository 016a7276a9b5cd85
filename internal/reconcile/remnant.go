package reconcile

import (
	"slices"
	"time"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/inventory"
	"vclab/placement"
)

// Fetch is the return of a Remnant to its machine, as a copy under a new name.
type Fetch struct {
	Remnant
	As     string
	Intent int64
}

// Files returns what the disk depends on.
func (r Remnant) Files() []image.File {
	if r.Data != "" {
		return nil
	}
	return r.Image.Files()
}

// diskWish is the latest wish about one of a machine's remnants.
func (v *view) diskWish(p *Pod, m *Machine, r Remnant) Intent {
	return v.intents.latest(p.TargetOf(m), func(i Intent) bool { return i.Disk == r.ID && !i.Settled })
}

// discardRemnants gives up the ones that purge has named, or whose machine it has.
func (pl *planner) discardRemnants(t *Task, m *Machine) {
	p := &t.Pod
	for _, r := range m.Left {
		if !m.Purging && pl.diskWish(p, m, r).Wish != WishPurgeDisk {
			continue
		}
		if h := pl.hosts[r.Host]; h != nil && h.doubt != nil && !m.Purging {
			pl.hold(Hold{Target: p.TargetOf(m), Reason: "disk " + r.ID + " cannot be purged until " + r.Host + " answers"})
			continue
		}
		m.Left = slices.DeleteFunc(slices.Clone(m.Left), func(o Remnant) bool { return o.ID == r.ID })
		p.Strays = append(slices.Clip(p.Strays), Stray{Host: r.Host, Volumes: []string{r.Disk}})
		t.change(PurgeDisk, m.Name)
	}
}

// fetch plans the restoring of a remnant, and says whether one is asked for.
func (pl *planner) fetch(p *Pod) bool {
	for i := range p.Machines {
		m := &p.Machines[i]
		for _, r := range m.Left {
			wish := pl.diskWish(p, m, r)
			if wish.Wish != WishRestoreDisk || wish.ID <= m.Fetched {
				continue
			}
			pl.leaveOpen(p.Target())
			if !pl.surveyed(pl.hosts[p.Host].Host) {
				return true
			}
			if h := pl.unfetchable(p, m, r); h.Reason != "" {
				h.Target, h.Reason = p.TargetOf(m), "disk "+r.ID+" cannot be restored: "+h.Reason
				pl.hold(h)
				return true
			}
			t := Task{Pod: p.Clone(), Others: []string{r.Host}, Fetch: Fetch{Remnant: r, Intent: wish.ID}}
			next := &t.Pod.Machines[i]
			// Until the copy is whole it is scrap, which the next task removes.
			disk, seed := pl.unusedVolumes(p, next, p.Host)
			if t.Fetch.As = disk; r.Data != "" {
				t.Fetch.As = dataVolume(seed, r.Data)
			}
			next.Scrap = append(slices.Clip(next.Scrap), t.Fetch.As)
			t.step(RestoreDisk, m.Name)
			pl.add(&t)
			return true
		}
	}
	return false
}

func (pl *planner) unfetchable(p *Pod, m *Machine, r Remnant) Hold {
	from := pl.hosts[r.Host]
	switch d, _ := pl.domain(p, m); {
	case d.Power == inventory.Saved:
		return Hold{Reason: "the machine has saved memory, which belongs with its present disk", Remedy: "vclab start, then vclab stop; or vclab stop --force"}
	case d.Power.Active():
		return Hold{Reason: "the machine is running", Remedy: "vclab stop " + p.TargetOf(m).String()}
	case r.Data != "" && !slices.Contains(m.DataBuilt, r.Data):
		return Hold{Reason: "the machine has no data disk " + r.Data}
	case from == nil || from.doubt != nil:
		return Hold{Reason: "its host " + r.Host + " does not answer"}
	case !from.pool.Has(r.Disk):
		return Hold{Reason: "it is gone from the pool of " + r.Host}
	}
	if _, err := lab.Route(from.Host, pl.hosts[p.Host].Host); err != nil && r.Host != p.Host {
		return Hold{Reason: err.Error()}
	}
	request := placement.Pod{Home: p.Host, Demand: inventory.Resources{Disk: r.Size}, Files: files(r.Files(), nil)}
	if refusal := pl.promises().Refuses(request); refusal != nil {
		return Hold{Reason: "its host has no room for both disks", Refusal: refusal}
	}
	return Hold{}
}

// Fetched makes a verified copy the machine's disk, and retires the one that it replaces.
func (p *Pod) Fetched(m *Machine, f Fetch, now time.Time) {
	if i := slices.IndexFunc(m.Hardware.Data, func(d DataDisk) bool { return d.Name == f.Data }); i >= 0 {
		m.leaveData(p.Host, m.Hardware.Data[i], now)
		m.Hardware.Data = slices.Clone(m.Hardware.Data)
		m.Hardware.Data[i].Volume = f.As
	} else {
		m.leave(p.Host, m.Disk, now)
		m.Disk, m.Image = f.As, f.Image
	}
	m.Scrap = slices.DeleteFunc(slices.Clone(m.Scrap), func(v string) bool { return v == f.As })
	m.Defined, m.Fetched = "", f.Intent
	m.Generation = m.Named
}
