package reconcile

import (
	"slices"
	"strings"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/inventory"
)

// DataDisk is a further disk of a machine's. Its tags are a stored format.
type DataDisk struct {
	Name   string          `json:"name"`
	Size   inventory.Bytes `json:"size"`
	Volume string          `json:"volume"`
	// Detached is set once lab.toml no longer lists it. It stays with its machine, and comes back with its name.
	Detached bool `json:"detached,omitempty"`
}

// A machine's other volumes are named after the seed of the generation that made them.

func dataVolume(seed, name string) string {
	return strings.TrimSuffix(seed, "seed") + name + ".qcow2"
}

// variablesEnding differs with secure boot, whose keys are among the variables: without them it would enforce nothing.
func variablesEnding(d inventory.Devices) string {
	if d.SecureBoot {
		return "secure.nvram"
	}
	return "nvram"
}

func (m *Machine) variablesOf(seed string) (volumes []string) {
	for _, ending := range m.Hardware.Variables {
		if seed != "" {
			volumes = append(volumes, strings.TrimSuffix(seed, "seed")+ending)
		}
	}
	return volumes
}

// Variables returns the volumes of UEFI variables that the machine may have.
func (m *Machine) Variables() []string { return m.variablesOf(m.Seed) }

// NVRAM is the one of those that it boots with, or empty without UEFI.
func (m *Machine) NVRAM() string { return m.NVRAMOf(Remnant{Seed: m.Seed}) }

// NVRAMOf is the same for one of its remnants.
func (m *Machine) NVRAMOf(r Remnant) string {
	if !m.Hardware.Devices.UEFI || r.Seed == "" {
		return ""
	}
	return strings.TrimSuffix(r.Seed, "seed") + variablesEnding(m.Hardware.Devices)
}

// usedTPM is whether the machine may have secrets in a TPM, whose state libvirt keeps on the host and outside the pool.
// A reset leaves that state as it is.
func (m *Machine) usedTPM() bool {
	return m.Hardware.Devices.TPM && (m.Used || slices.ContainsFunc(m.Left, func(r Remnant) bool { return r.Discarded.Swaps() }))
}

// Disks returns the volumes that hold work: the machine's own disk, then its data disks.
func (m *Machine) Disks() []string {
	disks := []string{m.Disk}
	for _, d := range m.Hardware.Data {
		disks = append(disks, d.Volume)
	}
	return disks
}

// Volumes returns all of the machine's own that are not in the trash.
func (m *Machine) Volumes() []string {
	return slices.DeleteFunc(slices.Concat(m.Disks(), []string{m.Seed}, m.Variables()), func(v string) bool { return v == "" })
}

// Files returns the content that the machine shares with others.
func (m *Machine) Files() []image.File {
	if m.Hardware.ISO.SHA256 == "" {
		return m.Image.Files()
	}
	return append(m.Image.Files(), m.Hardware.ISO)
}

// Made is whether a data disk has been created. From then on it is never created again.
func (m *Machine) Made(d DataDisk) bool { return slices.Contains(m.DataBuilt, d.Name) }

// missing returns a disk that the machine has had and its pool lacks, if there is one.
func (m *Machine) missing(pool inventory.Pool) string {
	if m.Built && !pool.Has(m.Disk) {
		return m.Disk
	}
	if i := slices.IndexFunc(m.Hardware.Data, func(d DataDisk) bool { return m.Made(d) && !pool.Has(d.Volume) }); i >= 0 {
		return m.Hardware.Data[i].Volume
	}
	return ""
}

// renameData gives the data disks the names that go with the machine's present seed.
func (m *Machine) renameData() {
	m.Hardware.Data = slices.Clone(m.Hardware.Data)
	for i, d := range m.Hardware.Data {
		m.Hardware.Data[i].Volume = dataVolume(m.Seed, d.Name)
	}
}

// dataDisks returns those that the spec asks for, among all that the machine has had. None shrinks.
func (m *Machine) dataDisks(spec []lab.DataDisk) []DataDisk {
	disks := slices.Clone(m.Hardware.Data)
	for i := range disks {
		disks[i].Detached = true
	}
	for _, want := range spec {
		i := slices.IndexFunc(disks, func(d DataDisk) bool { return d.Name == want.Name })
		if i < 0 {
			i, disks = len(disks), append(disks, DataDisk{Name: want.Name, Volume: dataVolume(m.Seed, want.Name)})
		}
		disks[i].Size, disks[i].Detached = max(disks[i].Size, want.Size), false
	}
	return disks
}

// needs is what a host must be able to do to run the machine.
func (m *Machine) needs() []inventory.Ability {
	needs := m.Hardware.Devices.Needs()
	if m.Hardware.ISO.SHA256 != "" {
		needs = append(needs, inventory.Emulate)
	}
	if m.Image.Kernel.SHA256 == "" {
		needs = append(needs, inventory.BootDisk)
	}
	if m.Ready.Agent && m.Ready.Console == "" && !m.Ready.Lease {
		needs = append(needs, inventory.ReachAgent)
	}
	return needs
}
