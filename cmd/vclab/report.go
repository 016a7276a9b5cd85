package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/lab"
	"vclab/internal/report"
	"vclab/internal/store"
)

type reportFlags struct {
	since, until, html string
	csv, full          bool
}

func (a *app) reportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report [LAB...]",
		Short: "Show who was ready at each bell, how long pods took, and the hosts' use",
		Long:  "Show who was ready at each bell, how long pods took, and the hosts' use. No host is asked.",
		Example: "  vclab report\n  vclab report net101 --since 7d --full\n" +
			"  vclab report --since 2027-01-11 --until 2027-03-26 --html term.html",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch page := cmd.Flags().Changed("html"); {
			case a.json && f.csv, page && (a.json || f.csv):
				return errors.New("give only one of --json, --csv and --html")
			case nameless(cmd, "html"):
				return errors.New("--html needs the name of a file to write, such as report.html")
			}
			return a.withLedger(func(s *site, ledger control.Ledger) error {
				r, err := a.report(s, ledger, distinct(args), f)
				if err != nil {
					return err
				}
				return a.printReport(r, f)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.since, "since", "30d", "`when` the period begins: a date, a date and time, or how long before its end")
	flags.StringVar(&f.until, "until", "", "`when` the period ends: its last day, or a date and time (default now)")
	flags.BoolVar(&f.full, "full", false, "show each session's weighted means and percentiles in the table too")
	flags.BoolVar(&f.csv, "csv", false, "print the result as CSV")
	flags.StringVar(&f.html, "html", "", "write the result to this `file`, as a page with charts")
	return a.reports(cmd)
}

func (a *app) report(s *site, ledger control.Ledger, labs []string, f reportFlags) (report.Report, error) {
	period, err := a.reportPeriod(f.since, f.until, s.Now())
	if err != nil {
		return report.Report{}, err
	}
	scope := report.Scope{Site: ledger.Site.Name, Zone: a.zone, Period: period, Only: labs, IdleWatts: map[string]float64{}}
	for _, h := range ledger.Site.Hosts {
		scope.Hosts, scope.IdleWatts[h.Name] = append(scope.Hosts, h.Name), h.IdleWatts
	}
	r, err := s.Store.Report(scope)
	for _, name := range labs {
		// A purged lab has a history but no pod, so only one without a history is checked.
		if err == nil && !slices.ContainsFunc(r.Labs, func(l report.Lab) bool { return l.Name == name }) {
			_, err = wholeLabs(ledger, []string{name})
		}
	}
	return r, err
}

// reportPeriod cuts the period down to what can be known, since more would dilute the hosts' means.
func (a *app) reportPeriod(since, until string, now time.Time) (report.Period, error) {
	p := report.Period{Until: now}
	if until != "" {
		end, err := parseWhen(until, now, a.zone)
		if err != nil {
			return p, fmt.Errorf(`--until: %q is not a date such as 2027-03-26 or "2027-03-26 17:00"`, until)
		}
		// A day is included, as it is by a timetable's until.
		if _, err := time.Parse(time.DateOnly, strings.TrimSpace(until)); err == nil {
			end = end.AddDate(0, 0, 1)
		}
		if end.Before(now) {
			p.Until = end
		}
	}
	if length, err := lab.ParseDuration(since); err == nil {
		p.Since = p.Until.Add(-length)
	} else if p.Since, err = parseWhen(since, now, a.zone); err != nil {
		return p, fmt.Errorf("--since: %q is neither a length of time such as 7d nor a date such as 2027-01-11", since)
	}
	oldest, kept := now.Add(-store.History), duration(store.History)
	switch {
	case !p.Since.Before(p.Until):
		return p, fmt.Errorf("--since is %s, which is not before the period's end, %s", a.moment(p.Since), a.moment(p.Until))
	case !p.Until.After(oldest):
		return p, fmt.Errorf("--until is too long ago: history is kept for %s", &kept)
	case p.Since.Before(oldest):
		p.Since = oldest
		fmt.Fprintf(a.stderr, "vclab: history is kept for %s, so the period begins at %s\n", &kept, a.moment(oldest))
	}
	return p, nil
}

func (a *app) printReport(r report.Report, f reportFlags) error {
	switch {
	case a.json:
		return printJSON(a.stdout, r)
	case f.csv:
		return table(r.Tidy()).printCSV(a.stdout)
	case f.html != "":
		var page bytes.Buffer
		if err := r.WriteHTML(&page); err != nil {
			return err
		}
		if err := os.WriteFile(f.html, page.Bytes(), 0o666); err != nil {
			return fmt.Errorf("write the report: %w", err)
		}
		fmt.Fprintf(a.stdout, "Wrote %s.\n", plain(f.html))
		return nil
	}
	fmt.Fprintln(a.stdout, r.Dates())
	if len(r.Labs) == 0 {
		fmt.Fprintln(a.stdout, "\nNo session began and no pod was started in this period.")
	}
	for _, l := range r.Labs {
		fmt.Fprintf(a.stdout, "\n%s: %s\n", plain(l.Name), l.Summary())
		a.printReportTable(l.SessionTable())
		if f.full {
			a.printReportTable(l.FullTable())
		}
		a.printReportTable(l.CauseTable())
	}
	fmt.Fprintf(a.stdout, "\n%s:\n", plain(r.HostNote()))
	a.printReportTable(r.HostTable())
	if r.Sharing != nil {
		fmt.Fprintf(a.stdout, "\n%s.\n", r.Sharing.Summary())
		a.printReportTable(r.Sharing.Table())
	}
	if r.Saved != nil {
		fmt.Fprintf(a.stdout, "\n%s:\n", r.Saved.Summary())
		a.printReportTable(r.Saved.Table())
	}
	return nil
}

func (a *app) printReportTable(t report.Table) {
	if len(t) > 1 {
		fmt.Fprintln(a.stdout)
		headed(t).print(a.stdout)
	}
}
