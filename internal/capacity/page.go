package capacity

import (
	_ "embed" // the page
	"html/template"
	"io"

	"vclab/internal/chart"
	"vclab/inventory"
)

//go:embed page.html
var pageSource string

type page struct {
	Report
	Charts []template.HTML
}

// WriteHTML writes the report as one page that needs nothing else.
func (r Report) WriteHTML(w io.Writer) error {
	// It is parsed here so that no other verb pays for it.
	t, err := chart.Page(pageSource, nil)
	if err != nil {
		return err
	}
	p := page{Report: r}
	for _, c := range []struct {
		kind  inventory.Resource
		title string
		per   float64
	}{
		{inventory.Memory, "Memory, in GiB", float64(inventory.GiB)},
		{inventory.CPUs, "Virtual processors", 1},
		{inventory.Bandwidth, "Bandwidth, in Mbit/s", 1e6},
		{inventory.Disk, "Storage, in GiB", float64(inventory.GiB)},
	} {
		week := r.Week
		if week.Capacity.Of(c.kind) == 0 {
			continue
		}
		s := chart.Series{Key: chart.Key{Name: "promised", Tone: chart.Blue}, Step: true}
		for _, load := range week.Loads {
			s.Points = append(s.Points, chart.Point{X: chart.At(load.At), Y: float64(load.Promised.Of(c.kind)) / c.per})
		}
		p.Charts = append(p.Charts, chart.Lines{
			Title: c.title, Y: chart.Axis{Whole: c.kind == inventory.CPUs}, Series: []chart.Series{s},
			From: chart.At(week.From), To: chart.At(week.Until), Ticks: chart.TimeTicks(week.From, week.Until),
			Capacity: float64(week.Capacity.Of(c.kind)) / c.per,
		}.HTML())
	}
	return t.Execute(w, p)
}
