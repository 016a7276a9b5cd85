package hypervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

// Version returns a text that no other volume has, and that changes whenever its file is written to.
func (h *Host) Version(ctx context.Context, name string) (version string, err error) {
	err = h.onVolume(ctx, h.await, name, func(p pool) (err error) {
		version, err = p.version(name)
		return err
	})
	return version, err
}

func (p pool) version(name string) (string, error) {
	v, err := p.need(name)
	if err != nil {
		return "", err
	}
	def, err := p.describe(v)
	if err != nil {
		return "", err
	}
	if def.Target == nil || def.Target.Timestamps == nil {
		return "", fmt.Errorf("%w: volume %s has no times", ErrUnsupported, name)
	}
	return fmt.Sprintf("%s %s %d", name, def.Target.Timestamps.Mtime, v.length), nil
}

// Flatten copies a disk that nothing is writing to, with its base, into a new volume that has none.
func (h *Host) Flatten(ctx context.Context, from string, to Overlay) error {
	return h.onVolume(ctx, h.await, to.Volume, func(p pool) error {
		v, err := p.need(from)
		if err != nil {
			return err
		}
		def := overlayVolume(to, "")
		text, err := def.Marshal()
		if err != nil {
			return err
		}
		h.creating.RLock()
		defer h.creating.RUnlock()
		_, err = p.StorageVolCreateXMLFrom(p.ref, text, v.ref, 0)
		return err
	})
}

// mirror is a Mirror under way.
type mirror struct {
	domain libvirt.Domain
	disk   string // its path
}

// Mirror copies disks of running domains into new volumes, all as they are at one moment, and returns their
// Versions then. The guests are paused only for that moment. After a failure or a crash, call EndMirrors.
func (h *Host) Mirror(ctx context.Context, disks []Mirror, progress func(sent, total inventory.Bytes)) (versions []string, err error) {
	for _, d := range disks {
		if err := h.CreateDisk(ctx, d.To); err != nil {
			return nil, err
		}
	}
	err = h.await(ctx, func(c *conn) error {
		p, err := h.pool(c)
		mirrors := make([]mirror, len(disks))
		for i := 0; err == nil && i < len(disks); i++ {
			mirrors[i], err = p.beginMirror(disks[i])
		}
		for level := false; err == nil && !level; {
			if level, err = c.level(mirrors, progress); err == nil && !level && !sleep(ctx, paceEvery) {
				err = ctx.Err()
			}
		}
		if err == nil {
			versions, err = p.cut(mirrors)
		}
		return err
	})
	return versions, err
}

func (p pool) beginMirror(d Mirror) (m mirror, err error) {
	if m.domain, err = p.host.ours(p.conn, d.UUID); err != nil {
		return m, err
	}
	dir, err := p.dir()
	if err != nil {
		return m, err
	}
	to := writableDisk(d.To, dir, nil)
	to.Driver = &libvirtxml.DomainDiskDriver{Type: "qcow2"}
	text, err := to.Marshal()
	if err != nil {
		return m, err
	}
	flags := libvirt.DomainBlockCopyReuseExt | libvirt.DomainBlockCopyTransientJob
	if d.To.Base != "" {
		flags |= libvirt.DomainBlockCopyShallow
	}
	m.disk = path.Join(dir, d.From)
	return m, p.DomainBlockCopy(m.domain, m.disk, text, nil, flags)
}

var errMirrorEnded = errors.New("its copy was broken off: check the pool's free space, and that the machine is still running")

// level is whether every copy has caught up with its disk, and now takes each write too.
func (c *conn) level(mirrors []mirror, progress func(sent, total inventory.Bytes)) (bool, error) {
	var sent, total inventory.Bytes
	level := true
	for _, m := range mirrors {
		found, _, _, at, end, err := c.DomainGetBlockJobInfo(m.domain, m.disk, 0)
		if err != nil || found == 0 {
			return false, cmp.Or(err, errMirrorEnded)
		}
		// libvirt reports the end only once QEMU has said that the copy is ready.
		sent, total, level = sent+size(at), total+size(end), level && at == end && end > 0
	}
	progress(sent, total)
	return level, nil
}

// cut ends copies that are level, with all their guests standing still. Ended so, a copy is whole.
func (p pool) cut(mirrors []mirror) (versions []string, err error) {
	var paused []libvirt.Domain
	defer func() {
		for _, d := range paused {
			err = cmp.Or(err, p.DomainResume(d))
		}
	}()
	for _, m := range mirrors {
		if !slices.Contains(paused, m.domain) {
			if err := p.DomainSuspend(m.domain); err != nil {
				return nil, err
			}
			paused = append(paused, m.domain)
		}
	}
	for _, m := range mirrors {
		// A copy that has failed since it was level is no job any more, which makes this an error.
		if err := p.DomainBlockJobAbort(m.domain, m.disk, 0); err != nil {
			return nil, err
		}
		version, err := p.version(path.Base(m.disk))
		if err != nil {
			return nil, err
		}
		versions = append(versions, version)
	}
	return versions, nil
}

// EndMirrors breaks off the copying of a domain's disks, and lets it run if that had paused it.
func (h *Host) EndMirrors(ctx context.Context, uuid string) error {
	err := h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error {
		def, err := c.definition(d, 0)
		if err != nil {
			return err
		}
		for _, disk := range def.Devices.Disks {
			if disk.Mirror != nil {
				if err := c.unlessOff(d, c.DomainBlockJobAbort(d, disk.Target.Dev, 0)); err != nil {
					return err
				}
			}
		}
		s, err := c.status(d)
		if err != nil || !s.suspended() {
			return err
		}
		return c.DomainResume(d)
	})
	if errors.Is(err, ErrNoDomain) {
		return nil
	}
	return err
}
