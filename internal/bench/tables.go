package bench

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// This file words a Result, alike for the terminal and the page. A table's first row is its header.

// span writes nanoseconds to three figures.
func span(ns float64) string {
	size := math.Abs(ns)
	if size < 999.5 {
		return fmt.Sprintf("%d ns", int(math.Round(ns)))
	}
	unit := ""
	for _, unit = range []string{"µs", "ms", "s"} {
		if ns, size = ns/1000, size/1000; size < 999.5 {
			break
		}
	}
	decimals := 0
	switch {
	case size < 9.995:
		decimals = 2
	case size < 99.95:
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, ns, unit)
}

func between(ends [2]float64) string { return span(ends[0]) + " to " + span(ends[1]) }

// Where says what was measured on.
func (r Result) Where() []string {
	m := r.Machine
	var caches []string
	for _, c := range m.Caches {
		caches = append(caches, c.Name+" "+c.Size.String())
	}
	lines := []string{
		fmt.Sprintf("CPU %d of %d: %s; %s", r.CPU, m.CPUs, cmp.Or(m.Model, "model unknown"), cmp.Or(strings.Join(caches, ", "), "caches unknown")),
		fmt.Sprintf("Linux %s on %s; virtualisation: %s", m.Kernel, m.Arch, m.Virtualisation),
	}
	if g := r.Guest; g != nil {
		lines = append([]string{fmt.Sprintf("A guest of %s on %s, under %s, booted from %s", g.Memory, g.Host, strings.ToUpper(g.Accel), g.Kernel)}, lines...)
	}
	return lines
}

// Count holds the kernel's count of switches beside the benchmark's.
func (r Result) Count() string {
	return fmt.Sprintf("The kernel counted %s switches; %s were expected, in %d rounds.",
		humanize.Comma(r.KernelSwitches), humanize.Comma(r.ExpectedSwitches), r.Rounds)
}

// CostTable has the direct costs.
func (r Result) CostTable() [][]string {
	return [][]string{
		{"Two threads", "Median", "95% interval"},
		{"switch", span(r.Switch), between(r.SwitchInterval)},
		{"write and read", span(r.Pipe), between(r.PipeInterval)},
		{"round trip", span(r.RoundTrip), between(r.RoundTripInterval)},
	}
}

// SetTable has the indirect costs.
func (r Result) SetTable() [][]string {
	rows := [][]string{{"Working set", "Turn alone", "Indirect cost", "95% interval", "Slowdown"}}
	for _, s := range r.WorkingSets {
		slowdown := fmt.Sprintf("%d%%", int(math.Round(100*s.Slowdown)))
		if s.IndirectInterval[0] <= 0 {
			slowdown = "none seen"
		}
		rows = append(rows, []string{s.Size.String(), span(s.Turn), span(s.Indirect), between(s.IndirectInterval), slowdown})
	}
	return rows
}

// Table has the costs of stopping and starting the guest.
func (c GuestCosts) Table() [][]string {
	return [][]string{
		{"Whole guest", "Median", fmt.Sprintf("Range of %d", c.Rounds)},
		{"pause", span(c.Pause), between(c.PauseRange)},
		{"resume", span(c.Resume), between(c.ResumeRange)},
		{"save", span(c.Save), between(c.SaveRange)},
		{"restore", span(c.Restore), between(c.RestoreRange)},
	}
}
