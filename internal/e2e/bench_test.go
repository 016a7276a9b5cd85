package e2e

import (
	"syscall"
	"testing"
)

func TestBenchGuestIsMeasuredAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.useBootSector()
	s.setLab("intro", "seats = 1")
	s.vclab("apply")
	bench := []string{"bench", "switch", "--host", "h1", "--time", "1ms", "--rounds", "1", "--memory", "320MiB", "-v"}

	s.changesNothing(func() {
		s.start("bench", "switch", "--host", "h1", "--memory", "900TiB").exits(1).says("h1 has no room for the guest: memory")

		killed := s.start(bench...)
		killed.awaitSaying("timing two threads")
		killed.Kill()

		whole := s.start(append(bench, "--json")...)
		whole.awaitSaying("timing two threads")
		whole.says("Removed what 1 earlier run left on h1")

		// Neither the site nor a second run takes the guest for its own.
		s.vclab("plan", "--check")
		interrupted := s.start(bench...)
		interrupted.awaitSaying("timing two threads")
		must(t, interrupted.Cmd.Process.Signal(syscall.SIGINT))
		interrupted.exits(1).says("interrupted")

		got := decode[struct {
			RoundTrip float64 `json:"round_trip_ns"`
			Switch    float64 `json:"switch_ns"`
			Machine   struct{ CPUs int }
			Guest     struct {
				Pause   float64 `json:"pause_ns"`
				Resume  float64 `json:"resume_ns"`
				Save    float64 `json:"save_ns"`
				Restore float64 `json:"restore_ns"`
			}
		}](whole.exits(0))
		if g := got.Guest; min(got.RoundTrip, got.Switch, g.Pause, g.Resume, g.Save, g.Restore) <= 0 || got.Machine.CPUs != 1 {
			t.Errorf("figures are missing: %+v", got)
		}
	})
}
