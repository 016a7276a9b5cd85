//go:build slow

package hypervisor_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"vclab/hypervisor"
	"vclab/inventory"
)

func TestVariablesAreAVolumeThatOutlivesTheDomain(t *testing.T) {
	bed, h := realHost(t)
	facts := observe(t, h, hypervisor.Query{Facts: true}).Facts
	if len(facts.Lacks) > 0 || len(facts.ModernTypes) == 0 {
		t.Fatalf("the host lacks %q, and has the types %q", facts.Lacks, facts.ModernTypes)
	}
	stageGuest(t, h, bed.Guest())
	m := tiny("uefi")
	m.Devices, m.NVRAM = inventory.Devices{UEFI: true, SecureBoot: true, TPM: true, Nested: true}, "uefi.nvram"
	m.MachineType = facts.ModernTypes[0]
	create(t, h, m)
	_, err := h.Seed(t.Context(), m.NVRAM, inventory.MiB)
	wantIs(t, "reading variables before the first start", err, hypervisor.ErrNoVolume)

	bed.Virsh(1, "start", "--paused", m.Domain)
	must(t, h.Undefine(t.Context(), m.UUID))
	if left := bed.Do("exec", "1", "ls", "/var/lib/libvirt/swtpm"); left != "" {
		t.Errorf("the TPM %s is left", left)
	}
	variables, err := h.Seed(t.Context(), m.NVRAM, inventory.MiB)
	must(t, err)
	if !bytes.Contains(variables, []byte("Microsoft")) {
		t.Error("the variables have none of Microsoft's keys")
	}

	m.NVRAM = "unlisted.nvram"
	must(t, h.Define(t.Context(), m))
	bed.Virsh(1, "start", "--paused", m.Domain)
	must(t, h.Undefine(t.Context(), m.UUID))
	must(t, h.DeleteVolume(t.Context(), m.NVRAM))
	if _, left := volume(t, h, m.NVRAM); left {
		t.Error("a file that libvirt had not listed is left")
	}
}

// The helper only prints the rules that it would load, so AppArmor itself need not be on.
func TestAppArmorWouldAllowEveryFile(t *testing.T) {
	bed, h := realHost(t)
	stageGuest(t, h, bed.Guest())
	m := tiny("confined")
	m.Devices, m.NVRAM, m.Seed, m.ISO = inventory.Devices{UEFI: true, TPM: true, DiskBus: "sata"}, "nvram", "seed", "iso"
	m.Data = []hypervisor.Overlay{{Volume: "data.qcow2", Size: inventory.MiB}}
	must(t, h.CreateDisk(t.Context(), m.Data[0]))
	for _, name := range []string{m.Seed, m.ISO} {
		must(t, h.PutSeed(t.Context(), name, make([]byte, 4096)))
	}
	create(t, h, m)
	bed.Virsh(1, "start", "--paused", m.Domain)
	rules := bed.Do("exec", "1", "sh", "-c", `virsh dumpxml confined | /usr/lib/libvirt/virt-aa-helper --dryrun -r -u libvirt-$0 2>&1`, m.UUID)
	for file, access := range map[string]string{
		m.Disk.Volume: "rwk", m.Data[0].Volume: "rwk", m.NVRAM: "rwk",
		m.Disk.Base: "rk", m.Seed: "rk", m.ISO: "rk", m.Kernel: "r", m.Initrd: "r",
	} {
		if !strings.Contains(rules, fmt.Sprintf(`/images/%s" %s,`, file, access)) {
			t.Errorf("%s is not allowed %s in\n%s", file, access, rules)
		}
	}
}

func TestDataDiskIsCopiedWithoutABase(t *testing.T) {
	bed, h := realHost(t)
	stageGuest(t, h, bed.Guest())
	data, overlay := hypervisor.Overlay{Volume: "data.qcow2", Size: inventory.MiB}, tiny("other").Disk
	for _, o := range slices.Repeat([]hypervisor.Overlay{data, overlay}, 2) { // the second time adopts
		must(t, h.CreateDisk(t.Context(), o))
	}
	duplicate := hypervisor.Overlay{Volume: "copy.qcow2", Size: inventory.GiB}
	put := func(from string) error {
		file, length, err := h.Read(t.Context(), from)
		must(t, err)
		defer file.Close()
		return h.PutDisk(t.Context(), duplicate, file, length)
	}
	wantError(t, "an overlay as a data disk", put(overlay.Volume), "has a base")
	must(t, put(data.Volume))
	must(t, h.GrowDisk(t.Context(), duplicate))
	if v, _ := volume(t, h, duplicate.Volume); v.Capacity != inventory.GiB {
		t.Errorf("the copy holds %d bytes", v.Capacity)
	}
}
