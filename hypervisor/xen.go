package hypervisor

import (
	"fmt"
	"slices"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

const (
	xenAccel = "xen"
	// controlDomain is the ID of Xen's Domain-0, which is the host itself. No guest has it under any driver.
	controlDomain = 0
	// xenWeight is a domain's default weight under Xen's credit schedulers.
	xenWeight = 256
	// A guest cannot be saved early in its boot, so a save is tried again for a while.
	xenSaveFor, xenSaveEvery = time.Minute, 2 * time.Second
	// xenSettle is how long a guest gets to reconnect its devices, after it is loaded from a save or a migration.
	xenSettle     = 5 * time.Second
	xenWatchEvery = 100 * time.Millisecond
)

// xenLacks is what no Xen host offers: libxl either lacks it, or keeps none of its state.
var xenLacks = []inventory.Ability{
	inventory.BootUEFI, inventory.BootSecure, inventory.EmulateTPM, inventory.Nest,
	inventory.ReachAgent, inventory.MigrateDisks, inventory.MigrateEmulated, inventory.MigrateTLS, inventory.ShareOpenDisks,
}

// probeXen completes the facts of a Xen host.
func probeXen(_ *Host, c *conn, f *inventory.Facts, caps libvirtxml.Caps) error {
	readXenCapabilities(f, caps)
	host, err := c.DomainLookupByID(controlDomain)
	if err != nil {
		return err
	}
	_, _, kib, _, _, err := c.DomainGetInfo(host)
	f.Memory = max(f.Memory-size(kib)*inventory.KiB, 0)
	return err
}

func readXenCapabilities(f *inventory.Facts, caps libvirtxml.Caps) {
	offers := func(osType string) bool {
		return slices.ContainsFunc(caps.Guests, func(g libvirtxml.CapsGuest) bool { return g.OSType == osType && g.Arch.Name == guestArch })
	}
	if caps.Host.CPU != nil {
		f.Arch = caps.Host.CPU.Arch
	}
	// libxl applies no packet filters, so seats could not be kept apart.
	f.Networks = false
	f.Lacks = slices.Clone(xenLacks)
	if !offers(xenHVM) {
		f.Lacks = append(f.Lacks, inventory.BootDisk, inventory.Emulate)
	}
	if offers(xenPV) {
		// Xen's machine types have no versions, and follow from how a machine boots.
		f.Accels, f.MachineTypes = []string{xenAccel}, []string{xenAccel}
	}
}

func describeXen(h *Host, _ *conn, m Machine, dir string) (string, error) {
	return xenDomainXML(m, h.accel(), dir)
}

// rouseXen readies a guest to be suspended, in which it takes part. Linux's disk driver crashes if that comes
// while it is still reconnecting after the last time. libvirt shows only whether this run has had time enough.
func rouseXen(c *conn, d libvirt.Domain) error {
	// Counting looks, and not seconds, gives longer on a host that is slow to answer.
	for range xenSettle / xenWatchEvery {
		state, _, _, cpus, used, err := c.DomainGetInfo(d)
		if err != nil {
			return err
		}
		if libvirt.DomainState(state) == libvirt.DomainPaused {
			if err := c.DomainResume(d); err != nil {
				return err
			}
		}
		if libvirt.DomainState(state) == libvirt.DomainShutoff || time.Duration(used) >= xenSettle*time.Duration(cpus) {
			break
		}
		time.Sleep(xenWatchEvery)
	}
	return nil
}

func saveXen(c *conn, d libvirt.Domain) error {
	err := rouseXen(c, d)
	if err != nil {
		return err
	}
	for began := time.Now(); ; time.Sleep(xenSaveEvery) {
		if err = c.DomainManagedSave(d, 0); !is(err, libvirt.ErrInternalError) {
			return err
		}
		dropPartialSave(c, d)
		// libvirt leaves it suspended if it was the writing that failed.
		if err := unsuspendXen(c, d); err != nil {
			return fmt.Errorf("let it run on after its save failed: %w", err)
		}
		if time.Since(began) > xenSaveFor {
			return fmt.Errorf("%w: its kernel must be running, and Domain-0 have room in /var/lib/libvirt", err)
		}
	}
}

// dropPartialSave removes what a failed save leaves. libvirt does not report the file, yet would start the domain from it.
func dropPartialSave(c *conn, d libvirt.Domain) {
	if saved, err := c.DomainHasManagedSaveImage(d, 0); err == nil && saved == 0 {
		_ = c.DomainManagedSaveRemove(d, 0) // it fails if there is none
	}
}

// startXen looks for the disks first, because libxl starts a guest without those that are missing.
func startXen(c *conn, d libvirt.Domain, flags uint32) (libvirt.Domain, error) {
	files, err := c.diskFiles(d)
	if err != nil {
		return d, err
	}
	for _, file := range files {
		v, err := c.StorageVolLookupByPath(file)
		if err == nil {
			// The look-up is in libvirt's list; this opens the file.
			_, _, _, err = c.StorageVolGetInfo(v)
		}
		if err != nil {
			return d, fmt.Errorf("find its disk: %w", err)
		}
	}
	dropPartialSave(c, d)
	return c.DomainCreateWithFlags(d, flags)
}

// growXen stands in for the lock that Xen does not take on a disk. Resizing one in use would corrupt it.
func growXen(c *conn, v libvirt.StorageVol, bytes uint64, flags libvirt.StorageVolResizeFlags) error {
	file, err := c.StorageVolGetPath(v)
	if err != nil {
		return err
	}
	active, _, err := c.ConnectListAllDomains(1, libvirt.ConnectListDomainsActive)
	if err != nil {
		return err
	}
	for _, d := range active {
		files, err := c.diskFiles(d)
		if ignore(err, libvirt.ErrNoDomain) != nil {
			return err
		}
		if slices.Contains(files, file) {
			return fmt.Errorf("it is locked while domain %s is active", d.Name)
		}
	}
	return c.StorageVolResize(v, bytes, flags)
}

func (c *conn) diskFiles(d libvirt.Domain) (files []string, err error) {
	disks, err := c.disksOf(d, 0)
	for _, disk := range disks {
		if file := fileOf(disk); file != "" {
			files = append(files, file)
		}
	}
	return files, err
}

func (c *conn) disksOf(d libvirt.Domain, flags libvirt.DomainXMLFlags) ([]libvirtxml.DomainDisk, error) {
	def, err := c.definition(d, flags)
	return def.Devices.Disks, err
}

func fileOf(disk libvirtxml.DomainDisk) string {
	if disk.Source == nil || disk.Source.File == nil {
		return ""
	}
	return disk.Source.File.File
}

func undefineXen(c *conn, d libvirt.Domain) error {
	return c.DomainUndefineFlags(d, libvirt.DomainUndefineManagedSave)
}

// shareXen sets the weight afresh each time: Xen forgets it when a domain is saved.
func shareXen(c *conn, d libvirt.Domain, parts int) error {
	weight := libvirt.TypedParam{Field: libvirt.DomainSchedulerWeight, Value: *libvirt.NewTypedParamValueUint(uint32(max(xenWeight/parts, 1)))}
	err := c.DomainSetSchedulerParameters(d, []libvirt.TypedParam{weight})
	// A scheduler without weights is an internal error to libvirt.
	return ignore(err, libvirt.ErrOperationInvalid, libvirt.ErrInternalError)
}
