package report_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

const horizon = 60 // seconds

func randomHistory(t *rapid.T) (h report.History) {
	gap := func() int { return rapid.IntRange(0, 6).Draw(t, "gap") }
	maybe := func(second int) int { return rapid.SampledFrom([]int{second, second, second, no}).Draw(t, "maybe") }
	for _, s := range rapid.SliceOfNDistinct(rapid.IntRange(0, horizon-1), 1, 6, rapid.ID).Draw(t, "bells") {
		h.Bells = append(h.Bells, report.Bell{Lab: "net", Start: at(s), End: at(s + 1 + 4*gap()), Seats: 4})
	}
	for pod, size := range rapid.SliceOfN(rapid.IntRange(1, 3), 0, 4).Draw(t, "pods") {
		for machine := range size {
			for now := gap() - 10; now != no && now < horizon; {
				dispatched := now + gap()
				ready := dispatched + gap()
				released := maybe(ready + 1 + 3*gap())
				b := boot(fmt.Sprint(pod, "/", machine), size, now, dispatched, maybe(ready), released)
				b.Bell, b.Scarcity = rapid.SampledFrom(h.Bells).Draw(t, "bell").Start, float64(pod)/4
				if rapid.Bool().Draw(t, "asked") {
					b = because(reconcile.OnRequest, b)
				}
				h.Boots, now = append(h.Boots, b), released
			}
		}
	}
	return h
}

func within(t, from, to time.Time) bool {
	return !from.IsZero() && !t.Before(from) && (to.IsZero() || t.Before(to))
}

// firstWhole looks at every second of a session, and returns when each pod was first ready in it.
func firstWhole(all boots, s report.Session) map[string]time.Time {
	first := map[string]time.Time{}
	for t := s.Start; t.Before(s.End); t = t.Add(time.Second) {
		up := map[string]int{}
		for _, b := range all {
			if within(t, b.Ready, b.Released) {
				if up[b.Pod]++; up[b.Pod] == b.Machines && first[b.Pod].IsZero() {
					first[b.Pod] = t
				}
			}
		}
	}
	return first
}

func TestReportAgreesWithLookingAtEverySecond(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := randomHistory(t)
		scope := report.Scope{Zone: time.UTC, Period: report.Period{Since: nine, Until: at(horizon)}, Hosts: []string{"h1"}}
		r := report.New(h, scope)
		for _, s := range r.Labs[0].Sessions {
			ready, late, worst := 0, 0, 0.0
			for _, first := range firstWhole(h.Boots, s) {
				if first.Equal(s.Start) {
					ready++
				} else {
					late, worst = late+1, max(worst, first.Sub(s.Start).Seconds())
				}
			}
			if s.Ready != ready || s.Late != late || s.Missed != 4-ready-late || late > 0 && s.Lateness.Worst != worst {
				t.Fatalf("got %+v, want %d ready and %d late by up to %v", s, ready, late, worst)
			}
			if f := s.Response; f != nil && (s.Waiting.Mean > f.Mean || f.Weighted > f.Worst || f.P50 > f.P95 || f.Count+s.NeverReady != s.Pods) {
				t.Fatalf("waiting %+v and response %+v of %+v", s.Waiting, f, s.Times)
			}
		}
		mean, peak := 0.0, 0.0
		for second := range horizon {
			level := 0.0
			for _, b := range h.Boots {
				if within(at(second), b.Dispatched, b.Released) {
					level += b.Memory
				}
			}
			mean, peak = mean+level/horizon, max(peak, level)
		}
		if got := r.Hosts[0].Memory; math.Abs(got.Mean-mean) > 1e-6 || got.Peak != peak {
			t.Fatalf("memory is %+v, want mean %v and peak %v", got, mean, peak)
		}
		slices.Reverse(h.Boots)
		slices.Reverse(h.Bells)
		if !reflect.DeepEqual(r, report.New(h, scope)) {
			t.Fatal("the order of the rows matters")
		}
	})
}
