package main

import (
	"fmt"
	"slices"
	"time"

	"vclab/internal/capacity"
	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/placement"
)

// printCapacity ends each part with an empty line, and the week comes last.
func (a *app) printCapacity(r capacity.Report) {
	if c := r.Course; c != nil {
		a.printAnswer(c.Answer(), c.LeftOut, c.Held)
	}
	if l := r.Loss; l != nil {
		a.printAnswer(l.Answer(), l.LeftOut, l.Held)
	}
	printTables(a.stdout, headed(r.CompareTable()), headed(r.RoomTable()))
	for _, l := range r.Labs {
		if l.Next == nil {
			continue
		}
		subject := "One more " + l.Lab
		if l.Next.Target.Lab != l.Lab {
			subject += " would cost another lab its room: " + l.Next.Target.String() + l.Next.Host
		}
		a.printObstacle(subject, *l.Next)
		fmt.Fprintln(a.stdout)
	}
	printTables(a.stdout, headed(r.StretchTable()))
	a.printWeek(r.Week)
}

// printAnswer gives each lab's reason once, since its pods are all alike.
func (a *app) printAnswer(lines []string, out []reconcile.Target, holds []reconcile.Hold) {
	for _, line := range lines {
		fmt.Fprintln(a.stdout, plain(line))
	}
	var labs groups[string, string]
	for _, seat := range out {
		labs.add(seat.Lab, seat.String())
	}
	for name, seats := range labs.all {
		h := reconcile.Hold{Reason: "has no host"}
		if i := slices.IndexFunc(holds, func(h reconcile.Hold) bool { return h.Target.Lab == name }); i >= 0 {
			h = holds[i]
		}
		a.printObstacle(some(seats), h)
	}
	for _, h := range holds {
		if h.Target.Lab == "" {
			a.printObstacle("host "+h.Host, h)
		}
	}
	fmt.Fprintln(a.stdout)
}

// shownReasons bounds the reasons under one rule, which differ from host to host in their figures.
const shownReasons = 3

func (a *app) printObstacle(subject string, h reconcile.Hold) {
	fmt.Fprintf(a.stdout, "%s: %s\n", plain(subject), plain(h.Reason))
	if h.Detail != "" {
		fmt.Fprintf(a.stdout, "  %s\n", plain(h.Detail))
	}
	var rules groups[string, placement.Objection]
	for _, o := range h.Refusal {
		rules.add(o.Rule, o)
	}
	for rule, objections := range rules.all {
		reasons := groupObjections(objections)
		if len(reasons) > shownReasons {
			reasons = append(reasons[:shownReasons-1], fmt.Sprintf("%s in all; --json lists them", count(len(objections), "host")))
		}
		for _, reason := range reasons {
			fmt.Fprintf(a.stdout, "  %s  %s\n", rule, plain(reason))
		}
	}
}

func (a *app) printWeek(w capacity.Week) {
	fmt.Fprintln(a.stdout, "Promised in each hour (█ is full, ! is over):")
	t := table{{""}, {""}}
	var kinds []inventory.Resource
	for _, k := range []inventory.Resource{inventory.Memory, inventory.CPUs, inventory.Bandwidth} {
		if peak, _ := w.Peak(k, w.From, w.Until); w.Capacity.Of(k) > 0 && (peak > 0 || k != inventory.Bandwidth) {
			kinds = append(kinds, k)
			t[0], t[1] = append(t[0], fmt.Sprintf("%s, of %s", k, k.Format(w.Capacity.Of(k))), ""), append(t[1], "0     6     12    18", "peak")
		}
	}
	for day := time.Date(w.From.Year(), w.From.Month(), w.From.Day(), 0, 0, 0, 0, w.From.Location()); day.Before(w.Until); day = day.AddDate(0, 0, 1) {
		row := []string{day.Format("Mon _2 Jan")}
		for _, k := range kinds {
			peak, _ := w.Peak(k, day, day.AddDate(0, 0, 1))
			row = append(row, w.Hours(k, day), fmt.Sprintf("%3.0f%%", 100*float64(peak)/float64(w.Capacity.Of(k))))
		}
		t.add(row...)
	}
	t.print(a.stdout)
}
