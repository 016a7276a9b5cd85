package hypervisor

import (
	"errors"
	"path"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

func machineType(m Machine) string {
	if m.MachineType == "" && m.Modern() {
		return "q35"
	}
	return m.MachineType
}

// addFirmware gives a definition the UEFI and the TPM that m asks for.
func addFirmware(def *libvirtxml.Domain, m Machine, dir string) error {
	if m.TPM {
		def.Devices.TPMs = []libvirtxml.DomainTPM{{
			Model: "tpm-crb",
			// A domain is transient just after a move, and would lose its TPM if it powered off then.
			Backend: &libvirtxml.DomainTPMBackend{Emulator: &libvirtxml.DomainTPMBackendEmulator{Version: "2.0", PersistentState: "yes"}},
		}}
	}
	switch {
	case !m.UEFI && m.SecureBoot:
		return errors.New("secure boot needs UEFI")
	case !m.UEFI:
		return nil
	case m.NVRAM == "":
		return errors.New("a UEFI machine needs a volume for its variables")
	}
	// Left unsaid, libvirt takes the distribution's first firmware, which enforces secure boot.
	secure := "no"
	if m.SecureBoot {
		secure = "yes"
		// Only SMM keeps the guest's kernel from rewriting the keys.
		def.Features.SMM.State = "on"
		def.OS.Loader = &libvirtxml.DomainLoader{Secure: "yes"}
	}
	def.OS.Firmware = "efi"
	def.OS.FirmwareInfo = &libvirtxml.DomainOSFirmwareInfo{Features: []libvirtxml.DomainOSFirmwareFeature{
		{Name: "enrolled-keys", Enabled: secure}, {Name: "secure-boot", Enabled: secure},
	}}
	def.OS.NVRam = &libvirtxml.DomainNVRam{NVRam: path.Join(dir, m.NVRAM)}
	return nil
}

// undefine removes a domain with its TPM's state, and keeps its UEFI variables,
// which are a volume. It passes only the flags that apply, since other drivers refuse them.
func (c *conn) undefine(d libvirt.Domain) error {
	def, err := c.definition(d, libvirt.DomainXMLInactive)
	if err != nil {
		return err
	}
	flags := libvirt.DomainUndefineManagedSave | libvirt.DomainUndefineSnapshotsMetadata
	if def.OS != nil && def.OS.NVRam != nil {
		flags |= libvirt.DomainUndefineKeepNvram
	}
	if len(def.Devices.TPMs) > 0 {
		flags |= libvirt.DomainUndefineTpm
	}
	return c.DomainUndefineFlags(d, flags)
}
