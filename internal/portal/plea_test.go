package portal_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"vclab/internal/portal"
	"vclab/internal/portal/portaltest"
	"vclab/inventory"
)

func TestRequestsThatComeTogetherAreJudgedAsIfInTurn(t *testing.T) {
	t.Parallel()
	const seats, room = 12, 3
	site := portaltest.New(t, 1, room*inventory.GiB+inventory.GiB/2, fmt.Sprintf(`[labs.net]
image = "tiny"
memory = "1GiB"
seats = %d
timetable = { sessions = ["Mon 09:00-10:00"], from = 2020-01-06, until = 2020-01-06 }
`, seats)).Start()
	from, verdicts := time.Now().Add(24*time.Hour), make([]error, 2*seats)
	var wg sync.WaitGroup
	for i := range verdicts {
		seat := fmt.Sprint(i/2 + 1) // each clicks twice
		wg.Go(func() {
			verdicts[i] = site.Do(portal.Person{ID: seat, Lab: "net"}, portal.Request{Verb: portal.Book, Lab: "net", Seat: seat, From: from, For: time.Hour})
		})
	}
	wg.Wait()
	accepted, booked := 0, 0
	for _, err := range verdicts {
		if err == nil {
			accepted++
		} else if !errors.As(err, new(portal.Refusal)) {
			t.Error(err)
		}
	}
	for _, pod := range site.Board().Lab("net").Pods {
		booked += min(len(pod.Bookings), 1)
	}
	if accepted != room || booked != room {
		t.Errorf("%d bookings were accepted and %d seats have one, in room for %d", accepted, booked, room)
	}
}
