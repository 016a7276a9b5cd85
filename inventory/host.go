package inventory

import (
	"fmt"
	"time"
)

// Host is what one host said of itself at one moment.
type Host struct {
	Name string `json:"name"`
	// Answered is false when nothing is known. Such a host is never empty.
	Answered bool `json:"answered"`
	// Problem says why the host did not answer, or cannot be trusted.
	Problem string `json:"problem,omitempty"`
	// Sleep is set on a host that vclab has powered down. The rest is then what it last said.
	Sleep Sleep `json:"sleep,omitempty"`
	// Hostname is the host's own name for itself.
	Hostname string   `json:"hostname,omitempty"`
	Pool     Pool     `json:"pool"`
	Domains  []Domain `json:"domains"`
	// Facts is nil unless they were asked for. They cost a call per domain and
	// volume, and only placement needs them.
	Facts *Facts `json:"facts,omitempty"`
}

// Sleep is how far a host is from being awake.
type Sleep string

// The states of a host that has been told to sleep.
const (
	Falling Sleep = "falling" // it still answers
	Asleep  Sleep = "asleep"
)

// Facts are a host's size and abilities.
type Facts struct {
	Hypervisor string `json:"hypervisor"` // libvirt's driver: "QEMU", "Xen"
	Version    string `json:"hypervisor_version"`
	Libvirt    string `json:"libvirt_version"`
	Arch       string `json:"arch"`
	CPUs       int64  `json:"cpus"` // hardware threads
	Memory     Bytes  `json:"memory_bytes"`
	// Accels lists what can run guests here: "kvm", "tcg", "xen".
	Accels []string `json:"accels"`
	// MachineTypes are the versioned machine types vclab can use, best first.
	MachineTypes []string `json:"machine_types"`
	// ModernTypes are the same for machines that need PCI Express, SATA or UEFI.
	ModernTypes []string `json:"modern_machine_types,omitempty"`
	// Lacks has what its driver cannot do, or lacks the programs for.
	Lacks []Ability `json:"lacks,omitempty"`
	// CPUModels are the well-known models usable with the host's accel, best first.
	CPUModels []string `json:"cpu_models"`
	// Networks is whether the daemon can make networks and packet filters.
	// A session daemon cannot.
	Networks bool `json:"networks"`
}

// Pool is the storage pool that vclab uses on a host.
type Pool struct {
	UUID      string   `json:"uuid,omitempty"`
	Capacity  Bytes    `json:"capacity_bytes"`
	Available Bytes    `json:"available_bytes"`
	Volumes   []Volume `json:"volumes"` // sorted by name
}

// Volume is a file in the pool. Its sizes are known only along with Facts.
type Volume struct {
	Name       string `json:"name"`
	Capacity   Bytes  `json:"capacity_bytes"`
	Allocation Bytes  `json:"allocation_bytes"`
}

// Power is a domain's state.
type Power string

// The states of a domain.
const (
	Unknown Power = "" // the host did not answer; never treat as Off
	Off     Power = "off"
	Saved   Power = "saved" // off, with its memory kept on disk
	Paused  Power = "paused"
	Running Power = "running"
)

// Active is whether the domain holds memory on its host.
func (p Power) Active() bool { return p == Running || p == Paused }

// Reason is why a domain is in its state, as far as that matters to vclab.
type Reason string

// The reasons. Anything else is the empty Reason.
const (
	ShutDown  Reason = "shutdown"  // Off: the guest powered itself off
	Destroyed Reason = "destroyed" // Off: somebody pulled the plug
	Crashed   Reason = "crashed"   // Off: the guest or QEMU died
	Continued Reason = "continued" // Running: restored or migrated, so not a new boot
	Reverted  Reason = "reverted"  // Running: libvirt took its migration for failed, and resumed it
	Suspended Reason = "suspended" // Paused: started paused, or paused by a person
	IOError   Reason = "io-error"  // Paused: usually a full pool
)

// Domain is libvirt's record of one VM, ours or not.
type Domain struct {
	Name   string `json:"name"`
	UUID   string `json:"uuid"`
	Power  Power  `json:"power"`
	Reason Reason `json:"reason,omitempty"`
	// Run is libvirt's id of the current run; it changes at every start. It is
	// 0 when the domain is not active.
	Run int32 `json:"-"`
	// CPUs and Memory are known only along with Facts.
	CPUs   int64 `json:"cpus"`
	Memory Bytes `json:"memory_bytes"`
	// Use is known only along with Facts, and only while the domain is active.
	Use Use `json:"use,omitzero"`
	// Stamp is vclab's metadata, if the domain has any and it was read.
	Stamp *Stamp `json:"stamp,omitempty"`
}

// Use is what a domain has used of its host in its current run.
type Use struct {
	CPU time.Duration `json:"cpu_ns"`
	// Memory is what it occupies now, or 0 if the host cannot tell.
	Memory Bytes `json:"memory_bytes"`
	// Sent is what it has sent on all its cards.
	Sent Bytes `json:"sent_bytes"`
}

// Of is whether the domain belongs to a site. A clone carries the stamp of its
// original, but not its UUID.
func (d Domain) Of(site string) bool {
	return d.Stamp != nil && d.Stamp.Site == site && d.Stamp.UUID == d.UUID
}

// StampVersion is the format of Stamp that this release writes.
const StampVersion = 1

// Stamp is the metadata that vclab keeps in each of its domains.
type Stamp struct {
	Version int       `json:"version"`
	Site    string    `json:"site"`
	UUID    string    `json:"uuid"`
	Lab     string    `json:"lab"`
	Seat    string    `json:"seat"`
	Machine string    `json:"machine"`
	Retired time.Time `json:"retired,omitzero"`
	// Revision counts the times that the domain has been stamped. One that is ahead of the ledger shows an old backup.
	Revision int `json:"revision"`
	// Record is the pod's entry in the ledger, without secrets, so that a lost
	// ledger can be rebuilt from the hosts.
	Record string `json:"-"`
}

// Check refuses a stamp that a later release wrote. Nothing may be done to its domain.
func (s *Stamp) Check() error {
	if s.Version > StampVersion {
		return fmt.Errorf("its metadata is version %d, and this vclab knows %d at most: upgrade vclab", s.Version, StampVersion)
	}
	return nil
}

// Load is a reading of a host's processor counters. The difference between two
// readings says how idle it was.
type Load struct {
	Idle, Total time.Duration // summed over all processors
}
