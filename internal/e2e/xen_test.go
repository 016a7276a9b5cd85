//go:build slow

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"vclab/internal/testbed"
)

// setXenHost describes Xen host i as xI. Its accel follows from its URI.
func (s *site) setXenHost(xen *testbed.Xen, i int) {
	s.t.Helper()
	s.set(fmt.Sprintf("hosts.x%d", i), append(xenHostLines(i), fmt.Sprintf("uri = %q", xen.URI(i)))...)
}

func xenHostLines(i int) []string {
	return []string{fmt.Sprintf(`labels = { name = "x%d" }`, i), fmt.Sprintf(`migration_address = "10.78.0.%d"`, i), `reserve = { memory = "64MiB", disk = "1GiB" }`}
}

// onlyXenGuest requires that Xen host i has one guest, running, and returns its name.
func onlyXenGuest(t *testing.T, xen *testbed.Xen, i int) string {
	t.Helper()
	names := strings.Fields(strings.Replace(xen.Virsh(i, "list", "--all", "--name"), "Domain-0", "", 1))
	if len(names) != 1 {
		t.Fatalf("x%d has the guests %q, want one", i, names)
	}
	equal(t, names[0]+"'s state", xen.Virsh(i, "domstate", names[0]), "running")
	return names[0]
}

func TestOneSiteSpansSSHTLSAndXen(t *testing.T) {
	s, xen := newSite(t, 2), testbed.UpXen(t, 1)
	for i, uri := range []string{s.do("ssh", "1"), s.do("listen", "2", "tls")} {
		s.set("hosts."+hostName(i+1), fmt.Sprintf("uri = %q", uri), `accel = "tcg"`, fmt.Sprintf("labels = { name = %q }", hostName(i+1)))
	}
	s.setXenHost(xen, 1)
	s.setLab("ssh", "seats = 1", onHost(1))
	s.setLab("tls", "seats = 1", onHost(2))
	s.setLab("xen", "seats = 1", "networks = []", `require = { name = "x1" }`)
	var name string
	xenState := func() string { return xen.Virsh(1, "list --all; vol-list default; dumpxml "+name) }

	s.step("ApplyBootsGuestsOnAllThree", func(t *testing.T) {
		s.vclab("apply")
		s.wantMachines("ssh/1/main running", "tls/1/main running")
		for i, target := range []string{"ssh/1/main", "tls/1/main"} {
			equal(t, target+"'s host", s.machine(target).Host, i+1)
		}
		name = onlyXenGuest(t, xen, 1)
		equal(t, "the guest's hypervisor and seed", xen.InGuest(1, name, "cat /sys/hypervisor/type; ls /seed/meta-data"), "xen\n/seed/meta-data")
	})

	s.step("SecondApplyDoesNothing", func(t *testing.T) {
		before := xenState()
		s.changesNothing(func() { s.vclab("apply") })
		equal(t, "the Xen host", xenState(), before)
	})

	s.step("LabWithAnUplinkIsKeptOffXen", func(t *testing.T) {
		before := xenState()
		s.setLab("online", "seats = 1", `require = { name = "x1" }`)
		s.start("apply").exits(3).says("x1", "cannot keep seats apart", "networks = []")
		equal(t, "the Xen host", xenState(), before)
	})
}

func TestStoppedPodMovesBetweenXenHosts(t *testing.T) {
	xen, s := testbed.UpXen(t, 2), newXenSite(t)
	s.setLab("intro", "seats = 1", "networks = []")
	s.setXenHost(xen, 1)
	s.vclab("apply")
	name := onlyXenGuest(t, xen, 1)
	xen.InGuest(1, name, "echo homework | dd of=/dev/xvda conv=fsync")
	s.setXenHost(xen, 2)
	s.vclab("apply")

	s.step("RunningItIsRefused", func(t *testing.T) {
		run := xen.Virsh(1, "domid", name)
		s.start("move", "intro/1", "x2").exits(1).says("do not share a store", "shut the pod down to move it cold")
		equal(t, "its run", xen.Virsh(1, "domid", name), run)
	})

	s.step("StoppedItArrivesWithItsData", func(t *testing.T) {
		s.vclab("stop", "intro/1")
		equal(t, "its state", xen.Virsh(1, "domstate", "--reason", name), "shut off (shutdown)")
		s.vclab("move", "intro/1", "x2")
		s.vclab("start", "intro/1")
		equal(t, "its disk", xen.InGuest(2, onlyXenGuest(t, xen, 2), "head -c8 /dev/xvda"), "homework")
		equal(t, "what is left on x1", xen.Virsh(1, "list", "--all", "--name"), "Domain-0")
	})
}
