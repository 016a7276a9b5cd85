package control_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/hypervisor/hypervisortest"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// The virtual clock begins on Saturday 1 January 2000, when London is on UTC.

// weekly is a lab's timetable for the first weeks of 2000.
func weekly(lab string, sessions ...string) string {
	return fmt.Sprintf("[labs.%s.timetable]\nsessions = [\"%s\"]\nfrom = 2000-01-03\nuntil = 2000-01-28\n", lab, strings.Join(sessions, `", "`))
}

// at sleeps until a day of January, and a time in UTC.
func (w *world) at(day int, clock string) {
	w.Helper()
	t, err := time.Parse("2006-1-2 15:04", fmt.Sprintf("2000-1-%d %s", day, clock))
	w.must(err)
	if t.Before(time.Now()) {
		w.Fatalf("%s is in the past", t)
	}
	time.Sleep(time.Until(t))
}

// askFor makes a request that has a length.
func (w *world) askFor(wish reconcile.Wish, target string, length time.Duration) {
	w.with(func(c *control.Controller) {
		i := reconcile.Intent{Wish: wish, Target: w.target(target), At: time.Now(), For: length}
		if !wish.Run() && wish != reconcile.WishExtend {
			i.For, i.Until = 0, i.At.Add(length)
		}
		_, err := c.Store.Ask([]reconcile.Intent{i})
		w.must(err)
	})
}

// after applies at a time, and checks the state of a target's machines.
func (w *world) after(day int, clock, target string, n int, power inventory.Power) {
	w.Helper()
	w.at(day, clock)
	w.settle()
	w.expect(target, n, power)
	w.idle()
}

func TestPodsAreBootedAheadResumedForTheBellAndSavedAfter(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "3") + weekly("a", "Tue 09:00-11:00"))
		w.after(1, "12:00", "a", 3, inventory.Saved)
		w.after(4, "08:30", "a", 3, inventory.Saved)
		w.after(4, "08:52", "a", 3, inventory.Running)
		if d := w.domain("a/1"); time.Since(d.Clock) > time.Minute {
			w.Errorf("its clock was left at %s", d.Clock)
		}
		w.after(4, "11:14", "a", 3, inventory.Running)
		w.after(4, "11:16", "a", 3, inventory.Saved)
		// Every run of the warm-up was missed.
		w.after(11, "09:20", "a", 3, inventory.Running)
		w.after(30, "09:00", "a", 3, inventory.Saved)
		if n := w.domain("a/1").ColdBoots; n != 1 {
			w.Errorf("it booted %d times", n)
		}
	})
}

func TestLeadFollowsCronAndTheMeasuredTimes(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		lead := func() time.Duration {
			o := reconcile.NewProspects(reconcile.Input{Records: w.records(), Now: time.Now()}).Outlooks()[0]
			return o.Session.Start.Sub(o.Opens)
		}
		cron := func(every time.Duration) {
			for range 12 {
				time.Sleep(every - time.Second)
				w.settle()
			}
		}
		w.unattended, w.delay = true, map[string]time.Duration{"Wait": 5 * time.Second}
		w.labs(class("a", "1GiB", "3") + weekly("a", "Tue 09:00-11:00"))
		cron(time.Minute)
		quick := lead()
		cron(10 * time.Minute)
		if slow := lead(); quick < 2*time.Minute || quick > 3*time.Minute || (slow-quick).Round(time.Minute) != 18*time.Minute {
			w.Fatalf("the lead was %s with cron every minute, and %s every ten", quick, slow)
		}
		// The host turns out to take four minutes over a resume.
		w.delay = map[string]time.Duration{"Resume": 4 * time.Minute}
		w.at(4, "08:50")
		w.settle()
		w.at(4, "12:00")
		if slower := lead(); slower < 30*time.Minute {
			w.Fatalf("after slow resumes the lead is only %s", slower)
		}
	})
}

func TestShutDownLabIsSavedOnlyAfterItsFirstBoot(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + "when_done = \"shutdown\"\n" + weekly("a", "Tue 09:00-11:00"))
		w.after(1, "12:00", "a", 1, inventory.Saved)
		w.after(4, "09:00", "a", 1, inventory.Running)
		w.after(4, "12:00", "a", 1, inventory.Off)
		w.after(11, "09:00", "a", 1, inventory.Running)
	})
}

