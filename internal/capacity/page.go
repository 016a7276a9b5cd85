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
	return t.Execute(w, page{r, r.Week.Charts()})
}

// Charts draws the load against capacity, for each resource that has a limit.
func (w Week) Charts() (charts []template.HTML) {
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
		if w.Capacity.Of(c.kind) == 0 {
			continue
		}
		s := chart.Series{Key: chart.Key{Name: "promised", Tone: chart.Blue}, Step: true}
		for _, load := range w.Loads {
			s.Points = append(s.Points, chart.Point{X: chart.At(load.At), Y: float64(load.Promised.Of(c.kind)) / c.per})
		}
		charts = append(charts, chart.Lines{
			Title: c.title, Y: chart.Axis{Whole: c.kind == inventory.CPUs}, Series: []chart.Series{s},
			From: chart.At(w.From), To: chart.At(w.Until), Ticks: chart.TimeTicks(w.From, w.Until),
			Capacity: float64(w.Capacity.Of(c.kind)) / c.per,
		}.HTML())
	}
	return charts
}
