package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/bench"
	"vclab/inventory"
)

type benchFlags struct {
	bench.Options
	html, host, kernel string
	memory             memorySize
	rounds             int
}

func (a *app) benchCommand() *cobra.Command {
	f := benchFlags{memory: memorySize(256 * inventory.MiB)}
	verb := &cobra.Command{
		Use:   "switch",
		Short: "Measure what a context switch costs, here or in a guest on a host",
		Long: `Measure a switch between two threads that are pinned to one CPU: its direct cost, and the
slowdown as their working sets grow. It needs no lab.toml, and gives no figure where it cannot pin them.

With --host it runs in a throwaway guest on that host, and also times the guest's
pause, resume, save and restore. Nothing is installed there, and nothing is left.`,
		Example: "  vclab bench switch\n  vclab bench switch --cpu 1 --html switch.html\n  vclab bench switch --host kvm1 --memory 2GiB",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			if !cmd.Flags().Changed("cpu") {
				f.CPU = bench.AnyCPU
			}
			return a.benchSwitch(cmd.Context(), f)
		},
	}
	flags := verb.Flags()
	flags.IntVar(&f.CPU, "cpu", 0, "pin the threads to CPU `N` (default the last that this process may use)")
	durationFlag(flags, &f.Time, "time", 3*time.Second, "how long to time the threads")
	flags.StringVar(&f.html, "html", "", "also write the result to this `file`, as a page with charts")
	flags.StringVar(&f.host, "host", "", "measure in a throwaway guest on the host of this `name`")
	flags.StringVar(&f.kernel, "kernel", "", "boot the guest from this `file` (default a lab's, the demo's or this machine's kernel)")
	flags.Var(&f.memory, "memory", "the guest's memory, which is filled before it is saved")
	flags.IntVar(&f.rounds, "rounds", 5, "pause and save the guest `N` times each")
	either(verb, "cpu", "host")

	cmd := family(&cobra.Command{
		Use:     "bench",
		Short:   "Measure this machine or a host",
		Example: "  vclab bench switch",
	})
	cmd.AddCommand(a.reports(verb))
	return cmd
}

func (f benchFlags) check(cmd *cobra.Command) error {
	for _, flag := range []string{"html", "host", "kernel"} {
		if nameless(cmd, flag) {
			return fmt.Errorf("--%s needs a name", flag)
		}
	}
	for _, flag := range []string{"kernel", "memory", "rounds"} {
		if cmd.Flags().Changed(flag) && f.host == "" {
			return fmt.Errorf("--%s is for a guest; give --host too", flag)
		}
	}
	switch {
	case f.CPU < 0:
		return errors.New("--cpu must be 0 or more")
	case f.Time <= 0 || f.Time > 10*time.Minute:
		return errors.New("--time must be more than 0s, and at most 10m")
	case f.rounds < 1 || f.rounds > 100:
		return errors.New("--rounds must be from 1 to 100")
	case inventory.Bytes(f.memory) < bench.LeastMemory:
		return fmt.Errorf("--memory must be at least %s", bench.LeastMemory)
	}
	return nil
}

func (a *app) benchSwitch(ctx context.Context, f benchFlags) error {
	measure := a.benchHere
	if f.host != "" {
		measure = a.benchOnHost
	}
	r, err := measure(ctx, f)
	var outcome error
	switch {
	case errors.Is(err, bench.ErrLeftBehind):
		// It is said here, since an interruption would otherwise hide it.
		if printError(a.stderr, err); r.Guest == nil {
			return exitFailed
		}
		outcome = exitHeld
	case errors.Is(err, bench.ErrUnpinned):
		return fmt.Errorf("%w\nthere is no figure, as it would time wake-ups across CPUs; run it where pinning is allowed, or in a guest with --host", err)
	case err != nil:
		return err
	}
	if a.json {
		err = printJSON(a.stdout, r)
	} else {
		a.printBench(r)
	}
	if r.Disturbed != "" {
		fmt.Fprintf(a.stderr, "vclab: the run was disturbed: %s\n", plain(r.Disturbed))
	}
	if err == nil && f.html != "" {
		err = a.writePage(r.WriteHTML, f.html)
	}
	if err != nil {
		return err
	}
	return outcome
}

func (a *app) benchHere(ctx context.Context, f benchFlags) (bench.Result, error) {
	progress := newProgressLine(a.stderr, true)
	defer progress.clear()
	progress.show("timing two threads")
	return bench.Run(ctx, f.Options)
}

func (a *app) printBench(r bench.Result) {
	for _, line := range r.Where() {
		fmt.Fprintln(a.stdout, plain(line))
	}
	show := func(t table) {
		fmt.Fprintln(a.stdout)
		headed(t).print(a.stdout)
	}
	show(r.CostTable())
	fmt.Fprintln(a.stdout, r.Count())
	show(r.SetTable())
	if r.Guest != nil {
		show(r.Guest.Table())
	}
}