func TestDisposablePodsStartFreshAndOnlyIfCreatedSo(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		timetable := weekly("a", "Tue 09:00-11:00", "Tue 11:00-13:00")
		w.labs(class("a", "1GiB", "1") + timetable)
		w.settle()
		kept := w.domain("a/1").serial()
		w.labs(class("a", "1GiB", "2") + "disposable = true\n" + timetable)
		seen := map[int]bool{}
		fresh := func(want bool) {
			w.Helper()
			serial := w.domain("a/2").serial()
			if seen[serial] == want || w.domain("a/1").serial() != kept {
				w.Fatalf("at %s the disks are %+v", time.Now(), w.domains("a"))
			}
			seen[serial] = true
		}
		w.after(4, "08:55", "a", 2, inventory.Running)
		fresh(true)
		// One session runs into the next: somebody may be working.
		w.after(4, "11:30", "a", 2, inventory.Running)
		fresh(false)
		// No run came to put it away.
		w.after(11, "08:55", "a", 2, inventory.Running)
		fresh(true)
		w.after(11, "14:00", "a/2", 1, inventory.Off)
		w.after(18, "08:55", "a", 2, inventory.Running)
		fresh(true)
		w.labs(class("a", "1GiB", "2") + timetable)
		w.after(18, "14:00", "a", 2, inventory.Saved)
		fresh(false)
		w.checkNoStrays()
	})
}

func TestOverridesExpireAndCronDoesNotFightThem(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "3") + weekly("a", "Tue 09:00-11:00"))
		w.after(3, "20:00", "a", 3, inventory.Saved)
		w.askFor(reconcile.WishStart, "a/1", time.Hour)
		w.after(3, "20:01", "a/1", 1, inventory.Running)
		w.after(3, "20:59", "a/1", 1, inventory.Running)
		w.after(3, "21:02", "a", 3, inventory.Saved)

		w.after(4, "09:30", "a", 3, inventory.Running)
		w.askFor(reconcile.WishShutdown, "a/1", 105*time.Minute)
		w.hosts["h1"].Stop(w.domain("a/2").UUID, inventory.ShutDown)
		w.askFor(reconcile.WishExtend, "a", 30*time.Minute)
		w.settle()
		w.askFor(reconcile.WishExtend, "a", 30*time.Minute)
		w.after(4, "10:30", "a/1", 1, inventory.Off)
		w.expect("a/2", 1, inventory.Off)
		w.after(4, "12:14", "a/3", 1, inventory.Running)
		w.after(4, "12:16", "a/3", 1, inventory.Saved)
		w.after(11, "09:00", "a", 3, inventory.Running)
		if left := w.records().Intents; len(left) > 0 {
			w.Errorf("these intents linger: %+v", left)
		}
	})
}

func TestMachineStartedBehindVclabsBackIsLeftRunning(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + weekly("a", "Tue 09:00-11:00"))
		w.settle()
		_, err := w.hosts["h1"].Resume(w.Context(), w.domain("a/1").UUID)
		w.must(err)
		w.after(2, "12:00", "a", 1, inventory.Running)
		w.after(4, "09:00", "a", 1, inventory.Running)
		w.after(4, "12:00", "a", 1, inventory.Saved)
	})
}

func TestPauseStopsAutomationButNotPeople(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2") + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "09:00", "a", 2, inventory.Running)
		w.askFor(reconcile.WishPause, "a", 5*time.Hour)
		w.labs(class("a", "1GiB", "[1, 3]") + weekly("a", "Tue 09:00-11:00"))
		w.at(4, "13:00")
		w.held("was paused")
		w.expect("a", 2, inventory.Running)
		w.askFor(reconcile.WishSave, "a/1", time.Hour)
		w.held("was paused")
		w.expect("a/1", 1, inventory.Saved)
		w.after(4, "14:05", "a", 3, inventory.Saved)
	})
}

func TestDroppedStudentIsNotRetiredUnattendedInSession(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.unattended = true
		w.labs(class("a", "1GiB", "2") + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "09:00", "a", 2, inventory.Running)
		w.labs(class("a", "1GiB", "1") + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "10:00", "a", 2, inventory.Running)
		w.after(4, "12:00", "a", 2, inventory.Saved)
		w.after(11, "09:00", "a/2", 1, inventory.Saved)
	})
}

