package report

import (
	_ "embed" // the page
	"fmt"
	"html/template"
	"io"
	"time"

	"vclab/internal/chart"
)

//go:embed page.html
var pageSource string

// Page is a report with its totals and charts.
type Page struct {
	Report
	Total Readiness
	// Bells counts the sessions, and Perfect those at which every pod was ready.
	Bells, Perfect int
}

// WriteHTML writes the report as one page that needs nothing else.
func (r Report) WriteHTML(w io.Writer) error {
	// It is parsed here so that no other verb pays for it.
	t, err := chart.Page(pageSource, nil)
	if err != nil {
		return err
	}
	return t.Execute(w, r.Page())
}

// Page adds up the labs.
func (r Report) Page() Page {
	p := Page{Report: r}
	for _, l := range r.Labs {
		p.Total.add(l.Readiness)
		p.Bells += len(l.Sessions)
		for _, s := range l.Sessions {
			if s.Ready == s.Seats {
				p.Perfect++
			}
		}
	}
	return p
}

// OnTime rounds down, so that 100% means everyone.
func (p Page) OnTime() string {
	return fmt.Sprintf("%g%%", float64(1000*p.Total.Ready/max(p.Total.Seats, 1))/10)
}

// ReadinessChart has a bar for each session.
func (Page) ReadinessChart(l Lab) template.HTML {
	c := chart.Bars{
		Title: "Pods at each bell", Y: chart.Axis{Whole: true},
		Keys: []chart.Key{{Name: "ready", Tone: chart.Blue}, {Name: "late", Tone: chart.Amber}, {Name: "missed", Tone: chart.Red}},
	}
	for _, s := range l.Sessions {
		c.Bars = append(c.Bars, chart.Bar{
			Label: s.Start.Format("2 Jan"), Note: s.Start.Format(dayLayout) + ": " + s.Summary(),
			Values: []float64{float64(s.Ready), float64(s.Late), float64(s.Missed)},
		})
	}
	return c.HTML()
}

// ResponseChart is empty if no pod became ready for a session.
func (p Page) ResponseChart(l Lab) template.HTML {
	unit, seconds := " s", 1.0
	for _, s := range l.Sessions {
		if s.Response != nil && s.Response.P95 > 300 {
			unit, seconds = " min", 60
		}
	}
	median := chart.Series{Key: chart.Key{Name: "median", Tone: chart.Blue}}
	slow := chart.Series{Key: chart.Key{Name: "95th percentile", Tone: chart.Grey}}
	for _, s := range l.Sessions {
		if s.Response != nil {
			median.Points = append(median.Points, chart.Point{X: chart.At(s.Start), Y: s.Response.P50 / seconds})
			slow.Points = append(slow.Points, chart.Point{X: chart.At(s.Start), Y: s.Response.P95 / seconds})
		}
	}
	if len(median.Points) == 0 {
		return ""
	}
	return p.lines("Response time at each session", unit, slow, median).HTML()
}

// HostChart shows the peaks of its memory and processors.
func (p Page) HostChart(h Host) template.HTML {
	interval, name := p.interval()
	series := func(key chart.Key, u Use) chart.Series {
		s := chart.Series{Key: key, Step: true}
		for i, peak := range u.peaks {
			s.Points = append(s.Points, chart.Point{X: chart.At(p.Since.Add(time.Duration(i) * interval)), Y: 100 * peak})
		}
		return s
	}
	c := p.lines(h.Name+": peak in each "+name, "%",
		series(chart.Key{Name: "memory", Tone: chart.Blue}, h.Memory), series(chart.Key{Name: "processors", Tone: chart.Amber}, h.CPUs))
	c.Capacity = 100
	return c.HTML()
}

func (p Page) lines(title, unit string, series ...chart.Series) chart.Lines {
	return chart.Lines{
		Title: title, Y: chart.Axis{Unit: unit}, Series: series,
		From: chart.At(p.Since), To: chart.At(p.Until), Ticks: chart.TimeTicks(p.Since, p.Until),
	}
}
