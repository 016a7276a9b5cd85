package reconcile

import (
	"slices"
	"strings"
	"time"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/inventory"
)

// Remnant is a disk of a machine's that it is not using: one in the trash, or part of a snapshot.
// Its tags are a stored format.
type Remnant struct {
	ID    string          `json:"id"`
	Host  string          `json:"host"`
	Disk  string          `json:"disk"`
	Size  inventory.Bytes `json:"size"`
	Image image.Image     `json:"image"`
	// Retired is the same for the disks that one request replaced, or copied.
	Retired time.Time `json:"retired"`
	// Data names the data disk that it was, which has no Image. It is empty for the machine's own.
	Data string `json:"data,omitempty"`
	// Instance, Ready and the UEFI variables that are named after Seed go with a machine's own disk, if they are known.
	Instance string    `json:"instance,omitempty"`
	Ready    lab.Ready `json:"ready,omitzero"`
	Seed     string    `json:"seed,omitempty"`
	// Version, in a Still, is the one that the disk had when it was copied.
	Version string `json:"version,omitempty"`
	// Snapshot names the one that it is part of. It is in the trash only if it is Discarded too.
	Snapshot string `json:"snapshot,omitempty"`
	// Discarded is the wish that sent it to the trash. It is empty if a move did.
	Discarded Wish `json:"discarded,omitempty"`
	// Imposed is set if that was a reset which none of the seat's own people asked for.
	Imposed bool `json:"imposed,omitempty"`
}

// Trashed is whether the disk is in the trash.
func (r Remnant) Trashed() bool { return r.Snapshot == "" || r.Discarded != "" }

// Files returns what the disk depends on.
func (r Remnant) Files() []image.File { return r.Image.Files() }

// at returns the remnant as it is when it has that volume on that host.
func (r Remnant) at(host, volume string) Remnant {
	r.ID, r.Host, r.Disk = deriveID("", host, volume), host, volume
	return r
}

// VolumesOf returns all that belong to one of the machine's remnants, the disk first. Variables may not exist.
func (m *Machine) VolumesOf(r Remnant) []string {
	return append([]string{r.Disk}, m.variablesOf(r.Seed)...)
}

// own describes the machine's own disk.
func (m *Machine) own(host string, now time.Time) Remnant {
	r := Remnant{Size: m.Hardware.Size.Disk, Image: m.Image, Retired: now, Instance: m.Instance, Ready: m.Ready, Seed: m.Seed}
	return r.at(host, m.Disk)
}

func (d DataDisk) remnant(host string, now time.Time) Remnant {
	return Remnant{Size: d.Size, Retired: now, Data: d.Name}.at(host, d.Volume)
}

// Present describes the disks that the machine has on its host, its own first.
func (m *Machine) Present(host string, now time.Time) []Remnant {
	all := []Remnant{m.own(host, now)}
	for _, d := range m.Hardware.Data {
		if m.Made(d) {
			all = append(all, d.remnant(host, now))
		}
	}
	return all
}

func (m *Machine) leave(disks ...Remnant) { m.Left = append(slices.Clip(m.Left), disks...) }

func (m *Machine) forget(id string) {
	m.Left = slices.DeleteFunc(slices.Clone(m.Left), func(r Remnant) bool { return r.ID == id })
}

func (m *Machine) left(matches func(Remnant) bool) []Remnant {
	return slices.DeleteFunc(slices.Clone(m.Left), func(r Remnant) bool { return !matches(r) })
}

// owns is false of the remnants that a loan shows on behalf of its seat's own pod.
func (m *Machine) owns(r Remnant) bool { return strings.Contains(r.Disk, m.ID) }

// Replaced returns the disks that the machine's last reset, import or return to a snapshot took from it, unless that was undone.
func (m *Machine) Replaced() []Remnant {
	all := m.left(func(r Remnant) bool {
		return r.Discarded.Swaps() && r.Discarded != WishUndo && r.Discarded != WishRestoreDisk
	})
	var last time.Time
	for _, r := range all {
		last = later(last, r.Retired)
	}
	return slices.DeleteFunc(all, func(r Remnant) bool { return r.Retired.Before(last) })
}

// scrap gives up disks that are only copies, or that purge has named.
func (p *Pod) scrap(m *Machine, disks ...Remnant) {
	for _, r := range disks {
		p.Strays = append(slices.Clip(p.Strays), Stray{Host: r.Host, Volumes: m.VolumesOf(r)})
	}
}

// tidyRemnants does what is asked of a machine's remnants, and gives up the copies that nobody is waiting for.
func (pl *planner) tidyRemnants(t *Task, m *Machine) {
	p := &t.Pod
	for _, set := range []**Copies{&m.Next, &m.Still} {
		if c := *set; c != nil && (m.Purging || set == &m.Next && c.Disks[0].Host != p.Host || pl.intents.latest(p.TargetOf(m), func(i Intent) bool { return i.ID == c.Intent }).ID == 0) {
			p.scrap(m, c.Disks...)
			*set = nil
			t.change(Amend, m.Name)
		}
	}
	for _, r := range m.Left {
		asked := func(wish Wish, name string) Intent {
			return pl.intents.latest(p.TargetOf(m), func(i Intent) bool { return i.Wish == wish && i.Name == name && !i.Settled })
		}
		switch h, forget := pl.hosts[r.Host], asked(WishForget, r.Snapshot); {
		case !m.Purging && (!r.Trashed() || asked(WishPurgeDisk, r.ID).ID == 0):
			if !r.Trashed() && !forget.At.Before(r.Retired) && !pl.countermanded(p, forget) {
				r.Discarded, r.Retired = WishForget, forget.At
				m.forget(r.ID)
				m.leave(r)
				if r.Data == "" {
					t.change(Forget, m.Name)
				}
			}
		case h != nil && h.doubt != nil && !m.Purging:
			pl.hold(Hold{Target: p.TargetOf(m), Reason: "disk " + r.ID + " cannot be purged until " + r.Host + " answers"})
		case m.Purging && !m.owns(r):
			// It stays in the record of the seat's own pod.
			m.forget(r.ID)
		case slices.ContainsFunc(p.Strays, func(s Stray) bool { return s.Host == r.Host && slices.Contains(s.Domains, m.UUID) }):
			// Until that old copy is cleared, this disk's place in the stamp tells recover which copy is the later.
			pl.leaveOpen(p.Target())
		default:
			m.forget(r.ID)
			p.scrap(m, r)
			t.change(PurgeDisk, m.Name)
		}
	}
	// On a shared store they follow their pod without being copied.
	for i, r := range m.Left {
		if home := pl.hosts[p.Host]; home.record != nil && slices.Contains(home.record.Sharers, r.Host) && home.pool.Has(r.Disk) {
			m.Left = slices.Clone(m.Left)
			m.Left[i].Host = p.Host
			t.change(Amend, m.Name)
		}
	}
}

// forgetPurged drops the trash that its host no longer has, which an old ledger or stamp may list. It says whether there was any.
func (p *Pod) forgetPurged(surveys map[string]inventory.Host) (forgot bool) {
	for i := range p.Machines {
		m := &p.Machines[i]
		for _, r := range m.Left {
			if host, surveyed := surveys[r.Host]; surveyed && r.Trashed() && !host.Pool.Has(r.Disk) {
				m.forget(r.ID)
				forgot = true
			}
		}
	}
	return forgot
}

// bare is whether the pod's record holds nothing but its machines' present disks.
func (p *Pod) bare() bool {
	return p.Move == nil && !p.Loan && !p.Lent && len(p.Strays)+len(p.resting()) == 0
}
