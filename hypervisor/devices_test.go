package hypervisor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"vclab/inventory"
)

// equipped has every device.
func equipped() Machine {
	return Machine{
		Domain: "win", UUID: someUUID, CPUs: 2, Memory: inventory.GiB, MachineType: "pc-q35-7.2", CPUModel: "EPYC",
		Disk: Overlay{Volume: "d", Base: "b", BaseFormat: "raw"}, Seed: "seed", ISO: "iso", NVRAM: "vars",
		Data: []Overlay{{Volume: "one"}, {Volume: "two"}}, NICs: []NIC{podNIC},
		Devices: inventory.Devices{UEFI: true, SecureBoot: true, TPM: true, Nested: true, DiskBus: "sata", NICModel: "e1000e"},
	}
}

func TestDevicesFitTheSchema(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*Machine)
		copied      string
		with, never []string
	}{
		"Windows": {
			func(*Machine) {}, "sda sdd sde",
			[]string{
				`firmware="efi"`, `enabled="yes" name="enrolled-keys"`, `<smm state="on"`, "<nvram>/pool/vars<", `version="2.0"`,
				`policy="require" name="svm"`, `type="e1000e"`, `<boot order="2"`, "<serial>data2<",
			},
			[]string{`bus="virtio"`, "<boot dev"},
		},
		"UEFI alone": {
			func(m *Machine) { m.Devices, m.MachineType, m.CPUModel = inventory.Devices{UEFI: true}, "", "" }, "vda vdc vdd",
			[]string{`enabled="no" name="secure-boot"`, `enabled="no" name="enrolled-keys"`, `machine="q35"`, `dev="sdc"`, "host-model"},
			[]string{"<tpm", `<smm state="on"`},
		},
		"BIOS with an ISO": {
			func(m *Machine) { m.Devices, m.MachineType = inventory.Devices{}, "pc-i440fx-7.2" }, "vda vdc vdd",
			[]string{`dev="hdc" bus="ide"`},
			[]string{"firmware", "nvram", "sata"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := equipped()
			c.change(&m)
			text, err := domainXML(m, "kvm", "/pool", "svm")
			for want, parts := range map[bool][]string{true: c.with, false: c.never} {
				for _, part := range parts {
					if strings.Contains(text, part) != want {
						t.Errorf("has %s: %t, want %t, in\n%s", part, !want, want, text)
					}
				}
			}
			validate(t, "domain", text, err)
			if got := strings.Join(writableTargets(m), " "); got != c.copied {
				t.Errorf("a move copies %s, want %s", got, c.copied)
			}
		})
	}
}

func TestRehouseLeavesNoPathBehind(t *testing.T) {
	live, err := domainXML(equipped(), "kvm", "/old")
	if err != nil {
		t.Fatal(err)
	}
	// The second is how libvirt writes the same thing once it has been given a type.
	for _, nvram := range []string{"<nvram>/old/vars</nvram>", `<nvram type="file"><source file="/old/vars"/></nvram>`} {
		text, err := rehouse(strings.Replace(live, "<nvram>/old/vars</nvram>", nvram, 1), equipped(), "/new")
		if strings.Contains(text, "/old") || !strings.Contains(text, "/new/vars") {
			t.Errorf("not every file is in the new pool:\n%s", text)
		}
		validate(t, "domain", text, err)
	}
}

func TestNestingFollowsTheHostsProcessor(t *testing.T) {
	for mode, want := range map[string]string{
		`<vendor>Intel</vendor><feature policy="require" name="vmx"/>`: "vmx",
		`<vendor>Intel</vendor>`:                                     "",
		`<vendor>AMD</vendor><feature policy="require" name="npt"/>`: "svm npt",
		`<vendor>AMD</vendor><feature policy="disable" name="svm"/>`: "",
	} {
		var caps domainCaps
		if err := caps.Unmarshal(fmt.Sprintf(`<domainCapabilities><cpu><mode name="host-model">%s</mode></cpu></domainCapabilities>`, mode)); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(caps.nesting(), " "); got != want {
			t.Errorf("%s gave %q, want %q", mode, got, want)
		}
	}
}

func TestHostWithoutFirmwareOrSwtpmSaysSo(t *testing.T) {
	want := []inventory.Ability{inventory.BootUEFI, inventory.BootSecure, inventory.EmulateTPM, inventory.Nest}
	if diff := cmp.Diff(want, domainCaps{}.lacks(tpmSince)); diff != "" {
		t.Error(diff)
	}
}
