package e2e

import (
	"testing"
	"time"
)

// It runs alone, because the hosts that are well must answer within the default deadline.
func TestSilentHostIsUnknownAndHoldsUpNobodyElse(t *testing.T) {
	const deadline, slack = 5 * time.Second, 3 * time.Second
	s := newSite(t, 2)
	s.setLab("intro", "seats = 2")
	s.vclab("apply")
	well, silent := s.machines(1)[0], s.machines(2)[0]
	s.scribble(silent, "essay")
	s.do("freeze", "2")

	s.step("StatusAnswersWithinItsDeadline", func(t *testing.T) {
		began := time.Now()
		p := launch(t, s.plainCommand("status", "--json")).exits(3)
		if took := time.Since(began); took > deadline+slack {
			t.Errorf("status took %s; its deadline is %s", took, deadline)
		}
		equal(t, "states", decode[status](p).states(), map[string]string{well.Target(): "ready", silent.Target(): "unknown"})
	})

	s.step("ApplyWorksOnTheOtherHostAndRecreatesNothing", func(t *testing.T) {
		s.setLab("intro", "seats = 3")
		launch(t, s.plainCommand("apply")).exits(3).says("host h2", "intro/"+silent.Stamp.Seat)
		targets := map[string]string{}
		for _, d := range s.machines(1) {
			targets[d.Stamp.Seat] = s.sh(d, "hostname")
		}
		equal(t, "guests on h1", targets, map[string]string{well.Stamp.Seat: "intro-" + well.Stamp.Seat, "3": "intro-3"})
	})

	s.step("OnceThawedItsPodIsAsItWas", func(t *testing.T) {
		s.do("thaw", "2")
		s.changesNothing(func() { s.vclab("apply").says("Nothing to do.") })
		equal(t, "machines on h2", s.machines(2), []domain{silent})
		s.wantNotes(silent, "essay", "essay")
	})

	s.step("AfterAPowerCutItsPodBootsAgainOnItsOwnDisk", func(t *testing.T) {
		others := s.machines(1)
		s.do("crash", "2")
		s.start("apply").exits(3).says("host h2")
		equal(t, "machines on h1", s.machines(1), others)
		s.do("restart", "2")
		s.vclab("apply")
		s.wantMachines("intro/1/main running", "intro/2/main running", "intro/3/main running")
		s.wantNotes(silent, "essay", "")
		s.wantNoStrays()
	})
}
