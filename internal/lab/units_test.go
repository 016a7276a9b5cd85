package lab

import (
	"testing"
	"time"

	"vclab/inventory"
)

func spellings[T ~int64](t *testing.T, parse func(string) (T, error), good map[T][]string, bad ...string) {
	t.Helper()
	for want, texts := range good {
		for _, s := range texts {
			if got, err := parse(s); got != want || err != nil {
				t.Errorf("%q gave %v, %v; want %v", s, got, err, want)
			}
		}
	}
	for _, s := range bad {
		if got, err := parse(s); err == nil {
			t.Errorf("%q gave %v; want an error", s, got)
		}
	}
}

func TestSizes(t *testing.T) {
	spellings(t, ParseSize, map[inventory.Bytes][]string{
		0:                    {"0", "0G"},
		100:                  {"100B", "100 bytes"},
		512 * inventory.MiB:  {"512M", "512mb", ".5G", "524288KiB"},
		1536 * inventory.MiB: {"1.5 GiB"},
		2 * inventory.GiB:    {"2GiB", "2 GB", "2g", "2Gi", " 2\u00a0gib ", "2 gigabytes"},
	}, "", "2", "G", "-1G", "1,5G", "2,048M", "1e3M", "2Gbit", "2G 1M", "9999999999T")
}

func TestRates(t *testing.T) {
	spellings(t, parseRate, map[inventory.BitRate][]string{
		100e6:   {"100Mbit", "100 mbps", "100Mb/s", "100M", "100 MBit/s", "12.5MB/s", "100 megabits"},
		1e9:     {"1 Gbps", "1000000000bps"},
		1 << 20: {"1Mibit"},
	}, "", "100", "100MB", "100MBps", "100/s", "fast", "-1Mbit")
}

func TestDurations(t *testing.T) {
	spellings(t, ParseDuration, map[time.Duration][]string{
		0:                      {"0", "0s"},
		500 * time.Millisecond: {"500ms", "0.5s"},
		90 * time.Second:       {"90s", "90 seconds", "1m 30s"},
		10 * time.Minute:       {"10 min", "10 Mins", "10m"},
		90 * time.Minute:       {"1h30m", "1.5 hours", "1 hour and 30 minutes", "1 hr, 30 min"},
		14 * 24 * time.Hour:    {"14 days", "14d", "2 weeks"},
	}, "", "10", "1h30", "-5s", "1 month", "1,5h", "10:00", "s", "999999999 weeks")
}
