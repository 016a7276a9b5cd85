package portal_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vclab/internal/control"
	"vclab/internal/portal"
	"vclab/internal/portal/portaltest"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// site is on a virtual clock, which begins at midnight on Saturday 1 January 2000.
type site struct {
	*portaltest.Site
	t *testing.T
}

// served runs a test on one host that has room for two pods.
func served(t *testing.T, tables string, test func(site)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := site{portaltest.New(t, 1, 4*inventory.GiB, tables).Start(), t}
		s.pass(5 * time.Second)
		test(s)
	})
}

func class(name, keys string) string {
	return "[labs." + name + "]\nimage = \"tiny\"\nmemory = \"2GiB\"\n" + keys + "\n"
}

const onRequest = "start = \"on-request\"\nseats = [\"s1\", \"s2\", \"s3\", \"s4\"]\nstaff = [\"ta\"]\n"

func (site) pass(d time.Duration) { time.Sleep(d) }

func (s site) pod(seat string) *portal.Pod { return s.Board().Pod("a", seat) }

// ask has a seat's own student make a request.
func (s site) ask(seat string, r portal.Request) error {
	r.Lab, r.Seat = "a", seat
	err := s.Do(portal.Person{ID: seat}, r)
	s.pass(3 * time.Second)
	return err
}

func (s site) granted(seat string, r portal.Request) {
	s.t.Helper()
	if err := s.ask(seat, r); err != nil {
		s.t.Fatalf("%s could not %s: %v", seat, r.Verb, err)
	}
}

func (s site) refused(seat string, r portal.Request, why string) {
	s.t.Helper()
	if refusal, ok := errors.AsType[portal.Refusal](s.ask(seat, r)); !ok || !strings.Contains(string(refusal), why) {
		s.t.Fatalf("%s's %s got %q, without %q", seat, r.Verb, refusal, why)
	}
}

func (s site) expect(seat string, state reconcile.State) {
	s.t.Helper()
	if p := s.pod(seat); p.State != state {
		s.t.Fatalf("at %s %s is not %s: %+v", time.Now().UTC().Format(time.DateTime), seat, state, p)
	}
}

var (
	start  = portal.Request{Verb: portal.Start}
	stop   = portal.Request{Verb: portal.Stop}
	extend = portal.Request{Verb: portal.Extend}
	reset  = portal.Request{Verb: portal.Reset}
	undo   = portal.Request{Verb: portal.Undo}
)

func book(in, length time.Duration) portal.Request {
	return portal.Request{Verb: portal.Book, From: time.Now().Add(in), For: length}
}

const short = "self_service = { lease = \"10m\", longest = \"50m\", resets = 2 }\n"

func TestLeaseEndsOnTimeAndIsExtendedWithinTheLimit(t *testing.T) {
	served(t, class("a", onRequest+short), func(s site) {
		s.refused("s1", portal.Request{Verb: portal.Start, For: time.Hour}, "at most 10 min")
		s.refused("s1", extend, "running towards an end")
		s.granted("s1", start)
		s.expect("s1", reconcile.StateReady)
		s.refused("s1", start, "running already")
		s.granted("s1", extend)
		s.refused("s1", extend, "at most 50 min")
		until := s.pod("s1").Until
		if left := time.Until(until); left < 39*time.Minute || left > 40*time.Minute {
			t.Fatalf("it has %s left", left)
		}
		s.pass(time.Until(until) - time.Second)
		s.expect("s1", reconcile.StateReady)
		s.pass(3 * time.Second)
		s.expect("s1", reconcile.StateSaved)
	})
}

func TestQueueGivesAPlaceAndAnEstimateThatHolds(t *testing.T) {
	served(t, class("a", onRequest+short), func(s site) {
		for _, seat := range []string{"s1", "s2", "s3", "s4"} {
			s.granted(seat, start)
			s.pass(time.Minute)
		}
		for i, seat := range []string{"s3", "s4"} {
			place := s.pod(seat).Place
			if place == nil || place.Position != i+1 || !place.Estimate.Equal(s.pod([]string{"s1", "s2"}[i]).Until) {
				t.Fatalf("%s has the place %+v", seat, place)
			}
		}
		s.granted("s3", stop)
		s.pass(time.Until(s.pod("s4").Place.Estimate) + 3*time.Second)
		s.expect("s4", reconcile.StateReady)
		s.expect("s3", reconcile.StateSaved)
	})
}

func TestResetsAreCountedEvenIfUndone(t *testing.T) {
	served(t, class("a", "seats = [\"s1\"]\nstaff = [\"ta\"]\n"+short), func(s site) {
		s.refused("s1", undo, "no reset")
		for range 2 {
			s.granted("s1", reset)
			s.granted("s1", undo)
		}
		s.refused("s1", reset, "limit of 2")
		if err := s.Do(portal.Person{ID: "ta"}, portal.Request{Verb: portal.Reset, Lab: "a", Seat: "s1"}); err != nil {
			t.Fatal(err)
		}
		s.refused("s1", reset, "being changed")
		s.expect("s1", reconcile.StateReady)
	})
}

