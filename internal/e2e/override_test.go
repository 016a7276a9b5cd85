package e2e

import (
	"slices"
	"testing"
	"time"
)

// plannedAt returns what plan --at would do, each as in "intro/1 save".
func (s *site) plannedAt(when string, actions ...string) (planned []string) {
	s.t.Helper()
	type pod struct {
		Lab, Seat string
		Steps     []struct{ Action string }
	}
	for _, p := range decode[struct{ Pods []pod }](s.vclab("plan", "--at", when, "--json")).Pods {
		for _, step := range p.Steps {
			if slices.Contains(actions, step.Action) {
				planned = append(planned, p.Lab+"/"+p.Seat+" "+step.Action)
			}
		}
	}
	return planned
}

// tick is one run of cron, which must have nothing to say.
func (s *site) tick(code int) {
	s.t.Helper()
	p := s.start("apply", "--quiet").exits(code)
	equal(s.t, "a quiet run's output", p.Stdout.String()+p.Stderr.String(), "")
}

func TestRequestsQueueAndExpire(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.useBootSector()
	s.setHost(1, `capacity = { memory = "383MiB" }`) // room for two
	s.setLab("own", "seats = 4", `start = "on-request"`, "networks = []")
	want := func(powers ...string) {
		s.t.Helper()
		for i := range powers {
			powers[i] = "own/" + string(rune('1'+i)) + "/main " + powers[i]
		}
		s.wantMachines(powers...)
	}
	type waiting struct {
		Seat     string
		Position int
	}
	queue := func() []waiting { return decode[struct{ Queue []waiting }](s.vclab("queue", "--json")).Queue }

	s.step("FirstBootsTakeTurns", func(*testing.T) {
		s.tick(0)
		want("saved", "saved", "saved", "saved")
	})

	s.step("QueueIsFirstComeFirstServed", func(t *testing.T) {
		s.vclab("start", "own/1", "own/2", "--for", "1h")
		s.start("start", "own/4", "--for", "1h").exits(3).says("queued", "memory")
		s.start("start", "own/3", "--for", "1h").exits(3).says("behind own/4")
		equal(t, "the queue", queue(), []waiting{{"4", 1}, {"3", 2}})
		s.changesNothing(func() { s.tick(3) })

		s.vclab("stop", "own/1", "--save")
		// The room that is now free belongs to the head of the queue, even before cron has run.
		s.start("start", "own/1", "--for", "1h").exits(3).says("behind own/3")
		s.tick(3)
		want("saved", "running", "saved", "running")
		equal(t, "the queue", queue(), []waiting{{"3", 1}, {"1", 2}})

		s.vclab("stop", "own", "--save")
		s.tick(0)
		want("saved", "saved", "saved", "saved")
		equal(t, "the queue", queue(), []waiting{})
	})

	s.step("StartForEndsUnlessExtended", func(t *testing.T) {
		const lease = 15 * time.Second
		s.vclab("start", "own/1", "own/2", "--for", lease.String()).says("runs until")
		over := time.Now().Add(lease)
		s.vclab("extend", "own/2", "--for", "1h")
		want("running", "running", "saved", "saved")
		time.Sleep(time.Until(over))
		s.tick(0)
		want("saved", "running", "saved", "saved")
		equal(t, "in 50 minutes", s.plannedAt("+50m", "save", "resume"), nil)
		equal(t, "in 61 minutes", s.plannedAt("+61m", "save", "resume"), []string{"own/2 save"})
	})
}

// Time passes here by moving the session, so that nothing waits for a bell.
func TestTimetableYieldsToPeople(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.top = inUTC
	s.useBootSector()
	open, tomorrow := periodIn(-time.Minute, time.Hour), periodIn(24*time.Hour, time.Hour)
	setLab := func(name, key string, sessions ...period) {
		s.t.Helper()
		s.setLab(name, "seats = 2", "networks = []", key, timetable(name, sessions...))
	}

	s.step("PlanAtLooksAheadAndChangesNothing", func(t *testing.T) {
		setLab("intro", "", tomorrow)
		s.tick(0)
		s.wantMachines("intro/1/main saved", "intro/2/main saved")
		s.changesNothing(func() {
			equal(t, "in an hour", s.plannedAt("+1h", "resume"), nil)
			equal(t, "at the bell", s.plannedAt(tomorrow.Start.Format(time.DateTime), "resume"), []string{"intro/1 resume", "intro/2 resume"})
			s.tick(0)
		})
	})

	s.step("PauseHoldsBackASessionUntilResume", func(*testing.T) {
		s.vclab("pause")
		setLab("intro", "", open, tomorrow)
		s.changesNothing(func() { s.start("apply").exits(3).says("paused") })
		s.vclab("resume")
		s.tick(0)
		s.wantMachines("intro/1/main running", "intro/2/main running")
	})

	s.step("StopLastsForTheSessionOnly", func(t *testing.T) {
		s.vclab("stop", "intro/2", "--save").says("stays stopped until")
		s.changesNothing(func() { s.tick(0) })
		s.wantMachines("intro/1/main running", "intro/2/main saved")
		equal(t, "at the next bell", s.plannedAt(tomorrow.Start.Format(time.DateTime), "resume"), []string{"intro/2 resume"})
	})

	s.step("RenameChangesOnlyLabels", func(t *testing.T) {
		before := s.machines()
		s.unset("labs.intro")
		setLab("basics", "", open, tomorrow)
		s.changesNothing(func() { s.start("apply").exits(3).says("renamed_from") })
		setLab("basics", `renamed_from = "intro"`, open, tomorrow)
		s.tick(0)
		s.wantMachines("basics/1/main running", "basics/2/main saved")
		for i := range before {
			before[i].Stamp.Lab = "basics"
		}
		equal(t, "the domains", s.machines(), before)
	})

	s.step("DisposablePodsGetFreshDisks", func(t *testing.T) {
		setLab("exam", "disposable = true", open, tomorrow)
		s.tick(0)
		used, kept := s.machine("exam/1/main"), s.machine("basics/1/main")
		equal(t, "in the session", s.power(used), "running")

		setLab("exam", "disposable = true", tomorrow)
		setLab("basics", "", tomorrow)
		s.tick(0)
		fresh, volumes := s.machine("exam/1/main"), s.files(1, poolDir+"*")
		if fresh.ID > 0 || fresh.Disk() == used.Disk() || slices.Contains(volumes, used.Disk()) {
			t.Errorf("want it at rest on a new disk, and %s gone; it is %s on %s, among %s", used.Disk(), s.power(fresh), fresh.Disk(), volumes)
		}
		equal(t, "the other lab's machine", s.power(s.machine("basics/1/main")), "saved")
		equal(t, "the other lab's disk", s.machine("basics/1/main").Disk(), kept.Disk())
		s.wantNoStrays()
	})
}