func TestGuestPausedOnAFullPoolIsNotSavedAfterItsSession(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "09:00", "a", 1, inventory.Running)
		w.hosts["h1"].Pause(w.domain("a/1").UUID, inventory.IOError)
		w.at(4, "12:00")
		w.held("pool may be full")
		w.expect("a", 1, inventory.Paused)
	})
}

func (w *world) queue() (names string) {
	w.with(func(c *control.Controller) {
		plan, _, err := c.Plan(w.Context())
		w.must(err)
		for _, waiting := range plan.Queue {
			names += fmt.Sprint(waiting.Position, ":", waiting.Target, " ")
		}
	})
	return strings.TrimSpace(names)
}

func TestRequestsWaitFirstComeFirstServedAndNeverTakeAClassesRoom(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		const onRequest = "start = \"on-request\"\n"
		w.labs(class("a", "1GiB", "2") + weekly("a", "Tue 09:00-11:00") + class("big", "4GiB", "3") + onRequest + class("small", "1GiB", "1") + onRequest)
		w.after(4, "08:00", "", 6, inventory.Saved)
		for _, target := range []string{"big/3", "big/1", "small/1", "big/2"} {
			w.askFor(reconcile.WishStart, target, 2*time.Hour)
		}
		w.held("queued")
		if got := w.queue(); got != "1:big/1 2:small/1 3:big/2" {
			w.Fatalf("the queue is %s", got)
		}
		w.at(4, "09:00")
		w.held("queued")
		w.expect("a", 2, inventory.Running)
		// It now fits beside the one at the head of the queue, and so costs it nothing.
		w.expect("small", 1, inventory.Running)
		w.ask(reconcile.WishSave, "big/2")
		w.after(4, "10:05", "big/3", 1, inventory.Saved)
		// Their two hours count from when they got room.
		w.after(4, "12:00", "big/1", 1, inventory.Running)
		w.after(4, "12:10", "", 6, inventory.Saved)
	})
}

func TestIdlePodIsSavedOnlyOutsideASession(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2") + "save_idle_after = \"20m\"\n" + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "09:00", "a", 2, inventory.Running)
		w.hosts["h1"].SetGuest(w.domain("a/2").UUID, hypervisortest.Guest{Busy: 0.2})
		w.askFor(reconcile.WishExtend, "a", 5*time.Hour)
		for _, clock := range []string{"09:30", "10:00", "11:00", "11:20", "11:35"} {
			w.after(4, clock, "a", 2, inventory.Running)
		}
		w.after(4, "11:45", "a/1", 1, inventory.Saved)
		w.after(4, "13:00", "a/2", 1, inventory.Running)
		w.after(11, "09:00", "a", 2, inventory.Running)
	})
}

func TestGuestThatFailsItsFirstBootIsNamedAndPutAway(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.hosts["h1"].SetGuest("", hypervisortest.Guest{NeverAnswers: true})
		w.labs(class("a", "1GiB", "1") + weekly("a", "Tue 09:00-11:00"))
		w.held("printed nothing")
		w.expect("a", 1, inventory.Saved)
		w.idle()
	})
}

func TestRenameIsHeldUntilDeclaredAndThenKeepsEverything(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.ask(reconcile.WishSave, "a/2")
		w.settle()
		before := w.domains("a")

		w.labs(class("b", "1GiB", "2"))
		w.held(`renamed_from = "a"`)
		w.idle()
		w.labs(class("b", "lots", "2") + "renamed_from = \"a\"\n")
		w.idle()
		w.labs(class("b", "1GiB", "2") + "renamed_from = \"a\"\n[labs.b.machines.box]\n")
		w.held(`renamed_from = "main"`)
		w.labs(class("b", "1GiB", `["1", "two"]`) + "renamed_seats = { 2 = \"two\" }\n[labs.b.machines.box]\nrenamed_from = \"main\"\n")
		w.settle()
		w.labs(class("b", "1GiB", `["1", "two"]`) + "[labs.b.machines.box]\n")
		w.idle()

		for i, target := range []string{"b/1/box", "b/two/box"} {
			was, now := before[i], w.domain(target)
			address := func(d placed) hypervisor.Peer {
				return hypervisor.Peer{MAC: d.Machine.NICs[0].MAC, Address: d.Machine.NICs[0].Address}
			}
			if now.UUID != was.UUID || now.serial() != was.serial() || now.Power != was.Power || address(now) != address(was) || now.ColdBoots != 1 {
				w.Errorf("%s was %+v, and is %+v", target, was, now)
			}
		}
		w.expect("a", 0, "")
	})
}

