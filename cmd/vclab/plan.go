package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vclab/internal/reconcile"
)

func (a *app) planCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:     "plan",
		Short:   "Show what apply would do, and change nothing",
		Example: "  vclab plan\n  vclab plan --check   # exit 4 if there is anything to do",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.plan(cmd, check) },
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit 4 if changes are pending")
	return a.reports(cmd)
}

type plannedPod struct {
	reconcile.Target
	Host  string           `json:"host"`
	Steps []reconcile.Step `json:"steps"`
}

type planJSON struct {
	Pods   []plannedPod     `json:"pods"`
	Held   []reconcile.Hold `json:"held"`
	Notes  []reconcile.Hold `json:"notes"`
	Errors []string         `json:"errors"`
}

func (a *app) plan(cmd *cobra.Command, check bool) error {
	s, err := a.open()
	if err != nil {
		return err
	}
	defer s.close()
	plan, faults, err := s.Plan(cmd.Context())
	s.progress.clear()
	if err != nil {
		return err
	}
	pods := []plannedPod{}
	for _, t := range plan.Tasks {
		pods = append(pods, plannedPod{t.Pod.Target(), t.Pod.Host, slices.Concat(t.Changes, t.Steps)})
	}
	slices.SortFunc(pods, func(a, b plannedPod) int { return a.Compare(b.Target) })
	result := verdict(faults, plan.Holds)
	if check && len(pods) > 0 && result == nil {
		result = exitPending
	}
	a.printFaults(faults)
	if a.json {
		return errors.Join(printJSON(a.stdout, planJSON{pods, list(plan.Holds), list(plan.Notes), faultLines(faults)}), result)
	}
	if len(pods) > 0 {
		t := table{{"POD", "HOST", "STEPS"}}
		for _, p := range pods {
			t.add(p.String(), p.Host, describeSteps(p.Steps))
		}
		t.print(a.stdout)
		fmt.Fprintf(a.stdout, "%s to change.\n", count(len(pods), "pod"))
	} else if result == nil {
		fmt.Fprintln(a.stdout, "Nothing to do.")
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
	var order []reconcile.Action
	machines := map[reconcile.Action][]string{}
	for _, s := range steps {
		if machines[s.Action] == nil {
			order = append(order, s.Action)
		}
		machines[s.Action] = append(machines[s.Action], cmp.Or(s.Machine, "pod"))
	}
	parts := make([]string, len(order))
	for i, action := range order {
		parts[i] = string(action) + " " + strings.Join(machines[action], ", ")
	}
	return strings.Join(parts, "; ")
}
