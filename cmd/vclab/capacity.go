package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"vclab/internal/capacity"
	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/placement"
)

type capacityFlags struct {
	with, from, html string
	lose             int
	compare          bool
}

func (a *app) capacityCommand() *cobra.Command {
	var f capacityFlags
	cmd := &cobra.Command{
		Use:   "capacity [LAB...]",
		Short: "Show how many more pods fit, and when",
		Long: `Show how many more of each lab's pod fit, what stops the next one, and the coming week's load.
The answers come from the placer that apply uses. Nothing is changed. An answer of no exits 3.`,
		Example: "  vclab capacity\n  vclab capacity --with os201.toml --html week.html\n" +
			"  vclab capacity --lose-hosts 1\n  vclab capacity --compare --from cluster.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, flag := range []string{"with", "from", "html"} {
				if nameless(cmd, flag) {
					return fmt.Errorf("--%s needs the name of a file", flag)
				}
			}
			if cmd.Flags().Changed("lose-hosts") && f.lose < 1 {
				return errors.New("--lose-hosts must be at least 1")
			}
			return a.capacity(cmd.Context(), args, f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.with, "with", "", "say whether the labs of this second `file` fit too")
	flags.IntVar(&f.lose, "lose-hosts", 0, "say whether every lab still fits with the worst `N` hosts gone")
	flags.BoolVar(&f.compare, "compare", false, "place all labs from nothing with each strategy")
	flags.StringVar(&f.from, "from", "", "take the hosts from this cluster `file`, and touch none")
	flags.StringVar(&f.html, "html", "", "also write the result to this `file`, as a page with charts")
	return a.reports(cmd)
}

// question is all that the answers are worked out from.
type question struct {
	capacityFlags
	in     reconcile.Input
	faults control.Faults
	labs   []string
	course []reconcile.Lab
}

func (a *app) capacity(ctx context.Context, args []string, f capacityFlags) error {
	q, err := a.question(ctx, args, f)
	if err != nil {
		return err
	}
	a.printFaults(q.faults)
	holds, blocked := reconcile.Obstacles(q.in)
	r := capacity.Report{Site: q.in.Site.Name, Labs: []capacity.Room{}, Held: list(holds)}
	if !blocked {
		err = unlessInterrupted(ctx, func() error { return q.answer(&r) })
	}
	if err == nil && !blocked && f.html != "" {
		err = a.writePage(r.WriteHTML, f.html)
	}
	if err != nil {
		return err
	}
	result := verdict(q.faults, holds)
	if result == nil && r.Refused() {
		result = exitHeld
	}
	if a.json {
		return errors.Join(printJSON(a.stdout, r), result)
	}
	if blocked {
		fmt.Fprintln(a.stdout, "There is no answer: apply could create nothing at present.")
	} else {
		a.printCapacity(r)
	}
	printHolds(a.stderr, holds)
	return result
}

// question reads the files before it asks any host, so that a bad one is refused at once.
func (a *app) question(ctx context.Context, args []string, f capacityFlags) (question, error) {
	q := question{capacityFlags: f}
	s, err := a.open()
	if err != nil {
		return q, err
	}
	defer s.close()
	ledger, err := s.Ledger()
	if err != nil {
		return q, err
	}
	a.zone = ledger.Site.Zone()
	scope, err := wholeLabs(ledger, args)
	if err != nil {
		return q, err
	}
	for _, t := range scope {
		q.labs = append(q.labs, t.Lab)
	}
	var cluster inventory.Cluster
	if f.from != "" {
		if cluster, err = inventory.ReadCluster(f.from); err != nil {
			return q, err
		}
	}
	if f.with != "" {
		if q.course, err = a.course(ctx, s, ledger, f.with); err != nil {
			return q, err
		}
	}
	if f.from == "" {
		q.in, q.faults, err = s.Survey(ctx)
	} else if q.in, q.faults, err = s.Accepted(ctx); err == nil {
		q.in = capacity.StandIn(q.in, cluster)
	}
	if len(args) == 0 && f.with == "" && f.lose == 0 && !f.compare {
		for _, l := range q.in.Labs {
			// A lab that has left lab.toml is remembered, without seats, until it is purged.
			if len(l.Seats) > 0 || slices.ContainsFunc(ledger.Spec.Labs, func(o lab.Lab) bool { return o.Name == l.Name }) {
				q.labs = append(q.labs, l.Name)
			}
		}
	}
	return q, err
}

// course returns the labs of a second file that the site does not have.
func (a *app) course(ctx context.Context, s *site, ledger control.Ledger, path string) ([]reconcile.Lab, error) {
	specs, err := lab.LoadCourse(path, a.config, placement.Strategies())
	if err != nil {
		return nil, err
	}
	var labs []reconcile.Lab
	var known []string
	for _, l := range specs {
		if _, err := wholeLabs(ledger, []string{l.Name}); err == nil {
			known = append(known, l.Name)
			continue
		}
		var images []image.Image
		for _, source := range l.Images() {
			img, err := s.Resolve(ctx, source)
			if err != nil {
				return nil, err
			}
			images = append(images, img)
		}
		joined, err := reconcile.NewLab(l, images)
		if err != nil {
			return nil, err
		}
		labs = append(labs, joined)
	}
	s.progress.clear()
	if len(labs) == 0 {
		return nil, fmt.Errorf("%s: the site already has %s; give the new lab another name", path, some(known))
	}
	if len(known) > 0 {
		fmt.Fprintf(a.stderr, "vclab: %s: passing over %s, which the site already has\n", plain(path), some(known))
	}
	return labs, nil
}

// answer asks every later question of the site with the course in it.
func (q question) answer(r *capacity.Report) error {
	in := q.in
	if q.course != nil {
		r.Course = new(capacity.Course)
		*r.Course, in = capacity.Take(in, q.course)
	}
	if q.lose > 0 {
		loss, err := capacity.Lose(in, q.lose)
		if err != nil {
			return fmt.Errorf("--lose-hosts %w", err)
		}
		r.Loss = &loss
	}
	if q.compare {
		r.Compare = capacity.Compare(in)
	}
	if r.Week = capacity.NewWeek(in); len(q.labs) > 0 {
		r.Labs = capacity.Rooms(in, q.labs, r.Week)
	}
	return nil
}
