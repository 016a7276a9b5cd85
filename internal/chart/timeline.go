package chart

import (
	"fmt"
	"html"
	"html/template"
	"strings"
)

// Timeline is a chart of rows of spans, over a horizontal axis that runs from 0 to To.
type Timeline struct {
	Title string
	To    float64
	Ticks []Tick
	// Keys are drawn in order, each over the one before. The legend has those that are used.
	Keys []Key
	Rows []Row
}

// Row is one thing's history.
type Row struct {
	// Label goes beside it if there is room, and Note shows under the pointer.
	Label, Note string
	Spans       []Span
}

// Span is a stretch of the axis. Key is an index of Timeline.Keys.
type Span struct {
	From, To float64
	Key      int
}

// mostRowLabels is how many labels fit one above another.
const mostRowLabels = 12

// HTML draws the chart.
func (t Timeline) HTML() template.HTML {
	c := open(t.Title)
	x := Lines{To: t.To}.x
	for _, tick := range t.Ticks {
		fmt.Fprintf(c, `<line class="grid" x1="%.2f%%" x2="%.2[1]f%%" y2="100%%"/>`, x(tick.At))
		c.label(x(tick.At), tick.Label)
	}
	height, every := 100/float64(max(len(t.Rows), 1)), (len(t.Rows)+mostRowLabels-1)/mostRowLabels
	paths := make([]strings.Builder, len(t.Keys))
	for i, row := range t.Rows {
		for _, s := range row.Spans {
			fmt.Fprintf(&paths[s.Key], "M%.3f %.1fH%.3fv%.1fH%.3[1]fz", x(s.From), (float64(i)+0.15)*height, x(s.To), 0.7*height)
		}
	}
	var used []Key
	c.WriteString(`<svg viewBox="0 0 100 100" preserveAspectRatio="none">`)
	for i, k := range t.Keys {
		if paths[i].Len() > 0 {
			fmt.Fprintf(c, `<path class="span tone%d" d="%s"/>`, k.Tone, paths[i].String())
			used = append(used, k)
		}
	}
	c.WriteString(`</svg>`)
	for i, row := range t.Rows {
		fmt.Fprintf(c, `<rect class="row" y="%.2f%%" width="100%%" height="%.2f%%"><title>%s</title></rect>`, float64(i)*height, height, html.EscapeString(row.Note))
		if i%every == 0 {
			fmt.Fprintf(c, `<text class="y" x="-6" y="%.2f%%" dy="4">%s</text>`, (float64(i)+0.5)*height, html.EscapeString(row.Label))
		}
	}
	return c.end(used, 0)
}
