package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/placement"
)

func (a *app) explainCommand() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "explain LAB/SEAT",
		Short: "Show why a pod is on its host, or on none",
		Long: `Show the hosts that each rule accepts, their intersection, and why this host was chosen.
The choice is replayed on the hosts as they are now, with the pods that were placed before this one.`,
		Example: "  vclab explain net101/s1007",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSite(a.open, func(s *site, ledger control.Ledger) error { return a.explain(cmd.Context(), s, ledger, args) })
		},
	})
}

func (a *app) explain(ctx context.Context, s *site, ledger control.Ledger, args []string) error {
	scope, err := targets(ledger, args)
	if err != nil {
		return err
	}
	seat := reconcile.Target{Lab: scope[0].Lab, Seat: scope[0].Seat}
	if seat.Seat == "" {
		return fmt.Errorf("name one of the seats, as in %s/SEAT; vclab plan and vclab status show a whole lab", seat.Lab)
	}
	in, faults, err := s.Survey(ctx)
	s.progress.clear()
	if err != nil {
		return err
	}
	a.printFaults(faults)
	d, ok := reconcile.Explain(in, seat)
	if !ok {
		return fmt.Errorf("%s cannot be placed while its lab is invalid", seat)
	}
	var result error
	if d.Host == "" {
		result = exitHeld
	}
	if a.json {
		return errors.Join(printJSON(a.stdout, d), result)
	}
	a.printDecision(d)
	return result
}

func (a *app) printDecision(d reconcile.Decision) {
	fmt.Fprintf(a.stdout, "%s needs %s.\n\n", d.Target, d.Demand)
	rules := table{{"RULE", "ACCEPTS", "REFUSES"}}
	for _, r := range d.Rules {
		name, accepts := r.Rule, hostSet(r.Accepts)
		for _, refusal := range groupObjections(r.Objections) {
			rules.add(name, accepts, refusal)
			name, accepts = "", ""
		}
		if name != "" {
			rules.add(name, accepts, "")
		}
	}
	var feasible []string
	ranking, rank := table{{"RANK", "HOST", "WHY"}}, 0
	for i, c := range d.Feasible {
		if feasible = append(feasible, c.Host); c.Host == d.Host {
			rank = i + 1
		}
		if i < shownHosts || c.Host == d.Host {
			ranking.add(fmt.Sprint(i+1), c.Host, c.Why)
		}
	}
	rules.add("all rules", hostSet(feasible), "")
	rules.print(a.stdout)
	if len(feasible) > 0 {
		fmt.Fprintf(a.stdout, "\n%s\n", d.Strategy)
		ranking.print(a.stdout)
	}
	fmt.Fprintf(a.stdout, "\n%s\n", a.verdictOn(d, rank))
}

// shownHosts bounds the ranking in the table; the JSON has all of it.
const shownHosts = 10

func (a *app) verdictOn(d reconcile.Decision, rank int) string {
	text := fmt.Sprintf("apply will put it on %s", d.Host)
	if !d.Placed.IsZero() {
		text = fmt.Sprintf("It has been on %s since %s", d.Host, a.moment(d.Placed))
	}
	switch {
	case d.Host == "" && len(d.Feasible) > 0:
		return "It gets no host: more seats are served by leaving it out."
	case d.Host == "":
		return "No host is accepted by every rule."
	case d.PlacedBy == reconcile.ByOptimiser:
		return text + ". The optimiser chose that, because it fits more pods, or on fewer hosts, than the strategy did."
	case rank == 1:
		return text + ". That host ranks first."
	default:
		return text + ". The hosts or the lab have changed since, but a pod stays where it is."
	}
}

func hostSet(hosts []string) string {
	if len(hosts) == 0 {
		return "none"
	}
	return some(hosts)
}

// groupObjections gives each reason once, with the hosts of which it is true.
func groupObjections(objections []placement.Objection) (lines []string) {
	var reasons groups[string, string]
	for _, o := range objections {
		reasons.add(o.Reason, o.Host)
	}
	for reason, hosts := range reasons.all {
		lines = append(lines, some(hosts)+": "+reason)
	}
	return lines
}
