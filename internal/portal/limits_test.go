package portal_test

import (
	"fmt"
	"slices"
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

// staff makes a tutor's request for seat s1.
func (s site) staff(r portal.Request) {
	s.t.Helper()
	r.Lab, r.Seat = "a", "s1"
	if err := s.Do(portal.Person{ID: "ta"}, r); err != nil {
		s.t.Fatal(err)
	}
	s.pass(3 * time.Second)
}

func TestStaffsStartOpensAPodThatRunsOnRequest(t *testing.T) {
	served(t, class("a", onRequest+short), func(s site) {
		s.granted("s1", start)
		s.staff(stop)
		s.refused("s1", start, "staff have stopped")
		s.staff(start)
		s.granted("s1", extend)
		s.pass(time.Hour)
		s.granted("s1", start)
	})
}

func TestBookingDoesNotUndoAStopOfTheStaffs(t *testing.T) {
	served(t, class("a", onRequest), func(s site) {
		for _, seat := range []string{"s1", "s2"} {
			s.granted(seat, start)
			s.granted(seat, book(20*time.Minute, time.Hour))
		}
		s.staff(stop)
		s.granted("s2", stop)
		s.pass(20 * time.Minute)
		s.expect("s1", reconcile.StateStopped)
		s.expect("s2", reconcile.StateReady)
	})
}

func TestResetsCannotBePiledUpBehindOtherRequests(t *testing.T) {
	served(t, class("a", "seats = [\"s1\"]\nself_service = { resets = 1 }"), func(s site) {
		lock, err := control.Acquire(t.Context(), s.Dir, "a verb", func(control.Holder) bool { return true })
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = lock.Release() }()
		s.granted("s1", reset)
		s.granted("s1", stop)
		s.refused("s1", reset, "being changed")
	})
}

func TestUndoTakesBackOnlyTheLastReset(t *testing.T) {
	const machine = "image = \"tiny\"\nmemory = \"1GiB\"\n"
	served(t, "[labs.a]\nseats = [\"s1\"]\n[labs.a.machines.one]\n"+machine+"[labs.a.machines.two]\n"+machine, func(s site) {
		disks := func() (all []string) {
			for _, d := range s.Hosts["h1"].Domains() {
				all = append(all, fmt.Sprint(d.Machine.Disk))
			}
			return slices.Sorted(slices.Values(all))
		}
		s.granted("s1", portal.Request{Verb: portal.Reset, Machine: "one"})
		before := disks()
		s.granted("s1", portal.Request{Verb: portal.Reset, Machine: "two"})
		s.granted("s1", undo)
		if after := disks(); !slices.Equal(after, before) {
			t.Fatalf("the disks are %v, not %v", after, before)
		}
	})
}

func TestOneSeatCannotKeepTheReconcilerBusy(t *testing.T) {
	served(t, class("a", onRequest), func(s site) {
		accepted := 0
		for range 30 {
			for _, verb := range []portal.Verb{portal.Start, portal.Stop} {
				if s.Do(portal.Person{ID: "s1"}, portal.Request{Verb: verb, Lab: "a", Seat: "s1"}) == nil {
					accepted++
				}
			}
		}
		if accepted != 20 {
			t.Errorf("%d requests were accepted at once", accepted)
		}
		s.refused("s1", start, "too many requests")
		s.granted("s2", start)
		s.staff(start)
		s.pass(30 * time.Second)
		s.granted("s1", stop)
	})
}

func TestStreamOfRequestsDoesNotPutOffThePlan(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := site{portaltest.New(t, 1, 4*inventory.GiB, class("a", onRequest)), t}
		s.Hosts["h1"].Before = func(call string) error {
			if call == "Observe" {
				s.pass(500 * time.Millisecond)
			}
			return nil
		}
		s.Start()
		s.pass(5 * time.Second)
		for n := range 60 {
			r := portal.Request{Verb: []portal.Verb{portal.Start, portal.Stop}[n%2], Lab: "a", Seat: "s2"}
			if n == 15 {
				r.Verb, r.Seat = portal.Start, "s1"
			}
			_ = s.Do(portal.Person{ID: "ta"}, r) // the one after s1's has nothing to ask for
			s.pass(200 * time.Millisecond)
		}
		s.expect("s1", reconcile.StateReady)
	})
}

func TestBookingsStayWithinTheQuota(t *testing.T) {
	served(t, class("a", onRequest+`quota = { memory = "2GiB" }`), func(s site) {
		s.granted("s1", start)
		s.refused("s2", book(0, time.Hour), "quota")
		s.granted("s1", book(3*time.Hour, time.Hour))
		s.refused("s2", book(150*time.Minute, time.Hour), "quota")
		s.granted("s2", book(5*time.Hour, time.Hour))
	})
}

func TestStartLeavesTheQuotaToABookingThatItWouldRunInto(t *testing.T) {
	served(t, class("a", onRequest+`quota = { memory = "2GiB" }`)+class("b", "start = \"on-request\"\nseats = [\"s9\"]"), func(s site) {
		s.granted("s1", book(time.Hour, time.Hour))
		s.granted("s2", portal.Request{Verb: portal.Start, For: 40 * time.Minute})
		s.expect("s2", reconcile.StateReady)
		s.granted("s2", extend)
		if p := s.pod("s2"); !strings.Contains(p.Refused, "quota") {
			t.Fatalf("it was extended into the booking: %+v", p)
		}
		s.granted("s2", stop)

		s.granted("s3", start)
		s.expect("s3", reconcile.StateSaved)
		// It keeps no other lab waiting.
		if err := s.Do(portal.Person{ID: "s9"}, portal.Request{Verb: portal.Start, Lab: "b", Seat: "s9", For: 20 * time.Minute}); err != nil {
			t.Fatal(err)
		}
		s.pass(3 * time.Second)
		if p := s.Board().Pod("b", "s9"); p.State != reconcile.StateReady {
			t.Fatalf("%+v", p)
		}
		s.pass(time.Hour)
		s.expect("s1", reconcile.StateReady)
		s.expect("s3", reconcile.StateSaved)
		s.pass(time.Hour + time.Minute)
		s.expect("s3", reconcile.StateReady)
	})
}

func TestOnlyStaffUndoAResetOfTheirs(t *testing.T) {
	served(t, class("a", "seats = [\"s1\"]\nstaff = [\"ta\"]"), func(s site) {
		s.staff(reset)
		s.refused("s1", undo, "only they")
		s.granted("s1", reset)
		s.granted("s1", undo)
		s.refused("s1", undo, "only they")
		s.staff(undo)
		s.refused("s1", undo, "no reset")
	})
}
