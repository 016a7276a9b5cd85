package main

import (
	"testing"
	"time"
)

func FuzzDurationFlagReadsWhatItPrints(f *testing.F) {
	for _, s := range []string{"0", "30d", "1h 30 min", "1.5s", "2 weeks", "0.5ms"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var d, again duration
		// Only defaults and ages are ever printed, and lab.toml has no unit under a millisecond.
		if d.Set(text) != nil || time.Duration(d)%time.Millisecond != 0 {
			return
		}
		if err := again.Set(d.String()); err != nil || again != d {
			t.Errorf("%q is printed as %s, which gives %s, %v", text, &d, &again, err)
		}
	})
}
