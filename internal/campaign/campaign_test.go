package campaign

import (
	"errors"
	"testing"
)

func TestMain(m *testing.M) {
	if err := Confine(); err != nil {
		panic(err)
	}
	m.Run()
}

func open(t *testing.T, o Options) *Campaign {
	t.Helper()
	o.Log = t.Output()
	c, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func TestShortCampaignBreaksNoRule(t *testing.T) {
	t.Parallel()
	kinds := []string{"kill-vclab", "kill-daemon", "crash-host", "fill-pool", "fill-state-disk", "clock-back", "corrupt-roster", "delete-state"}
	c := open(t, Options{Seed: 1, Kinds: kinds})
	for range kinds {
		if err := c.Step(); err != nil {
			t.Fatal(err)
		}
	}
	if s := c.Summary(); len(s.Faults) != len(kinds) || s.Records == 0 {
		t.Errorf("it did not cause each fault with guests at work: %+v", s)
	}
}

// The damage adds up, so each rule must hold until its own sabotage.
func TestEverySabotageIsCaught(t *testing.T) {
	t.Parallel()
	c := open(t, Options{})
	for i, s := range Sabotages {
		found := c.Sabotage(s)
		if !errors.Is(found, s.Breaks) {
			t.Fatalf("%s: the checks do not say that %s, but: %v", s.Name, s.Breaks, found)
		}
		for _, later := range Sabotages[i+1:] {
			if errors.Is(found, later.Breaks) {
				t.Fatalf("%s: the checks say already that %s: %v", s.Name, later.Breaks, found)
			}
		}
	}
}
