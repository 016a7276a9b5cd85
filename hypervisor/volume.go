package hypervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

// ErrNoVolume means that the pool's directory has no such file.
var ErrNoVolume = errors.New("no volume")

// volume is a file in the pool. The zero volume is one that is not there.
type volume struct {
	ref    libvirt.StorageVol
	exists bool
	length inventory.Bytes // of the file, whatever its format
}

// onVolume runs op in the given way, while no other call works on that volume.
func (h *Host) onVolume(ctx context.Context, way func(context.Context, func(*conn) error) error, name string, op func(pool) error) error {
	return h.locks.with(ctx, "volume "+name, func() error {
		return way(ctx, func(c *conn) error {
			p, err := h.pool(c)
			if err != nil {
				return err
			}
			return op(p)
		})
	})
}

// find looks at the file, and not only at libvirt's memory of it.
func (p pool) find(name string) (volume, error) {
	ref, err := p.StorageVolLookupByName(p.ref, name)
	if err != nil {
		return volume{}, ignore(err, libvirt.ErrNoStorageVol)
	}
	_, _, length, err := p.StorageVolGetInfoFlags(ref, uint32(libvirt.StorageVolGetPhysical))
	if unsupported(err) { // as by the test driver, whose volumes are no files
		_, _, length, err = p.StorageVolGetInfo(ref)
	}
	if err != nil {
		return volume{}, ignore(err, libvirt.ErrNoStorageVol)
	}
	return volume{ref, true, size(length)}, nil
}

// search is find for a file that libvirt may not have listed: UEFI's variables, or
// what another host made in a shared pool. Absence counts only after a fresh listing.
func (p pool) search(name string) (volume, error) {
	if v, err := p.find(name); err != nil || v.exists {
		return v, err
	}
	if err := p.relist(); err != nil {
		return volume{}, err
	}
	return p.find(name)
}

// relist is rescan that must succeed. libvirt refuses while another client creates a volume.
func (p pool) relist() error {
	p.host.creating.Lock()
	defer p.host.creating.Unlock()
	for end := time.Now().Add(p.host.config.Deadline); ; time.Sleep(paceEvery) {
		err := p.StoragePoolRefresh(p.ref, 0)
		if err == nil || !strings.Contains(err.Error(), "asynchronous jobs") || time.Now().After(end) {
			return err
		}
	}
}

func (p pool) need(name string) (volume, error) {
	v, err := p.search(name)
	if err == nil && !v.exists {
		err = fmt.Errorf("the storage pool %q has %w %s", p.ref.Name, ErrNoVolume, name)
	}
	return v, err
}

// ensure returns the volume that def names, and whether it had to be made.
func (p pool) ensure(def libvirtxml.StorageVolume) (v volume, made bool, err error) {
	if v, err = p.find(def.Name); err != nil || v.exists {
		return v, false, err
	}
	if err = p.create(def); err != nil {
		// libvirt's list may lack a file that is there, or keep one that is gone.
		p.rescan()
		if v, err = p.find(def.Name); err != nil || v.exists {
			return v, false, err
		}
		if err = p.create(def); err != nil {
			return v, false, err
		}
	}
	v, err = p.need(def.Name)
	return v, true, err
}

func (p pool) create(def libvirtxml.StorageVolume) error {
	text, err := def.Marshal()
	if err != nil {
		return err
	}
	p.host.creating.RLock()
	defer p.host.creating.RUnlock()
	_, err = p.StorageVolCreateXML(p.ref, text, 0)
	return err
}

func (p pool) remove(v volume) error {
	return ignore(p.StorageVolDelete(v.ref, 0), libvirt.ErrNoStorageVol)
}

func sparseVolume(name, format string, capacity inventory.Bytes) libvirtxml.StorageVolume {
	return libvirtxml.StorageVolume{
		Name:       name,
		Capacity:   &libvirtxml.StorageVolumeSize{Unit: "bytes", Value: unsigned(capacity)},
		Allocation: &libvirtxml.StorageVolumeSize{Unit: "bytes"},
		Target: &libvirtxml.StorageVolumeTarget{
			Format:      &libvirtxml.StorageVolumeTargetFormat{Type: format},
			Permissions: &libvirtxml.StorageVolumeTargetPermissions{Mode: "0600"},
		},
	}
}

func overlayVolume(o Overlay, basePath string) libvirtxml.StorageVolume {
	def := sparseVolume(o.Volume, "qcow2", o.Size)
	def.Target.Compat = "1.1"
	if o.Cluster > 0 {
		def.Target.ClusterSize = &libvirtxml.StorageVolumeTargetClusterSize{Unit: "B", Value: unsigned(o.Cluster)}
	}
	if basePath == "" {
		return def
	}
	def.BackingStore = &libvirtxml.StorageVolumeBackingStore{
		Path:   basePath,
		Format: &libvirtxml.StorageVolumeTargetFormat{Type: o.BaseFormat},
	}
	return def
}

func (p pool) mark(name string) error {
	_, _, err := p.ensure(sparseVolume(name, "raw", 0))
	return err
}

