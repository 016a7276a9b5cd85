package chart

import (
	"fmt"
	"html/template"
	"strings"
)

// Lines is a chart of series over a horizontal axis that runs from From to To.
type Lines struct {
	Title    string
	Y        Axis
	From, To float64
	Ticks    []Tick
	Series   []Series
	// Capacity, unless 0, is drawn as a dashed line.
	Capacity float64
}

// Series is one line.
type Series struct {
	Key
	// Points are in the order of X, and within the axis. No Y is negative.
	Points []Point
	// Step holds each value until the next point, and the last until the axis ends,
	// and shades what is under it. Otherwise the points are marked, and joined by straight lines.
	Step bool
	// Bare leaves out the marks, for points that are many.
	Bare bool
}

// Point is a value at a place.
type Point struct{ X, Y float64 }

// HTML draws the chart.
func (l Lines) HTML() template.HTML {
	highest := l.Capacity
	var keys []Key
	for _, s := range l.Series {
		keys = append(keys, s.Key)
		for _, p := range s.Points {
			highest = max(highest, p.Y)
		}
	}
	c := begin(l.Title, l.Y, highest)
	for _, t := range l.Ticks {
		c.label(l.x(t.At), t.Label)
	}
	for _, s := range l.Series {
		if len(s.Points) > 0 {
			l.draw(c, s)
		}
	}
	return c.end(keys, l.Capacity)
}

func (l Lines) x(at float64) float64 {
	if l.To <= l.From {
		return 50
	}
	return 100 * (at - l.From) / (l.To - l.From)
}

func (l Lines) draw(c *canvas, s Series) {
	var path strings.Builder
	for i, p := range s.Points {
		switch {
		case i == 0:
			fmt.Fprintf(&path, "M%.2f %.2f", l.x(p.X), c.y(p.Y))
		case !s.Step:
			fmt.Fprintf(&path, "L%.2f %.2f", l.x(p.X), c.y(p.Y))
		case p.Y != s.Points[i-1].Y:
			fmt.Fprintf(&path, "H%.2fV%.2f", l.x(p.X), c.y(p.Y))
		}
	}
	// A path cannot be given in percentages, so it gets a stretched box of its own.
	fmt.Fprintf(c, `<svg class="tone%d" viewBox="0 0 100 100" preserveAspectRatio="none">`, s.Tone)
	if s.Step {
		fmt.Fprintf(c, `<path class="area" d="%sH100V100H%.2fZ"/><path d="%[1]sH100"/></svg>`, &path, l.x(s.Points[0].X))
		return
	}
	fmt.Fprintf(c, `<path d="%s"/></svg>`, &path)
	if s.Bare {
		return
	}
	for _, p := range s.Points {
		fmt.Fprintf(c, `<circle class="tone%d" cx="%.2f%%" cy="%.2f%%" r="2.5"/>`, s.Tone, l.x(p.X), c.y(p.Y))
	}
}
