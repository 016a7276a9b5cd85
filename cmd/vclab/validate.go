package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/sched"
)

func (a *app) validateCommand() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:     "validate",
		Short:   "Check lab.toml and its files, without asking any host",
		Long:    "Check lab.toml and the local files that it names. Nothing is downloaded, and no host is asked.",
		Example: "  vclab validate -c spring.toml",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.validate(cmd.Context()) },
	})
}

type validLab struct {
	Seats    []string        `json:"seats"`
	Sessions []sched.Session `json:"sessions"`
	Machines []string        `json:"machines"`
	Roster   *lab.Roster     `json:"roster,omitempty"`
}

type validateJSON struct {
	Labs   map[string]validLab `json:"labs"`
	Errors []string            `json:"errors"`
}

func (a *app) validate(ctx context.Context) error {
	s, err := a.open()
	if err != nil {
		return err
	}
	defer s.close()
	resolve := s.Resolve
	s.Resolve = func(ctx context.Context, i lab.Image) (image.Image, error) {
		if i.Disk.IsURL() || i.Kernel.IsURL() || i.Initrd.IsURL() {
			return image.Image{Name: i.Name}, nil
		}
		return resolve(ctx, i)
	}
	spec, faults, err := s.Validate(ctx)
	s.progress.clear()
	if err != nil {
		return err
	}
	out := validateJSON{map[string]validLab{}, faults.Lines()}
	t := table{{"LAB", "SEATS", "MACHINES", "SESSIONS", "ROSTER"}}
	for _, l := range spec.Labs {
		valid := validLab{Seats: l.Seats, Sessions: []sched.Session{}, Roster: l.Roster}
		for _, m := range l.Machines {
			valid.Machines = append(valid.Machines, m.Name)
		}
		if l.Timetable != nil {
			valid.Sessions = list(l.Timetable.Sessions)
		}
		out.Labs[l.Name] = valid
		t.add(l.Name, fmt.Sprint(len(l.Seats)), some(valid.Machines), describeTerm(valid.Sessions, spec.Site), describeRoster(l.Roster))
	}
	var result error
	for _, line := range out.Errors {
		fmt.Fprintln(a.stderr, "vclab:", plain(line))
		result = exitFailed
	}
	if a.json {
		return errors.Join(printJSON(a.stdout, out), result)
	}
	if len(spec.Labs) > 0 {
		t.print(a.stdout)
	}
	if result == nil {
		fmt.Fprintf(a.stdout, "%s is valid: %s, %s.\n", a.config, count(len(spec.Site.Hosts), "host"), count(len(spec.Labs), "lab"))
	}
	return result
}

func describeTerm(sessions []sched.Session, site lab.Site) string {
	if len(sessions) == 0 {
		return ""
	}
	const layout = "Mon 2 Jan 2006 15:04"
	first, last := sessions[0].Start.In(site.Zone()), sessions[len(sessions)-1].Start.In(site.Zone())
	return fmt.Sprintf("%d, from %s to %s", len(sessions), first.Format(layout), last.Format(layout))
}

func describeRoster(r *lab.Roster) string {
	if r == nil {
		return ""
	}
	text := r.File + ": a plain list"
	if r.Column != "" {
		text = fmt.Sprintf("%s: column %q", r.File, r.Column)
	}
	if r.Skipped > 0 {
		text += fmt.Sprintf(", %s skipped", count(r.Skipped, "row"))
	}
	return text
}
