package hypervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

const guestArch = "x86_64"

// domainTypes gives libvirt's name for each accel.
var domainTypes = map[string]string{"kvm": "kvm", "tcg": "qemu"}

// cpuModels lists migratable models for each accel, best first.
var cpuModels = map[string][]string{
	"kvm": {
		"SapphireRapids", "EPYC-Genoa", "Icelake-Server-noTSX", "EPYC-Milan", "Cascadelake-Server-noTSX", "EPYC-Rome",
		"Skylake-Server-noTSX-IBRS", "EPYC-IBPB", "EPYC", "Skylake-Client-noTSX-IBRS", "Broadwell-noTSX-IBRS", "Broadwell-noTSX",
		"Haswell-noTSX-IBRS", "Haswell-noTSX", "IvyBridge-IBRS", "IvyBridge", "Opteron_G5", "SandyBridge-IBRS", "SandyBridge",
		"Opteron_G4", "Westmere-IBRS", "Westmere", "Nehalem-IBRS", "Nehalem", "Opteron_G3", "Penryn", "kvm64", "qemu64",
	},
	// Emulation gains nothing from newer instructions. Nehalem is the least that is x86-64-v2.
	"tcg": {"Nehalem", "Westmere", "Penryn", "qemu64"},
}

// facts hold until the host is upgraded, so they are read once.
func (h *Host) facts(ctx context.Context) (*inventory.Facts, error) {
	h.mu.Lock()
	known := h.abilities
	h.mu.Unlock()
	if known == nil {
		known = new(inventory.Facts)
		// A daemon that has just started takes seconds to probe QEMU.
		var noNetworks error
		err := h.await(ctx, func(c *conn) error {
			if !h.endpoint.session {
				if noNetworks = c.probeNetworks(); lostDaemon(noNetworks) {
					return noNetworks
				}
				known.Networks = noNetworks == nil
			}
			return h.probe(c, known)
		})
		if err != nil {
			return nil, err
		}
		// A modular daemon may be started at any time.
		if absentDaemon(noNetworks) == "" {
			h.mu.Lock()
			h.abilities = known
			h.mu.Unlock()
		}
	}
	f := *known
	f.Accels, f.MachineTypes, f.CPUModels = slices.Clone(f.Accels), slices.Clone(f.MachineTypes), slices.Clone(f.CPUModels)
	f.ModernTypes, f.Lacks = slices.Clone(f.ModernTypes), slices.Clone(f.Lacks)
	return &f, nil
}

func (h *Host) probe(c *conn, f *inventory.Facts) (err error) {
	if f.Hypervisor, err = c.ConnectGetType(); err != nil {
		return err
	}
	library, err := c.ConnectGetLibVersion()
	if err != nil {
		return err
	}
	_, kib, cpus, _, _, _, _, _, err := c.NodeGetInfo()
	if err != nil {
		return err
	}
	f.Libvirt, f.CPUs, f.Memory = version(library), int64(cpus), size(kib)*inventory.KiB
	// This fails where QEMU is missing, which the empty Accels then explain.
	if v, err := c.ConnectGetVersion(); err == nil {
		f.Version = version(v)
	}
	text, err := c.ConnectGetCapabilities()
	if err != nil {
		return err
	}
	var caps libvirtxml.Caps
	if err := caps.Unmarshal(text); err != nil {
		return fmt.Errorf("read the host's capabilities: %w", err)
	}
	return h.driver().probe(h, c, f, caps)
}

func probeQEMU(h *Host, c *conn, f *inventory.Facts, caps libvirtxml.Caps) error {
	library, err := c.ConnectGetLibVersion()
	if err != nil {
		return err
	}
	readCapabilities(f, caps)
	if !slices.Contains(f.Accels, h.accel()) {
		return nil
	}
	// Secure boot is offered only for q35.
	offered, err := c.domainCaps(h.accel(), f.ModernTypes)
	f.CPUModels, f.Lacks = offered.usableModels(h.accel()), offered.lacks(library)
	return err
}

func (h *Host) accel() string { return cmp.Or(h.config.Accel, "kvm") }

func version(v uint64) string { return fmt.Sprintf("%d.%d.%d", v/1e6, v/1e3%1e3, v%1e3) }

func readCapabilities(f *inventory.Facts, caps libvirtxml.Caps) {
	if caps.Host.CPU != nil {
		f.Arch = caps.Host.CPU.Arch
	}
	for _, guest := range caps.Guests {
		if guest.OSType != "hvm" || guest.Arch.Name != guestArch {
			continue
		}
		for _, accel := range []string{"kvm", "tcg"} {
			if slices.ContainsFunc(guest.Arch.Domains, func(d libvirtxml.CapsGuestDomain) bool { return d.Type == domainTypes[accel] }) {
				f.Accels = append(f.Accels, accel)
			}
		}
		f.ModernTypes = machineTypes(guest.Arch.Machines, "pc-q35-")
		// i440fx has fewer devices to set up, so it starts sooner.
		if f.MachineTypes = machineTypes(guest.Arch.Machines, "pc-i440fx-"); len(f.MachineTypes) == 0 {
			f.MachineTypes = f.ModernTypes
		}
	}
}

// machineTypes returns one family's versions, newest first.
func machineTypes(machines []libvirtxml.CapsGuestMachine, family string) []string {
	var names []string
	for _, m := range machines {
		if strings.HasPrefix(m.Name, family) && m.Canonical == "" && m.Deprecated != "yes" {
			names = append(names, m.Name)
		}
	}
	// Red Hat's are numbered as rhel9.4.0. Ubuntu's code names sort last.
	numbers := func(name string) (parts []int) {
		for part := range strings.FieldsFuncSeq(name[len(family):], func(r rune) bool { return r < '0' || r > '9' }) {
			n, _ := strconv.Atoi(part)
			parts = append(parts, n)
		}
		return parts
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(slices.Compare(numbers(b), numbers(a)), cmp.Compare(a, b))
	})
	return slices.Compact(names)
}

// Load reads the processor counters, or returns ErrUnsupported.
func (h *Host) Load(ctx context.Context) (inventory.Load, error) {
	var load inventory.Load
	err := h.read(ctx, func(c *conn) error {
		const allCPUs = -1
		_, fields, err := c.NodeGetCPUStats(allCPUs, 0, 0)
		if err != nil {
			return err
		}
		counters, _, err := c.NodeGetCPUStats(allCPUs, fields, 0)
		if err != nil {
			return err
		}
		for _, counter := range counters {
			spent := time.Duration(counter.Value)
			switch counter.Field {
			case "idle", "iowait":
				load.Idle += spent
				load.Total += spent
			case "kernel", "user":
				load.Total += spent
			}
		}
		return nil
	})
	return load, err
}
