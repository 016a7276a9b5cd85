package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/doctor"
	"vclab/internal/reconcile"
)

func (a *app) doctorCommand() *cobra.Command {
	var (
		boot  bool
		image string
	)
	cmd := &cobra.Command{
		Use:   "doctor [HOST...]",
		Short: "Find what would break a class, and say how to fix it",
		Long: `Check that the hosts answer and can run guests, their space, clocks and subnets, the way
between each pair, and that every lab fits. It changes nothing. The exit code is 3 if it finds anything.

With --boot it also boots two guests on each host, checks that they are kept apart, saves and
resumes one, and moves it to the next host. These are a site of their own, and are removed afterwards.`,
		Example: "  vclab doctor\n  vclab doctor --boot kvm1 kvm2",
		RunE: func(cmd *cobra.Command, args []string) error {
			if image != "" && !boot {
				return errors.New("--image is for --boot")
			}
			return a.withSite(a.open, func(s *site, ledger control.Ledger) error {
				return a.doctor(cmd.Context(), s, ledger, args, boot, image)
			})
		},
	}
	cmd.Flags().BoolVar(&boot, "boot", false, "prove the hosts with real guests")
	cmd.Flags().StringVar(&image, "image", "", "boot this `image` of lab.toml (default: the tiny guest if it is built, else the first lab's)")
	return a.changes(cmd)
}

type doctorJSON struct {
	Hosts []doctorHostJSON `json:"hosts"`
	doctor.Report
	Passed []doctor.Pass `json:"passed"`
}

type doctorHostJSON struct {
	Name       string `json:"name"`
	Answered   bool   `json:"answered"`
	Accel      string `json:"accel"`
	Libvirt    string `json:"libvirt_version,omitempty"`
	Hypervisor string `json:"hypervisor,omitempty"`
}

func (a *app) doctor(ctx context.Context, s *site, ledger control.Ledger, names []string, boot bool, image string) error {
	for _, name := range names {
		if err := checkHost(ledger, name); err != nil {
			return err
		}
	}
	in, faults, err := s.Survey(ctx)
	if err != nil {
		return err
	}
	e := doctor.Gather(ctx, s.Controller, in, names)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	e.Faults, e.Holds = faults.Lines(), reconcile.Next(in).Holds
	if len(names) > 0 {
		e.Holds = slices.DeleteFunc(e.Holds, func(h reconcile.Hold) bool { return !slices.Contains(names, h.Host) })
	}
	out := doctorJSON{Hosts: []doctorHostJSON{}, Report: doctor.Judge(e), Passed: []doctor.Pass{}}
	for _, h := range e.Hosts {
		row := doctorHostJSON{Name: h.Name, Answered: h.Seen.Answered && h.Away == "", Accel: h.Accel}
		if f := h.Seen.Facts; f != nil {
			row.Libvirt, row.Hypervisor = f.Libvirt, strings.TrimSpace(f.Hypervisor+" "+f.Version)
		}
		out.Hosts = append(out.Hosts, row)
	}
	if boot {
		proof, err := a.bootTrial(ctx, s, ledger.Spec, in, e, image)
		if err != nil {
			return err
		}
		out.Include(proof)
		out.Passed = list(proof.Passed)
	}
	s.progress.clear()
	var result error
	if len(out.Findings) > 0 {
		result = exitHeld
	}
	if a.json {
		return errors.Join(printJSON(a.stdout, out), result)
	}
	a.printDiagnosis(out)
	return result
}

func (a *app) printDiagnosis(d doctorJSON) {
	t := table{{"HOST", "ANSWERS", "ACCEL", "LIBVIRT", "HYPERVISOR", "PASSED"}}
	for _, h := range d.Hosts {
		var passed []string
		for _, p := range d.Passed {
			if rest, ours := strings.CutPrefix(p.Subject+" ", h.Name+" "); ours {
				passed = append(passed, strings.TrimSpace(p.Check+" "+rest))
			}
		}
		t.add(h.Name, map[bool]string{true: "yes", false: "no"}[h.Answered], h.Accel, h.Libvirt, h.Hypervisor, strings.Join(passed, ", "))
	}
	t.print(a.stdout)
	tell := func(findings []doctor.Finding, mark, advice string) {
		for _, f := range findings {
			fmt.Fprintf(a.stdout, "\n%s%s: %s\n", mark, f.Check, some(f.Subjects))
			for line := range strings.SplitSeq(f.Problem+"\n"+advice+f.Fix, "\n") {
				fmt.Fprintln(a.stdout, " ", plain(line))
			}
		}
	}
	tell(d.Unchecked, "not checked, ", "to check: ")
	tell(d.Findings, "", "fix: ")
	if len(d.Findings) == 0 {
		fmt.Fprintln(a.stdout, "\nNo findings.")
		return
	}
	fmt.Fprintf(a.stdout, "\n%s.\n", count(len(d.Findings), "finding"))
}
