package hypervisortest

import (
	"context"
	"crypto/sha256"
	"fmt"

	"vclab/hypervisor"
	"vclab/inventory"
)

// Version is a digest of a volume's Data.
func (h *Host) Version(ctx context.Context, volume string) (version string, err error) {
	err = h.call(ctx, "Version", func() error {
		version = h.version(volume)
		return h.need(volume)
	})
	return version, err
}

func (h *Host) version(volume string) string {
	return fmt.Sprintf("%s %x", volume, sha256.Sum256(h.volumes[volume].Data))
}

func (h *Host) duplicate(from string, to hypervisor.Overlay) error {
	if err := h.need(from, to.Base); err != nil {
		return err
	}
	if h.has(to.Volume) {
		return fmt.Errorf("volume %s exists", to.Volume)
	}
	v := h.volumes[from]
	v.Name, v.Base = to.Volume, to.Base
	h.create(v)
	return nil
}

// Flatten makes a volume with another's Data, and no base.
func (h *Host) Flatten(ctx context.Context, from string, to hypervisor.Overlay) error {
	return h.call(ctx, "Flatten", func() error { return h.duplicate(from, to) })
}

// Mirror is two calls, which the hooks see: Mirror leaves the domains paused and copying, and Cut ends that.
func (h *Host) Mirror(ctx context.Context, disks []hypervisor.Mirror, _ func(sent, total inventory.Bytes)) (versions []string, err error) {
	for _, disk := range disks {
		err := h.change(ctx, "Mirror", disk.UUID, func(d *Domain) error {
			if !d.Power.Active() {
				return fmt.Errorf("domain %s is not running", d.Name)
			}
			d.Mirroring = true
			d.set(inventory.Paused, inventory.Suspended)
			versions = append(versions, h.version(disk.From))
			return h.duplicate(disk.From, disk.To)
		})
		if err != nil {
			return nil, err
		}
	}
	for _, disk := range disks {
		if err := h.change(ctx, "Cut", disk.UUID, endMirrors); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

func endMirrors(d *Domain) error {
	if d.Mirroring = false; d.Power == inventory.Paused && d.Reason == inventory.Suspended {
		d.set(inventory.Running, "")
	}
	return nil
}

// EndMirrors ends what Mirror began.
func (h *Host) EndMirrors(ctx context.Context, uuid string) error {
	if _, there := h.Domain(uuid); !there {
		return h.call(ctx, "EndMirrors", func() error { return nil })
	}
	return h.change(ctx, "EndMirrors", uuid, endMirrors)
}

// Flush succeeds in a running guest that has an Agent.
func (h *Host) Flush(ctx context.Context, uuid string) (flushed bool, err error) {
	err = h.change(ctx, "Flush", uuid, func(d *Domain) error {
		flushed = d.Power == inventory.Running && h.guest(d).Agent
		return nil
	})
	return flushed, err
}
