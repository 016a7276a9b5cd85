package sim

import (
	"context"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"time"

	"vclab/internal/chart"
	"vclab/internal/tabular"
	"vclab/sched"
)

// Traced is how many jobs a timeline shows.
const Traced = 24

// The extra runs behind a page take only the first jobs, and leave out a quantum that is too much work.
const (
	sweptJobs  = 2000
	sweptSteps = 2_000_000
)

// Span writes a time in seconds to three or four figures, in a unit that suits it.
func Span(seconds float64) string {
	per, unit := unitFor(seconds)
	return strconv.FormatFloat(round(seconds/per), 'f', -1, 64) + unit
}

func round(n float64) float64 {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 4, 64), 64)
	return n
}

func unitFor(seconds float64) (per float64, unit string) {
	switch {
	case seconds >= 3*86400:
		return 86400, " d"
	case seconds >= 3*3600:
		return 3600, " h"
	case seconds >= 600:
		return 60, " min"
	case seconds >= 1 || seconds == 0:
		return 1, " s"
	case seconds >= 1e-3:
		return 1e-3, " ms"
	}
	return 1e-6, " µs"
}

// timelines returns one for each result, all on one scale.
func timelines(jobs []Job, results []Result) []template.HTML {
	origin, last := jobs[0].Arrival, time.Duration(0)
	for _, r := range results {
		for _, stints := range r.Trace {
			last = max(last, stints[len(stints)-1].To)
		}
	}
	per, unit := unitFor((last - origin).Seconds())
	at := func(t time.Duration) float64 { return (t - origin).Seconds() / per }
	var charts []template.HTML
	for _, r := range results {
		t := chart.Timeline{Title: string(r.Policy), To: at(last), Ticks: chart.Axis{Unit: unit}.Ticks(at(last)), Keys: []chart.Key{
			{Name: "waiting", Tone: chart.Pale}, {Name: "running", Tone: chart.Blue},
			{Name: "switching", Tone: chart.Red}, {Name: "more turns than can be drawn", Tone: chart.Green},
		}}
		for i, stints := range r.Trace {
			row := chart.Row{
				Label: strconv.Itoa(i + 1), Note: fmt.Sprintf("job %d: %s", i+1, Span(jobs[i].Burst.Seconds())),
				Spans: []chart.Span{{From: at(jobs[i].Arrival), To: at(stints[len(stints)-1].To)}},
			}
			if jobs[i].Lab != "" {
				row.Note += ", lab " + tabular.Quote(jobs[i].Lab)
			}
			for _, s := range stints {
				row.Spans = append(row.Spans, chart.Span{From: at(s.From), To: at(s.To), Key: 1 + int(s.Activity)})
			}
			t.Rows = append(t.Rows, row)
		}
		charts = append(charts, t.HTML())
	}
	return charts
}

var tones = []chart.Tone{chart.Grey, chart.Blue, chart.Amber, chart.Red, chart.Green, chart.Violet, chart.Cyan}

// backlog plots the whole of each run, of which a timeline has only the beginning.
func backlog(results []Result) template.HTML {
	longest := 0.0
	for _, r := range results {
		longest = max(longest, r.Makespan)
	}
	per, unit := unitFor(longest)
	l := chart.Lines{Title: "Jobs waiting or running", Y: chart.Axis{Whole: true}, To: longest / per, Ticks: chart.Axis{Unit: unit}.Ticks(longest / per)}
	for i, r := range results {
		s := chart.Series{Key: chart.Key{Name: string(r.Policy), Tone: tones[i%len(tones)]}, Bare: true}
		for k, n := range r.present {
			s.Points = append(s.Points, chart.Point{X: r.Makespan / per * float64(k) / samples, Y: float64(n)})
		}
		l.Series = append(l.Series, s)
	}
	return l.HTML()
}

// sweep runs rr on the first jobs with multiples of the quantum.
func sweep(ctx context.Context, jobs []Job, c Config, times ...float64) ([]Result, error) {
	jobs = jobs[:min(len(jobs), sweptJobs)]
	base, quotas := min(c.Quantum, maxBurst), map[string]int{}
	for lab := range labsOf(jobs) {
		if n := c.Quotas[lab]; n > 0 {
			quotas[lab] = n
		}
	}
	c.Policy, c.Weights, c.Quotas, c.Trace = sched.RR, nil, quotas, 0
	var results []Result
	for _, t := range times {
		if c.Quantum = time.Duration(math.Round(float64(base) * t)); c.Quantum <= 0 || c.steps(jobs, 0) > sweptSteps {
			continue
		}
		// One that runs off the end of the clock is only left out.
		if r, err := Run(ctx, jobs, c); err == nil {
			results = append(results, r)
		}
	}
	return results, ctx.Err()
}

func delays(results []Result) template.HTML {
	highest, n := time.Duration(0), 0
	for _, r := range results {
		highest, n = max(highest, slices.Max(r.delays)), len(r.delays)
	}
	per, unit := unitFor(highest.Seconds())
	l := chart.Lines{Title: "Delay against position", Y: chart.Axis{Unit: unit}, To: float64(n), Ticks: chart.Axis{Whole: true}.Ticks(float64(n))}
	for i, r := range results {
		s := chart.Series{Key: chart.Key{Name: "quantum " + Span(r.Quantum), Tone: tones[i+1]}, Bare: n > 40}
		for k, d := range r.delays {
			s.Points = append(s.Points, chart.Point{X: float64(k + 1), Y: d.Seconds() / per})
		}
		l.Series = append(l.Series, s)
	}
	return l.HTML()
}

// efficiency has the quantum on a logarithmic axis, two decades either side of the one chosen.
func efficiency(jobs []Job, c Config, results []Result) template.HTML {
	middle, work := math.Log10(min(c.Quantum, maxBurst).Seconds()), MeanBurst(jobs[:min(len(jobs), sweptJobs)])
	l := chart.Lines{Title: "Efficiency against quantum", Y: chart.Axis{Unit: "%"}, From: middle - 2, To: middle + 2}
	formula := chart.Series{Key: chart.Key{Name: "by the formula", Tone: chart.Grey}, Bare: true}
	for i := range 81 {
		x := l.From + float64(i)/20
		q := max(time.Duration(math.Pow(10, x+9)), 1)
		formula.Points = append(formula.Points, chart.Point{X: x, Y: 100 * sched.Efficiency(work, q, c.SwitchCost)})
		if i%20 == 0 {
			l.Ticks = append(l.Ticks, chart.Tick{At: x, Label: Span(math.Pow(10, x))})
		}
	}
	measured := chart.Series{Key: chart.Key{Name: "simulated", Tone: chart.Blue}}
	for _, r := range results {
		measured.Points = append(measured.Points, chart.Point{X: math.Log10(r.Quantum), Y: 100 * r.MeasuredEfficiency})
	}
	l.Series = []chart.Series{formula, measured}
	return l.HTML()
}
