package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"vclab/internal/lab"
	"vclab/internal/sim"
	"vclab/sched"
)

type simulateFlags struct {
	sim.Config
	jobs, html       string
	policies         []string
	generate         int
	history          bool
	since            time.Duration
	seed             uint64
	load, efficiency float64
	weights          map[string]string
	given            func(flag string) bool
}

func (a *app) simulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Compare queue policies on a virtual clock",
		Long: `Run jobs through the scheduler that apply uses, on a virtual clock. It touches no host.
A jobs file has the columns arrival and burst, in seconds, and may have lab and slots.
With several policies, or none named, they are shown side by side against fcfs.

Policies: ` + strings.Join(sched.Policies(), ", ") + ".",
		Example: "  vclab simulate --jobs jobs.csv --policy rr --quantum 100ms --switch-cost 5ms --json\n" +
			"  vclab simulate --generate 10000 --slots 8 --switch-cost 2s --html policies.html\n" +
			"  vclab simulate --generate 10000 --slots 8 --policy fcfs,fair --weight a=2 --quota b=3\n" +
			"  vclab simulate --history --since 7d\n" +
			"  vclab simulate --jobs marking.csv --policy tree --speeds 4,2,1,1",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if nameless(cmd, "html") {
				return errors.New("--html needs the name of a file")
			}
			return a.simulate(cmd.Context(), f)
		},
	}
	flags := cmd.Flags()
	f.given = flags.Changed
	flags.StringVar(&f.jobs, "jobs", "", "take the jobs from this CSV `file`, or with - from stdin")
	flags.IntVar(&f.generate, "generate", 0, "make up this `number` of jobs, in labs a, b and c")
	flags.Uint64Var(&f.seed, "seed", 1, "the `number` from which jobs are made up")
	flags.Float64Var(&f.load, "load", 0.8, "the `share` of the slots' time that made-up jobs ask for")
	flags.BoolVar(&f.history, "history", false, "replay this site's recorded jobs, with its slots and its measured cost of a switch")
	durationFlag(flags, &f.since, "since", 30*day, "how far back the history goes")
	flags.StringSliceVar(&f.policies, "policy", nil, "the policies' `names` (default all)")
	flags.IntVar(&f.Slots, "slots", 1, "the `number` of slots")
	flags.Float64SliceVar(&f.Speeds, "speeds", nil, "a slot for each of these `speeds`, where 1 takes a job's burst")
	flags.Lookup("speeds").DefValue = ""
	flags.Var(fineDuration{(*duration)(&f.Quantum)}, "quantum", "the length of a slice (default: from --switch-cost and --efficiency)")
	flags.Var(fineDuration{(*duration)(&f.SwitchCost)}, "switch-cost", "how long a slot takes to pass from one job to another")
	flags.Float64Var(&f.efficiency, "efficiency", lab.DefaultEfficiency, "the `share` of time that the default quantum leaves for work")
	flags.StringToStringVar(&f.weights, "weight", nil, "weights under fair, as `lab=weight`")
	flags.StringToIntVar(&f.Quotas, "quota", nil, "the most that a lab may hold, as `lab=slots`")
	flags.Lookup("weight").DefValue, flags.Lookup("quota").DefValue = "", ""
	flags.StringVar(&f.html, "html", "", "also write the result to this `file`, as a page with charts")
	return a.reports(cmd)
}

func (a *app) simulate(ctx context.Context, f simulateFlags) error {
	policies, err := f.check()
	if err != nil {
		return err
	}
	c, err := a.workload(f)
	if err != nil {
		return err
	}
	if !f.given("quantum") {
		// When switches are free, any quantum meets the target.
		c.Config.Quantum = cmp.Or(sched.Quantum(c.Config.SwitchCost, f.efficiency), max(sim.MeanBurst(c.Jobs)/10, 1))
	}
	if f.html != "" {
		c.Config.Trace = sim.Traced
	}
	if c.Results, err = runPolicies(ctx, c, policies); err != nil {
		return inJobsFile(f.jobs, err)
	}
	if f.html != "" {
		if err := a.writePage(func(w io.Writer) error { return c.WriteHTML(ctx, w) }, f.html); err != nil {
			return err
		}
	}
	return a.printSimulation(c)
}

