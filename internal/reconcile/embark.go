package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"vclab/internal/lab"
	"vclab/inventory"
)

// embark begins a move if both hosts have a slot and the room for it. It takes
// all of those or none, so moves in opposite directions never wait for each other.
func (pl *planner) embark(p *Pod, to string, drain bool) {
	route, _ := lab.Route(pl.hosts[p.Host].Host, pl.hosts[to].Host) // a host without one is barred
	t := Task{Pod: p.Clone(), Others: []string{to}}
	t.Pod.Move, t.Pod.Moved = &Move{From: p.Host, To: to, Route: route, Began: pl.Now, Drain: drain, Shared: pl.shared(p, to)}, Attempt{At: pl.Now, To: to}
	for i := range t.Pod.Machines {
		if m := &t.Pod.Machines[i]; m.Built {
			t.Pod.Move.Cargo = append(t.Pod.Move.Cargo, pl.pack(&t.Pod, m, to))
		} else if slices.ContainsFunc(m.Disks(), pl.hosts[p.Host].pool.Has) {
			// An interrupted run made them, and nothing has ever booted from them.
			t.Pod.Strays = append(slices.Clip(t.Pod.Strays), Stray{Host: p.Host, Volumes: m.Disks()})
			m.newDisk(pl.site, &t.Pod)
		}
	}
	t.Pod.Move.Exclusive = t.Pod.Move.Shared && t.Pod.Move.inMemory() > 0 && !pl.Surveys[to].Facts.Can(inventory.ShareOpenDisks)
	if t.Pod.Move.inMemory() > maxSending {
		pl.hold(Hold{
			Target: p.Target(), Host: p.Host, Reason: fmt.Sprintf("at most %d of its machines can move with their memory", maxSending),
			Remedy: "shut the others down first",
		})
		return
	}
	pl.plan.Moves = append(pl.plan.Moves, Passage{p.Target(), p.Host, to, route.Way, t.Pod.Move.Liveliest()})
	if !pl.awake(p.Host, to) || !pl.hasSlot(p.Host) || !pl.hasSlot(to) || pl.hosts[p.Host].sending+t.Pod.Move.inMemory() > maxSending {
		return
	}
	free, refusal := pl.room().ferry(p, to)
	if refusal != nil {
		pl.hold(Hold{
			Target: p.Target(), Host: p.Host, Reason: "there is no room to load its memory for as long as the move may take", Refusal: refusal,
			Remedy: "try again when less is running, or due to",
		})
		return
	}
	if pl.noteMove(t.Pod.Move); !free {
		pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: "its move is waiting for batch pods to give way"})
		return
	}
	t.step(Carry, "")
	pl.add(&t)
}

// maxSending leaves a few of libvirtd's 20 workers free: each machine keeps one busy while it is sent.
const maxSending = 16

func (m *Move) inMemory() int {
	return len(slices.DeleteFunc(slices.Clone(m.Cargo), func(c Cargo) bool { return c.Power == inventory.Off }))
}

func (v *view) noteMove(m *Move) {
	v.hosts[m.From].sending += m.inMemory()
	v.hosts[m.From].moving++
	v.hosts[m.To].moving++
}

func (pl *planner) hasSlot(host string) bool {
	h := pl.hosts[host]
	return h.moving < cmp.Or(h.MaxMoves, lab.DefaultMaxMoves)
}

// pack uses up a generation even if the move then fails, so that nothing stale is ever taken for the new disk.
func (pl *planner) pack(p *Pod, m *Machine, to string) Cargo {
	d, _ := pl.domain(p, m)
	c := Cargo{Machine: m.ID, Power: cmp.Or(d.Power, inventory.Off), MachineType: m.MachineType, CPUModel: m.CPUModel}
	if c.Generation = m.Generation; !p.Move.Shared {
		c.Disk, c.Seed = pl.unusedVolumes(p, m, to)
		c.Generation = m.Named
	}
	if f := pl.Surveys[to].Facts; !slices.Contains(f.Types(m.Hardware.Devices), m.MachineType) || m.CPUModel != "" && !slices.Contains(f.CPUModels, m.CPUModel) {
		anew := new(*m)
		pl.pin(anew, to)
		c.MachineType, c.CPUModel = anew.MachineType, anew.CPUModel
	}
	return c
}

// unusedVolumes is nextVolumes, past any that a ledger since lost has left on a host.
func (v *view) unusedVolumes(p *Pod, m *Machine, host string) (disk, seed string) {
	for {
		if disk, seed = m.nextVolumes(v.site, p); !v.hosts[host].pool.Has(disk) {
			return disk, seed
		}
	}
}
