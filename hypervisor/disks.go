package hypervisor

import (
	"fmt"
	"path"
	"strings"

	"libvirt.org/go/libvirtxml"
)

// Each disk has a fixed place, so that adding an ISO or a data disk renames no other.
const (
	systemSlot = iota
	seedSlot
	isoSlot
	firstDataSlot
)

// disks are named by path, because AppArmor's helper does not resolve volumes.
func disks(m Machine, dir string) (list []libvirtxml.DomainDisk) {
	bus := "virtio"
	if m.DiskBus != "" {
		bus = m.DiskBus
	}
	if m.Disk.Volume != "" { // or else it runs from its initrd
		list = append(list, writableDisk(m.Disk, dir, diskTarget(bus, systemSlot)))
		if m.Seed != "" {
			list = append(list, readOnlyDisk(m.Seed, dir, diskTarget(bus, seedSlot)))
		}
	}
	if m.ISO != "" {
		drive := readOnlyDisk(m.ISO, dir, diskTarget(driveBus(m), isoSlot))
		if m.Kernel == "" {
			// By device, since the seed may be a CD as well.
			if len(list) > 0 {
				list[0].Boot = &libvirtxml.DomainDeviceBoot{Order: 1}
			}
			drive.Boot = &libvirtxml.DomainDeviceBoot{Order: 2}
		}
		list = append(list, drive)
	}
	for i, o := range m.Data {
		if o.Volume == "" { // a detached disk keeps its place
			continue
		}
		slot := firstDataSlot + i
		if bus == "virtio" {
			slot-- // the CD drive is on another bus
		}
		disk := writableDisk(o, dir, diskTarget(bus, slot))
		// Not from the volume's name, which changes in a move.
		disk.Serial = fmt.Sprintf("data%d", i+1)
		list = append(list, disk)
	}
	return list
}

// driveBus is the one that the machine's chipset has built in.
func driveBus(m Machine) string {
	if strings.Contains(machineType(m), "q35") {
		return "sata"
	}
	return "ide"
}

var diskPrefixes = map[string]string{"virtio": "vd", "sata": "sd", "ide": "hd"}

// diskTarget counts a, b, … z, aa, as libvirt does.
func diskTarget(bus string, slot int) *libvirtxml.DomainDiskTarget {
	letters := ""
	for ; slot >= 0; slot = slot/26 - 1 {
		letters = string(rune('a'+slot%26)) + letters
	}
	return &libvirtxml.DomainDiskTarget{Dev: diskPrefixes[bus] + letters, Bus: bus}
}

func poolFile(dir, volume string) *libvirtxml.DomainDiskSource {
	return &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path.Join(dir, volume)}}
}

func writableDisk(o Overlay, dir string, target *libvirtxml.DomainDiskTarget) libvirtxml.DomainDisk {
	// The chain ends here, whatever the last file's own header says.
	chain := &libvirtxml.DomainDiskBackingStore{}
	if o.Base != "" {
		chain = &libvirtxml.DomainDiskBackingStore{
			Format: &libvirtxml.DomainDiskFormat{Type: o.BaseFormat}, Source: poolFile(dir, o.Base), BackingStore: chain,
		}
	}
	return libvirtxml.DomainDisk{
		Device:       "disk",
		Driver:       &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "qcow2", ErrorPolicy: "stop", Discard: "unmap"},
		Source:       poolFile(dir, o.Volume),
		BackingStore: chain,
		Target:       target,
	}
}

// readOnlyDisk is a CD on any bus but virtio, since SATA and IDE have no read-only disks.
func readOnlyDisk(volume, dir string, target *libvirtxml.DomainDiskTarget) libvirtxml.DomainDisk {
	device := "cdrom"
	if target.Bus == "virtio" {
		device = "disk"
	}
	return libvirtxml.DomainDisk{
		Device:   device,
		Driver:   &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "raw"},
		Source:   poolFile(dir, volume),
		Target:   target,
		ReadOnly: &libvirtxml.DomainDiskReadOnly{},
	}
}

// writableTargets names the disks that a migration must copy.
func writableTargets(m Machine) (names []string) {
	for _, disk := range disks(m, "") {
		if disk.ReadOnly == nil {
			names = append(names, disk.Target.Dev)
		}
	}
	return names
}
