package hypervisor

import (
	"slices"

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
)

// xenLacks is what no Xen host offers: libxl either lacks it, or keeps none of its state.
var xenLacks = []inventory.Ability{
	inventory.BootUEFI, inventory.BootSecure, inventory.EmulateTPM, inventory.Nest,
	inventory.ReachAgent, inventory.MigrateLive, inventory.MigrateDisks,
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
	// libxl accepts a card's packet filter and ignores it, so seats could not be kept apart.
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

// saveXen lets a paused domain run first: a Xen guest takes part in its own suspension.
func saveXen(c *conn, d libvirt.Domain) error {
	s, err := c.status(d)
	if err == nil && s.is(libvirt.DomainPaused) {
		err = c.DomainResume(d)
	}
	if err != nil {
		return err
	}
	return c.DomainManagedSave(d, 0)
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