func TestResetThatIsHeldDoesNotStrikeLater(t *testing.T) {
	served(t, class("a", `seats = ["s1"]`), func(s site) {
		h := s.Hosts["h1"]
		disk := h.Domains()[0].Machine.Disk
		h.Pause(h.Domains()[0].UUID, inventory.IOError)
		s.granted("s1", reset)
		if p := s.pod("s1"); !strings.Contains(p.Refused, "paused") || p.Doing != "" {
			t.Fatalf("%+v", p)
		}
		h.Unpause(h.Domains()[0].UUID, "")
		s.pass(2 * time.Minute)
		if h.Domains()[0].Machine.Disk != disk {
			t.Fatal("it was reset after all")
		}
	})
}

func TestStudentCannotUndoAStopOfTheStaffs(t *testing.T) {
	served(t, class("a", "seats = [\"s1\"]\nstaff = [\"ta\"]"), func(s site) {
		s.granted("s1", stop)
		s.granted("s1", start)
		ta := func(verb portal.Verb) {
			if err := s.Do(portal.Person{ID: "ta"}, portal.Request{Verb: verb, Lab: "a", Seat: "s1"}); err != nil {
				t.Fatal(err)
			}
			s.pass(3 * time.Second)
		}
		ta(portal.Stop)
		s.refused("s1", start, "staff have stopped")
		ta(portal.Start)
		s.granted("s1", stop)
	})
}

// inClass has the whole host from 01:50 to 03:00.
const inClass = "seats = 2\n[labs.b.timetable]\nsessions = [\"2000-01-01 02:00-03:00\"]\nwarm_up = \"10m\"\nlinger = \"0s\"\n"

func TestBookingIsAdmittedOnlyWhereItFitsAndIsKept(t *testing.T) {
	served(t, class("a", onRequest)+class("b", inClass), func(s site) {
		s.refused("s1", book(90*time.Minute, time.Hour), "promised to others")
		s.refused("s1", book(-time.Hour, time.Hour), "next 14 days")
		s.refused("s1", book(5*time.Hour, 9*time.Hour), "at most 4 h")
		s.granted("s1", start)
		s.granted("s1", stop)
		s.granted("s1", book(30*time.Minute, 20*time.Minute))
		s.refused("s1", book(40*time.Minute, 20*time.Minute), "overlaps")
		s.granted("s2", book(40*time.Minute, 20*time.Minute))
		s.refused("s3", book(20*time.Minute, time.Hour), "promised to others")
		s.granted("s3", book(70*time.Minute, 20*time.Minute))

		// A start that would run into the bookings must wait for them.
		s.granted("s4", portal.Request{Verb: portal.Start, For: time.Hour})
		s.expect("s4", reconcile.StateSaved)
		s.granted("s4", stop)
		s.granted("s3", portal.Request{Verb: portal.Cancel, Booking: s.pod("s3").Bookings[0].ID})
		s.refused("s3", portal.Request{Verb: portal.Cancel, Booking: s.pod("s1").Bookings[0].ID}, "no such booking")

		first := s.pod("s1").Bookings[0]
		s.pass(time.Until(first.From))
		s.expect("s1", reconcile.StateReady)
		s.expect("s2", reconcile.StateSaved)
		s.pass(time.Until(first.Until) + 3*time.Second)
		s.expect("s1", reconcile.StateSaved)
		s.expect("s2", reconcile.StateReady)
		s.granted("s2", stop)
		s.expect("s2", reconcile.StateStopped)
		s.granted("s2", start)
		s.pass(25 * time.Minute)
		s.expect("s2", reconcile.StateSaved)
		s.expect("s3", reconcile.StateSaved)
	})
}

func TestRolesFollowLabToml(t *testing.T) {
	numbered := "start = \"on-request\"\nseats = 2\n"
	served(t, "[serve]\nadmins = [\"boss@example.edu\"]\n"+class("a", onRequest)+class("b", numbered)+class("c", numbered), func(s site) {
		for _, c := range []struct {
			who       portal.Person
			lab, seat string
			want      portal.Role
		}{
			{portal.Person{ID: "s1"}, "a", "s1", portal.Student},
			{portal.Person{ID: "s1"}, "a", "s2", portal.Nobody},
			{portal.Person{ID: "s1"}, "a", "", portal.Nobody},
			{portal.Person{ID: "s1"}, "a", "absent", portal.Nobody},
			{portal.Person{ID: "s1", Lab: "b"}, "a", "s1", portal.Nobody},
			{portal.Person{ID: "1", Lab: "b"}, "b", "1", portal.Student},
			{portal.Person{ID: "1", Lab: "b"}, "c", "1", portal.Nobody},
			{portal.Person{ID: "1"}, "b", "1", portal.Nobody},
			{portal.Person{ID: "ta"}, "a", "s2", portal.Staff},
			{portal.Person{ID: "ta"}, "b", "1", portal.Nobody},
			{portal.Person{ID: "ta"}, "", "", portal.Nobody},
			{portal.Person{ID: "boss"}, "", "", portal.Admin},
			{portal.Person{ID: "boss", Lab: "a"}, "", "", portal.Nobody},
			{portal.Person{Admin: true}, "", "", portal.Nobody},
		} {
			if got := s.Board().Role(c.who, c.lab, c.seat); got != c.want {
				t.Errorf("%+v is %d to %s/%s, not %d", c.who, got, c.lab, c.seat, c.want)
			}
		}
		if err := s.Do(portal.Person{ID: "s1"}, portal.Request{Verb: portal.Start, Lab: "a", Seat: "s2"}); !errors.Is(err, portal.ErrForbidden) {
			t.Errorf("starting another's seat gave %v", err)
		}
		s.Write(class("a", strings.Replace(onRequest, `"s1", `, "", 1)))
		s.pass(3 * time.Second)
		if b := s.Board(); b.Role(portal.Person{ID: "s1"}, "a", "s1")+b.Role(portal.Person{ID: "boss"}, "", "") != portal.Nobody {
			t.Error("those who have left lab.toml keep their roles")
		}
	})
}

