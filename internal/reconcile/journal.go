package reconcile

import (
	"slices"
	"time"

	"vclab/inventory"
)

// The tags of the types in this file are a stored format.

// Move is the journal of a pod's move. It is written before the first call, and
// Arrived is the commit: no machine runs on To before it, nor on From after it.
// So a crash at any point leaves one right answer, which Pod.Host gives.
type Move struct {
	From  string          `json:"from"`
	To    string          `json:"to"`
	Route inventory.Route `json:"route"`
	Began time.Time       `json:"began"`
	Drain bool            `json:"drain,omitempty"`
	// Shared is set if the two hosts have one store, so that the machines keep their volumes.
	Shared bool `json:"shared,omitempty"`
	// Exclusive is set if the host that the pod does not end up on must be cleared before the move can be settled.
	Exclusive bool `json:"exclusive,omitempty"`
	// Rescue is set if From is dead.
	Rescue  bool    `json:"rescue,omitempty"`
	Arrived bool    `json:"arrived,omitempty"`
	Cargo   []Cargo `json:"cargo"`
}

// Cargo is one machine of a Move.
type Cargo struct {
	Machine string `json:"machine"` // its id
	// Power is how it was found, and is to be left.
	Power      inventory.Power `json:"power"`
	Generation int             `json:"generation"`
	// The rest is what the machine has on the host that is not its home.
	Disk        string `json:"disk,omitempty"`
	Seed        string `json:"seed,omitempty"`
	MachineType string `json:"machine_type"`
	CPUModel    string `json:"cpu_model,omitempty"`
}

// Has is whether any of its machines was found in that state.
func (m *Move) Has(power inventory.Power) bool {
	return slices.ContainsFunc(m.Cargo, func(c Cargo) bool { return c.Power == power })
}

// Liveliest is Running if any of its machines was, or else Saved if any was, or else Off.
func (m *Move) Liveliest() inventory.Power {
	for _, power := range []inventory.Power{inventory.Running, inventory.Saved} {
		if m.Has(power) {
			return power
		}
	}
	return inventory.Off
}

// Attempt is how a pod's latest move went.
type Attempt struct {
	At      time.Time `json:"at"`
	To      string    `json:"to"`
	Failure string    `json:"failure,omitempty"`
}

// Stray is what is to be cleared from a host on a pod's account. Nothing in it is a kept disk.
type Stray struct {
	Host    string   `json:"host"`
	Domains []string `json:"domains,omitempty"` // UUIDs
	NICs    []NIC    `json:"nics,omitempty"`
	Volumes []string `json:"volumes,omitempty"`
	// Shared is set if the domains name the pod's own disks. One that is running is then a danger, and nobody's separate work.
	Shared bool `json:"shared,omitempty"`
}

// copies returns the volumes that a move makes or leaves on the host that is not the machine's home, but for those in the trash.
func (m *Machine) copies(c Cargo) []string {
	volumes := []string{c.Disk, c.Seed}
	if c.Disk != "" {
		volumes = append(volumes, m.variablesOf(c.Seed)...)
		for _, d := range m.Hardware.Data {
			volumes = append(volumes, dataVolume(c.Seed, d.Name))
		}
	}
	return slices.DeleteFunc(volumes, func(v string) bool { return v == "" })
}

// Away is the host of an open move that is not the pod's home, or else empty.
func (p *Pod) Away() string {
	switch {
	case p.Move == nil:
		return ""
	case p.Move.Arrived:
		return p.Move.From
	}
	return p.Move.To
}

// Touches is whether the pod has anything but trash on a host.
func (p *Pod) Touches(host string) bool {
	return p.Host == host && (p.Live() || p.Move != nil) || p.Away() == host ||
		slices.ContainsFunc(p.Strays, func(s Stray) bool { return s.Host == host && len(s.Domains) > 0 }) ||
		slices.ContainsFunc(p.Machines, func(m Machine) bool {
			return m.Live() && slices.ContainsFunc(m.snapshotsAway(p), func(r Remnant) bool { return r.Host == host })
		})
}

// ByID returns the machine with that id, or nil.
func (p *Pod) ByID(id string) *Machine {
	if i := slices.IndexFunc(p.Machines, func(m Machine) bool { return m.ID == id }); i >= 0 {
		return &p.Machines[i]
	}
	return nil
}

