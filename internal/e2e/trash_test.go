package e2e

import (
	"fmt"
	"testing"
)

func (s *site) trash() []string {
	s.t.Helper()
	var volumes []string
	for _, entry := range decode[struct{ Trash []struct{ Volume string } }](s.vclab("trash", "list", "--json")).Trash {
		volumes = append(volumes, entry.Volume)
	}
	return volumes
}

func TestOnlyPurgeDestroysADisk(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	const both, one = `seats = ["ada", "bob"]`, `seats = ["ada"]`
	s.setLab("intro", both)
	s.vclab("apply")
	ada, bob := s.machine("intro/ada/main"), s.machine("intro/bob/main")
	s.scribble(bob, "essay")

	s.step("RemovedSeatIsSavedInTheTrash", func(t *testing.T) {
		s.setLab("intro", one)
		s.vclab("apply")
		s.wantMachines("intro/ada/main running", "intro/bob/main saved retired")
		equal(t, "the trash", s.trash(), []string{bob.Disk()})
		s.changesNothing(func() { s.start("start", "intro/bob").exits(1).says("trash restore intro/bob") })
	})

	s.step("SeatAddedAgainGetsItsOldDiskBack", func(t *testing.T) {
		s.setLab("intro", both)
		s.vclab("apply")
		s.wantMachines("intro/ada/main running", "intro/bob/main running")
		s.wantNotes(s.machine("intro/bob/main"), "essay", "essay")
		equal(t, "the trash", s.trash(), nil)
	})

	s.step("RestoredSeatIsKeptUntilTrashAdd", func(*testing.T) {
		s.setLab("intro", one)
		s.vclab("apply")
		s.vclab("trash", "restore", "intro/bob")
		s.changesNothing(func() {
			s.vclab("apply")
			s.purgeAll()
		})
		s.wantNotes(bob, "essay", "essay")
		s.vclab("trash", "add", "intro/bob")
		s.wantMachines("intro/ada/main running", "intro/bob/main saved retired")
	})

	s.step("PurgeSparesWhatIsRecentUnconfirmedOrWantedBack", func(*testing.T) {
		s.changesNothing(func() {
			s.vclab("purge", "--yes").says("keeping 1 machine", "30d")
			s.vclab("purge", "--older-than", "0", "--dry-run").says(bob.Disk())
			s.start("purge", "--older-than", "0").exits(1).says(bob.Disk(), "--yes")
			s.vclab("purge", "intro/ada", "--older-than", "0", "--yes")
			s.setLab("intro", both)
			s.vclab(purge...).says("keeping 1 machine that lab.toml")
			s.setLab("intro", one, "cpsu = 1")
			s.purgeAll()
		})
	})

	s.step("PurgedSeatComesBackBlank", func(t *testing.T) {
		s.setLab("intro", one)
		s.purgeAll()
		s.wantMachines("intro/ada/main running")
		s.wantNoStrays()
		s.setLab("intro", both)
		s.vclab("apply")
		s.wantNotes(s.machine("intro/bob/main"), "", "")
		equal(t, "the seat that stayed", s.machine("intro/ada/main"), ada)
	})

	s.step("PurgingAllLeavesOnlyImagesAndMarkers", func(t *testing.T) {
		s.unset("labs.intro")
		s.vclab("apply")
		s.purgeAll()
		s.wantBare()
		equal(t, "the trash", s.trash(), nil)
	})
}

func TestMassRetirementWaitsForAPerson(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.useBootSector()
	s.setHost(1, "cpu_overcommit = 10")
	setSeats := func(n int) { s.setLab("intro", fmt.Sprintf("seats = %d", n), "networks = []") }
	wantSeats := func(n int) {
		s.t.Helper()
		var want []string
		for seat := 1; seat <= 10; seat++ {
			state := "running"
			if seat > n {
				state = "saved retired"
			}
			want = append(want, fmt.Sprintf("intro/%d/main %s", seat, state))
		}
		s.wantMachines(want...)
	}
	wantHeld := func() {
		s.t.Helper()
		s.changesNothing(func() { s.start("apply").exits(3).saysOnly(2, "vclab apply --allow-retire intro") })
	}
	setSeats(10)
	s.vclab("apply")
	wantSeats(10)

	s.step("HalfAClassIsHeld", func(*testing.T) {
		setSeats(5)
		wantHeld()
	})
	s.step("AWholeLabIsHeld", func(*testing.T) {
		s.unset("labs.intro")
		wantHeld()
	})
	s.step("ThreeSeatsGoButNotOneMoreThatWeek", func(*testing.T) {
		setSeats(7)
		s.vclab("apply")
		wantSeats(7)
		setSeats(6)
		wantHeld()
	})
	s.step("ApprovalCountsOnce", func(*testing.T) {
		s.vclab("apply", "--allow-retire", "intro")
		wantSeats(6)
		setSeats(1)
		wantHeld()
	})
}
