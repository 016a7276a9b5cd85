package sim

import (
	"context"
	_ "embed" // the page
	"fmt"
	"html/template"
	"io"
	"strconv"

	"vclab/internal/chart"
)

//go:embed page.html
var pageSource string

// Comparison is the same jobs under one or more policies. The first is the baseline.
type Comparison struct {
	// Source says where the jobs came from.
	Source  string
	Jobs    []Job
	Config  Config
	Results []Result
}

// Setting describes the experiment in a line.
func (c Comparison) Setting() string {
	count := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return strconv.Itoa(n) + " " + noun
	}
	s := fmt.Sprintf("%s on %s; a switch takes %s", count(len(c.Jobs), "job"), count(c.Config.slots(), "slot"), Span(c.Config.SwitchCost.Seconds()))
	for _, r := range c.Results {
		if r.Quantum > 0 {
			return s + "; the quantum is " + Span(r.Quantum) + "."
		}
	}
	return s + "."
}

// Table returns a row for each policy, under a header.
func (c Comparison) Table() [][]string {
	rows := [][]string{{"Policy", "Switches", "Waiting", "Vs " + string(c.Results[0].Policy), "Longest wait", "Response", "Turnaround", "Makespan", "Efficiency", "Measured", "Fairness CV"}}
	for i, r := range c.Results {
		change := ""
		if base := c.Results[0].MeanWaiting; i > 0 && base > 0 {
			change = fmt.Sprintf("%+.0f%%", 100*(r.MeanWaiting/base-1))
		}
		rows = append(rows, []string{
			string(r.Policy), strconv.Itoa(r.Switches), Span(r.MeanWaiting), change, Span(r.MaxWaiting), Span(r.MeanResponse), Span(r.MeanTurnaround),
			Span(r.Makespan), fmt.Sprintf("%.1f%%", 100*r.Efficiency), fmt.Sprintf("%.1f%%", 100*r.MeasuredEfficiency), fmt.Sprintf("%.2f", r.Unfairness),
		})
	}
	return rows
}

// LabTable returns each lab's mean wait under each policy, or nil if there is only one lab.
func (c Comparison) LabTable() [][]string {
	labs := c.Results[0].Labs
	if len(labs) < 2 {
		return nil
	}
	rows := [][]string{{"Lab", "Jobs"}}
	for _, r := range c.Results {
		rows[0] = append(rows[0], string(r.Policy))
	}
	for i, lab := range labs {
		row := []string{fmt.Sprintf("%.64s", lab.Lab), strconv.Itoa(lab.Jobs)}
		for _, r := range c.Results {
			row = append(row, Span(r.Labs[i].MeanWaiting))
		}
		rows = append(rows, row)
	}
	return rows
}

type page struct {
	Comparison
	Timelines                   []template.HTML
	Backlog, Delays, Efficiency template.HTML
	Traced, Swept               int
}

// WriteHTML writes one page that needs nothing else. Its size does not grow with
// the jobs. The results must have been run with Config.Trace set to Traced.
func (c Comparison) WriteHTML(ctx context.Context, w io.Writer) error {
	t, err := chart.Page(pageSource, nil)
	if err != nil {
		return err
	}
	jobs := Sorted(c.Jobs)
	few, err := sweep(ctx, jobs, c.Config, 0.04, 0.1, 1, 4)
	if err != nil {
		return err
	}
	many, err := sweep(ctx, jobs, c.Config, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 100)
	if err != nil {
		return err
	}
	return t.Execute(w, page{
		Comparison: c, Traced: min(Traced, len(jobs)), Swept: min(sweptJobs, len(jobs)),
		Timelines: timelines(jobs, c.Results), Backlog: backlog(c.Results), Delays: delays(few), Efficiency: efficiency(jobs, c.Config, many),
	})
}
