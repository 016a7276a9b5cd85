package hypervisor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// A disk counts as closed once it has not changed for xenQuiet. One that still changes after xenQuietWithin is in use.
const xenQuiet, xenQuietWithin = 500 * time.Millisecond, time.Minute

// releaseXen readies either end of a migration to run. The other end must be gone, if it is the source.
func releaseXen(_ context.Context, c *conn, d libvirt.Domain) error {
	s, err := c.status(d)
	if err != nil || s.off() {
		return err
	}
	if s.is(libvirt.DomainPaused) {
		missing, err := missingDisks(c, d)
		if err == nil {
			err = attachXen(c, d, missing)
		}
		if err != nil {
			return err
		}
	}
	return unsuspendXen(c, d)
}

// missingDisks returns those of a domain's stored definition that it has yet to be given.
func missingDisks(c *conn, d libvirt.Domain) ([]libvirtxml.DomainDisk, error) {
	has, err := c.disksOf(d, 0)
	if err != nil {
		return nil, err
	}
	stored, err := c.disksOf(d, libvirt.DomainXMLInactive)
	return slices.DeleteFunc(stored, func(want libvirtxml.DomainDisk) bool {
		return !writable(want) || slices.ContainsFunc(has, func(disk libvirtxml.DomainDisk) bool {
			return disk.Target.Dev == want.Target.Dev || fileOf(disk) == fileOf(want)
		})
	}), err
}

// attachXen gives a paused guest its disks. It finds them when it wakes, as after any migration.
func attachXen(c *conn, d libvirt.Domain, disks []libvirtxml.DomainDisk) error {
	for _, disk := range disks {
		text, err := disk.Marshal()
		if err == nil {
			err = c.DomainAttachDeviceFlags(d, text, uint32(libvirt.DomainDeviceModifyLive))
		}
		if err != nil {
			return fmt.Errorf("attach %s: %w", disk.Target.Dev, err)
		}
	}
	return nil
}

// unsuspendXen lets a guest run, whether or not a migration has suspended it: libvirt calls it running either way.
func unsuspendXen(c *conn, d libvirt.Domain) error {
	// If it was not suspended, Confirm fails and marks it paused. Only if that is true can it be resumed.
	if err := c.DomainSuspend(d); err != nil {
		return err
	}
	suspended := c.DomainMigrateConfirm3Params(d, nil, nil, 0, 1) == nil
	if err := c.DomainResume(d); err != nil || !suspended {
		return err
	}
	// libxl reports one stop for each domain, and the suspension was that. Unless
	// a wake-up renews the watch, libvirt misses the guest's next power-off or reboot.
	if err := c.DomainPmSuspendForDuration(d, uint32(libvirt.NodeSuspendTargetMem), 0, 0); err != nil {
		return err
	}
	return c.DomainPmWakeup(d, 0)
}

// turnAwayXen waits for an incoming copy to end, and removes it. libvirt answers with an error even if that worked.
func turnAwayXen(c *conn, name string) {
	_, _, _ = c.DomainMigrateFinish3Params([]libvirt.TypedParam{textParam(libvirt.MigrateParamDestName, name)}, nil, 0, 1)
}

// evictXen ends a domain, even one that is still arriving. Prepare's job outlives its client, and only Finish ends it.
func evictXen(c *conn, d libvirt.Domain) error {
	stored, err := c.DomainIsPersistent(d)
	if err != nil {
		return err
	}
	if stored != 0 {
		return vacateXen(c, d)
	}
	job, _, err := c.DomainGetJobStats(d, 0)
	if err != nil {
		return err
	}
	if job != int32(libvirt.DomainJobNone) {
		turnAwayXen(c, d.Name)
	}
	return c.destroy(d)
}

// vacateXen powers a domain off, and waits until another host may open its disks.
// libxl gives their QEMU two seconds to write them out, and does not check that it has.
func vacateXen(c *conn, d libvirt.Domain) error {
	disks, err := c.disksOf(d, 0)
	if err != nil {
		return err
	}
	if err := c.destroy(d); err != nil {
		return err
	}
	if s, err := c.status(d); err != nil || s.reason != int32(libvirt.DomainShutoffDestroyed) {
		return ignore(err, libvirt.ErrNoDomain)
	}
	var before []string
	for began := time.Now(); time.Since(began) < xenQuietWithin; time.Sleep(xenQuiet) {
		now, err := changeTimes(c, disks)
		if err != nil || slices.Equal(now, before) {
			return err
		}
		before = now
	}
	return fmt.Errorf("the disks of %s are still being written %s after it was powered off", d.Name, xenQuietWithin)
}

// changeTimes returns when each writable disk last changed. On NFS, asking also sends the host's unwritten data.
func changeTimes(c *conn, disks []libvirtxml.DomainDisk) (times []string, err error) {
	for _, disk := range disks {
		if !writable(disk) {
			continue
		}
		var def libvirtxml.StorageVolume
		ref, err := c.StorageVolLookupByPath(fileOf(disk))
		if err == nil {
			def, err = c.describe(volume{ref: ref})
		}
		if is(err, libvirt.ErrNoStorageVol) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if def.Target != nil && def.Target.Timestamps != nil {
			times = append(times, def.Target.Timestamps.Mtime)
		}
	}
	return times, nil
}
