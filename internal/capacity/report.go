package capacity

import (
	"fmt"
	"math"
	"strings"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Report has the answers to the questions that were asked.
type Report struct {
	Site    string    `json:"site"`
	Labs    []Room    `json:"labs"`
	Course  *Course   `json:"course,omitempty"`
	Loss    *Loss     `json:"lose_hosts,omitempty"`
	Compare []Outcome `json:"compare,omitempty"`
	Week    Week      `json:"week,omitzero"`
	// Held is what is wrong with the hosts. The answers leave such hosts out.
	Held []reconcile.Hold `json:"held"`
}

// Refused is whether a question was answered with no.
func (r Report) Refused() bool {
	return r.Course != nil && !r.Course.Fits || r.Loss != nil && !r.Loss.Fits
}

const clock = "Mon 2 Jan 15:04"

// RoomTable has a header, and a row for each lab.
func (r Report) RoomTable() [][]string {
	rows := [][]string{{"Lab", "Pod", "Runs", "Seats", "Unplaced", "More"}}
	for _, l := range r.Labs {
		unplaced := ""
		if l.Unplaced > 0 {
			unplaced = fmt.Sprint(l.Unplaced)
		}
		pod := fmt.Sprintf("%d vCPU, %s", l.Pod.CPUs, l.Pod.Memory)
		rows = append(rows, []string{l.Lab, pod, string(l.Runs), fmt.Sprint(l.Seats), unplaced, l.number()})
	}
	return rows
}

// StretchTable has a header, and a row for each lab that has stretches.
func (r Report) StretchTable() [][]string {
	rows := [][]string{{"A new class like", "Most", "When", "Least", "When"}}
	for _, l := range r.Labs {
		if l.Most != nil {
			rows = append(rows, []string{l.Lab, l.Most.number(), l.Most.when(), l.Least.number(), l.Least.when()})
		}
	}
	return rows
}

// CompareTable has a header, and a row for each strategy.
func (r Report) CompareTable() [][]string {
	rows := [][]string{{"Strategy", "Placed", "Hosts used", "Lower bound", "Without the optimiser"}}
	for _, o := range r.Compare {
		note := "the same"
		if o.PlacedAlone != o.Placed || o.HostsUsedAlone != o.HostsUsed {
			note = fmt.Sprintf("%d placed on %d", o.PlacedAlone, o.HostsUsedAlone)
		}
		rows = append(rows, []string{o.Strategy, fmt.Sprintf("%d of %d", o.Placed, o.Seats), fmt.Sprint(o.HostsUsed), fmt.Sprint(o.LowerBound), note})
	}
	return rows
}

func (c Count) number() string {
	if c.AtLimit {
		return fmt.Sprintf("%d+", c.More)
	}
	return fmt.Sprint(c.More)
}

func (s Stretch) when() string {
	end := clock
	if s.End.YearDay() == s.Start.YearDay() {
		end = "15:04"
	}
	return s.Start.Format(clock) + " to " + s.End.Format(end)
}

// Answer is a sentence for the verdict, and one for each shortfall.
func (c Course) Answer() []string {
	name := strings.Join(c.Labs, " and ")
	switch {
	case c.Fits:
		return []string{fmt.Sprintf("Yes: every seat of %s fits (%d).", name, c.Seats)}
	case c.Placed == c.Seats:
		return c.with(fmt.Sprintf("No: %s fits only by taking room from other labs.", name))
	}
	return c.with(fmt.Sprintf("No: %d of the %d seats of %s fit.", c.Placed, c.Seats, name))
}

func (c Course) with(verdict string) []string {
	lines := []string{verdict}
	for _, s := range c.Shortfalls {
		when, k := "At all times", s.Kind
		if len(s.Labs) > 0 && k != inventory.Disk {
			when = fmt.Sprintf("From %s, with %s running", s.At.Format(clock), strings.Join(s.Labs, " and "))
		}
		lines = append(lines, fmt.Sprintf("%s, %s is %s short: %s is needed, and the hosts have %s.",
			when, k, k.Format(s.Needed-s.Capacity), k.Format(s.Needed), k.Format(s.Capacity)))
	}
	if len(c.Shortfalls) == 0 {
		lines = append(lines, "The hosts have enough in total, but not where these pods can use it.")
	}
	return lines
}

// Answer is a sentence for the verdict, and one for how far the search went.
func (l Loss) Answer() []string {
	hosts := strings.Join(l.Hosts, " and ")
	var lines []string
	switch {
	case l.Fits:
		lines = append(lines, fmt.Sprintf("Yes: every lab still fits without %s, or any other choice that was tried.", hosts))
	case len(l.LeftOut) == 0:
		lines = append(lines, fmt.Sprintf("No: without %s, a host has promised more than it has.", hosts))
	default:
		lines = append(lines, fmt.Sprintf("No: the worst loss is %s, which leaves out %d of the seats.", hosts, len(l.LeftOut)))
	}
	if l.Exhaustive {
		return append(lines, fmt.Sprintf("Every choice was tried (%d).", l.Tried))
	}
	return append(lines, fmt.Sprintf("Only %d choices were tried, the largest hosts first; another may be worse.", l.Tried))
}

// Dates names the week's period.
func (w Week) Dates() string { return w.From.Format(clock) + " to " + w.Until.Format(clock+" MST") }

// Hours draws a resource's peak in each hour of a day, by the clock, as a bar of one character.
func (w Week) Hours(k inventory.Resource, day time.Time) string {
	bars, whole := []rune("·▁▂▃▄▅▆▇█"), max(w.Capacity.Of(k), 1)
	hour := func(h int) time.Time {
		return time.Date(day.Year(), day.Month(), day.Day(), h, 0, 0, 0, day.Location())
	}
	var row []rune
	for h := range 24 {
		switch peak, ok := w.Peak(k, hour(h), hour(h+1)); {
		case !ok:
			row = append(row, ' ')
		case peak > whole:
			row = append(row, '!')
		default:
			row = append(row, bars[int(math.Ceil(8*float64(peak)/float64(whole)))])
		}
	}
	return string(row)
}