func TestEventWakesTheReconcilerAndQuietCostsLittle(t *testing.T) {
	served(t, class("a", `seats = ["s1", "s2"]`), func(s site) {
		h, other := s.Hosts["h1"], s.pod("s2")
		h.Stop(s.pod("s1").Machines[0].UUID, inventory.Crashed)
		s.pass(2 * time.Second)
		s.expect("s1", reconcile.StateReady)
		if s.pod("s2") != other {
			t.Error("the pod that did not change has a new pointer")
		}
		s.pass(5 * time.Second)
		before := s.Stats()
		s.pass(10 * time.Minute)
		if after := s.Stats(); after.Runs-before.Runs > 11 || after.Looks-before.Looks > 21 {
			t.Errorf("ten idle minutes took it from %+v to %+v", before, after)
		}
	})
}

func TestAcceptedRequestOutlivesThePortalAndWaitsForTheLock(t *testing.T) {
	served(t, class("a", onRequest), func(s site) {
		lock, err := control.Acquire(t.Context(), s.Dir, "a verb", func(control.Holder) bool { return true })
		if err != nil {
			t.Fatal(err)
		}
		s.granted("s1", start)
		if p := s.pod("s1"); p.Doing != reconcile.WishStart || p.State != reconcile.StateSaved {
			t.Fatalf("%+v", p)
		}
		s.Stop()
		if err := lock.Release(); err != nil {
			t.Fatal(err)
		}
		s.Start()
		s.pass(3 * time.Second)
		s.expect("s1", reconcile.StateReady)
	})
}

func TestBrokenFileAndSilentHostAreShownAndChangeNothing(t *testing.T) {
	served(t, class("a", `seats = ["s1"]`), func(s site) {
		s.Write("[labs.a\n")
		s.Hosts["h1"].SetSilent(true)
		s.pass(10 * time.Second)
		if b := s.Board(); len(b.Faults) == 0 || b.Hosts[0].State != "silent" || s.pod("s1").State != reconcile.StateUnknown {
			t.Fatalf("%+v", b)
		}
		s.Reload()
		s.pass(time.Second)
		s.Hosts["h1"].SetSilent(false)
		s.Hosts["h1"].Crash()
		s.pass(10 * time.Second)
		s.expect("s1", reconcile.StateReady)
	})
}

func TestDomainThatLeavesAHostIsNoLongerCountedThoughTheHostIsNotDueForASurvey(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		bed := portaltest.New(t, 1, 4*inventory.GiB, class("a", onRequest))
		bed.Hosts["h1"].AddDomain(inventory.Domain{Name: "other", UUID: "other", Power: inventory.Running, CPUs: 1, Memory: inventory.GiB})
		s := site{bed.Start(), t}
		s.pass(5 * time.Second)
		before := s.Board().Hosts[0].Promised.Memory
		s.Hosts["h1"].RemoveDomain("other")
		s.pass(10 * time.Second)
		if after := s.Board().Hosts[0].Promised.Memory; before-after != inventory.GiB {
			t.Errorf("the host had promised %s, and now %s", before, after)
		}
	})
}

func TestGuestThatDiesJustAfterARunHasLookedDoesNotWaitForTheRegularRun(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		bed := portaltest.New(t, 2, 4*inventory.GiB, class("a", "seats = 1"))
		bed.Hosts["h2"].Before = func(string) error { time.Sleep(3 * time.Second); return nil }
		s := site{bed.Start(), t}
		for s.pass(30 * time.Second); !s.Stats().Working; {
			s.pass(100 * time.Millisecond)
		}
		s.pass(time.Second)
		s.Hosts["h1"].Stop(s.Hosts["h1"].Domains()[0].Name, inventory.Crashed)
		s.pass(20 * time.Second)
		s.expect("1", reconcile.StateReady)
	})
}
