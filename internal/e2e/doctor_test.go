//go:build slow

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

type diagnosis struct {
	Findings, Unchecked []struct {
		Check    string
		Subjects []string
	}
	Passed []struct{ Check, Subject string }
}

func (d diagnosis) findings() (all []string) {
	for _, f := range d.Findings {
		all = append(all, f.Check+": "+strings.Join(f.Subjects, ", "))
	}
	return all
}

// siteWithLogins has two hosts over SSH, which move guests directly.
func siteWithLogins(t *testing.T) *site {
	s := newSite(t, 2)
	for _, i := range s.hosts {
		s.set(fmt.Sprintf("hosts.h%d", i), fmt.Sprintf("uri = %q", s.bed.Do("ssh", fmt.Sprint(i))), `accel = "tcg"`,
			fmt.Sprintf(`migration_address = "10.77.0.%d"`, i))
	}
	s.setLab("intro", "seats = 1")
	return s
}

func TestDoctorFindsWhatWasBroken(t *testing.T) {
	s := siteWithLogins(t)
	s.top = "uplink = { subnet = \"10.200.0.0/16\" }\n"
	s.write()
	s.changesNothing(func() {
		d := decode[diagnosis](s.vclab("doctor", "--json"))
		equal(t, "findings and things not checked", len(d.Findings)+len(d.Unchecked), 0)
	})
	s.onHost(1, "ip route add 10.200.7.0/24 via 10.77.0.254; echo 0 >/proc/sys/net/bridge/bridge-nf-call-iptables")
	s.onHost(2, "iptables -I INPUT -p tcp --dport 49152:49215 -j REJECT --reject-with icmp-host-prohibited")
	s.set("labs.huge", `image = "tiny"`, `memory = "900GiB"`, "seats = 2")
	equal(t, "findings", decode[diagnosis](s.start("doctor", "--json").exits(3)).findings(),
		[]string{"login: h1", "subnet: h1", "move: h1 to h2", "fit: huge"})
	s.start("doctor").exits(3).says("the route to 10.200.7.0/24", "no route to host", "4 findings.")
}

func TestDoctorBootProvesTheHostsAndLeavesNothing(t *testing.T) {
	s := siteWithLogins(t)
	wantEmpty := func() {
		s.t.Helper()
		for _, i := range s.hosts {
			left := s.virsh(i, "list --all; net-list --all; nwfilter-list; vol-list default")
			if strings.Contains(left, "vclab") {
				s.t.Errorf("left on h%d:\n%s", i, left)
			}
		}
	}

	s.step("EveryCheckPasses", func(t *testing.T) {
		var passed []string
		for _, p := range decode[diagnosis](s.vclab("doctor", "--boot", "--json")).Passed {
			passed = append(passed, p.Check+" "+p.Subject)
		}
		equal(t, "passed", passed, []string{"boot h1", "boot h2", "isolation h1", "isolation h2", "save h1", "save h2", "move h1 to h2", "move h2 to h1"})
		wantEmpty()
	})

	s.step("AnInterruptedRunTidiesUp", func(t *testing.T) {
		p := s.start("doctor", "--boot", "--image", "tiny")
		eventually(t, "a guest is defined", func() bool { return p.Ended() || len(s.domainNames(1)) > 0 })
		must(t, p.Cmd.Process.Signal(os.Interrupt))
		p.exits(1).says("interrupted")
		wantEmpty()
	})

	s.step("ADrainedHostIsRefused", func(*testing.T) {
		s.vclab("host", "drain", "h2", "--yes")
		s.start("doctor", "--boot").exits(1).says("h2 is drained", "nothing was booted")
	})
}
