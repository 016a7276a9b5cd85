package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Table is rows of text under a header. The terminal and the page show the same ones.
type Table [][]string

const dayLayout = "Mon 2006-01-02"

// Dates says what the period is.
func (p Period) Dates() string {
	return p.Since.Format("2 Jan 2006 15:04 MST") + " to " + p.Until.Format("2 Jan 2006 15:04 MST")
}

// Summary says how the lab's bells went.
func (l Lab) Summary() string {
	if len(l.Sessions) == 0 {
		return "no sessions"
	}
	sessions := fmt.Sprintf("%d sessions", len(l.Sessions))
	if len(l.Sessions) == 1 {
		sessions = "1 session"
	}
	return fmt.Sprintf("%d of %d ready at the bell in %s; %d late, %d missed", l.Ready, l.Seats, sessions, l.Late, l.Missed)
}

// Summary says how the bell went.
func (s Session) Summary() string {
	return fmt.Sprintf("%d of %d ready at %s", s.Ready, s.Seats, s.Start.Format("15:04"))
}

// SessionTable has a row for each session, with its mean times.
func (l Lab) SessionTable() Table {
	t := Table{{"Session", "At the bell", "Late", "By up to", "Missed", "Waiting", "Response", "Turnaround"}}
	for _, s := range l.Sessions {
		row := []string{s.Start.Format(dayLayout), s.Summary(), unlessZero(s.Late), "", unlessZero(s.Missed)}
		if s.Lateness != nil {
			row[3] = length(s.Lateness.Worst)
		}
		for _, m := range s.measures() {
			mean := "-"
			if m.Figures != nil {
				mean = length(m.Mean)
			}
			row = append(row, mean)
		}
		t = append(t, row)
	}
	return t
}

// CauseTable has all the lab's figures, for each cause of a start.
func (l Lab) CauseTable() Table {
	t := figureTable("Started for")
	for _, s := range l.Starts {
		t = t.with(string(s.Cause), s.Times, nil)
	}
	return t.with("any", Times{}, l.Lateness)
}

// FullTable has all the figures of each session.
func (l Lab) FullTable() Table {
	t := figureTable("Session")
	for _, s := range l.Sessions {
		t = t.with(s.Start.Format(dayLayout+" 15:04"), s.Times, s.Lateness)
	}
	return t
}

func figureTable(subject string) Table {
	return Table{{subject, "Measure", "Pods", "Mean", "Weighted", "p50", "p95", "Worst"}}
}

func (t Table) with(subject string, times Times, lateness *Figures) Table {
	add := func(cells ...string) {
		row := make([]string, len(t[0]))
		row[0], subject = subject, ""
		copy(row[1:], cells)
		t = append(t, row)
	}
	for _, m := range append(times.measures(), measure{"lateness", lateness}) {
		if m.Figures != nil {
			add(m.name, strconv.Itoa(m.Count), length(m.Mean), length(m.Weighted), length(m.P50), length(m.P95), length(m.Worst))
		}
	}
	if times.Running > 0 {
		add("still running", strconv.Itoa(times.Running))
	}
	if times.NeverReady > 0 {
		add("never ready", strconv.Itoa(times.NeverReady))
	}
	return t
}

// HostTable has a row for each host.
func (r Report) HostTable() Table {
	t := Table{{"Host", "CPU mean", "CPU peak", "Memory mean", "Memory peak"}}
	for _, h := range r.Hosts {
		t = append(t, []string{h.Name, percent(h.CPUs.Mean), percent(h.CPUs.Peak), percent(h.Memory.Mean), percent(h.Memory.Peak)})
	}
	return t
}

// HostNote says what HostTable's figures are.
func (r Report) HostNote() string {
	whose := "running machines"
	if len(r.Only) > 0 {
		whose += " of " + strings.Join(r.Only, ", ")
	}
	return "Share of what each host may promise that was held by " + whose
}

// Summary says how much of what was wanted was had, and how evenly.
func (s Sharing) Summary() string {
	text := "Batch pods and requests had " + percent(s.Satisfied) + " of the time that they wanted"
	if s.Fairness != nil {
		text += fmt.Sprintf("; fairness %.2f across %d seats, where 0 is even", *s.Fairness, s.Seats)
	}
	if s.Waiting > 0 {
		text += fmt.Sprintf("; %d still waiting", s.Waiting)
	}
	return text
}

// Table has a row for each host on which batch pods ran, and one for all if there are several.
func (s Sharing) Table() Table {
	t := Table{{"Host", "Switches", "Median cost", "Worst cost", "Work", "Switching", "Efficiency"}}
	rows := s.Hosts
	if len(rows) > 1 {
		rows = append(slices.Clip(rows), HostSwitching{"all hosts", *s.Switching})
	}
	for _, h := range rows {
		median, worst := "-", "-"
		if h.Cost != nil {
			median, worst = length(h.Cost.P50), length(h.Cost.Worst)
		}
		t = append(t, []string{h.Name, strconv.Itoa(h.Switches), median, worst, length(h.Work), length(h.Overhead), percent(h.Efficiency)})
	}
	return t
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// length writes seconds in at most two units.
func length(seconds float64) string {
	s, m, h := int(math.Round(seconds)), int(math.Round(seconds/60)), int(math.Round(seconds/3600))
	switch {
	case seconds < 59.95:
		return fmt.Sprintf("%.1fs", seconds)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case m < 24*60:
		return fmt.Sprintf("%dh%02dm", m/60, m%60)
	}
	return fmt.Sprintf("%dd%02dh", h/24, h%24)
}
