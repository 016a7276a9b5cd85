package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"vclab/internal/guest"
	"vclab/internal/jobs"
)

// jobsJSON is what follows the list of jobs.
type jobsJSON struct {
	Workers    []jobs.WorkerReport `json:"workers"`
	Makespan   float64             `json:"makespan_s"`
	LowerBound float64             `json:"lower_bound_s"`
	Out        string              `json:"out"`
}

// printJobsJSON holds only one job's output at a time, and so writes the list's brackets itself.
func printJobsJSON(w io.Writer, report jobs.Report, folder *jobs.Folder, out string) error {
	before := "{\n  \"jobs\": ["
	for _, brief := range report.Results {
		var text strings.Builder
		r, err := folder.Whole(brief)
		if err = cmp.Or(err, printGuestJSON(&text, r)); err != nil {
			return err
		}
		fmt.Fprint(w, before, strings.ReplaceAll("\n"+strings.TrimSpace(text.String()), "\n", "\n    "))
		before = ","
	}
	var rest strings.Builder
	if err := printGuestJSON(&rest, jobsJSON{list(report.Workers), roundSeconds(report.Makespan), roundSeconds(report.LowerBound), out}); err != nil {
		return err
	}
	_, err := fmt.Fprint(w, "\n  ],", strings.TrimPrefix(rest.String(), "{"))
	return err
}

func (a *app) printJobs(report jobs.Report, folder *jobs.Folder, out string) error {
	if a.json {
		return printJobsJSON(a.stdout, report, folder, out)
	}
	t := table{{"JOB", "RESULT", "TOOK", "WORKER", "TRIES", "LAST LINE"}}
	counts, earlier := map[jobs.Status]int{}, 0
	for _, r := range report.Results {
		result, took, tries := string(r.Status), "", ""
		if r.ExitCode != nil && r.Status == jobs.Failed {
			result = fmt.Sprintf("exit code %d", *r.ExitCode)
		}
		if r.Earlier {
			took, earlier = "earlier", earlier+1
		} else if r.Status.Final() {
			took = fmt.Sprintf("%.1f s", r.Seconds)
		}
		if r.Tries > 1 {
			tries = strconv.Itoa(r.Tries)
		}
		counts[r.Status]++
		t.add(guest.Printable(r.Name), result, took, r.Worker, tries, r.LastLine())
	}
	t.print(a.stdout)
	var parts []string
	for _, status := range []jobs.Status{jobs.OK, jobs.Failed, jobs.TimedOut, jobs.Lost, jobs.NotRun} {
		if n := counts[status]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, strings.ReplaceAll(string(status), "-", " ")))
		}
	}
	fmt.Fprintf(a.stdout, "\n%s: %s. Results are in %s.\n", count(len(report.Results), "job"), strings.Join(parts, ", "), out)
	if earlier > 0 {
		fmt.Fprintf(a.stdout, "Skipped %s that had a result; --again runs all.\n", count(earlier, "job"))
	}
	if report.LowerBound > 0 {
		fmt.Fprintf(a.stdout, "It took %s; the lower bound, without boots, is %s.\n", seconds(report.Makespan), seconds(report.LowerBound))
	}
	a.printTroubles(report)
	return nil
}

func (a *app) printTroubles(report jobs.Report) {
	var troubles groups[string, string]
	say := func(subject, text string) { troubles.add(text, subject) }
	for _, r := range report.Results {
		if r.Note != "" {
			say(r.Name, r.Note)
		}
		if r.Truncated {
			say(r.Name, "its output was cut short; see --max-output")
		}
		if n := len(r.Deaths); r.Status == jobs.Lost {
			say(r.Name, fmt.Sprintf("its worker died at each of %d tries, so the job may be the cause (%s)", n, r.Deaths[n-1].Cause))
		} else if n > 0 && !r.Earlier {
			say(r.Name, fmt.Sprintf("worker %s died under it (%s)", r.Deaths[n-1].Worker, r.Deaths[n-1].Cause))
		}
	}
	for _, w := range report.Workers {
		if w.Dropped || w.Jobs == 0 && w.Trouble != "" {
			say("worker "+w.Name, w.Trouble)
		}
		if w.Left != "" {
			say("worker "+w.Name, "not put back, which the next apply does: "+w.Left)
		}
	}
	for text, subjects := range troubles.all {
		fmt.Fprintln(a.stderr, guest.Printable(some(subjects)+": "+text))
	}
}

func jobsVerdict(report jobs.Report) error {
	switch {
	case !slices.ContainsFunc(report.Results, func(r jobs.Result) bool { return r.Status.Final() }):
		return exitFailed
	case slices.ContainsFunc(report.Results, func(r jobs.Result) bool { return r.Status != jobs.OK || r.Note != "" }),
		slices.ContainsFunc(report.Workers, func(w jobs.WorkerReport) bool { return w.Left != "" }):
		return exitHeld
	}
	return nil
}
