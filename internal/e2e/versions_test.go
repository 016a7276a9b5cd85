package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestImageVersionsRollOutRollBackAndArePurged(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.useBootSector()
	file := filepath.Join(s.dir, "sector.raw")
	publish := func(mark byte) (volume string) {
		disk, err := os.ReadFile(file)
		must(t, err)
		disk[512] = mark
		must(t, os.WriteFile(file, disk, 0o600))
		return "vclab.default.image." + checksum(t, file)
	}
	const inPool = "cd /var/lib/libvirt/images; "
	wantBase := func(volume string) {
		s.t.Helper()
		d := s.machine("intro/1/main")
		equal(s.t, "its base", s.onHost(d.Host, inPool+"qemu-img info -U "+d.Disk()+" | sed -n 's|^backing file: .*/||p'"), volume)
	}
	first, second := publish(1), ""
	s.setLab("intro", "seats = 1", "networks = []", onHost(1))

	s.step("PullStagesWhereTheLabMayRun", func(t *testing.T) {
		s.vclab("image", "pull").says("h1")
		equal(t, "images on h2", s.files(2, poolDir+"*.image.*"), nil)
		s.vclab("image", "pull", "tiny", "--host", "h2")
		s.vclab("apply")
		s.changesNothing(func() { s.vclab("image", "pull").says("it was there") })
	})

	s.step("ANewSourceRollsOutAtAReset", func(*testing.T) {
		second = publish(2)
		s.vclab("reset", "intro", "--force")
		wantBase(second)
		s.vclab("image", "list", "tiny").says("2 (current)", "1 trashed disk", "h1, h2", "intro/1/main")
	})

	s.step("PurgeSparesTheBaseOfAForeignOverlay", func(t *testing.T) {
		s.onHost(2, inPool+"qemu-img create -q -f qcow2 -F raw -b "+first+" theirs.qcow2")
		s.vclab("purge", "--yes").says("Nothing to purge.")
		s.changesNothing(func() { s.vclab("purge", "--older-than", "0", "--dry-run").says(first[20:32]) })
		s.vclab(purge...).says("theirs.qcow2 rests on it", "1 file removed")
		equal(t, "images on h1", s.files(1, poolDir+"*.image.*"), []string{second, second + ".verified"})
	})

	s.step("RollbackTakesTheFileFromAnotherHost", func(t *testing.T) {
		s.vclab("image", "rollback", "tiny").says("Version 1 of tiny is current")
		s.vclab("plan", "--check")
		s.vclab("reset", "intro", "--force")
		wantBase(first)
		equal(t, "its copy", s.onHost(1, inPool+"sha256sum <"+first), first[20:]+"  -")
	})
}