func TestClassListWithOtherIdsGetsNoBlankDisks(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "512MiB", "5"))
		w.settle()
		w.labs(class("a", "512MiB", `["v", "w", "x", "y", "z"]`))
		w.held("5 new ones would get blank disks")
		w.idle()
	})
}

func TestPauseHoldsWhileAnEarlierRequestIsOpen(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2") + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "09:00", "a", 2, inventory.Running)
		broken := w.domain("a/2").UUID
		w.hosts["h1"].SetGuest(broken, hypervisortest.Guest{NeverAnswers: true})
		w.hosts["h1"].Stop(broken, inventory.Crashed)
		w.askFor(reconcile.WishStart, "a", time.Hour)
		w.held("not ready")
		w.askFor(reconcile.WishPause, "a", 5*time.Hour)
		w.at(4, "11:40")
		w.idle()
		w.expect("a", 2, inventory.Running)
	})
}

func TestStartUndoesAStopButNoExtension(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.ask(reconcile.WishSave, "a")
		w.settle()
		w.labs(class("a", "1GiB", "1") + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "09:00", "a", 1, inventory.Running)
		w.askFor(reconcile.WishExtend, "a", 2*time.Hour)
		w.settle()
		w.askFor(reconcile.WishStart, "a", time.Hour)
		w.after(4, "09:10", "a", 1, inventory.Running)
		w.after(4, "13:00", "a", 1, inventory.Running)
		w.askFor(reconcile.WishSave, "a", 20*24*time.Hour)
		w.after(4, "13:05", "a", 1, inventory.Saved)
		w.after(11, "09:00", "a", 1, inventory.Saved)
		w.askFor(reconcile.WishStart, "a", time.Minute)
		w.settle()
		w.after(11, "10:00", "a", 1, inventory.Running)
		w.after(18, "09:00", "a", 1, inventory.Running)
	})
}

func TestOneSessionsEndCostsTheNextNothing(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "3") + "disposable = true\n" + weekly("a", "Tue 09:00-11:00", "Tue 11:00-13:00") + "warm_up = \"10m\"\n")
		stopLapses := func(want string) {
			w.Helper()
			if got := reconcile.NewProspects(reconcile.Input{Records: w.records(), Now: time.Now()}).Outlooks()[0].Resumes; got.UTC().Format("15:04") != want {
				w.Fatalf("a stop at %s would lapse at %s", time.Now(), got)
			}
		}
		w.after(4, "10:30", "a", 3, inventory.Running)
		stopLapses("10:50")
		before := w.domains("a")
		w.askFor(reconcile.WishPowerOff, "a/1", 19*time.Minute)
		w.settle()
		w.hosts["h1"].Stop(before[1].UUID, inventory.Crashed)
		w.after(4, "10:52", "a", 3, inventory.Running)
		stopLapses("11:00")
		w.hosts["h1"].Stop(before[2].UUID, inventory.ShutDown)
		w.after(4, "10:56", "a/3", 1, inventory.Off)
		w.after(4, "11:00", "a", 3, inventory.Running)
		stopLapses("13:15")
		// Nor is anything wiped while the admin may be taking disposable back.
		w.labs(class("a", "1GiB", "[]"))
		w.at(4, "14:00")
		w.apply()
		for i, d := range w.domains("a") {
			if d.serial() != before[i].serial() || d.Power != inventory.Saved {
				w.Errorf("%s is %s, or has lost its disk", d.target, d.Power)
			}
		}
	})
}

func TestStartWakesAnIdlePodOfALabThatAlwaysRuns(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + "save_idle_after = \"20m\"\n")
		w.after(1, "10:00", "a", 1, inventory.Running)
		w.after(1, "10:25", "a", 1, inventory.Saved)
		w.ask(reconcile.WishStart, "a/1")
		w.after(1, "10:30", "a", 1, inventory.Running)
	})
}
