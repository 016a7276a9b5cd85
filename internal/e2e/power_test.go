package e2e

import (
	"testing"
)

func TestStopAndStartKeepWhatTheyPromise(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.setLab("intro", "seats = 1")
	s.vclab("apply")
	d := s.machine("intro/1/main")
	s.scribble(d, "essay")
	wantDown := func(power, reason, state string) {
		s.t.Helper()
		s.wantMachines("intro/1/main " + power)
		equal(s.t, "libvirt's reason", s.virsh(1, "domstate", "--reason", d.Name), "shut off ("+reason+")")
		equal(s.t, "status", s.states()[d.Target()], state)
		s.changesNothing(func() { s.vclab("apply") })
	}

	s.step("SaveKeepsMemory", func(t *testing.T) {
		s.vclab("stop", "intro/1", "--save")
		wantDown("saved", "saved", "saved")
		s.vclab("start", "intro/1")
		s.wantNotes(d, "essay", "essay")
		equal(t, "status", s.states()[d.Target()], "ready")
	})

	s.step("NewMemorySizeWaitsWhileTheGuestRunsOrIsSaved", func(t *testing.T) {
		s.set("labs.intro", `image = "tiny"`, `memory = "160MiB"`, "seats = 1")
		s.changesNothing(func() { s.vclab("apply").says("pending") })
		s.vclab("status").says("pending")
		s.vclab("stop", "intro", "--save").says("pending", "--cold")
		s.vclab("start", "intro")
		equal(t, "KiB", s.machine(d.Target()).KiB, 128<<10)
		s.wantNotes(d, "essay", "essay")
	})

	s.step("StopShutsDownAndTheNextBootHasTheNewMemory", func(t *testing.T) {
		s.vclab("stop", "intro")
		wantDown("off", "shutdown", "stopped")
		s.vclab("start", "intro")
		equal(t, "KiB", s.machine(d.Target()).KiB, 160<<10)
		s.sh(d, `[ "$(awk '/^DirectMap/ { n += $2 } END { print n }' /proc/meminfo)" -gt 131072 ]`)
		s.wantNotes(d, "essay", "")
	})

	s.step("GuestThatIgnoresShutdownIsSaved", func(*testing.T) {
		s.set("labs.intro", `image = "tiny"`, `memory = "160MiB"`, "seats = 1", `shutdown_timeout = "1s"`)
		s.scribble(d, "draft")
		s.sh(d, "touch /ignore-power-button")
		s.vclab("stop", "intro").says("was saved", "1 saved")
		wantDown("saved", "saved", "saved")
		s.vclab("start", "intro")
		s.wantNotes(d, "draft", "draft")
	})

	s.step("ColdStartDiscardsOnlyMemoryAndIsAColdBootForNewHardware", func(t *testing.T) {
		s.vclab("stop", "intro", "--save")
		s.setLab("intro", "seats = 1")
		s.vclab("start", "intro", "--cold")
		s.wantNotes(d, "draft", "")
		equal(t, "KiB", s.machine(d.Target()).KiB, 128<<10)
	})

	s.step("ForcePullsThePlugAndKeepsTheDisk", func(*testing.T) {
		s.scribble(d, "final")
		s.sh(d, "touch /ignore-power-button")
		s.vclab("stop", "intro", "--force")
		wantDown("off", "destroyed", "stopped")
		s.vclab("start", "intro")
		s.wantNotes(d, "final", "")
	})

	s.step("GuestThatPowersItselfOffIsLeftOff", func(t *testing.T) {
		s.virsh(1, "shutdown", d.Name)
		eventually(t, "the guest is off", func() bool { return s.virsh(1, "domstate", d.Name) == "shut off" })
		wantDown("off", "shutdown", "stopped")
	})

	s.step("EventsTellTheStory", func(*testing.T) {
		s.vclab("events", "intro/1").says("create", "requested", "dispatched", "ready", "save", "shutdown", "refit")
	})
}
