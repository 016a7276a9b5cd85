package lab

import (
	"cmp"
	"slices"

	"vclab/inventory"
)

// mainMachine is the only machine of a lab that has no machines table.
const mainMachine = "main"

// machineKeys may also stand in the lab's own table.
var machineKeys = slices.Concat([]string{"image", "cpus", "memory", "disk", "bandwidth", "networks"}, deviceKeys)

func (l *loader) readMachines(lab table, w *wiring) []Machine {
	// Reading the lab's own keys checks them even if every machine overrides them.
	defaults := l.readHardware(lab, Machine{CPUs: 1})
	shared := lab.get("networks")
	if shared.isTable() {
		shared.raw = nil
	}
	defaults.NICs = w.readNICs(shared, []NIC{{Network: UplinkName}})

	v := lab.get("machines")
	if !v.present() {
		if v.missing() {
			lab.get("image").required(`"debian"`)
			lab.get("memory").required(`"2GiB"`)
		}
		defaults.Name = mainMachine
		// The key is taken by the definitions, so the machine cannot list them.
		for _, n := range w.networks {
			defaults.NICs = append(defaults.NICs, NIC{Network: n.Name})
		}
		if len(defaults.NICs) > maxNICs {
			shared.failf("gives the machine %d cards; the limit is %d", len(defaults.NICs), maxNICs)
		}
		checkLease(defaults, shared)
		return []Machine{defaults}
	}

	if v.isTable() && len(v.anyTable().fields) == 0 {
		v.failf("has no machines; add a table such as [%s.NAME]", v.key)
	}
	var machines []Machine
	for _, e := range namedTables(v, maxMachines) {
		t := e.table(append(slices.Clip(machineKeys), "addresses", "renamed_from")...)
		t.get("image").or(lab.get("image")).required(`"debian"`)
		t.get("memory").or(lab.get("memory")).required(`"2GiB"`)
		m := l.readHardware(t, defaults)
		m.Name = shortName.ofKey(e)
		m.RenamedFrom = readEarlierName(t.get("renamed_from"), shortName, v.anyTable())
		m.NICs = w.readNICs(t.get("networks"), defaults.NICs)
		w.readAddresses(t.get("addresses"), m)
		checkLease(m, t.get("networks").or(shared))
		machines = append(machines, m)
	}
	return machines
}

// readHardware returns m with what t says of it.
func (l *loader) readHardware(t table, m Machine) Machine {
	if v := t.get("image"); !v.missing() {
		m.Image = l.images.use(v)
	}
	cpus := t.get("cpus").integer(1, maxCPUs)
	memory, _ := measure(t.get("memory"), ParseSize, minMemory, maxMemory)
	disk, _ := measure(t.get("disk"), ParseSize, inventory.MiB, maxDisk)
	bandwidth, _ := measure(t.get("bandwidth"), parseRate, minBandwidth, maxBandwidth)
	m.CPUs = cmp.Or(cpus, m.CPUs)
	m.Memory = cmp.Or(wholeMiB(memory), m.Memory)
	m.Disk = cmp.Or(wholeMiB(disk), m.Disk)
	m.Bandwidth = cmp.Or(bandwidth, m.Bandwidth)
	return l.readDevices(t, m)
}

// wholeMiB rounds up as libvirt would, so that what is charged is what is used.
func wholeMiB(b inventory.Bytes) inventory.Bytes {
	return (b + inventory.MiB - 1) / inventory.MiB * inventory.MiB
}

// checkLease refuses a machine that could never become ready.
func checkLease(m Machine, networks value) {
	r := m.Image.Ready
	if r.Lease && !r.Agent && r.Console == "" && m.card(UplinkName) < 0 && !m.miswired() {
		networks.failf(`needs %q, because image %s has ready = "lease"`, UplinkName, m.Image.Name)
	}
}

// card returns the index of the machine's card on a network, or -1.
func (m Machine) card(network string) int {
	return slices.IndexFunc(m.NICs, func(n NIC) bool { return n.Network == network })
}

// miswired is whether a fault left the network of a card unknown.
func (m Machine) miswired() bool { return m.card("") >= 0 }
