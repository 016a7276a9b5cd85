package hypervisortest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

// Write replaces a volume's content behind vclab's back, as its guest would.
func (h *Host) Write(volume string, data []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	v := h.volumes[volume]
	v.Data, v.SHA256 = slices.Clone(data), ""
	h.volumes[volume] = v
}

// Work gives each guest that is running its disks, its own first, and keeps what it makes of their Data.
// Nothing else happens on the host meanwhile, so guest must not call it. A disk that is gone has no Serial.
func (h *Host) Work(guest func(d inventory.Domain, disks []Volume)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, d := range h.domains {
		if d.Power != inventory.Running || d.live.UUID == "" {
			continue
		}
		var open []Volume
		for _, name := range disks(d.live) {
			open = append(open, h.volumes[name])
		}
		guest(d.Domain, open)
		for _, v := range open {
			if v.Serial != 0 {
				h.volumes[v.Name] = v
			}
		}
	}
}

// SetFacts changes what the host can do, as an upgrade would.
func (h *Host) SetFacts(change func(*inventory.Facts)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.facts)
}

// Crash ends every guest, and forgets the transient domains and the calls that wait, as a power cut would.
func (h *Host) Crash() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.backlog = nil
	for uuid, d := range h.domains {
		if d.transient {
			delete(h.domains, uuid)
		} else if d.Power.Active() {
			d.set(inventory.Off, "")
		}
	}
}

// Verify compares a volume's digest with f's.
func (h *Host) Verify(ctx context.Context, f hypervisor.File) error {
	return h.call(ctx, "Verify", func() error {
		v := h.volumes[f.Volume]
		if err := h.need(f.Volume); err != nil || cmp.Or(v.SHA256, fmt.Sprintf("%x", sha256.Sum256(v.Data))) == f.SHA256 {
			return err
		}
		return fmt.Errorf("volume %s %w", f.Volume, hypervisor.ErrDiffers)
	})
}

// Read returns a volume's Data.
func (h *Host) Read(ctx context.Context, volume string) (io.ReadCloser, inventory.Bytes, error) {
	var data []byte
	if err := h.call(ctx, "Read", func() error { data = h.volumes[volume].Data; return h.need(volume) }); err != nil {
		return nil, 0, err
	}
	return io.NopCloser(bytes.NewReader(data)), inventory.Bytes(len(data)), nil
}

// PutDisk makes an overlay with that Data.
func (h *Host) PutDisk(ctx context.Context, o hypervisor.Overlay, file io.Reader, length inventory.Bytes) error {
	data, err := io.ReadAll(file)
	if err != nil || inventory.Bytes(len(data)) != length {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return h.call(ctx, "PutDisk", func() error {
		if h.has(o.Volume) {
			return fmt.Errorf("volume %s exists", o.Volume)
		}
		if err := h.need(o.Base); err != nil {
			return err
		}
		h.create(Volume{Volume: inventory.Volume{Name: o.Volume, Capacity: o.Size, Allocation: emptyOverlay}, Base: o.Base, Data: data})
		return nil
	})
}

// wrapped is a Host, or a type that embeds one.
type wrapped interface{ unwrap() *Host }

func (h *Host) unwrap() *Host { return h }

// Migrate takes each phase as a call of its own, which the hooks see: Perform here,
// Finish there, then after the commit Run there and Confirm here. It undoes nothing.
func (h *Host) Migrate(ctx context.Context, to hypervisor.Destination, m hypervisor.Migration) (hypervisor.Handover, error) {
	there, began := to.(wrapped).unwrap(), time.Now()
	var handover hypervisor.Handover
	for _, machine := range m.Machines {
		var sent Domain
		var carried [][]byte
		err := h.change(ctx, "Perform", machine.UUID, func(d *Domain) error {
			if !d.Power.Active() {
				return fmt.Errorf("domain %s is not running", d.Name)
			}
			d.set(inventory.Paused, "")
			sent = h.snapshot(d)
			for _, volume := range travelling(d.live) {
				if !m.Shared {
					carried = append(carried, h.volumes[volume].Data)
				}
			}
			return nil
		})
		if err == nil {
			err = there.call(ctx, "Finish", func() error { return there.receive(machine, sent, carried) })
		}
		if handover.Sent += machine.Memory; err != nil {
			return handover, err
		}
	}
	if err := m.Commit(); err != nil {
		return handover, err
	}
	for _, machine := range m.Machines {
		if err := there.change(ctx, "Run", machine.UUID, func(d *Domain) error { d.set(inventory.Running, ""); return nil }); err != nil {
			return handover, err
		}
	}
	if handover.Downtime = time.Since(began); len(m.Machines) > 1 {
		handover.Split = handover.Downtime
	}
	for _, machine := range m.Machines {
		if err := h.change(ctx, "Confirm", machine.UUID, func(d *Domain) error { d.set(inventory.Off, ""); return nil }); err != nil {
			return handover, err
		}
	}
	return handover, nil
}

// travelling names the volumes whose content goes with a migration.
func travelling(m hypervisor.Machine) []string {
	if m.UEFI {
		return append(disks(m), m.NVRAM)
	}
	return disks(m)
}

func (h *Host) receive(m hypervisor.Machine, sent Domain, carried [][]byte) error {
	if d := cmp.Or(h.domains[m.UUID], h.named(m.Domain)); d != nil {
		return cmp.Or(h.checkOurs(d), fmt.Errorf("domain %s exists", d.Name))
	}
	stamp, err := h.kept(m.Stamp, m.UUID)
	if err != nil {
		return err
	}
	d := &Domain{Domain: sent.Domain, Machine: m, live: m, transient: true}
	d.Stamp, d.Power = stamp, inventory.Saved
	if err := h.launch(d); err != nil {
		return err
	}
	d.set(inventory.Paused, inventory.Suspended)
	for i, data := range carried {
		v := h.volumes[travelling(m)[i]]
		v.Data = data
		h.volumes[v.Name] = v
	}
	h.domains[m.UUID], h.boots[m.UUID] = d, sent.ColdBoots
	return nil
}

// Release lets a paused domain run, and starts none.
func (h *Host) Release(ctx context.Context, uuid string) (run int32, err error) {
	err = h.change(ctx, "Release", uuid, func(d *Domain) error {
		if run = d.Run; d.Power == inventory.Paused {
			d.set(inventory.Running, "")
		}
		return nil
	})
	return run, err
}