// Arrival returns the record that commits the pod's move.
func (p *Pod) Arrival() Pod {
	next, move := p.Clone(), *p.Move
	move.Arrived, move.Cargo = true, slices.Clone(move.Cargo)
	for i := range move.Cargo {
		c := &move.Cargo[i]
		m := next.ByID(c.Machine)
		if !move.Shared {
			m.leave(m.Present(move.From, move.Began)...)
			m.Disk, c.Disk = c.Disk, ""
			m.Seed, c.Seed = c.Seed, m.Seed
			m.renameData()
		}
		m.MachineType, m.CPUModel, m.Defined = c.MachineType, c.CPUModel, ""
		m.Generation, m.Revision = c.Generation, m.Revision+1
	}
	next.Host, next.Move = move.To, &move
	if !move.Drain {
		next.DrainedFrom = ""
	} else if next.DrainedFrom == "" {
		next.DrainedFrom = move.From
	}
	return next
}

// InFlight returns an Arrival with the journal as it was before the commit. Stamped so, its machines tell recover of the move.
func (p *Pod) InFlight() Pod {
	flying, move := p.Clone(), *p.Move
	move.Arrived, move.Cargo = false, slices.Clone(move.Cargo)
	for i := 0; !move.Shared && i < len(move.Cargo); i++ {
		c := &move.Cargo[i]
		c.Disk, c.Seed = p.ByID(c.Machine).Disk, p.ByID(c.Machine).Seed
	}
	flying.Move = &move
	return flying
}

// Land closes the journal, once the pod is as it should be on its home.
func (p *Pod) Land() {
	stray := Stray{Host: p.Away(), NICs: append(p.NICs(), p.Unplugged...), Shared: p.Move.Shared}
	for _, c := range p.Move.Cargo {
		stray.Domains = append(stray.Domains, p.ByID(c.Machine).UUID)
		stray.Volumes = append(stray.Volumes, p.ByID(c.Machine).copies(c)...)
	}
	p.Move, p.Strays = nil, append(slices.Clip(p.Strays), stray)
}

// Swept notes that a host has been cleared.
func (p *Pod) Swept(host string) {
	p.Strays = slices.DeleteFunc(slices.Clone(p.Strays), func(s Stray) bool { return s.Host == host })
}

// expects is whether the ledger knows of a copy of a domain on a host that is not the pod's home.
func (p *Pod) expects(host, uuid string) bool {
	return p.Away() == host || slices.ContainsFunc(p.Strays, func(s Stray) bool { return s.Host == host && slices.Contains(s.Domains, uuid) })
}

// doomed is whether the pod's domains on a host are to be ended even if they are running.
// The old copy of an exclusive move may be listed as running when it is only suspended.
func (p *Pod) doomed(host string) bool {
	return p.Move != nil && (p.Move.Rescue || p.Move.Exclusive && p.Move.Arrived) && p.Move.From == host ||
		slices.ContainsFunc(p.Strays, func(s Stray) bool { return s.Host == host && s.Shared })
}

// located is a volume and its host.
type located struct{ host, volume string }

// working lists the volumes that the pod is charged for in full.
func (p *Pod) working() (all []located) {
	for i := range p.Machines {
		for _, volume := range p.Machines[i].Volumes() {
			all = append(all, located{p.Host, volume})
		}
	}
	for i := 0; p.Move != nil && i < len(p.Move.Cargo); i++ {
		c := p.Move.Cargo[i]
		m := p.ByID(c.Machine)
		volumes := m.copies(c)
		if p.Move.Shared {
			volumes = m.Volumes()
		}
		for _, volume := range volumes {
			all = append(all, located{p.Away(), volume})
		}
	}
	return all
}

// resting lists its other volumes, which no longer grow.
func (p *Pod) resting() (all []located) {
	for i := range p.Machines {
		m := &p.Machines[i]
		for _, r := range slices.Concat(m.Left, m.Next.disks(), m.Still.disks()) {
			for _, volume := range m.VolumesOf(r) {
				all = append(all, located{r.Host, volume})
			}
		}
		for _, volume := range m.Scrap {
			all = append(all, located{p.Host, volume})
		}
	}
	for _, s := range p.Strays {
		for _, volume := range s.Volumes {
			all = append(all, located{s.Host, volume})
		}
	}
	return all
}
