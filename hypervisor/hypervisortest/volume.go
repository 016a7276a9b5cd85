package hypervisortest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"vclab/hypervisor"
	"vclab/inventory"
)

// Volume is a file in the pool.
type Volume struct {
	inventory.Volume
	// Serial differs for each creation, so a disk that was made again can be told.
	Serial int
	Base   string // of an overlay
	SHA256 string // of a staged file
	Data   []byte // of an overlay, only what Write has put there
}

// emptyOverlay is about what qcow2's own tables take.
const emptyOverlay = 196 * inventory.KiB

// SharePool swaps the host's pool for another's, so that they have one store. Neither may be in use.
func (h *Host) SharePool(of *Host) { h.mu, h.serial, h.volumes = of.mu, of.serial, of.volumes }

// Volumes returns the pool's files, sorted by name.
func (h *Host) Volumes() []Volume {
	h.mu.Lock()
	defer h.mu.Unlock()
	return sorted(h.volumes)
}

// Volume returns the file of that name, if there is one.
func (h *Host) Volume(name string) (Volume, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	v, ok := h.volumes[name]
	return v, ok
}

// AddVolume puts a file in the pool behind vclab's back.
func (h *Host) AddVolume(v inventory.Volume) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.create(Volume{Volume: v})
}

// RemoveVolume deletes a file behind vclab's back.
func (h *Host) RemoveVolume(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.volumes, name)
}

func (h *Host) available() inventory.Bytes {
	free := h.capacity
	for _, v := range h.volumes {
		free -= v.Allocation
	}
	return max(free, 0)
}

func (h *Host) has(name string) bool {
	_, ok := h.volumes[name]
	return ok
}

func (h *Host) need(names ...string) error {
	for _, name := range names {
		if name != "" && !h.has(name) {
			return fmt.Errorf("the storage pool has %w %s", hypervisor.ErrNoVolume, name)
		}
	}
	return nil
}

func (h *Host) create(v Volume) {
	*h.serial++
	v.Serial = *h.serial
	h.volumes[v.Name] = v
}

// write replaces a file's content, creating it if need be.
func (h *Host) write(v Volume) {
	if old, ok := h.volumes[v.Name]; ok {
		v.Serial = old.Serial
		h.volumes[v.Name] = v
		return
	}
	h.create(v)
}

func disks(m hypervisor.Machine) []string {
	names := []string{m.Disk.Volume}
	for _, d := range m.Data {
		if d.Volume != "" {
			names = append(names, d.Volume)
		}
	}
	return names
}

func file(name string, size inventory.Bytes) Volume {
	return Volume{Volume: inventory.Volume{Name: name, Capacity: size, Allocation: size}}
}

// Mark makes an empty volume, if there is none of that name.
func (h *Host) Mark(ctx context.Context, volume string) error {
	return h.call(ctx, "Mark", func() error {
		if !h.has(volume) {
			h.create(file(volume, 0))
		}
		return nil
	})
}

// Stage reads and checks f. It calls sent with the host locked, so that must not call the host.
func (h *Host) Stage(ctx context.Context, f hypervisor.File, sent func(inventory.Bytes)) error {
	return h.call(ctx, "Stage", func() error {
		if h.has(f.Volume) && h.has(f.Mark) {
			return nil
		}
		delete(h.volumes, f.Mark)
		if v, ok := h.volumes[f.Volume]; !ok || v.SHA256 != f.SHA256 {
			if err := h.upload(f, sent); err != nil {
				return err
			}
		}
		h.create(file(f.Mark, 0))
		return nil
	})
}

func (h *Host) upload(f hypervisor.File, sent func(inventory.Bytes)) error {
	if h.volumes[f.Volume].Capacity > f.Size {
		return fmt.Errorf("volume %s exists, but is longer than its source", f.Volume)
	}
	v := file(f.Volume, f.Size)
	h.write(v)
	// The source may be on another host, which may be copying from this one.
	h.mu.Unlock()
	source, err := f.Open()
	h.mu.Lock()
	if err != nil {
		return err
	}
	defer source.Close()
	if v.Data, err = io.ReadAll(source); err != nil {
		return fmt.Errorf("read the source of %s: %w", f.Volume, err)
	}
	n, digest := inventory.Bytes(len(v.Data)), sha256.Sum256(v.Data)
	if sent != nil {
		sent(min(n, f.Size))
	}
	if v.SHA256 = hex.EncodeToString(digest[:]); v.SHA256 != f.SHA256 || n != f.Size {
		return fmt.Errorf("the source of %s changed after it was checked", f.Volume)
	}
	h.write(v)
	return nil
}

// CreateDisk makes an overlay, adopts one on the same base, or replaces an empty file.
func (h *Host) CreateDisk(ctx context.Context, o hypervisor.Overlay) error {
	return h.call(ctx, "CreateDisk", func() error {
		if o.Base != "" && o.BaseFormat != "qcow2" && o.BaseFormat != "raw" {
			return fmt.Errorf("the base of %s must be qcow2 or raw, not %q", o.Volume, o.BaseFormat)
		}
		if err := h.need(o.Base); err != nil {
			return err
		}
		switch old := h.volumes[o.Volume]; {
		case old.Capacity == 0 && old.Allocation == 0:
			h.create(Volume{Volume: inventory.Volume{Name: o.Volume, Capacity: o.Size, Allocation: emptyOverlay}, Base: o.Base})
		case old.Base != o.Base:
			return fmt.Errorf("volume %s exists, but is not an overlay on %s", o.Volume, o.Base)
		}
		return nil
	})
}

// GrowDisk makes the disk of a machine that is off at least o.Size.
func (h *Host) GrowDisk(ctx context.Context, o hypervisor.Overlay) error {
	return h.call(ctx, "GrowDisk", func() error {
		v, found := h.volumes[o.Volume]
		if !found {
			return fmt.Errorf("%w %s", hypervisor.ErrNoVolume, o.Volume)
		}
		if v.Capacity >= o.Size {
			return nil
		}
		for _, d := range h.domains {
			if d.Power.Active() && slices.Contains(disks(d.live), o.Volume) {
				return fmt.Errorf("volume %s is locked by domain %s", o.Volume, d.Name)
			}
		}
		v.Capacity = o.Size
		h.write(v)
		return nil
	})
}

// PutSeed writes a small raw volume, replacing its content.
func (h *Host) PutSeed(ctx context.Context, volume string, data []byte) error {
	return h.call(ctx, "PutSeed", func() error {
		v := file(volume, inventory.Bytes(len(data)))
		v.Data = slices.Clone(data)
		h.write(v)
		return nil
	})
}

// Seed reads back a small volume, up to a limit.
func (h *Host) Seed(ctx context.Context, volume string, limit inventory.Bytes) (data []byte, err error) {
	err = h.call(ctx, "Seed", func() error {
		data = h.volumes[volume].Data
		data = slices.Clone(data[:min(len(data), int(limit))])
		return h.need(volume)
	})
	return data, err
}

// DeleteVolume destroys a volume, even one that is in use, as libvirt does.
func (h *Host) DeleteVolume(ctx context.Context, volume string) error {
	return h.call(ctx, "DeleteVolume", func() error {
		delete(h.volumes, volume)
		return nil
	})
}
