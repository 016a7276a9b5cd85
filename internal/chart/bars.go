package chart

import (
	"fmt"
	"html"
	"html/template"
)

// Bars is a chart of stacked bars.
type Bars struct {
	Title string
	Y     Axis
	Keys  []Key
	Bars  []Bar
	// Capacity, unless 0, is drawn as a dashed line.
	Capacity float64
}

// Bar is one stack.
type Bar struct {
	// Label goes under it if there is room, and Note shows under the pointer.
	Label, Note string
	// Values has one for each key, from the bottom up. None is negative.
	Values []float64
}

// HTML draws the chart.
func (b Bars) HTML() template.HTML {
	highest := b.Capacity
	for _, bar := range b.Bars {
		sum := 0.0
		for _, v := range bar.Values {
			sum += v
		}
		highest = max(highest, sum)
	}
	c := begin(b.Title, b.Y, highest)
	slot := 100 / float64(max(len(b.Bars), 1))
	width, every := min(0.75*slot, 10), (len(b.Bars)+mostLabels-1)/mostLabels
	for i, bar := range b.Bars {
		middle, sum := (float64(i)+0.5)*slot, 0.0
		fmt.Fprintf(c, `<g><title>%s</title>`, html.EscapeString(bar.Note))
		for j, v := range bar.Values {
			if sum += v; v > 0 {
				fmt.Fprintf(c, `<rect class="tone%d" x="%.3f%%" width="%.3f%%" y="%.2f%%" height="%.2f%%"/>`,
					b.Keys[j].Tone, middle-width/2, width, c.y(sum), 100-c.y(v))
			}
		}
		c.WriteString(`</g>`)
		if i%every == 0 {
			c.label(middle, bar.Label)
		}
	}
	return c.end(b.Keys, b.Capacity)
}
