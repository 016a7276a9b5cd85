package hypervisor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

func size(n uint64) inventory.Bytes { return inventory.Bytes(min(n, math.MaxInt64)) }

func unsigned[T ~int64](n T) uint64 { return uint64(max(n, 0)) }

// Pools lists the active pools that hold files, which are the ones vclab can use.
func (h *Host) Pools(ctx context.Context) ([]string, error) {
	var names []string
	err := h.read(ctx, func(c *conn) error {
		pools, err := c.filePools()
		for _, p := range pools {
			names = append(names, p.Name)
		}
		return err
	})
	slices.Sort(names)
	return names, err
}

func (c *conn) filePools() ([]libvirt.StoragePool, error) {
	pools, _, err := c.ConnectListAllStoragePools(1, libvirt.ConnectListStoragePoolsActive|
		libvirt.ConnectListStoragePoolsDir|libvirt.ConnectListStoragePoolsFs|libvirt.ConnectListStoragePoolsNetfs)
	return pools, err
}

// pool is the host's storage pool, on one connection.
type pool struct {
	*conn
	host *Host
	ref  libvirt.StoragePool
}

func (h *Host) pool(c *conn) (pool, error) {
	p, err := h.findPool(c)
	if err != nil {
		return pool{}, err
	}
	return p, p.checkActive()
}

func (h *Host) findPool(c *conn) (pool, error) {
	name := cmp.Or(h.config.Pool, "default")
	ref, err := c.StoragePoolLookupByName(name)
	if is(err, libvirt.ErrNoStoragePool) {
		return pool{}, fmt.Errorf("there is no storage pool %[1]q: set pool to one of `virsh pool-list`, or make it with "+
			"`virsh 'pool-define-as %[1]s dir --target DIR; pool-start %[1]s --build; pool-autostart %[1]s'`", name)
	}
	return pool{c, h, ref}, err
}

func (p pool) checkActive() error {
	active, err := p.StoragePoolIsActive(p.ref)
	if err == nil && active == 0 {
		err = fmt.Errorf("the storage pool %[1]q is not active: start it with `virsh pool-start %[1]s`", p.ref.Name)
	}
	return err
}

// dir is where the pool's files are.
func (p pool) dir() (string, error) {
	text, err := p.StoragePoolGetXMLDesc(p.ref, 0)
	if err != nil {
		return "", err
	}
	var def libvirtxml.StoragePool
	if err := def.Unmarshal(text); err != nil {
		return "", fmt.Errorf("read the storage pool %q: %w", p.ref.Name, err)
	}
	if def.Target == nil || !slices.Contains([]string{"dir", "fs", "netfs"}, def.Type) {
		return "", fmt.Errorf("the storage pool %q is of type %s, which cannot hold overlays: use a dir, fs or netfs pool", p.ref.Name, def.Type)
	}
	return def.Target.Path, nil
}

// refresh has libvirt read the directory again, if it can. It refuses while
// anybody creates a volume, and the figures are then merely older.
func (p pool) refresh() {
	if p.host.creating.TryLock() {
		defer p.host.creating.Unlock()
		_ = p.StoragePoolRefresh(p.ref, 0)
	}
}

// rescan is refresh that waits for our own creations to end.
func (p pool) rescan() {
	p.host.creating.Lock()
	defer p.host.creating.Unlock()
	_ = p.StoragePoolRefresh(p.ref, 0)
}

func (h *Host) observePool(c *conn, q Query) (inventory.Pool, error) {
	p, err := h.findPool(c)
	if err != nil {
		return inventory.Pool{}, err
	}
	if q.Facts {
		p.refresh() // this stops a pool whose directory is gone
	}
	var (
		capacity, available uint64
		refs                []libvirt.StorageVol
		marker              inventory.Volume
	)
	err = h.together(
		p.checkActive,
		func() (err error) { _, capacity, _, available, err = c.StoragePoolGetInfo(p.ref); return err },
		func() (err error) { refs, _, err = c.StoragePoolListAllVolumes(p.ref, 1, 0); return err },
		func() (err error) {
			if q.Marker != "" {
				// The daemon finds a volume by its name, so this need not wait for the list.
				marker, err = p.measure(libvirt.StorageVol{Pool: p.ref.Name, Name: q.Marker}, q)
			}
			return err
		},
	)
	if err != nil {
		return inventory.Pool{}, err
	}
	volumes := make([]inventory.Volume, len(refs))
	err = overlap(len(refs), h.depth(), func(i int) (err error) {
		switch {
		case refs[i].Name == q.Marker:
			volumes[i] = marker
		case q.Facts:
			volumes[i], err = p.measure(refs[i], q)
		default:
			volumes[i].Name = refs[i].Name
		}
		return err
	})
	volumes = slices.DeleteFunc(volumes, func(v inventory.Volume) bool { return v.Name == "" })
	slices.SortFunc(volumes, func(a, b inventory.Volume) int { return cmp.Compare(a.Name, b.Name) })
	return inventory.Pool{UUID: uuidString(p.ref.UUID), Capacity: size(capacity), Available: size(available), Volumes: volumes}, err
}

// measure opens the file, where a listing comes from memory. It returns the zero Volume if the file is gone.
func (p pool) measure(ref libvirt.StorageVol, q Query) (inventory.Volume, error) {
	v := inventory.Volume{Name: ref.Name}
	_, capacity, allocation, err := p.StorageVolGetInfo(ref)
	switch {
	case is(err, libvirt.ErrNoStorageVol), v.Name == q.Marker && is(err, libvirt.ErrSystemError) && !lostDaemon(err):
		return inventory.Volume{}, nil
	case err != nil && p.wire.err() != nil:
		return inventory.Volume{}, err
	case q.Facts: // somebody else's unreadable file counts as empty, rather than hiding the host
		v.Capacity, v.Allocation = size(capacity), size(allocation)
	}
	return v, nil
}
