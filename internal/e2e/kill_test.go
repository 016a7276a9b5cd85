//go:build slow

package e2e

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNextRunConvergesAfterKill(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	random := rand.New(rand.NewPCG(*seed, 0))
	const definitions, networks, filters = "etc/qemu/*.xml", "etc/qemu/networks/*.xml", "etc/nwfilter/vclab*"
	saving := s.appeared(memoryDir+"*", 1)
	purgesKilled := 0

	// Each round is a pod's whole life, with one kill as it is made, one as it is retired and one as it is purged.
	for _, round := range []struct {
		name                  string
		create, retire, purge moment
	}{
		{"ClaimingTheHost", s.appeared(poolDir+"*.controller.*", 1), said("retire"), s.dwindled(filters, 2)},
		{"Uploading", s.appeared(poolDir+"*.image.*", 3), saving, s.dwindled(networks, 1)},
		{"MakingDisks", s.appeared(poolDir+"*.qcow2", 1), said("save"), s.dwindled(memoryDir+"*", 1)},
		{"Defining", s.appeared(poolDir+"*.seed", 1), s.appeared(memoryDir+"*", 2), s.dwindled(definitions, 1)},
		{"MakingNetworks", s.appeared(networks, 1), said("retire"), s.dwindled(poolDir+"*.seed", 1)},
		{"StartingQEMU", s.appeared("run/libvirt/qemu/*.pid", 2), saving, s.dwindled(poolDir+"*.qcow2", 1)},
		{"Booting", func(*process) bool { return len(strings.Fields(s.virsh(1, "list", "--state-running", "--name"))) == 2 }, said("save"), said("purge")},
	} {
		s.step(round.name, func(t *testing.T) {
			s.setLab("net", "seats = 1", twoMachines)
			if !s.killAt(round.create, random, "apply") {
				t.Fatal("apply ended before it could be killed")
			}
			s.vclab("apply")
			s.wantPodUp()

			s.unset("labs.net")
			s.killAt(round.retire, random, "apply")
			s.vclab("apply")
			s.wantPodRetired()

			if s.killAt(round.purge, random, purge...) {
				purgesKilled++
			}
			s.vclab("apply")
			s.wantBare()
			s.dropImages()
		})
	}
	if purgesKilled == 0 {
		t.Error("every purge ended before it could be killed")
	}
}
