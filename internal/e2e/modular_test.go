//go:build slow

package e2e

import (
	"strings"
	"testing"
)

func TestALabRunsOnModularDaemons(t *testing.T) {
	s := newSite(t, 2, "--modular", "1", "--modular", "2", "--unprivileged", "2")
	s.setRemoteHost(1, s.bed.URI(1))
	s.setRemoteHost(2, s.bed.Do("ssh", "2"))
	s.setLab("intro", "seats = 2")

	s.step("GuestsBootBehindTheirFilters", func(t *testing.T) {
		s.vclab("apply")
		equal(t, "states", s.states(), map[string]string{"intro/1/main": "ready", "intro/2/main": "ready"})
		for _, i := range s.hosts {
			if bound := s.virsh(i, "nwfilter-binding-list"); !strings.Contains(bound, "vclab-") {
				t.Errorf("h%d has the filters %q in use", i, bound)
			}
		}
		s.changesNothing(func() { s.vclab("apply") })
	})

	s.step("DoctorProvesThem", func(t *testing.T) {
		d := decode[diagnosis](s.vclab("doctor", "--boot", "--json"))
		equal(t, "boots, isolations, saves and moves that passed", len(d.Passed), 8)
	})

	s.step("DoctorNamesTheDaemonThatIsMissing", func(*testing.T) {
		s.bed.Do("kill", "1", "virtnwfilterd")
		s.bed.Do("kill", "2", "virtstoraged")
		s.start("doctor").exits(3).says("network: h1", "enable --now virtnwfilterd.socket", "reach: h2", "enable --now virtstoraged.socket")
	})
}
