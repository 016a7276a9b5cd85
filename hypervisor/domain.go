package hypervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

// Define creates or replaces a domain's stored definition, without autostart.
func (h *Host) Define(ctx context.Context, m Machine) error {
	return h.work(ctx, func(c *conn) error {
		dir, err := h.admit(c, m)
		if err != nil {
			return err
		}
		text, err := h.driver().describe(h, c, m, dir)
		if err != nil {
			return err
		}
		d, err := c.DomainDefineXML(text)
		if err != nil {
			return err
		}
		return c.DomainSetAutostart(d, 0)
	})
}

// admit checks that m may live on this host, and returns the folder of its volumes.
func (h *Host) admit(c *conn, m Machine) (dir string, err error) {
	if err := h.checkVacant(c, m); err != nil {
		return "", err
	}
	if err := h.checkStamp(m.Stamp, m.UUID); err != nil {
		return "", err
	}
	p, err := h.pool(c)
	if err != nil {
		return "", err
	}
	return p.dir()
}

// checkVacant fails if a foreign domain has m's name or UUID.
func (h *Host) checkVacant(c *conn, m Machine) error {
	if _, err := h.ours(c, m.UUID); ignore(err, libvirt.ErrNoDomain) != nil {
		return err
	}
	d, err := c.DomainLookupByName(m.Domain)
	if err == nil {
		err = h.checkOurs(c, d)
	}
	return ignore(err, libvirt.ErrNoDomain)
}

// definition reads a domain's. Its Devices and CurrentMemory are never nil.
func (c *conn) definition(d libvirt.Domain, flags libvirt.DomainXMLFlags) (libvirtxml.Domain, error) {
	def := libvirtxml.Domain{Devices: &libvirtxml.DomainDeviceList{}, CurrentMemory: &libvirtxml.DomainCurrentMemory{}}
	text, err := c.DomainGetXMLDesc(d, flags)
	if err != nil {
		return def, err
	}
	if err := def.Unmarshal(text); err != nil {
		return def, fmt.Errorf("read domain %s: %w", d.Name, err)
	}
	return def, nil
}

// Undefine powers a domain off and removes it with its TPM, but none of its volumes.
func (h *Host) Undefine(ctx context.Context, uuid string) error {
	err := h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error {
		if err := h.driver().evict(c, d); err != nil {
			return err
		}
		if stored, err := c.DomainIsPersistent(d); err != nil || stored == 0 {
			return err
		}
		return h.driver().undefine(c, d)
	})
	if errors.Is(err, ErrNoDomain) {
		return nil
	}
	return err
}

// bareDomain is the part of m's definition that is the same for every driver.
func bareDomain(m Machine, kind string) (libvirtxml.Domain, error) {
	stamp, err := stampXML(m.Stamp, true)
	return libvirtxml.Domain{
		Type:     kind,
		Name:     m.Domain,
		UUID:     m.UUID,
		Metadata: &libvirtxml.DomainMetadata{XML: stamp},
		Memory:   &libvirtxml.DomainMemory{Unit: "KiB", Value: uint(unsigned((m.Memory + inventory.KiB - 1) / inventory.KiB))},
		VCPU:     &libvirtxml.DomainVCPU{Value: uint(unsigned(m.CPUs))},
		Clock:    &libvirtxml.DomainClock{Offset: "utc"},
	}, err
}

// domainXML describes m for QEMU, with its volumes in dir and any further processor features.
func domainXML(m Machine, accel, dir string, features ...string) (string, error) {
	if domainTypes[accel] == "" {
		return "", fmt.Errorf("accel must be kvm or tcg, not %q", accel)
	}
	def, err := bareDomain(m, domainTypes[accel])
	if err != nil {
		return "", err
	}
	def.OS, def.CPU, def.Devices = bootOrder(m, dir), processor(m.CPUModel, features), devices(m, dir)
	def.Features = &libvirtxml.DomainFeatureList{
		ACPI: &libvirtxml.DomainFeature{}, APIC: &libvirtxml.DomainFeatureAPIC{},
		// The firmware and the kernel spend time on these, and a BIOS guest needs neither.
		SMM: &libvirtxml.DomainFeatureSMM{State: "off"}, VMPort: &libvirtxml.DomainFeatureState{State: "off"},
	}
	// A guest that went to sleep would look like one that hangs.
	never := &libvirtxml.DomainPMPolicy{Enabled: "no"}
	def.PM = &libvirtxml.DomainPM{SuspendToMem: never, SuspendToDisk: never}
	if accel == "kvm" {
		def.Clock.Timer = []libvirtxml.DomainTimer{
			{Name: "rtc", TickPolicy: "catchup"}, {Name: "pit", TickPolicy: "delay"}, {Name: "hpet", Present: "no"},
		}
	}
	if err := addFirmware(&def, m, dir); err != nil {
		return "", err
	}
	return def.Marshal()
}