// Mark makes an empty volume, if there is none of that name.
func (h *Host) Mark(ctx context.Context, name string) error {
	return h.onVolume(ctx, h.work, name, func(p pool) error { return p.mark(name) })
}

// CreateDisk makes an overlay, or adopts a sound one of that name. It replaces
// only an empty file, which is what an interrupted creation leaves.
func (h *Host) CreateDisk(ctx context.Context, o Overlay) error {
	return h.onVolume(ctx, h.work, o.Volume, func(p pool) error {
		basePath, err := p.basePath(o)
		if err != nil {
			return err
		}
		def := overlayVolume(o, basePath)
		v, made, err := p.ensure(def)
		switch {
		case err != nil || made:
			return err
		case v.length > 0:
			return p.checkOverlay(v, basePath)
		}
		if err := p.remove(v); err != nil {
			return err
		}
		return p.create(def)
	})
}

// basePath is empty for a disk with no base.
func (p pool) basePath(o Overlay) (string, error) {
	if o.Base == "" {
		return "", nil
	}
	if o.BaseFormat != "qcow2" && o.BaseFormat != "raw" {
		return "", fmt.Errorf("the base of %s must be qcow2 or raw, not %q", o.Volume, o.BaseFormat)
	}
	base, err := p.need(o.Base)
	if err != nil {
		return "", err
	}
	return p.StorageVolGetPath(base.ref)
}

func (c *conn) describe(v volume) (def libvirtxml.StorageVolume, err error) {
	text, err := c.StorageVolGetXMLDesc(v.ref, 0)
	if err != nil {
		return def, err
	}
	if err := def.Unmarshal(text); err != nil {
		return def, fmt.Errorf("read volume %s: %w", v.ref.Name, err)
	}
	return def, nil
}

func (p pool) checkOverlay(v volume, basePath string) error {
	def, err := p.describe(v)
	if err != nil {
		return err
	}
	qcow2 := def.Target != nil && def.Target.Format != nil && def.Target.Format.Type == "qcow2"
	has := ""
	if def.BackingStore != nil {
		has = def.BackingStore.Path
	}
	switch {
	case qcow2 && has == basePath:
		return nil
	case basePath == "":
		return fmt.Errorf("volume %s exists, but is not a qcow2 disk without a base: move it out of the pool", v.ref.Name)
	default:
		return fmt.Errorf("volume %s exists, but is not an overlay on %s: move it out of the pool", v.ref.Name, basePath)
	}
}

// GrowDisk makes the disk of a machine that is off at least o.Size.
func (h *Host) GrowDisk(ctx context.Context, o Overlay) error {
	return h.onVolume(ctx, h.work, o.Volume, func(p pool) error {
		v, err := p.need(o.Volume)
		if err != nil {
			return err
		}
		_, capacity, _, err := p.StorageVolGetInfo(v.ref)
		if err != nil || size(capacity) >= o.Size {
			return err
		}
		return h.driver().grow(p.conn, v.ref, unsigned(o.Size), 0)
	})
}

// PutSeed writes a small raw volume, replacing its content.
func (h *Host) PutSeed(ctx context.Context, name string, data []byte) error {
	return h.onVolume(ctx, h.work, name, func(p pool) error {
		length := inventory.Bytes(len(data))
		def := sparseVolume(name, "raw", length)
		v, _, err := p.ensure(def)
		if err == nil && v.length > length { // an upload cannot shorten a file
			if err = p.remove(v); err == nil {
				v, _, err = p.ensure(def)
			}
		}
		if err != nil {
			return err
		}
		return p.upload(v, 0, bytes.NewReader(data))
	})
}

// Seed reads back a small volume, up to a limit, or returns ErrNoVolume.
func (h *Host) Seed(ctx context.Context, name string, limit inventory.Bytes) ([]byte, error) {
	var data bytes.Buffer
	err := h.onVolume(ctx, h.work, name, func(p pool) error {
		v, err := p.need(name)
		if err != nil {
			return err
		}
		return p.download(v.ref, &data, limit)
	})
	return data.Bytes(), err
}

// download reads a volume's first bytes, or with a length of 0 all of them.
func (c *conn) download(ref libvirt.StorageVol, w io.Writer, length inventory.Bytes) error {
	// The library never finishes a download, so the daemon keeps the file open until we hang up.
	defer c.discard()
	return <-c.stream(func() error { return c.StorageVolDownload(ref, w, 0, unsigned(length), 0) })
}

// DeleteVolume destroys a volume, if it is there.
func (h *Host) DeleteVolume(ctx context.Context, name string) error {
	return h.onVolume(ctx, h.work, name, func(p pool) error {
		ref, err := p.StorageVolLookupByName(p.ref, name)
		if is(err, libvirt.ErrNoStorageVol) { // as in search
			if err = p.relist(); err == nil {
				ref, err = p.StorageVolLookupByName(p.ref, name)
			}
		}
		if err != nil {
			return ignore(err, libvirt.ErrNoStorageVol)
		}
		return p.remove(volume{ref: ref})
	})
}
