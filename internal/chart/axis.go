package chart

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// mostLabels is how many labels fit side by side on a phone.
const mostLabels = 5

// Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// Axis is an axis of numbers. A vertical one runs from 0 to a round number.
type Axis struct {
	// Unit follows each number, as in "%" or " s".
	Unit string
	// Whole is set for counts, which have no halves.
	Whole bool
}

func (a Axis) ticks(highest float64) []Tick {
	if highest <= 0 {
		highest = 1
	}
	power := math.Pow(10, math.Floor(math.Log10(highest/4)))
	step := 10 * power
	for _, times := range []float64{5, 2.5, 2, 1} {
		if s := times * power; 4*s >= highest && (!a.Whole || s == math.Trunc(s)) {
			step = s
		}
	}
	if a.Whole {
		step = max(step, 1)
	}
	var ticks []Tick
	for i := 0.0; (i-1)*step < highest; i++ {
		// Single precision hides the error in 3 × 0.1.
		ticks = append(ticks, Tick{i * step, strconv.FormatFloat(i*step, 'f', -1, 32) + a.Unit})
	}
	return ticks
}

// Ticks labels round numbers from 0 up to highest, for a horizontal axis that ends there.
func (a Axis) Ticks(highest float64) []Tick {
	return slices.DeleteFunc(a.ticks(highest), func(t Tick) bool { return t.At > highest })
}

// At is the place of a time on a horizontal axis.
func At(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

// TimeTicks labels a few midnights in from's zone, or in a short period a few times of day.
func TimeTicks(from, to time.Time) []Tick {
	const day = 24 * 60
	minutes := int(to.Sub(from).Minutes()) / mostLabels
	step := (minutes/(7*day) + 1) * 7 * day
	for _, s := range []int{4 * day, 2 * day, day, 720, 360, 180, 60, 30, 15, 5, 1} {
		if s > minutes {
			step = s
		}
	}
	layout := "2 Jan"
	switch {
	case step < 360:
		layout = "15:04"
	case step < day:
		layout = "Mon 15:04"
	case step <= 2*day:
		layout = "Mon 2"
	}
	var ticks []Tick
	y, m, d := from.Date()
	for i := 0; ; i += step {
		// Counting on the wall clock keeps to midnight across a clock change.
		t := time.Date(y, m, d, 0, i, 0, 0, from.Location())
		if t.After(to) {
			return ticks
		}
		if !t.Before(from) {
			ticks = append(ticks, Tick{At(t), t.Format(layout)})
		}
	}
}
