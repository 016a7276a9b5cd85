package e2e

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var seed = flag.Uint64("seed", 1, "varies the moments at which vclab is killed")

// moment says when a run of vclab has got far enough to be killed. Moments are tied to what
// shows on the host, not to the clock, so that they fall alike on a fast machine and a slow one.
type moment func(*process) bool

func said(event string) moment {
	return func(p *process) bool { return strings.Contains(p.Stderr.String(), " INF "+event+" ") }
}

func (s *site) appeared(pattern string, n int) moment {
	return func(*process) bool { return len(s.files(1, pattern)) >= n }
}

func (s *site) dwindled(pattern string, n int) moment {
	return func(*process) bool { return len(s.files(1, pattern)) <= n }
}

// killAt kills vclab within a few milliseconds of the moment, and says whether it was still running.
func (s *site) killAt(when moment, random *rand.Rand, args ...string) bool {
	s.t.Helper()
	p := s.start(append(args, "-v")...)
	for deadline := time.Now().Add(patience); !when(p) && !p.Ended() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(time.Duration(random.Int64N(int64(8 * time.Millisecond))))
	if p.Kill() {
		s.t.Logf("killed %s", p)
		return true
	}
	p.exits(0)
	return false
}

// wantPodUp requires the pod's two machines and nothing else, ready and in touch with each other.
func (s *site) wantPodUp() {
	s.t.Helper()
	s.wantMachines("net/1/client running", "net/1/router running")
	s.wantNoStrays()
	equal(s.t, "states", s.states(), map[string]string{"net/1/client": "ready", "net/1/router": "ready"})
	equal(s.t, "host name", s.sh(s.machine("net/1/client"), "hostname"), "net-1-client")
	s.sh(s.machine("net/1/router"), reach("192.168.50.20")+" && "+reach(internet))
	s.changesNothing(func() { s.vclab("apply").says("Nothing to do.") })
}

func (s *site) wantPodRetired() {
	s.t.Helper()
	s.wantMachines("net/1/client saved retired", "net/1/router saved retired")
	s.wantNoStrays()
}

// dropImages makes the next pod begin with an upload.
func (s *site) dropImages() {
	s.t.Helper()
	s.virshEach(1, "vol-delete --pool default", s.files(1, poolDir+"*.image.*"))
}

// Each run is killed a little later than the last, so that recovery is itself interrupted.
func TestRunsKilledOneAfterAnotherConverge(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	random := rand.New(rand.NewPCG(*seed, 1))
	harry := func(args ...string) {
		s.t.Helper()
		for life, kills := 5*time.Millisecond, 0; ; life, kills = life+life/4, kills+1 {
			began := time.Now()
			if !s.killAt(func(*process) bool { return time.Since(began) > life }, random, args...) {
				if kills == 0 {
					s.t.Errorf("%s ended before it could be killed", args[0])
				}
				return
			}
		}
	}

	s.step("Creating", func(*testing.T) {
		s.setLab("net", "seats = 1", twoMachines)
		harry("apply")
		s.wantPodUp()
		s.scribble(s.machine("net/1/client"), "essay")
	})
	retire := func(*testing.T) {
		s.unset("labs.net")
		harry("apply")
		s.wantPodRetired()
	}
	s.step("Retiring", retire)
	s.step("Restoring", func(*testing.T) {
		s.setLab("net", "seats = 1", twoMachines)
		harry("apply")
		s.wantPodUp()
		s.wantNotes(s.machine("net/1/client"), "essay", "essay")
	})
	s.step("Purging", func(t *testing.T) {
		retire(t)
		harry(purge...)
		s.vclab("apply")
		s.wantBare()
	})
}