// check finds all that is wrong before any job is read, and returns the policies to run.
func (f *simulateFlags) check() ([]sched.Policy, error) {
	for _, pair := range [][2]string{{"jobs", "generate"}, {"jobs", "history"}, {"generate", "history"}, {"slots", "speeds"}, {"quantum", "efficiency"}} {
		if f.given(pair[0]) && f.given(pair[1]) {
			return nil, fmt.Errorf("give --%s or --%s, not both", pair[0], pair[1])
		}
	}
	switch {
	case f.jobs == "" && !f.given("generate") && !f.history:
		return nil, errors.New("there are no jobs; give --jobs FILE, --generate NUMBER or --history")
	case f.given("since") && !f.history:
		return nil, errors.New("--since needs --history")
	case f.given("generate") && (f.generate < 1 || f.generate > sim.MaxJobs):
		return nil, fmt.Errorf("--generate must be from 1 to %d", sim.MaxJobs)
	case !f.given("generate") && (f.given("seed") || f.given("load")):
		return nil, errors.New("--seed and --load need --generate")
	case !(f.load >= 0.01 && f.load <= 1e9):
		return nil, errors.New("--load must be from 0.01 to 1e9, such as 0.9")
	case !(f.efficiency > 0 && f.efficiency < 1):
		return nil, errors.New("--efficiency must be between 0 and 1, such as 0.95")
	case f.Slots < 1 || f.Slots > sim.MaxSlots:
		return nil, fmt.Errorf("--slots must be from 1 to %d", sim.MaxSlots)
	}
	f.Weights = map[string]float64{}
	for name, text := range f.weights {
		var err error
		if f.Weights[name], err = strconv.ParseFloat(text, 64); err != nil {
			return nil, fmt.Errorf("--weight: %q is not a number", text)
		}
	}
	policies, err := choosePolicies(f.policies)
	if f.given("quantum") && f.Quantum <= 0 && (f.html != "" || slices.ContainsFunc(policies, sched.Policy.Slices)) {
		return nil, errors.New("--quantum must be more than 0s; leave it out to have one chosen")
	}
	return policies, err
}

// choosePolicies puts the baseline first, unless there is nothing to compare with it.
func choosePolicies(names []string) ([]sched.Policy, error) {
	if len(names) == 0 {
		names = sched.Policies()
	}
	var policies []sched.Policy
	if len(names) > 1 {
		policies = append(policies, sched.FCFS)
	}
	for _, name := range names {
		p := sched.Policy(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(sched.Policies(), string(p)) {
			return nil, fmt.Errorf("there is no policy %q; choose from %s", name, strings.Join(sched.Policies(), ", "))
		}
		if !slices.Contains(policies, p) {
			policies = append(policies, p)
		}
	}
	return policies, nil
}

// runPolicies runs none until it is known that all can be run.
func runPolicies(ctx context.Context, c sim.Comparison, policies []sched.Policy) ([]sim.Result, error) {
	configs := make([]sim.Config, len(policies))
	for i, p := range policies {
		configs[i] = c.Config
		configs[i].Policy = p
		if err := configs[i].Check(c.Jobs); err != nil {
			return nil, err
		}
	}
	results := make([]sim.Result, len(policies))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(2) // each run holds all of the jobs
	for i, config := range configs {
		g.Go(func() (err error) {
			results[i], err = sim.Run(ctx, c.Jobs, config)
			return err
		})
	}
	return results, g.Wait()
}

type comparisonJSON struct {
	Baseline sched.Policy `json:"baseline"`
	Policies []sim.Result `json:"policies"`
}

func (a *app) printSimulation(c sim.Comparison) error {
	switch {
	case a.json && len(c.Results) == 1:
		return printJSON(a.stdout, c.Results[0])
	case a.json:
		return printJSON(a.stdout, comparisonJSON{c.Results[0].Policy, c.Results})
	}

	fmt.Fprintf(a.stdout, "%s\n\n", c.Setting())
	headed(c.Table()).print(a.stdout)
	if labs := c.LabTable(); labs != nil {
		fmt.Fprint(a.stdout, "\nMean wait of each lab:\n")
		headed(labs).print(a.stdout)
	}
	return nil
}
