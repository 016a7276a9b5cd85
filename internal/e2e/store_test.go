//go:build slow

package e2e

import "testing"

func TestHostsThatShareAPoolLoseNoDisk(t *testing.T) {
	s := newSite(t, 2, unprivileged...)
	s.onHost(2, "mount -n --bind "+s.path(1, poolDir)+" /var/lib/libvirt/images")
	s.tap()
	s.setLab("intro", "seats = 1", `data_disks = { work = "64MiB" }`)
	s.fillFirstHost()
	pod := func() domain { return s.machine("intro/1/main") }
	first := pod()
	s.scribble(first, "draft")
	// A copy would have another inode, even under the same name.
	disks := func() string { return s.onHost(2, "ls -i /var/lib/libvirt/images/*.qcow2") }
	original := disks()
	wantOn := func(i int, onDisk, inMemory string) {
		s.t.Helper()
		s.wantAllOn(i)
		s.wantNotes(pod(), onDisk, inMemory)
		equal(s.t, "disks in the pool", disks(), original)
		equal(s.t, "entries in the trash", len(decode[struct{ Trash []struct{ ID string } }](s.vclab("trash", "list", "--json")).Trash), 0)
		s.wantSettled()
	}

	s.step("FailedMoveLosesNothing", func(*testing.T) {
		s.breakMove("intro/1", 1, midCopy, destinationDaemonKilled)
		s.vclab("apply")
		s.scribble(pod(), "again")
		wantOn(1, "again", "again")
	})

	// By then the source's QEMU has let go of the disks, and must take them back.
	s.step("MoveThatEndsBeforeItsCommitIsUndoneAndRepeated", func(*testing.T) {
		s.breakMove("intro/1", 1, point{name: "Copied", is: reply(procFinish), nth: 1}, fault{name: "VclabKilled"})
		s.vclab("apply").says("undone")
		wantOn(2, "again", "again")
	})

	s.step("LiveMove", func(*testing.T) {
		s.scribble(pod(), "alive")
		s.vclab("move", "intro/1", "h1")
		wantOn(1, "alive", "alive")
	})

	s.step("SavedMove", func(*testing.T) {
		s.scribble(pod(), "saved")
		s.vclab("stop", "intro", "--save")
		s.vclab("move", "intro/1", "h2")
		s.wantMachines("intro/1/main saved")
		s.vclab("start", "intro")
		wantOn(2, "saved", "saved")
	})

	s.step("ColdMoveAndPurge", func(*testing.T) {
		s.vclab("stop", "intro")
		s.vclab("move", "intro/1", "h1")
		s.purgeAll()
		s.vclab("start", "intro")
		wantOn(1, "saved", "")
	})

	s.step("DeadHostsPodRestartsOnItsOwnDisk", func(t *testing.T) {
		s.scribble(pod(), "final")
		s.do("crash", "1")
		s.vclab("host", "dead", "h1", "--yes")
		d := s.machines(2)[0]
		equal(t, "the domain", d.UUID, first.UUID)
		s.wantNotes(d, "final", "")
	})

	s.step("ReturningHostLosesOnlyItsDefinitions", func(t *testing.T) {
		s.do("restart", "1")
		s.vclab("host", "restore", "h1")
		s.vclab("apply")
		s.purgeAll()
		equal(t, "domains on h1", s.domainNames(1), []string{})
		wantOn(2, "final", "")
	})
}
