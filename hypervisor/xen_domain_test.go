package hypervisor

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

func xenMachine(change func(*Machine)) Machine {
	m := Machine{
		Domain: "d", UUID: someUUID, CPUs: 2, Memory: inventory.GiB, Seed: "seed", MachineType: "xen",
		Disk: Overlay{Volume: "d", Base: "b", BaseFormat: "raw"}, Data: []Overlay{{Volume: "data"}},
		NICs: []NIC{{MAC: podNIC.MAC, Bridge: "br0"}},
	}
	change(&m)
	return m
}

func TestXenDomainsFitTheSchema(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*Machine)
		with, never []string
	}{
		"from a kernel": {
			func(m *Machine) { m.Kernel, m.Initrd, m.Cmdline = "k", "i", "a console=ttyS0,115200n8 b" },
			[]string{">xen</type>", "<kernel>/pool/k<", "<initrd>/pool/i<", ">a console=hvc0 b<", `dev="xvdb"`, `dev="xvdc"`, `"netfront"`, `bridge="br0"`},
			[]string{"<serial", "<video", "<channel", "virtio"},
		},
		"from disk": {
			func(*Machine) {},
			[]string{">hvm</type>", `<boot dev="hd"`, "<serial", `<model type="vga"`, `dev="xvde"`},
			[]string{"<kernel", "<graphics", "cdrom", "virtio"},
		},
		"with a detached data disk": {
			func(m *Machine) { m.Kernel, m.Data = "k", []Overlay{{}, {Volume: "data"}} },
			[]string{`dev="xvdd"`}, []string{`dev="xvdc"`, `file="/pool"`},
		},
		"with a CD": {
			func(m *Machine) { m.ISO = "iso" },
			[]string{`<boot dev="cdrom"`, `file="/pool/iso"`, `dev="hdd" bus="ide"`}, nil,
		},
		"from a kernel, with a real card": {
			func(m *Machine) { m.Kernel, m.Cmdline, m.NICModel = "k", "console=ttyS0", "e1000" },
			[]string{">hvm</type>", ">console=ttyS0<", `<model type="e1000"`}, []string{"<boot"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := xenDomainXML(xenMachine(c.change), "xen", "/pool")
			for want, parts := range map[bool][]string{true: c.with, false: c.never} {
				for _, part := range parts {
					if strings.Contains(text, part) != want {
						t.Errorf("has %s: %t, want %t, in\n%s", part, !want, want, text)
					}
				}
			}
			validate(t, "domain", text, err)
		})
	}
}

func TestXenRefusesWhatItWouldLeaveOut(t *testing.T) {
	for name, change := range map[string]func(*Machine){
		"the uplink":    func(m *Machine) { m.NICs = []NIC{uplinkNIC} },
		"a pod network": func(m *Machine) { m.NICs = []NIC{podNIC} },
		"UEFI":          func(m *Machine) { m.UEFI = true },
		"a TPM":         func(m *Machine) { m.TPM = true },
		"nesting":       func(m *Machine) { m.Nested = true },
		"SATA":          func(m *Machine) { m.DiskBus = "sata" },
	} {
		if _, err := xenDomainXML(xenMachine(change), "xen", "/pool"); !errors.Is(err, ErrUnsupported) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestXenBootsDisksOnlyWithHVM(t *testing.T) {
	for _, types := range [][]string{{xenPV}, {xenPV, xenHVM}} {
		var caps libvirtxml.Caps
		for _, osType := range types {
			caps.Guests = append(caps.Guests, libvirtxml.CapsGuest{OSType: osType, Arch: libvirtxml.CapsGuestArch{Name: guestArch}})
		}
		f, hvm := inventory.Facts{Networks: true}, slices.Contains(types, xenHVM)
		readXenCapabilities(&f, caps)
		if f.Can(inventory.BootDisk) != hvm || f.Can(inventory.Emulate) != hvm || f.Networks || !slices.Equal(f.Accels, []string{"xen"}) {
			t.Errorf("%v gave %+v", types, f)
		}
	}
}

func TestXenGuestArrivesWithoutItsWritableDisks(t *testing.T) {
	m := xenMachine(func(m *Machine) { m.Kernel = "k" })
	live, err := xenDomainXML(m, "xen", "/old")
	if err != nil {
		t.Fatal(err)
	}
	definition, later, err := xenArrival(live, m, "/new")
	if err != nil || strings.Contains(definition, "qcow2") || strings.Contains(definition, "/old") || !strings.Contains(definition, "/new/seed") {
		t.Errorf("got %v and %s", err, definition)
	}
	if len(later) != 2 || fileOf(later[0]) != "/new/d" || fileOf(later[1]) != "/new/data" {
		t.Errorf("the disks for later are %+v", later)
	}
	m.Kernel = ""
	if live, err = xenDomainXML(m, "xen", "/old"); err == nil {
		_, _, err = xenArrival(live, m, "/new")
	}
	if !errors.Is(err, ErrUnsupported) {
		t.Errorf("an HVM guest gave %v", err)
	}
}
