package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Savings is what powering hosts down has saved.
type Savings struct {
	Saving
	// Hosts has those that slept, by name.
	Hosts []HostSaving `json:"hosts"`
}

// Saving is time asleep, and the energy that idling through it would have taken.
type Saving struct {
	Hours float64 `json:"host_hours"`
	// KWh counts only hosts whose draw is known.
	KWh float64 `json:"kwh,omitempty"`
}

// HostSaving is one host's part of the Savings.
type HostSaving struct {
	Name string `json:"host"`
	Saving
}

// savings is nil if no host slept in the period.
func savings(sleeps []Sleep, s Scope) *Savings {
	sleeps = slices.SortedFunc(slices.Values(sleeps), func(a, b Sleep) int { return cmp.Or(cmp.Compare(a.Host, b.Host), a.From.Compare(b.From)) })
	var all Savings
	for i, sleep := range sleeps {
		from, until := max(nanos(sleep.From), nanos(s.Since)), min(nanos(sleep.Until), nanos(s.Until))
		if i+1 < len(sleeps) && sleeps[i+1].Host == sleep.Host {
			until = min(until, nanos(sleeps[i+1].From))
		}
		// Nobody would note the waking of a host that has left lab.toml.
		if from >= until || sleep.Until.IsZero() && !slices.Contains(s.Hosts, sleep.Host) {
			continue
		}
		if n := len(all.Hosts); n == 0 || all.Hosts[n-1].Name != sleep.Host {
			all.Hosts = append(all.Hosts, HostSaving{Name: sleep.Host})
		}
		hours := time.Duration(until - from).Hours()
		kWh := hours * s.IdleWatts[sleep.Host] / 1000
		all.add(hours, kWh)
		all.Hosts[len(all.Hosts)-1].add(hours, kWh)
	}
	if len(all.Hosts) == 0 {
		return nil
	}
	return &all
}

func (s *Saving) add(hours, kWh float64) {
	s.Hours, s.KWh = millionths(s.Hours+hours), millionths(s.KWh+kWh)
}

// Summary says what was saved in all.
func (s Savings) Summary() string {
	text := fmt.Sprintf("%.1f host-hours saved by sleeping", s.Hours)
	if s.KWh > 0 {
		text += fmt.Sprintf(", and %.1f kWh", s.KWh)
		if slices.ContainsFunc(s.Hosts, func(h HostSaving) bool { return h.KWh == 0 }) {
			text += " on the hosts whose draw is known"
		}
	}
	return text
}

// Table has a row for each host that slept.
func (s Savings) Table() Table {
	t := Table{{"Host", "Hours asleep"}}
	if s.KWh > 0 {
		t[0] = append(t[0], "Energy saved")
	}
	for _, h := range s.Hosts {
		row := []string{h.Name, fmt.Sprintf("%.1f", h.Hours), "-"}
		if h.KWh > 0 {
			row[2] = fmt.Sprintf("%.1f kWh", h.KWh)
		}
		t = append(t, row[:len(t[0])])
	}
	return t
}
