package hypervisor

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

const someUUID = "6f1c1f0e-3a55-4c0b-9d0c-0123456789ab"

var (
	uplinkNIC = NIC{
		MAC: "52:54:00:00:00:0A", Filter: "f", Address: netip.MustParseAddr("10.200.0.2"),
		Network: Network{
			Name: "up", UUID: someUUID, Bridge: "vcl0", MAC: "52:54:00:00:00:01",
			Subnet: netip.MustParsePrefix("10.200.0.0/16"), Gateway: netip.MustParseAddr("10.200.0.1"),
		},
	}
	podNIC = NIC{MAC: "52:54:00:00:00:0b", Filter: "g", Network: Network{Name: "lan", UUID: someUUID, Bridge: "vcl1", MAC: "52:54:00:00:00:02"}}
)

func validate(t *testing.T, schema, text string, err error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "definition.xml")
	if err == nil {
		err = os.WriteFile(file, []byte(text), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := exec.LookPath("xmllint"); err != nil {
		t.Fatal("virt-xml-validate needs xmllint, from libxml2-utils")
	}
	if out, err := exec.Command("virt-xml-validate", file, schema).CombinedOutput(); err != nil {
		t.Errorf("%v: %s\n%s", err, out, text)
	}
}

func TestDomainsFitTheSchema(t *testing.T) {
	peered := uplinkNIC
	peered.Peers = []Peer{{MAC: podNIC.MAC, Address: netip.MustParseAddr("10.200.0.3")}}
	for name, c := range map[string]struct {
		accel       string
		change      func(*Machine)
		with, never []string
	}{
		"from disk": {
			"kvm", func(m *Machine) { m.Seed, m.CPUModel, m.NICs = "seed", "EPYC", []NIC{uplinkNIC} },
			[]string{`<domain type="kvm"`, `<model type="vga"`, `file="/pool/seed"`, "<readonly>", `isolated="yes"`, `error_policy="stop"`, `<format type="raw"`, ">EPYC<"},
			[]string{"<graphics", "<bandwidth", "<kernel", `type="volume"`},
		},
		"from a kernel": {
			"tcg", func(m *Machine) { m.Kernel, m.Cmdline, m.NICs = "k", "a='</cmdline>&'", []NIC{peered, podNIC} },
			[]string{`<domain type="qemu"`, "<kernel>/pool/k<", "&lt;/cmdline&gt;&amp;", `<filterref filter="g"`},
			[]string{"<video", "<initrd", "vdb", "isolated", "<cpu"},
		},
		"on a host bridge": {
			"kvm", func(m *Machine) { m.MachineType, m.NICs = "pc-q35-7.2", []NIC{{MAC: podNIC.MAC, Bridge: "br0"}} },
			[]string{`<source bridge="br0"`, `machine="pc-q35-7.2"`},
			[]string{"filterref"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := Machine{Domain: "Zoë & co", UUID: someUUID, CPUs: 2, Memory: inventory.GiB, Disk: Overlay{Volume: "d", Base: "b", BaseFormat: "raw"}}
			c.change(&m)
			text, err := domainXML(m, c.accel, "/pool")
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

func TestNetworksFiltersAndVolumesFitTheirSchemas(t *testing.T) {
	for _, nic := range []NIC{uplinkNIC, podNIC} {
		text, err := networkDefinition(nic.Network).Marshal()
		validate(t, "network", text, err)
		text, err = filterDefinition(nic).Marshal()
		validate(t, "nwfilter", text, err)
	}
	overlay := overlayVolume(Overlay{Volume: "d", Size: inventory.GiB, BaseFormat: "qcow2"}, "/pool/b")
	text, err := overlay.Marshal()
	validate(t, "storagevol", text, err)
}

func TestCoveredPrefixesCostNoRule(t *testing.T) {
	nic := uplinkNIC
	for _, p := range []string{"10.1.2.3/32", "198.51.100.9/32", "198.51.100.77/24", "2001:db8::/32"} {
		nic.Deny = append(nic.Deny, netip.MustParsePrefix(p))
	}
	if more := len(uplinkRules(nic)) - len(uplinkRules(uplinkNIC)); more != 1 {
		t.Errorf("one public prefix took %d rules", more)
	}
}

func TestMachineTypesAreNewestFirst(t *testing.T) {
	for offered, want := range map[string]string{
		"pc-q35-9.0 pc-i440fx-9.2 pc-i440fx-10.0 isapc pc-i440fx-2.12": "pc-i440fx-10.0 pc-i440fx-9.2 pc-i440fx-2.12",
		"q35 pc-q35-rhel9.4.0 pc-q35-rhel10.0.0":                       "pc-q35-rhel10.0.0 pc-q35-rhel9.4.0",
	} {
		guest := libvirtxml.CapsGuest{OSType: "hvm", Arch: libvirtxml.CapsGuestArch{Name: guestArch}}
		for name := range strings.FieldsSeq(offered) {
			guest.Arch.Machines = append(guest.Arch.Machines, libvirtxml.CapsGuestMachine{Name: name})
		}
		var f inventory.Facts
		readCapabilities(&f, libvirtxml.Caps{Guests: []libvirtxml.CapsGuest{guest}})
		if diff := cmp.Diff(strings.Fields(want), f.MachineTypes); diff != "" {
			t.Error(diff)
		}
	}
}
