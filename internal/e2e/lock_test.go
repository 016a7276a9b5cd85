package e2e

import (
	"fmt"
	"syscall"
	"testing"
)

func TestTwoAppliesAtOnceMakeEachMachineOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)

	s.step("StartedTogetherWithNoStateFolder", func(*testing.T) {
		s.setLab("intro", "seats = 1")
		first, second := s.start("apply"), s.start("apply")
		first.exits(0)
		second.exits(0)
		s.wantMachines("intro/1/main running")
		s.wantNoStrays()
	})

	s.step("TheSecondNamesTheFirstAndWaits", func(t *testing.T) {
		s.setLab("intro", "seats = 2")
		first := s.start("apply", "-v")
		first.awaitSaying("dispatched")
		// Suspended, it holds the lock for as long as the others need.
		must(t, first.Cmd.Process.Signal(syscall.SIGSTOP))
		second := s.start("apply")
		second.awaitSaying(fmt.Sprintf("waiting for vclab apply (pid %d,", first.Cmd.Process.Pid))
		s.vclab("apply", "--quiet").saysOnly(0)
		equal(t, "status takes no lock", s.states()["intro/1/main"], "ready")
		if second.Ended() {
			t.Fatalf("the second did not wait: %s", second)
		}
		must(t, first.Cmd.Process.Signal(syscall.SIGCONT))
		first.exits(0)
		second.exits(0).says("Nothing to do.")
		s.wantMachines("intro/1/main running", "intro/2/main running")
		s.wantNoStrays()
	})
}
