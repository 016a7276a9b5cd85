package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/placement/balance"
)

type rebalanceFlags struct {
	from, aim, by, strategy string
	maxMoves                int
	minGain                 float64
	cooldown                time.Duration
	dryRun                  bool
}

func (a *app) rebalanceCommand() *cobra.Command {
	var f rebalanceFlags
	cmd := &cobra.Command{
		Use:   "rebalance",
		Short: "Move pods to even out the hosts' load, or to free hosts",
		Long: `Plan moves for the peaks of the timetable, show what they gain and cost, ask, and carry
them out. In the order given, each keeps the labs' rules and every host's capacity.
A [rebalance] table in lab.toml replaces the defaults below.

With --from it only plans, for the VMs of a cluster file such as inventory --json
writes: it needs no lab.toml, touches no host and moves nothing.`,
		Example: "  vclab rebalance --dry-run\n  vclab rebalance --aim fewest --yes\n  vclab rebalance --from cluster.json --max-moves 20 --json",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			o := f.options(cmd, nil)
			switch err := o.Check(); {
			case err != nil:
				return err
			case !cmd.Flags().Changed("from"):
				return a.rebalanceSite(cmd, f)
			case nameless(cmd, "from"):
				return errors.New("--from needs the name of a cluster file; vclab inventory --json writes one")
			case cmd.Flags().Changed("cooldown"):
				return errors.New(`a cluster file has no times for --cooldown to go by; mark VMs "fixed" in it`)
			}
			return a.rebalanceFile(cmd.Context(), f.from, o.Options)
		},
	}
	flags, usual := cmd.Flags(), lab.DefaultRebalance
	flags.StringVar(&f.from, "from", "", "only plan, for this cluster `file`")
	flags.StringVar(&f.aim, "aim", usual.Aim, "the `aim`: even load, or the fewest hosts")
	flags.StringVar(&f.by, "by", usual.By, "the `load` to balance: promised, or measured use")
	flags.StringVar(&f.strategy, "strategy", usual.Strategy, "the strategy's `name`: optimiser or gossip")
	flags.IntVar(&f.maxMoves, "max-moves", 0, "move at most `N` pods, or VMs of a file (default no limit)")
	flags.Float64Var(&f.minGain, "min-gain", usual.MinGain, "propose nothing unless imbalance, or hosts in use, falls by this `amount`")
	durationFlag(flags, &f.cooldown, "cooldown", usual.Cooldown, "leave alone the pods that moved within this time")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show the plan")
	return a.changes(cmd)
}

// options takes each setting from its flag if that was given, else from the table if there is one.
func (f rebalanceFlags) options(cmd *cobra.Command, table *lab.Rebalance) reconcile.RebalanceOptions {
	o := reconcile.RebalanceOptionsOf(*cmp.Or(table, &lab.DefaultRebalance))
	if table == nil {
		o.MaxMoves = nil
	}
	cmd.Flags().Visit(func(given *pflag.Flag) {
		switch given.Name {
		case "aim":
			o.Aim = balance.Aim(strings.ToLower(f.aim))
		case "by":
			o.By = balance.Basis(strings.ToLower(f.by))
		case "strategy":
			o.Strategy = balance.Strategy(strings.ToLower(f.strategy))
		case "max-moves":
			o.MaxMoves = &f.maxMoves
		case "min-gain":
			o.MinGain = f.minGain
		case "cooldown":
			o.Cooldown = f.cooldown
		}
	})
	return o
}

// unlessInterrupted runs a search. One cannot be stopped, but it changes nothing and so can be left behind.
func unlessInterrupted(ctx context.Context, search func() error) error {
	done := make(chan error, 1)
	go func() { done <- search() }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		return err
	}
}

func (a *app) rebalanceFile(ctx context.Context, path string, o balance.Options) error {
	var r balance.Result
	err := unlessInterrupted(ctx, func() (err error) {
		r, err = planMoves(path, o)
		return err
	})
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a.stdout, r)
	}
	moves := table{{"STEP", "VM", "POD", "FROM", "TO"}}
	for i, m := range r.Moves {
		moves.add(strconv.Itoa(i+1), m.VM, m.Pod, m.From, m.To)
	}
	printTables(a.stdout, moves, balanceTable(r))
	fmt.Fprintln(a.stdout, costOfMoves(r, o, true))
	return nil
}

func planMoves(path string, o balance.Options) (balance.Result, error) {
	text, err := inventory.ReadClusterText(path)
	if err != nil {
		return balance.Result{}, err
	}
	cluster, err := balance.Parse(path, text)
	if err != nil {
		return balance.Result{}, err
	}
	r, err := balance.Plan(cluster, o)
	if errors.Is(err, balance.ErrNoUse) {
		err = fmt.Errorf(`%w; give VMs "used_vcpus" or "used_memory_mib", or leave out --by use`, err)
	}
	if err != nil {
		return r, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

func balanceTable(r balance.Result) table {
	figures := table{{"", "BEFORE", "AFTER"}}
	row := func(name, format string, before, after float64) {
		figures.add(name, fmt.Sprintf(format, before), fmt.Sprintf(format, after))
	}
	row("Imbalance", "%.3f", r.Before.Imbalance, r.After.Imbalance)
	row("Fairness (CV; 0 is even)", "%.3f", r.Before.Fairness, r.After.Fairness)
	row("Satisfied demand", "%.1f%%", 100*r.Before.Satisfied, 100*r.After.Satisfied)
	row("Hosts in use", "%.0f", float64(r.Before.Hosts), float64(r.After.Hosts))
	return figures
}

func costOfMoves(r balance.Result, o balance.Options, onlyPlan bool) string {
	cost := fmt.Sprintf("Cost: %s, %s of memory to copy.", count(r.Cost.Moves, "move"), r.Cost.Memory)
	switch {
	case r.Forgone > 0:
		return fmt.Sprintf("No moves: the best plan found gains %.3g, less than --min-gain %g.", r.Forgone, o.MinGain)
	case len(r.Moves) == 0:
		return "No moves: none were found that would help."
	case onlyPlan:
		return cost + " This is only a plan; nothing was moved."
	}
	return cost
}
