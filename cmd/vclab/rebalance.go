package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"vclab/inventory"
	"vclab/placement/balance"
)

func (a *app) rebalanceCommand() *cobra.Command {
	var from, aim, by, strategy string
	var maxMoves int
	var minGain float64
	cmd := &cobra.Command{
		Use:   "rebalance --from CLUSTER.json",
		Short: "Plan moves that would even out a cluster's load, or free hosts",
		Long: `Plan moves for the VMs of a cluster file, such as inventory --json writes.
It only plans: it needs no lab.toml, touches no host and moves nothing.
In the order given, no move takes a host over its capacity, and no VM moves twice.`,
		Example: "  vclab rebalance --from cluster.json --max-moves 20\n  vclab rebalance --from cluster.json --aim fewest --json",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if from == "" || strings.HasPrefix(from, "-") {
				return errors.New("rebalance needs --from and the name of a cluster file; vclab inventory --json writes one")
			}
			o := balance.Options{
				Aim: balance.Aim(strings.ToLower(aim)), By: balance.Basis(strings.ToLower(by)),
				Strategy: balance.Strategy(strings.ToLower(strategy)), MinGain: minGain,
			}
			if cmd.Flags().Changed("max-moves") {
				o.MaxMoves = &maxMoves
			}
			if err := o.Check(); err != nil {
				return err
			}
			return a.rebalance(cmd.Context(), from, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "", "the cluster `file` to plan for")
	flags.StringVar(&aim, "aim", string(balance.Even), "the `aim`: even load, or the fewest hosts")
	flags.StringVar(&by, "by", string(balance.ByPromise), "the `load` to balance: promised, or measured use")
	flags.StringVar(&strategy, "strategy", string(balance.Optimiser), "the strategy's `name`: optimiser or gossip")
	flags.IntVar(&maxMoves, "max-moves", 0, "move at most `N` VMs (default no limit)")
	flags.Float64Var(&minGain, "min-gain", balance.DefaultMinGain, "propose nothing unless imbalance, or hosts in use, falls by this `amount`")
	return a.reports(cmd)
}

func (a *app) rebalance(ctx context.Context, path string, o balance.Options) error {
	var r balance.Result
	// The search cannot be interrupted, but it changes nothing and so can be left behind.
	done := make(chan error, 1)
	go func() {
		var err error
		r, err = planMoves(path, o)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return err
		}
	}
	if a.json {
		return printJSON(a.stdout, r)
	}
	a.printRebalance(r, o)
	return nil
}

func planMoves(path string, o balance.Options) (balance.Result, error) {
	f, err := os.Open(path)
	if err != nil {
		return balance.Result{}, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, int64(inventory.MaxClusterFile)+1))
	if err != nil {
		return balance.Result{}, err
	}
	if inventory.Bytes(len(text)) > inventory.MaxClusterFile {
		return balance.Result{}, fmt.Errorf("%s: larger than the limit of %s", path, inventory.MaxClusterFile)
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

func (a *app) printRebalance(r balance.Result, o balance.Options) {
	if len(r.Moves) > 0 {
		moves := table{{"STEP", "VM", "POD", "FROM", "TO"}}
		for i, m := range r.Moves {
			moves.add(strconv.Itoa(i+1), m.VM, m.Pod, m.From, m.To)
		}
		moves.print(a.stdout)
		fmt.Fprintln(a.stdout)
	}
	figures := table{{"", "BEFORE", "AFTER"}}
	row := func(name, format string, before, after float64) {
		figures.add(name, fmt.Sprintf(format, before), fmt.Sprintf(format, after))
	}
	row("Imbalance", "%.3f", r.Before.Imbalance, r.After.Imbalance)
	row("Fairness (CV; 0 is even)", "%.3f", r.Before.Fairness, r.After.Fairness)
	row("Satisfied demand", "%.1f%%", 100*r.Before.Satisfied, 100*r.After.Satisfied)
	row("Hosts in use", "%.0f", float64(r.Before.Hosts), float64(r.After.Hosts))
	figures.print(a.stdout)
	switch {
	case len(r.Moves) > 0:
		fmt.Fprintf(a.stdout, "\nCost: %s, %s of memory to copy. This is only a plan; nothing was moved.\n", count(r.Cost.Moves, "move"), r.Cost.Memory)
	case r.Forgone > 0:
		fmt.Fprintf(a.stdout, "\nNo moves: the best plan found gains %.3g, less than --min-gain %g.\n", r.Forgone, o.MinGain)
	default:
		fmt.Fprintln(a.stdout, "\nNo moves: none were found that would help.")
	}
}
