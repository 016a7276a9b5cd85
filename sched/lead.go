package sched

import (
	"slices"
	"time"
)

// Cost is what it takes a host to get machines of one kind ready.
type Cost struct {
	// Each is the host's time per machine while it works on as many as it can.
	Each time.Duration `json:"each"`
	// Longest is the slowest machine's time from dispatch to ready.
	Longest time.Duration `json:"longest"`
	// Machines is how many were measured together.
	Machines int `json:"machines"`
}

// Span is the time from one machine's dispatch until it was ready.
type Span struct{ From, To time.Time }

// Measure returns the Cost of machines that were got ready on one host.
func Measure(spans []Span) Cost {
	c := Cost{Machines: len(spans)}
	var busy time.Duration
	var until time.Time
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return a.From.Compare(b.From) }) {
		c.Longest = max(c.Longest, s.To.Sub(s.From))
		if s.From.After(until) {
			until = s.From
		}
		if s.To.After(until) {
			busy, until = busy+s.To.Sub(until), s.To
		}
	}
	c.Each = busy / time.Duration(max(len(spans), 1))
	return c
}

// Blend takes in a new measurement. Being late is worse than being early, so
// bad news counts at once and good news by halves. A few stragglers say little
// about a whole class, and are ignored.
func (c Cost) Blend(latest Cost) Cost {
	switch {
	case latest.Machines >= 2*c.Machines:
		return latest
	case 2*latest.Machines <= c.Machines:
		return c
	}
	return Cost{max(latest.Each, (c.Each+latest.Each)/2), max(latest.Longest, (c.Longest+latest.Longest)/2), latest.Machines}
}

// Unmeasured stands in for a lab that has never booted on a host.
var Unmeasured = Cost{Each: 10 * time.Second, Longest: time.Minute}

const (
	// assumedInterval stands in until the runs of cron have been seen.
	assumedInterval = 5 * time.Minute
	// maxWork keeps one freak measurement from starting a class the day before.
	maxWork    = 2 * time.Hour
	leadMargin = 30 * time.Second
)

// Interval returns the usual time between unattended runs. It is the median,
// which neither an outage nor a run by hand moves.
func Interval(runs []time.Time) time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(runs); i++ {
		gaps = append(gaps, runs[i].Sub(runs[i-1]))
	}
	if len(gaps) < 3 {
		return assumedInterval
	}
	slices.Sort(gaps)
	return min(max(gaps[len(gaps)/2], 0), maxWork)
}

// Lead returns how long before the bell pods must become due, if getting them
// ready is expected to take work. It allows for one missed run, and for the
// work taking half as long again.
func Lead(interval, work time.Duration) time.Duration {
	return (2*interval + min(work*3/2, maxWork) + leadMargin).Round(time.Second)
}
