package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"time"

	"vclab/internal/portal"
)

// The site's page shows only the first few of what may be thousands.
const mostProblems, mostClasses, mostQueued = 12, 8, 25

type adminPage struct {
	HostsUp, Ready, Pods int
	Waiting, Troubles    int
	Problems             []siteProblem
	// Classes are the labs that are in trouble, and then those that meet next.
	Classes []classRow
	Labs    int
	Hosts   []hostRow
	Queue   []queueRow
	Dates   string
	Charts  []template.HTML
}

type siteProblem struct {
	note
	// About names a host or a lab. Path, if set, leads to more.
	About, Path string
}

type hostRow struct {
	portal.Host
	Pill   pill
	Gauges []usageGauge
}

type usageGauge struct {
	Name, Text string
	Percent    int64
}

type queueRow struct {
	portal.Place
	Asked, Turn *moment
}

var adminLive = livePage[adminPage]{
	view: newView[adminPage]("parts.html", "admin.html"), draw: drawAdmin, watch: watchAll, gap: 2 * time.Second,
	frame: func(caller) frame { return frame{Title: "Site", Styles: []string{"chart.css"}} },
}

func drawAdmin(c caller, _ url.Values) adminPage {
	b := c.Board
	page := adminPage{Labs: len(b.Labs), Waiting: len(b.Queue), Classes: classRows(b, b.Labs)}
	for _, fault := range b.Faults {
		page.Problems = append(page.Problems, siteProblem{note: note{Tone: "bad", Text: fault}})
	}
	for _, h := range b.Problems {
		page.Problems = append(page.Problems, siteProblem{note: holdNote(h, portal.Admin), About: cmp.Or(h.Target.String(), h.Host)})
	}
	for _, row := range page.Classes {
		page.Ready, page.Pods = page.Ready+row.Count.Ready, page.Pods+row.Count.Total
		if row.Count.Troubled > 0 {
			worst := troublesOf(row.lab, portal.Admin)[0]
			n := worst.note
			n.Text = fmt.Sprintf("%d of %d seats, such as %s: %s", row.Count.Troubled, row.Count.Total, worst.Pods[0].Seat, n.Text)
			page.Problems = append(page.Problems, siteProblem{n, row.Name, labPath(row.Name)})
		}
	}
	page.Troubles, page.Problems = len(page.Problems), page.Problems[:min(len(page.Problems), mostProblems)]
	slices.SortStableFunc(page.Classes, func(a, b classRow) int { return min(b.Count.Troubled, 1) - min(a.Count.Troubled, 1) })
	page.Classes = page.Classes[:min(len(page.Classes), mostClasses)]
	for _, h := range b.Hosts {
		if h.State == "up" {
			page.HostsUp++
		}
		page.Hosts = append(page.Hosts, drawHost(h))
	}
	for _, place := range b.Queue[:min(len(b.Queue), mostQueued)] {
		page.Queue = append(page.Queue, queueRow{place, momentOf(b, place.Since), momentOf(b, place.Estimate)})
	}
	if !b.Week.From.IsZero() {
		page.Dates, page.Charts = b.Week.Dates(), b.Week.Charts()
	}
	return page
}

func drawHost(h portal.Host) hostRow {
	pills := map[string]pill{
		"up": {"Up", "good"}, "silent": {"Silent", "bad"}, "dead": {"Dead", "bad"}, "drained": {"Drained", "warn"}, "asleep": {"Asleep", "idle"},
	}
	// A host that has not been surveyed has no capacity to show, and its gauges no text.
	gauge := func(name string, promised, capacity int64, text string) usageGauge {
		if capacity <= 0 {
			return usageGauge{Name: name}
		}
		return usageGauge{name, text, int64(100 * float64(promised) / float64(capacity))}
	}
	has, most := h.Promised, h.Capacity
	return hostRow{h, pills[h.State], []usageGauge{
		gauge("Memory", int64(has.Memory), int64(most.Memory), fmt.Sprint(has.Memory, " of ", most.Memory)),
		gauge("Processors", has.CPUs, most.CPUs, fmt.Sprint(has.CPUs, " of ", most.CPUs)),
		gauge("Storage", int64(has.Disk), int64(most.Disk), fmt.Sprint(has.Disk, " of ", most.Disk)),
	}}
}
