package inventory

import "slices"

// Devices are the choices of a machine's virtual hardware. The zero value is a BIOS
// guest with virtio disks and cards. Its tags are a stored format.
type Devices struct {
	UEFI       bool `json:"uefi,omitempty"`
	SecureBoot bool `json:"secure_boot,omitempty"`
	TPM        bool `json:"tpm,omitempty"`
	// Nested lets the guest run VMs of its own.
	Nested bool `json:"nested,omitempty"`
	// DiskBus and NICModel are empty for the driver's paravirtual ones.
	DiskBus  string `json:"disk_bus,omitempty"`  // "sata"
	NICModel string `json:"nic_model,omitempty"` // "e1000e", "e1000", "rtl8139"
}

// Modern is whether the machine needs one of Facts.ModernTypes.
func (d Devices) Modern() bool { return d.UEFI || d.DiskBus != "" || d.NICModel == "e1000e" }

// Ability is something that one host's driver can do, and another's may not.
type Ability string

// The abilities, each worded to follow "it cannot".
const (
	BootUEFI   Ability = "boot UEFI guests"
	BootSecure Ability = "enforce secure boot"
	// BootDisk is for an image with no kernel of its own in lab.toml.
	BootDisk    Ability = "boot a disk's own boot loader"
	EmulateTPM  Ability = "emulate a TPM"
	Emulate     Ability = "emulate SATA disks, CD drives and real network cards"
	Nest        Ability = "nest virtualization"
	ReachAgent  Ability = "reach a guest agent"
	MigrateLive Ability = "migrate a running guest"
	// MigrateDisks is needed as well, unless the two hosts share their pool.
	MigrateDisks Ability = "copy a running guest's disks"
	// MigrateEmulated is needed as well for a machine that needs BootDisk or Emulate.
	MigrateEmulated Ability = "migrate a running guest that has a boot loader or emulated devices"
	// MigrateTLS is needed as well on a route that is OverTLS.
	MigrateTLS Ability = "encrypt a migration with TLS"
	// ShareOpenDisks lets a guest run on its new host before the old one has been cleared.
	ShareOpenDisks Ability = "take over a disk that another host has open"
)

// Needs returns what a host must be able to do to give a machine these devices.
func (d Devices) Needs() (needs []Ability) {
	for ability, needed := range map[Ability]bool{
		BootUEFI: d.UEFI, BootSecure: d.SecureBoot, EmulateTPM: d.TPM, Nest: d.Nested, Emulate: d.DiskBus+d.NICModel != "",
	} {
		if needed {
			needs = append(needs, ability)
		}
	}
	slices.Sort(needs)
	return needs
}

// Can is whether the host has an ability.
func (f *Facts) Can(a Ability) bool { return !slices.Contains(f.Lacks, a) }

// Types returns the machine types that suit some devices, best first.
func (f *Facts) Types(d Devices) []string {
	if d.Modern() {
		return f.ModernTypes
	}
	return f.MachineTypes
}
