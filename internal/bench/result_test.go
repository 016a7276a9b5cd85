package bench

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// model makes rounds on a machine where a switch costs 1500 ns, the pipe calls 500 ns, and a cold line 2 ns more than a warm one.
func model(n int) []round {
	measure := func(t trial) contrast {
		turns := 2 * t.trips
		solo := time.Duration(turns * (500 + t.steps + t.lines))
		pair := solo + time.Duration(turns*(1500+2*t.lines))
		return contrast{t, reading{pair, pair, int64(turns)}, reading{solo, solo, 0}}
	}
	rounds := make([]round, n)
	for i := range rounds {
		rounds[i] = round{bare: measure(trial{trips: 1000}), sets: []contrast{measure(trial{trips: 10, lines: 500})}}
		for k := 1; k <= levels; k++ {
			rounds[i].levels = append(rounds[i].levels, measure(trial{trips: 100 * k, steps: 6000 / k}))
		}
	}
	return rounds
}

func TestCostsAreRecoveredDespiteAWildTrialInEachRound(t *testing.T) {
	rounds := model(21)
	for i := range rounds {
		wild := &rounds[i].all()[i%7].pair
		wild.used, wild.elapsed = 10*wild.used, 10*wild.elapsed
	}
	r, err := summarise(rounds)
	if err != nil {
		t.Fatal(err)
	}
	if s := r.WorkingSets[0]; r.Switch != 1500 || r.Pipe != 500 || r.RoundTrip != 4000 || s.Indirect != 1000 || s.Slowdown != 1 || r.Disturbed != "" {
		t.Errorf("%+v", r)
	}
}

func TestTimeLostToOtherWorkIsReportedAndNotCharged(t *testing.T) {
	rounds := model(9)
	for i := range rounds {
		for _, c := range rounds[i].all() {
			c.pair.elapsed, c.solo.elapsed = 2*c.pair.elapsed, 2*c.solo.elapsed
		}
	}
	if r, err := summarise(rounds); err != nil || r.Switch != 1500 || !strings.Contains(r.Disturbed, "50%") {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestTooFewSwitchesGiveNoFigure(t *testing.T) {
	rounds := model(9)
	for i := range rounds {
		rounds[i].bare.pair.switches = 0
	}
	if r, err := summarise(rounds); !errors.Is(err, ErrUnpinned) || r.Switch != 0 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestIntervalHasTheRanksOfTheSignTest(t *testing.T) {
	for n, want := range map[int]Interval{1: {1, 1}, 6: {1, 6}, 9: {2, 8}, 20: {6, 15}, 100: {40, 61}, 10000: {4902, 5099}} {
		ranks := make([]float64, n)
		for i := range ranks {
			ranks[i] = float64(n - i)
		}
		if got := interval(ranks); got != want {
			t.Errorf("of %d: got %v, want %v", n, got, want)
		}
	}
}

func TestPageEscapesWhatAGuestSays(t *testing.T) {
	r, err := summarise(model(9))
	if err != nil {
		t.Fatal(err)
	}
	r.Machine.Model, r.Guest = "<script>", &GuestCosts{Host: "h1", Save: 4e8}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"<script>": false, "NaN": false, "<svg": true, "1.50 µs": true, "400 ms": true} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("has %s: got %t", text, !want)
		}
	}
}
