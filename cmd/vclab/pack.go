package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/placement"
	"vclab/placement/vbp"
)

func (a *app) packCommand() *cobra.Command {
	var strategy string
	var limit time.Duration
	cmd := &cobra.Command{
		Use:   "pack FILE.vbp",
		Short: "Solve a vector packing instance with the placer that apply uses",
		Long: `Pack the items of a .vbp file into identical bins. It needs no lab.toml and no host.
The strategy pack runs the optimiser until --time is up or it reaches its lower bound;
any other is the heuristic alone.

Strategies: ` + strings.Join(placement.Strategies(), ", ") + ".",
		Example: "  vclab pack instance.vbp --time 5s\n  vclab pack instance.vbp --strategy first-fit-decreasing --json",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.pack(cmd.Context(), args[0], strings.ToLower(strategy), limit)
		},
	}
	cmd.Flags().StringVar(&strategy, "strategy", string(placement.Pack), "the strategy's `name`")
	durationFlag(cmd.Flags(), &limit, "time", time.Second, "how long the optimiser may take")
	return a.reports(cmd)
}

type packJSON struct {
	Bins       int   `json:"bins"`
	LowerBound int   `json:"lower_bound"`
	Assignment []int `json:"assignment"`
}

func (a *app) pack(ctx context.Context, path, strategy string, limit time.Duration) error {
	// The answer is to be out within the limit, not just found by then.
	if strategy == string(placement.Pack) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit-limit/50)
		defer cancel()
	}
	if !slices.Contains(placement.Strategies(), strategy) {
		return fmt.Errorf("there is no strategy %q; choose from %s", strategy, strings.Join(placement.Strategies(), ", "))
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	instance, err := vbp.Read(f)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	out := packInstance(instance, placement.Strategy(strategy), func() bool { return ctx.Err() != nil })
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if a.json {
		return printJSON(a.stdout, out)
	}
	verdict := fmt.Sprintf("no packing has fewer than %d", out.LowerBound)
	if out.Bins == out.LowerBound {
		verdict = "that is the fewest possible"
	}
	fmt.Fprintf(a.stdout, "%s in %s; %s.\n", count(len(out.Assignment), "item"), count(out.Bins, "bin"), verdict)
	return nil
}

func packInstance(in vbp.Instance, strategy placement.Strategy, stop func() bool) packJSON {
	var pods []placement.Pod
	full := make([]float64, len(in.Capacity))
	for _, k := range in.Kinds {
		pods = append(pods, slices.Repeat([]placement.Pod{{Group: "items", Extra: k.Size, Strategy: strategy}}, k.Count)...)
		for d, size := range k.Size {
			full[d] += float64(k.Count) * float64(size) / float64(max(in.Capacity[d], 1))
		}
	}
	// Any two neighbouring bins of next fit together overflow some dimension, so this many always do.
	bins := 1
	for _, f := range full {
		bins += 2 * int(math.Ceil(f))
	}
	options := placement.Options{Steps: -1, Stop: stop}
	switch {
	case strategy == placement.Pack:
		options = placement.Options{Stop: stop}
	case strategy.Spreads():
		// It would use every bin that it is given, so it is given more only as it runs out.
		bins = int(slices.Max(full))
	}
	for ; ; bins += 1 + bins/32 {
		hosts := make([]placement.Host, min(bins, len(pods)))
		for i := range hosts {
			hosts[i] = placement.Host{Name: strconv.Itoa(i), Extra: in.Capacity}
		}
		if result := placement.NewCluster(hosts, nil).PlaceAll(pods, options); !slices.Contains(result.Hosts, "") {
			return numberBins(result)
		}
		if stop() {
			bins *= 2
		}
	}
}

// numberBins numbers the bins that are used from 0, in the order of their first items.
func numberBins(result placement.Result) packJSON {
	out, numbers := packJSON{result.Used, result.LowerBound, make([]int, len(result.Hosts))}, map[string]int{}
	for i, host := range result.Hosts {
		if _, ok := numbers[host]; !ok {
			numbers[host] = len(numbers)
		}
		out.Assignment[i] = numbers[host]
	}
	return out
}
