package lab

import (
	"slices"

	"vclab/inventory"
)

const (
	maxDataDisks = 4
	paravirtual  = "virtio"
)

var deviceKeys = []string{"firmware", "secure_boot", "tpm", "nested", "disk_bus", "nic_model", "iso", "data_disks"}

// readDevices returns m with what t says of its devices.
func (l *loader) readDevices(t table, m Machine) Machine {
	d := &m.Devices
	flag := func(key string, inherited bool) bool {
		if v := t.get(key); v.present() {
			return v.boolean()
		}
		return inherited
	}
	d.SecureBoot, d.TPM, d.Nested = flag("secure_boot", d.SecureBoot), flag("tpm", d.TPM), flag("nested", d.Nested)
	if v := t.get("firmware"); v.present() {
		d.UEFI = v.choice("bios", []string{"bios", "uefi"}) == "uefi"
		if !d.UEFI && d.SecureBoot {
			v.fail(`secure_boot needs "uefi"`)
		}
	}
	d.UEFI = d.UEFI || d.SecureBoot
	d.DiskBus = readModel(t.get("disk_bus"), d.DiskBus, "sata")
	d.NICModel = readModel(t.get("nic_model"), d.NICModel, "e1000e", "e1000", "rtl8139")
	if v := t.get("iso"); !v.missing() {
		m.ISO = l.images.use(v)
	}
	if v := t.get("data_disks"); v.present() {
		m.Data = nil
		for _, e := range v.entries(maxDataDisks) {
			m.Data = append(m.Data, readDataDisk(e))
		}
	}
	return m
}

// readDataDisk reads a size, or a table that has one.
func readDataDisk(v value) DataDisk {
	d := DataDisk{Name: shortName.ofKey(v)}
	if v.isTable() {
		t := v.table("size", "keep")
		v, d.Keep = t.get("size").required(`"10GiB"`), t.get("keep").boolean()
	}
	size, _ := measure(v, ParseSize, inventory.MiB, maxDisk)
	d.Size = wholeMiB(size)
	return d
}

// readModel reads a kind of device, of which the paravirtual one is stored as nothing.
func readModel(v value, inherited string, emulated ...string) string {
	if !v.present() {
		return inherited
	}
	if model := v.choice(paravirtual, slices.Insert(emulated, 0, paravirtual)); model != paravirtual {
		return model
	}
	return ""
}

// Images returns those of the lab's machines, their ISOs included. One may be there twice.
func (l Lab) Images() (all []Image) {
	for _, m := range l.Machines {
		if all = append(all, m.Image); m.ISO.Name != "" {
			all = append(all, m.ISO)
		}
	}
	return all
}