func processor(model string, features []string) *libvirtxml.DomainCPU {
	if model == "" && len(features) == 0 {
		return nil
	}
	cpu := &libvirtxml.DomainCPU{Mode: "host-model"}
	if model != "" {
		// libvirt's own check rejects models that QEMU says it can run, such as qemu64 on Intel.
		cpu = &libvirtxml.DomainCPU{
			Mode: "custom", Match: "exact", Check: "none",
			Model: &libvirtxml.DomainCPUModel{Fallback: "forbid", Value: model},
		}
	}
	for _, name := range features {
		cpu.Features = append(cpu.Features, libvirtxml.DomainCPUFeature{Policy: "require", Name: name})
	}
	return cpu
}

func bootOrder(m Machine, dir string) *libvirtxml.DomainOS {
	os := &libvirtxml.DomainOS{Type: &libvirtxml.DomainOSType{Type: "hvm", Arch: guestArch, Machine: machineType(m)}}
	if m.Kernel == "" {
		if m.ISO == "" { // or else the disks carry the order
			os.BootDevices = []libvirtxml.DomainBootDevice{{Dev: "hd"}}
		}
		return os
	}
	os.Kernel, os.Cmdline = path.Join(dir, m.Kernel), m.Cmdline
	if m.Initrd != "" {
		os.Initrd = path.Join(dir, m.Initrd)
	}
	return os
}

// devices has only what a lab machine uses, since the guest must probe each one.
func devices(m Machine, dir string) *libvirtxml.DomainDeviceList {
	list := &libvirtxml.DomainDeviceList{
		Disks:       disks(m, dir),
		Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
		MemBalloon:  &libvirtxml.DomainMemBalloon{Model: "none"},
		Serials:     []libvirtxml.DomainSerial{{Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}}}},
		Channels: []libvirtxml.DomainChannel{{
			Source: &libvirtxml.DomainChardevSource{UNIX: &libvirtxml.DomainChardevSourceUNIX{Mode: "bind"}},
			Target: &libvirtxml.DomainChannelTarget{VirtIO: &libvirtxml.DomainChannelTargetVirtIO{Name: agentChannel}},
		}},
	}
	if m.Kernel == "" {
		// The GRUB of Debian's cloud images loops for ever without a display adapter.
		list.Videos = []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: "vga"}}}
		// A stock image makes its host keys at first boot, and may wait for entropy.
		list.RNGs = []libvirtxml.DomainRNG{{
			Model:   "virtio",
			Backend: &libvirtxml.DomainRNGBackend{Random: &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}},
		}}
	}
	if m.Screen {
		addScreen(list, m)
	}
	for _, nic := range m.NICs {
		def := card(nic)
		def.Model.Type = cmp.Or(m.NICModel, def.Model.Type)
		list.Interfaces = append(list.Interfaces, def)
	}
	return list
}

func card(nic NIC) libvirtxml.DomainInterface {
	def := libvirtxml.DomainInterface{
		MAC:    &libvirtxml.DomainInterfaceMAC{Address: nic.MAC},
		Model:  &libvirtxml.DomainInterfaceModel{Type: "virtio"},
		ROM:    &libvirtxml.DomainROM{Enabled: "no"},
		Source: &libvirtxml.DomainInterfaceSource{},
	}
	if nic.Network.Name == "" {
		def.Source.Bridge = &libvirtxml.DomainInterfaceSourceBridge{Bridge: nic.Bridge}
		return def
	}
	def.Source.Network = &libvirtxml.DomainInterfaceSourceNetwork{Network: nic.Network.Name}
	if nic.Filter != "" {
		def.FilterRef = &libvirtxml.DomainInterfaceFilterRef{Filter: nic.Filter}
		if !nic.Network.uplink() {
			def.FilterRef.Parameters = []libvirtxml.DomainInterfaceFilterParam{{Name: groupParameter, Value: groupBit}}
		}
	}
	if nic.Network.uplink() && len(nic.Peers) == 0 {
		def.PortOptions = &libvirtxml.DomainInterfacePortOptions{Isolated: "yes"}
	}
	return def
}
