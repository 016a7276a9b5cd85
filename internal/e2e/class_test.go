package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestClassOfTwelveComesUpOnThreeHosts(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.setLab("intro", "seats = 12")

	s.step("PlanChangesNothing", func(*testing.T) {
		s.changesNothing(func() { s.start("plan", "--check").exits(4).says("12 pods to change") })
	})

	s.step("FourRunOnEachHost", func(t *testing.T) {
		s.vclab("apply").says("12 pods ready", "waiting", "response", "mean", "95th", "worst")
		var want []string
		for seat := 1; seat <= 12; seat++ {
			want = append(want, fmt.Sprintf("intro/%d/main running", seat))
		}
		s.wantMachines(want...)
		for _, i := range s.hosts {
			equal(t, fmt.Sprintf("domains on h%d", i), len(s.domainNames(i)), 4)
		}
		s.wantNoStrays()
	})

	// inside is what each seat's guest says of itself.
	inside := map[string]string{}
	s.step("EachGuestHasItsHostNameFromTheSeed", func(t *testing.T) {
		for _, d := range s.machines() {
			inside[d.Stamp.Seat] = s.sh(d, "hostname; ip -4 -o addr show eth0; cat /seed/user-data")
			equal(t, "host name", strings.Fields(inside[d.Stamp.Seat])[0], "intro-"+d.Stamp.Seat)
		}
	})

	s.step("StatusAgreesWithTheHosts", func(t *testing.T) {
		var got, want []string
		for _, m := range decode[status](s.vclab("status", "--json")).Machines {
			got = append(got, fmt.Sprintf("%s/%s/%s %s %s %s", m.Lab, m.Seat, m.Machine, m.Host, m.Domain, m.State))
		}
		for _, d := range s.machines() {
			want = append(want, fmt.Sprintf("%s h%d %s ready", d.Target(), d.Host, d.Name))
		}
		equal(t, "status", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	})

	s.step("DisksAreThinOverlaysOnOneCopyOfTheImageForEachHost", func(t *testing.T) {
		base := "vclab.default.image." + checksum(t, filepath.Join(guest, "base.qcow2"))
		for _, d := range s.machines() {
			out, err := exec.Command("qemu-img", "info", "-U", "--output=json", s.path(d.Host, poolDir+d.Disk())).Output()
			must(t, err)
			var info struct {
				Backing string `json:"backing-filename"`
				Virtual int    `json:"virtual-size"`
				Actual  int    `json:"actual-size"`
			}
			must(t, json.Unmarshal(out, &info))
			if filepath.Base(info.Backing) != base || info.Virtual != 64<<20 || info.Actual > 1<<20 {
				t.Errorf("%s is %+v, want under 1 MiB of 64 MiB, on %s", d.Disk(), info, base)
			}
		}
		for _, i := range s.hosts {
			var got, want []string
			for _, name := range s.files(i, poolDir+"*.image.*") {
				if !strings.HasSuffix(name, ".verified") {
					got = append(got, checksum(t, s.path(i, poolDir+name)))
				}
			}
			for _, name := range []string{"base.qcow2", "vmlinuz", "initrd.gz"} {
				want = append(want, checksum(t, filepath.Join(guest, name)))
			}
			equal(t, "image files", got, slices.Sorted(slices.Values(want)))
		}
	})

	s.step("AccessGivesEachSeatItsRealAddressAndOwnPassword", func(t *testing.T) {
		rows, err := csv.NewReader(strings.NewReader(s.vclab("access", "intro", "--csv").Stdout.String())).ReadAll()
		must(t, err)
		table := strings.Split(strings.TrimSpace(s.vclab("access", "intro").Stdout.String()), "\n")
		if len(rows) != 13 || len(table) != 13 {
			t.Fatalf("%d rows of CSV and %d of table, want a heading and 12 seats", len(rows), len(table))
		}
		machines, passwords := s.machines(), map[string]bool{}
		for n, row := range rows[1:] {
			cell := func(heading string) string { return row[slices.Index(rows[0], heading)] }
			equal(t, "the table's row", strings.Fields(table[n+1]), strings.Fields(strings.Join(row, " ")))
			d := machines[slices.IndexFunc(machines, func(d domain) bool { return d.Stamp.Seat == cell("seat") })]
			inside := inside[cell("seat")]
			for _, want := range []string{"inet " + cell("address") + "/", cell("user"), cell("password")} {
				if !strings.Contains(inside, want) {
					t.Errorf("seat %s lacks %q:\n%s", cell("seat"), want, inside)
				}
			}
			if strings.Contains(s.virsh(d.Host, "dumpxml", d.Name), cell("password")) {
				t.Errorf("the XML of %s shows its password", d.Name)
			}
			passwords[cell("password")] = true
		}
		equal(t, "different passwords", len(passwords), 12)
	})

	s.step("SecondApplyChangesNothing", func(*testing.T) {
		s.changesNothing(func() {
			s.vclab("apply").says("Nothing to do.")
			s.vclab("plan", "--check")
		})
	})

	s.step("ApplyAfterADaemonRestartsChangesNothing", func(*testing.T) {
		s.do("restart", "2")
		s.changesNothing(func() { s.vclab("apply").says("Nothing to do.") })
	})

	s.step("ALaterSeatReusesTheHostsImageAndMovesNobody", func(t *testing.T) {
		machines, before := s.machines(), s.snapshot()
		s.setLab("intro", "seats = 13")
		s.vclab("apply")
		equal(t, "host name", s.sh(s.machine("intro/13/main"), "hostname"), "intro-13")
		equal(t, "the first twelve", slices.DeleteFunc(s.machines(), func(d domain) bool { return d.Stamp.Seat == "13" }), machines)
		for name, version := range s.snapshot() {
			if strings.Contains(name, ".image.") {
				equal(t, name, version, before[name])
			}
		}
	})
}
