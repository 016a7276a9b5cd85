package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// useAgent makes the image tiny the guest that has the agent, on a disk of the site's own.
func (s *site) useAgent(disk string) {
	s.t.Helper()
	dir := s.bed.Do("guest", "--agent")
	s.set("images.tiny", source(disk), fmt.Sprintf("kernel = %q", filepath.Join(dir, "vmlinuz")), fmt.Sprintf("initrd = %q", filepath.Join(dir, "initrd.gz")),
		`cmdline = "console=ttyS0 quiet panic=-1"`, `ready = "agent"`, `ready_timeout = "3m"`)
}

// writeImage makes a raw disk whose second sector has a label.
func (s *site) writeImage(name, label string) {
	s.t.Helper()
	s.onHost(1, fmt.Sprintf("cd %s; rm -f %s; echo %s | dd of=%[2]s seek=1 status=none; truncate -s 16M %[2]s", s.dir, name, label))
}

func TestTeachingLosesNoWork(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.setRoutedHost(1)
	s.setRoutedHost(2, "draining = true")
	s.writeImage("disk.raw", "autumn")
	s.useAgent("disk.raw")
	s.setLab("intro", "seats = 1", `data_disks = { work = { size = "8MiB", keep = true } }`)
	s.vclab("apply")
	main := func() domain { return s.machine("intro/1/main") }
	// The devices stay open, so that what is written stays in the guest's cache until something flushes it.
	write := func(text string) {
		s.sh(main(), "sleep 999 </dev/vda 3</dev/vdc & sleep 0.2; echo "+text+" | tee /dev/vdc >/dev/vda")
	}
	want := func(own, label, work string) {
		s.t.Helper()
		got := s.sh(main(), `echo $(for at in 'vda skip=0' 'vda skip=1' vdc; do echo "$(dd if=/dev/$at count=1 2>/dev/null | tr -d '\0' | head -1),"; done)`)
		equal(s.t, "its disk, its image and its work disk", got, own+", "+label+", "+work+",")
	}
	const identity = "hostname; cat /sys/class/net/eth0/address /seed/meta-data"
	first := s.sh(main(), identity)

	s.step("NewImageChangesNoDisk", func(*testing.T) {
		write("essay")
		s.writeImage("disk.raw", "spring")
		s.changesNothing(func() { s.vclab("apply") })
		want("essay", "autumn", "essay")
	})

	s.step("ResetGivesTheNewImageAndKeepsTheWorkDisk", func(t *testing.T) {
		s.vclab("reset", "intro").says("1 reset")
		want("", "spring", "essay")
		equal(t, "its identity", s.sh(main(), identity), strings.Replace(first, `-1","local`, `-2","local`, 1))
	})

	s.step("TrashRestoreUndoesIt", func(t *testing.T) {
		s.vclab("stop", "intro", "--save")
		s.vclab("trash", "restore", "intro/1")
		s.wantMachines("intro/1/main off")
		s.vclab("start", "intro")
		want("essay", "autumn", "essay")
		equal(t, "its identity", s.sh(main(), identity), first)
		s.start("trash", "restore", "intro/1").exits(1).says("nothing of intro/1")
	})

	s.step("SnapshotOfARunningPodFollowsItsMove", func(t *testing.T) {
		write("draft")
		boot := s.bootID(main())
		s.vclab("snapshot", "create", "intro", "week4")
		s.start("snapshot", "create", "intro/1", "week4").exits(1).says("already has")
		write("ruins")
		s.setRoutedHost(2)
		s.vclab("move", "intro/1", "h2")
		equal(t, "its boot", s.bootID(main()), boot)
		s.purgeAll()
		equal(t, "the disks on the old host", s.files(1, "lib/images/*.qcow2"), nil)
		s.vclab("snapshot", "list").says("week4", "h2")
		s.vclab("snapshot", "restore", "intro/1", "week4")
		want("draft", "autumn", "draft")
		s.vclab("snapshot", "delete", "intro/1", "week4")
		s.vclab("trash", "list").says("snapshot-restore", "snapshot-delete week4")
		s.purgeAll()
		s.changesNothing(func() { s.vclab("apply") })
		equal(t, "the disks that are left", len(s.files(2, "lib/images/*.qcow2")), 2)
	})

	s.step("DataDiskOffTheListComesBackWithItsName", func(*testing.T) {
		restartWith := func(lines ...string) {
			s.vclab("stop", "intro")
			s.setLab("intro", append(lines, "seats = 1")...)
			s.vclab("apply")
			s.vclab("start", "intro")
		}
		restartWith()
		want("draft", "autumn", "")
		restartWith(`data_disks = { work = { size = "8MiB", keep = true } }`)
		want("draft", "autumn", "draft")
	})
}
