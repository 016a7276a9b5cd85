// Package chart draws small charts as inline SVG. They need no script, and they
// stretch to any width while their text keeps its size. All text is escaped.
package chart

import (
	"fmt"
	"html"
	"html/template"
	"strings"
)

// Tone is the colour of a series. The first five can be told apart with any common colour blindness.
type Tone int

// The tones.
const (
	Blue Tone = iota
	Amber
	Red
	Green
	Grey
	Violet
	Cyan
	Pale // a background to the others
)

// Key names a series in the legend.
type Key struct {
	Name string
	Tone Tone
}

// canvas is a chart being written. Places are percentages of the plot, from its top left.
type canvas struct {
	strings.Builder
	top float64
}

func open(title string) *canvas {
	c := &canvas{}
	title = html.EscapeString(title)
	fmt.Fprintf(c, `<figure class="chart"><figcaption>%s</figcaption><div><svg role="img" aria-label="%[1]s">`, title)
	return c
}

func begin(title string, y Axis, highest float64) *canvas {
	c := open(title)
	ticks := y.ticks(highest)
	c.top = ticks[len(ticks)-1].At
	for _, t := range ticks {
		fmt.Fprintf(c, `<line class="grid" x2="100%%" y1="%.2f%%" y2="%.2[1]f%%"/><text class="y" x="-6" y="%.2[1]f%%" dy="4">%s</text>`,
			c.y(t.At), html.EscapeString(t.Label))
	}
	return c
}

func (c *canvas) y(value float64) float64 { return 100 - 100*value/c.top }

func (c *canvas) label(x float64, text string) {
	fmt.Fprintf(c, `<line class="grid" x1="%.2f%%" x2="%.2[1]f%%" y1="100%%" y2="103%%"/><text class="x" x="%.2[1]f%%" y="100%%" dy="18">%s</text>`,
		x, html.EscapeString(text))
}

func (c *canvas) end(keys []Key, capacity float64) template.HTML {
	if capacity > 0 {
		fmt.Fprintf(c, `<line class="capacity" x2="100%%" y1="%.2f%%" y2="%.2[1]f%%"/>`, c.y(capacity))
	}
	c.WriteString(`</svg></div><ul>`)
	for _, k := range keys {
		fmt.Fprintf(c, `<li class="tone%d">%s</li>`, k.Tone, html.EscapeString(k.Name))
	}
	if capacity > 0 {
		c.WriteString(`<li class="capacity">capacity</li>`)
	}
	c.WriteString(`</ul></figure>`)
	return template.HTML(c.String())
}
