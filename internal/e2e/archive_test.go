package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

type exported struct {
	Archives []struct{ State, Path string }
}

func TestArchiveOutlivesItsPodAndItsImage(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.writeImage("disk.raw", "autumn")
	s.useAgent("disk.raw")
	const work = `data_disks = { work = "8MiB" }`
	s.setLab("intro", "seats = 1", work, onHost(1))
	s.vclab("apply")
	export := func(state string, flags ...string) string {
		s.t.Helper()
		got := decode[exported](s.vclab(append([]string{"export", "intro", "backup", "--json"}, flags...)...)).Archives
		equal(s.t, "what came of the export", got[0].State, state)
		return filepath.Join(s.dir, got[0].Path)
	}
	const checksum = "cat /dev/vda /dev/vdc | md5sum"
	var sum, latest string

	s.step("RunningPodIsExportedOnlyWhenItHasChanged", func(t *testing.T) {
		d := s.machine("intro/1/main")
		boot := s.bootID(d)
		// The devices stay open, so that what is written stays in the guest's cache until something flushes it.
		s.sh(d, "sleep 999 </dev/vda 3</dev/vdc & sleep 0.2; dd if=/dev/urandom of=/dev/vda bs=64k seek=3 count=9")
		first := export("written")
		s.changesNothing(func() { equal(t, "the archive", export("unchanged"), first) })
		sum = s.sh(d, "echo thesis >/dev/vdc; "+checksum)
		latest = export("written")
		equal(t, "the links to the disk that has not changed", s.onHost(1, "stat -c %h "+latest+"/main.qcow2"), "2")
		equal(t, "the boot", s.bootID(d), boot)
		s.wantNoStrays()
	})

	s.step("DamageIsFoundAndMended", func(t *testing.T) {
		s.onHost(1, "echo rot | dd of="+latest+"/main.work.qcow2 bs=1 seek=330000 conv=notrunc status=none")
		s.changesNothing(func() { s.start("import", "backup").exits(1).says("main.work.qcow2", "checksum") })
		s.vclab("stop", "intro")
		latest = export("written", "--verify", "--keep", "1")
		all, err := os.ReadDir(filepath.Dir(latest))
		must(t, err)
		equal(t, "the archives that are kept", len(all), 1)
	})

	s.step("ItOpensWithoutVclabOrTheImage", func(t *testing.T) {
		s.unset("labs.intro")
		s.vclab("apply")
		export("unchanged")
		s.purgeAll()
		s.onHost(1, "rm /var/lib/libvirt/images/*.image.*; cd "+latest+" && sha256sum -c SHA256SUMS && qemu-img check main.qcow2 && qemu-img check main.work.qcow2")
		equal(t, "its image's label", s.onHost(1, "cd "+s.dir+"; qemu-img dd count=2 if="+latest+"/main.qcow2 of=head && tr -d '\\0' <head"), "autumn")
	})

	s.step("ItComesBackOnAnotherHost", func(t *testing.T) {
		s.start("import", "backup").exits(1).says("lab.toml has no seat intro/1")
		s.writeImage("disk.raw", "spring")
		s.setLab("resit", `seats = ["ada"]`, work, onHost(2))
		s.vclab("import", "backup/intro/1", "resit/ada").says("1 imported")
		d := s.machine("resit/ada/main")
		equal(t, "its host", d.Host, 2)
		equal(t, "its checksum", s.sh(d, checksum), sum)
		s.changesNothing(func() { s.vclab("apply") })
	})
}
