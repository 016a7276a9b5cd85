package control_test

import (
	"testing"
	"time"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (w *world) book(target string, in, length time.Duration) {
	from := time.Now().Add(in)
	w.wish(reconcile.Intent{Wish: reconcile.WishBook, Target: w.target(target), From: from, Until: from.Add(length)})
}

const bookable = "start = \"on-request\"\n"

func TestBookingIsKeptFromCronAndFollowsItsPod(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "6GiB", "1") + bookable)
		w.settle()
		w.book("a/1", time.Hour, time.Hour)
		w.settle()
		w.expect("a", 1, inventory.Saved)
		w.with(func(c *control.Controller) {
			in, _, err := c.Survey(w.Context())
			w.must(err)
			if loads, _ := reconcile.Timeline(in, in.Now.Add(24*time.Hour)); len(loads) != 3 || loads[1].Promised.Memory-loads[2].Promised.Memory != 6*inventory.GiB {
				w.Fatalf("the day's load is %+v", loads)
			}
		})
		w.move("a/1", "h2")
		w.settle()
		w.labs(class("a", "6GiB", "1") + bookable + class("b", "6GiB", "2"))
		w.held("b/2")
		if w.where("b/1") != "h1" {
			w.Fatal("a lab that always runs has the room that was booked")
		}
		time.Sleep(time.Hour)
		w.apply()
		w.expect("a", 1, inventory.Running)
		time.Sleep(time.Hour)
		w.settle()
		w.expect("a", 1, inventory.Saved)
	})
}

func TestHostIsWokenForABooking(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.switchable()
		w.unattended = true
		w.labs(class("a", "1GiB", "1") + bookable)
		w.settle()
		w.book("a/1", 3*time.Hour, time.Hour)
		w.cron(time.Hour)
		if w.records().Hosts[0].Sleep == nil {
			w.Fatal("the host stayed up")
		}
		w.cron(2 * time.Hour)
		w.expect("a", 1, inventory.Running)
	})
}
