package hypervisor

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"

	"libvirt.org/go/libvirtxml"
)

// libvirt's names for Xen's kinds of guest.
const (
	xenPV  = "xen"
	xenHVM = "hvm"
)

// xenDomainXML describes m for libxl, with its volumes in dir. It is paravirtual unless it needs a PC's hardware.
func xenDomainXML(m Machine, accel, dir string) (string, error) {
	if err := checkXen(m, accel); err != nil {
		return "", err
	}
	def, err := bareDomain(m, xenAccel)
	if err != nil {
		return "", err
	}
	hvm := m.Kernel == "" || m.ISO != "" || m.NICModel != ""
	def.OS, def.Devices = &libvirtxml.DomainOS{}, &libvirtxml.DomainDeviceList{}
	if def.Devices.Disks, err = xenDisks(m, dir, hvm); err != nil {
		return "", err
	}
	if m.Kernel != "" {
		def.OS.Kernel, def.OS.Cmdline = path.Join(dir, m.Kernel), m.Cmdline
	}
	if m.Initrd != "" {
		def.OS.Initrd = path.Join(dir, m.Initrd)
	}
	for _, nic := range m.NICs {
		def.Devices.Interfaces = append(def.Devices.Interfaces, xenCard(nic, m.NICModel))
	}
	if hvm {
		makeHVM(&def, m)
	} else {
		makePV(&def)
	}
	return def.Marshal()
}

// checkXen refuses a machine that would otherwise be defined with less than it asks for.
func checkXen(m Machine, accel string) error {
	if accel != xenAccel {
		return fmt.Errorf("accel must be xen on a Xen host, not %q", accel)
	}
	for _, need := range m.Needs() {
		if slices.Contains(xenLacks, need) {
			return fmt.Errorf("%w: Xen cannot %s", ErrUnsupported, need)
		}
	}
	if m.Modern() {
		return fmt.Errorf("%w: Xen has no SATA disks or e1000e cards", ErrUnsupported)
	}
	if slices.ContainsFunc(m.NICs, func(nic NIC) bool { return nic.Network.Name != "" }) {
		return fmt.Errorf("%w: Xen has no packet filters to keep seats apart; use a named bridge, or no network", ErrUnsupported)
	}
	return nil
}

var serialConsole = regexp.MustCompile(`(^|\s)console=ttyS0\S*`)

func makePV(def *libvirtxml.Domain) {
	def.OS.Type = &libvirtxml.DomainOSType{Type: xenPV, Arch: guestArch, Machine: "xenpv"}
	// There is no serial port, and one image should serve every kind of host.
	def.OS.Cmdline = serialConsole.ReplaceAllString(def.OS.Cmdline, "${1}console=hvc0")
	def.Devices.Consoles = []libvirtxml.DomainConsole{{
		Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}},
		Target: &libvirtxml.DomainConsoleTarget{Type: "xen"},
	}}
}

func makeHVM(def *libvirtxml.Domain, m Machine) {
	def.OS.Type = &libvirtxml.DomainOSType{Type: xenHVM, Arch: guestArch, Machine: "xenfv"}
	def.Features = &libvirtxml.DomainFeatureList{
		PAE: &libvirtxml.DomainFeature{}, ACPI: &libvirtxml.DomainFeature{}, APIC: &libvirtxml.DomainFeatureAPIC{},
	}
	def.Devices.Serials = []libvirtxml.DomainSerial{{Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}}}}
	if m.Kernel != "" {
		return
	}
	def.OS.BootDevices = []libvirtxml.DomainBootDevice{{Dev: "hd"}}
	if m.ISO != "" {
		def.OS.BootDevices = append(def.OS.BootDevices, libvirtxml.DomainBootDevice{Dev: "cdrom"})
	}
	// The GRUB of Debian's cloud images loops for ever without a display adapter.
	def.Devices.Videos = []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: "vga"}}}
}

func xenDisks(m Machine, dir string, hvm bool) (list []libvirtxml.DomainDisk, err error) {
	add := func(volume, format, device string) *libvirtxml.DomainDisk {
		list = append(list, libvirtxml.DomainDisk{
			Device: "disk",
			Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: format},
			Source: poolFile(dir, volume),
			Target: &libvirtxml.DomainDiskTarget{Dev: device, Bus: "xen"},
		})
		return &list[len(list)-1]
	}
	seed, data := "xvdb", "cdefghijklmnopqrstuvwxyz"
	if hvm {
		// The first four are also IDE drives, which cannot be read-only. The fourth is the CD's.
		seed, data = "xvde", "bcfghijklmnopqrstuvwxyz"
	}
	if len(m.Data) > len(data) {
		return nil, errors.New("too many data disks for a Xen guest")
	}
	if m.Disk.Volume != "" {
		add(m.Disk.Volume, "qcow2", "xvda")
	}
	if m.Seed != "" {
		// A read-only disk served by QEMU 7.2 never reaches the guest, so Domain-0's kernel serves this one.
		disk := add(m.Seed, "raw", seed)
		disk.Driver.Name, disk.ReadOnly = "phy", &libvirtxml.DomainDiskReadOnly{}
	}
	for i, disk := range m.Data {
		if disk.Volume != "" { // a detached disk keeps its place
			add(disk.Volume, "qcow2", "xvd"+data[i:i+1])
		}
	}
	if m.ISO != "" {
		cd := add(m.ISO, "raw", "hdd")
		cd.Device, cd.Target.Bus, cd.ReadOnly = "cdrom", "ide", &libvirtxml.DomainDiskReadOnly{}
	}
	return list, nil
}

func xenCard(nic NIC, model string) libvirtxml.DomainInterface {

	return libvirtxml.DomainInterface{
		MAC:    &libvirtxml.DomainInterfaceMAC{Address: nic.MAC},
		Model:  &libvirtxml.DomainInterfaceModel{Type: cmp.Or(model, "netfront")},
		Source: &libvirtxml.DomainInterfaceSource{Bridge: &libvirtxml.DomainInterfaceSourceBridge{Bridge: nic.Bridge}},
	}
}
