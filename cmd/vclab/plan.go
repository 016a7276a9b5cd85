package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) planCommand() *cobra.Command {
	var check bool
	var at string
	cmd := &cobra.Command{
		Use:     "plan",
		Short:   "Show what apply would do, and change nothing",
		Example: "  vclab plan\n  vclab plan --at 2027-01-12T09:00\n  vclab plan --check   # exit 4 if there is anything to do",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.plan(cmd, check, at) },
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit 4 if changes are pending")
	cmd.Flags().StringVar(&at, "at", "", `plan for this `+"`time`"+`, from the hosts as they are now: "2027-01-12 09:00", "Tue 09:00" or "+2h"`)
	return a.reports(cmd)
}

type plannedPod struct {
	reconcile.Target
	Host  string           `json:"host"`
	Steps []reconcile.Step `json:"steps"`
	// FirstBoot is set if the pod is started only to set it up, and then put away.
	FirstBoot bool `json:"first_boot,omitempty"`
	// To is the host that it moves to, if it does.
	To string `json:"to,omitempty"`
}

type planJSON struct {
	Pods   []plannedPod     `json:"pods"`
	Power  []reconcile.Nap  `json:"power"`
	Held   []reconcile.Hold `json:"held"`
	Notes  []reconcile.Hold `json:"notes"`
	Errors []string         `json:"errors"`
}

// preview returns what apply would do now, or at a time as the user wrote it.
func (a *app) preview(ctx context.Context, at string) (plan reconcile.Plan, faults control.Faults, err error) {
	err = a.withSite(a.open, func(s *site, _ control.Ledger) (err error) {
		if at != "" {
			then, err := parseWhen(at, s.Now(), a.zone)
			if err != nil {
				return fmt.Errorf("--at: %w", err)
			}
			s.Now = func() time.Time { return then }
			fmt.Fprintf(a.stderr, "At %s:\n", then.In(a.zone).Format("Mon 2006-01-02 15:04 MST"))
		}
		plan, faults, err = s.Plan(ctx)
		return err
	})
	return plan, faults, err
}

func (a *app) plan(cmd *cobra.Command, check bool, at string) error {
	plan, faults, err := a.preview(cmd.Context(), at)
	if err != nil {
		return err
	}
	pods := []plannedPod{}
	for _, t := range slices.Concat(plan.Tasks, plan.Deferred) {
		if !slices.Contains(t.Steps, reconcile.Step{Action: reconcile.Carry}) {
			pods = append(pods, plannedPod{t.Pod.Target(), t.Pod.Host, slices.Concat(t.Changes, t.Steps), t.Prime, ""})
		}
	}
	for _, m := range plan.Moves {
		pods = append(pods, plannedPod{Target: m.Target, Host: m.From, Steps: []reconcile.Step{{Action: reconcile.Carry}}, To: m.To})
	}
	slices.SortFunc(pods, func(a, b plannedPod) int { return a.Compare(b.Target) })
	result := verdict(faults, plan.Holds)
	if check && len(pods)+len(plan.Naps) > 0 && result == nil {
		result = exitPending
	}
	a.printFaults(faults)
	if a.json {
		return errors.Join(printJSON(a.stdout, planJSON{pods, list(plan.Naps), list(plan.Holds), list(plan.Notes), faults.Lines()}), result)
	}
	if len(pods) > 0 {
		t := table{{"POD", "HOST", "STEPS"}}
		for _, p := range pods {
			steps := describeSteps(p.Steps)
			if p.FirstBoot {
				steps += " (first boot; then put away)"
			}
			if p.To != "" {
				steps += " to " + p.To
			}
			t.add(p.String(), p.Host, steps)
		}
		t.print(a.stdout)
		fmt.Fprintf(a.stdout, "%s to change.\n", count(len(pods), "pod"))
	} else if result == nil && len(plan.Naps) == 0 {
		fmt.Fprintln(a.stdout, "Nothing to do.")
	}
	for _, nap := range plan.Naps {
		fmt.Fprintf(a.stdout, "host %s: %s\n", nap.Host, nap.Action)
	}
	printHolds(a.stdout, plan.Notes)
	printHolds(a.stdout, plan.Holds)
	return result
}

// describeSteps leaves out the mechanics, unless there is nothing else.
func describeSteps(steps []reconcile.Step) string {
	if notable := slices.DeleteFunc(slices.Clone(steps), func(s reconcile.Step) bool { return !s.Action.Notable() }); len(notable) > 0 {
		steps = notable
	}
	var machines groups[reconcile.Action, string]
	for _, s := range steps {
		machines.add(s.Action, cmp.Or(s.Machine, "pod"))
	}
	var parts []string
	for action, names := range machines.all {
		parts = append(parts, string(action)+" "+strings.Join(names, ", "))
	}
	return strings.Join(parts, "; ")
}
