package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (s *site) define(i int, xml string) {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "domain.xml")
	must(s.t, os.WriteFile(path, []byte(xml), 0o600))
	s.virsh(i, "define", path)
}

// clone does as virt-clone: a new name, UUID, MAC address and disk, and the metadata as it was.
func (s *site) clone(d domain) (name, disk string) {
	s.t.Helper()
	name, disk = d.Name+"-clone", strings.TrimSuffix(d.Disk(), ".qcow2")+"-clone.qcow2"
	s.virsh(d.Host, "vol-create-as", "default", disk, "64M", "--format", "qcow2")
	s.define(d.Host, strings.NewReplacer(
		"<name>"+d.Name, "<name>"+name, "<uuid>"+d.UUID+"</uuid>", "", d.Disk(), disk,
		"<mac address='"+d.Cards[0].MAC.Address+"'/>", "",
	).Replace(s.virsh(d.Host, "dumpxml", "--inactive", d.Name)))
	return name, disk
}

func TestOtherPeoplesDomainsAreCountedAndUntouched(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.setHost(1, `capacity = { memory = "640MiB" }`)
	s.virsh(1, "vol-create-as", "default", "handmade.img", "8M")
	s.define(1, `<domain type='qemu'><name>handmade</name><memory unit='MiB'>256</memory><os><type>hvm</type></os>
		<devices><disk><source file='/var/lib/libvirt/images/handmade.img'/><target dev='vda'/></disk></devices></domain>`)
	s.virsh(1, "start", "handmade")
	s.setLab("intro", "seats = 1")
	handmade := s.virsh(1, "dumpxml", "handmade")
	s.vclab("apply")
	equal(t, "the hand-made domain", s.virsh(1, "dumpxml", "handmade"), handmade)
	clone, cloneDisk := s.clone(s.machine("intro/1/main"))
	foreign := func() []string {
		return []string{
			s.virsh(1, "dumpxml handmade; domstate handmade"), s.version("etc/qemu/handmade.xml"), s.version(poolDir + "handmade.img"),
			s.virsh(1, "dumpxml "+clone+"; domstate "+clone), s.version("etc/qemu/" + clone + ".xml"), s.version(poolDir + cloneDisk),
		}
	}
	before := foreign()

	s.step("InventoryListsThemAsNotOurs", func(t *testing.T) {
		type listed struct {
			Name string
			Ours bool
		}
		owners := map[string]bool{}
		for _, d := range decode[struct{ Hosts []struct{ Domains []listed } }](s.vclab("inventory", "--json")).Hosts[0].Domains {
			owners[d.Name] = d.Ours
		}
		equal(t, "owners", owners, map[string]bool{"handmade": false, clone: false, s.machine("intro/1/main").Name: true})
	})

	s.step("TheyTakeRoomFromTheClass", func(t *testing.T) {
		// Of 640 MiB they have 384, which leaves enough for two seats.
		s.setLab("intro", "seats = 3")
		s.start("apply").exits(3).says("intro/3", "384 MiB is taken")
		s.wantMachines("intro/1/main running", "intro/2/main running")
		equal(t, "the other domains", foreign(), before)
	})

	s.step("NoVerbTouchesThem", func(t *testing.T) {
		s.setLab("intro", "seats = 2")
		s.vclab("stop", "intro", "--force")
		s.unset("labs.intro")
		s.vclab("apply")
		s.purgeAll()
		s.wantMachines()
		equal(t, "the other domains", foreign(), before)
	})
}
