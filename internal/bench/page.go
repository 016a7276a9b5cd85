package bench

import (
	_ "embed" // the page
	"html/template"
	"io"

	"github.com/dustin/go-humanize"

	"vclab/internal/chart"
)

//go:embed page.html
var pageSource string

type page struct {
	Result
	Slope, Slowdown, Indirect template.HTML
}

// WriteHTML writes the result as one page that needs nothing else.
func (r Result) WriteHTML(w io.Writer) error {
	t, err := chart.Page(pageSource, template.FuncMap{"span": span})
	if err != nil {
		return err
	}
	return t.Execute(w, page{
		Result: r, Slope: r.slopeChart(),
		Slowdown: r.setChart("Slowdown of a turn, by working set", "%", func(s WorkingSet, ns float64) float64 { return 100 * ns / max(s.Turn, 1) }),
		Indirect: r.setChart("Indirect cost of a switch in µs, by working set", "", func(_ WorkingSet, ns float64) float64 { return ns / 1e3 }),
	})
}

// Worst is the working set that is slowed most, if any surely is.
func (p page) Worst() (worst *WorkingSet) {
	for _, s := range p.WorkingSets {
		if s.IndirectInterval[0] > 0 && (worst == nil || s.Slowdown > worst.Slowdown) {
			worst = &s
		}
	}
	return worst
}

func (r Result) slopeChart() template.HTML {
	two := chart.Series{Key: chart.Key{Name: "two threads", Tone: chart.Blue}}
	one := chart.Series{Key: chart.Key{Name: "one thread, same pipe calls", Tone: chart.Amber}}
	c := chart.Lines{Title: "Time of the same work, by number of turns", Y: chart.Axis{Unit: " ms"}, Ticks: []chart.Tick{{Label: "0"}}}
	for _, l := range r.Levels {
		c.To = float64(l.Switches)
		c.Ticks = append(c.Ticks, chart.Tick{At: c.To, Label: humanize.Comma(int64(l.Switches))})
		two.Points = append(two.Points, chart.Point{X: c.To, Y: l.TwoThreads / 1e6})
		one.Points = append(one.Points, chart.Point{X: c.To, Y: l.OneThread / 1e6})
	}
	c.Series = []chart.Series{two, one}
	return c.HTML()
}

// setChart draws the indirect cost and its interval, in the unit that scale gives. Each step to the right doubles the set.
func (r Result) setChart(title, unit string, scale func(s WorkingSet, ns float64) float64) template.HTML {
	middle := chart.Series{Key: chart.Key{Name: "median", Tone: chart.Blue}}
	low := chart.Series{Key: chart.Key{Name: "95% interval: low end", Tone: chart.Cyan}, Bare: true}
	high := chart.Series{Key: chart.Key{Name: "high end", Tone: chart.Grey}, Bare: true}
	c := chart.Lines{Title: title, Y: chart.Axis{Unit: unit}, To: float64(len(r.WorkingSets) - 1)}
	for i, s := range r.WorkingSets {
		at := func(ns float64) chart.Point { return chart.Point{X: float64(i), Y: max(scale(s, ns), 0)} }
		middle.Points = append(middle.Points, at(s.Indirect))
		low.Points, high.Points = append(low.Points, at(s.IndirectInterval[0])), append(high.Points, at(s.IndirectInterval[1]))
		if i%3 == 0 {
			c.Ticks = append(c.Ticks, chart.Tick{At: float64(i), Label: s.Size.String()})
		}
	}
	c.Series = []chart.Series{low, high, middle}
	return c.HTML()
}
