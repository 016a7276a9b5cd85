package hypervisor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

// tpmSince is the first libvirt that can be told to remove a TPM's state.
const tpmSince = 8_009_000

// domainCaps is what a host can give one kind of domain.
type domainCaps struct{ libvirtxml.DomainCaps }

// domainCaps asks about the first of the machine types, or with none about the default one.
func (c *conn) domainCaps(accel string, types []string) (caps domainCaps, err error) {
	machine := types[:min(len(types), 1)]
	text, err := c.ConnectGetDomainCapabilities(nil, libvirt.OptString{guestArch}, machine, libvirt.OptString{domainTypes[accel]}, 0)
	if err != nil {
		return caps, err
	}
	if err := caps.Unmarshal(text); err != nil {
		return caps, fmt.Errorf("read the host's domain capabilities: %w", err)
	}
	return caps, nil
}

func (caps domainCaps) cpuModes() []libvirtxml.DomainCapsCPUMode {
	if caps.CPU == nil {
		return nil
	}
	return caps.CPU.Modes
}

func (caps domainCaps) usableModels(accel string) []string {
	usable := map[string]bool{}
	for _, mode := range caps.cpuModes() {
		for _, model := range mode.Models {
			usable[model.Name] = usable[model.Name] || model.Usable == "yes"
		}
	}
	return slices.DeleteFunc(slices.Clone(cpuModels[accel]), func(name string) bool { return !usable[name] })
}

// nesting returns the processor features that let a guest run VMs, or none.
func (caps domainCaps) nesting() []string {
	policy, amd := map[string]string{}, false
	for _, mode := range caps.cpuModes() {
		if mode.Name == "host-model" {
			amd = mode.Vendor == "AMD"
			for _, f := range mode.Features {
				policy[f.Name] = f.Policy
			}
		}
	}
	switch {
	case policy["vmx"] == "require":
		return []string{"vmx"}
	// The list has only differences from a model, and AMD's models include svm.
	case policy["svm"] == "require", amd && policy["svm"] == "":
		// Hyper-V refuses to start without nested paging.
		return append([]string{"svm"}, slices.DeleteFunc([]string{"npt", "nrip-save"}, func(f string) bool { return policy[f] != "require" })...)
	default:
		return nil
	}
}

func offers(enums []libvirtxml.DomainCapsEnum, name, value string) bool {
	return slices.ContainsFunc(enums, func(e libvirtxml.DomainCapsEnum) bool { return e.Name == name && slices.Contains(e.Values, value) })
}

// lacks goes by the programs that libvirt found: firmware descriptors and swtpm.
func (caps domainCaps) lacks(library uint64) (lacks []inventory.Ability) {
	uefi := caps.OS != nil && offers(caps.OS.Enums, "firmware", "efi")
	if !uefi {
		lacks = append(lacks, inventory.BootUEFI)
	}
	if !uefi || caps.OS.Loader == nil || !offers(caps.OS.Loader.Enums, "secure", "yes") {
		lacks = append(lacks, inventory.BootSecure)
	}
	if library < tpmSince || caps.Devices == nil || caps.Devices.TPM == nil ||
		!offers(caps.Devices.TPM.Enums, "backendModel", "emulator") || !offers(caps.Devices.TPM.Enums, "backendVersion", "2.0") {
		lacks = append(lacks, inventory.EmulateTPM)
	}
	if caps.nesting() == nil {
		lacks = append(lacks, inventory.Nest)
	}
	return lacks
}

// nestingFor returns the processor features that m needs beyond its model.
func (h *Host) nestingFor(c *conn, m Machine) ([]string, error) {
	if !m.Nested {
		return nil, nil
	}
	caps, err := c.domainCaps(h.accel(), nil)
	if err == nil && caps.nesting() == nil {
		err = errors.New("the host cannot nest virtualization: load kvm_intel or kvm_amd with nested=1")
	}
	return caps.nesting(), err
}
