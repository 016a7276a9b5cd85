package main

import (
	"context"
	"errors"
	"fmt"

	"vclab/internal/bench"
	"vclab/internal/control"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (a *app) benchOnHost(ctx context.Context, f benchFlags) (r bench.Result, err error) {
	err = a.withSite(a.open, func(s *site, ledger control.Ledger) error {
		if ledger.Faults.File != nil {
			return ledger.Faults.File
		}
		if err := checkHost(ledger, f.host); err != nil {
			return err
		}
		host, _ := ledger.Site.Host(f.host)
		kernel, err := guestKernel(ctx, s, ledger.Spec, f.kernel)
		if err != nil {
			return err
		}
		guest := bench.Guest{Memory: inventory.Bytes(f.memory), Time: f.Time, Rounds: f.rounds, Kernel: kernel, Progress: s.progress.show}
		if a.verbose {
			guest.Progress = func(stage string) { s.Log.Info().Str("host", host.Name).Msg(stage) }
		}
		in, err := a.lookAfterSweep(ctx, s, ledger, host)
		if err != nil {
			return err
		}
		if err := admitGuest(in, host, guest.Demand()); err != nil {
			return err
		}
		r, err = guest.Run(ctx, s.Config(ledger.Site, host), *in.Seen[host.Name].Facts)
		return err
	})
	return r, err
}

// guestKernel takes the file that was named, or else the first kernel that it can find and read.
func guestKernel(ctx context.Context, s *site, spec lab.Spec, named string) (bench.Kernel, error) {
	if named != "" {
		return bench.ReadKernel(named)
	}
	var paths []string
	for _, l := range spec.Labs {
		for _, m := range l.Machines {
			if source := m.Image.Kernel; source.Location != "" && !source.IsURL() {
				paths = append(paths, source.Location)
			} else if source.IsURL() && len(paths) == 0 {
				if fetched, err := s.Resolve(ctx, m.Image); err == nil {
					paths = append(paths, fetched.Kernel.Path)
				}
			}
		}
	}
	problems := []error{errors.New("there is no kernel for the guest: name one with --kernel FILE, or run vclab demo once, which fetches one")}
	for _, path := range distinct(append(paths, bench.LocalKernels()...)) {
		kernel, err := bench.ReadKernel(path)
		if err == nil {
			return kernel, nil
		}
		problems = append(problems, err)
	}
	return bench.Kernel{}, errors.Join(problems...)
}

// lookAfterSweep surveys the hosts once the guests of killed runs no longer take up room on this one.
func (a *app) lookAfterSweep(ctx context.Context, s *site, ledger control.Ledger, host lab.Host) (reconcile.Input, error) {
	in := s.Look(ctx, ledger.Records, true)
	if seen := in.Seen[host.Name]; seen.Answered && seen.Sleep == "" {
		swept, err := bench.Sweep(ctx, s.Config(ledger.Site, host), seen)
		if err != nil {
			return in, err
		}
		if swept > 0 {
			fmt.Fprintf(a.stderr, "Removed what %s left on %s.\n", count(swept, "earlier run"), host.Name)
			in = s.Look(ctx, ledger.Records, true)
		}
	}
	return in, ctx.Err()
}

// admitGuest lets the guest have only room that is promised to nobody, at any time.
func admitGuest(in reconcile.Input, host lab.Host, demand inventory.Resources) error {
	name, usage := host.Name, reconcile.Usages(in)[host.Name]
	switch {
	case in.HostWish(name, reconcile.WishDead).Wish != "":
		return fmt.Errorf("%s was declared dead (once it is back: vclab host restore %[1]s)", name)
	case in.HostWish(name, reconcile.WishDrain).Wish != "":
		return fmt.Errorf("%s is drained (undo: vclab host restore %[1]s)", name)
	case host.Draining:
		return fmt.Errorf("%s is draining, as lab.toml says", name)
	case in.Seen[name].Sleep != "":
		return fmt.Errorf("%s is asleep (wake it: vclab host wake %[1]s)", name)
	case usage.Problem != "":
		return fmt.Errorf("%s cannot take a guest: %s", name, usage.Problem)
	case in.Seen[name].Facts == nil:
		return fmt.Errorf("%s cannot take a guest: its size is unknown", name)
	}
	var short []error
	left := usage.Capacity.Sub(usage.Promised).Sub(usage.Foreign)
	for _, k := range inventory.AllResources {
		if need := demand.Of(k); need > 0 && need > left.Of(k) {
			short = append(short, fmt.Errorf("%s has no room for the guest: %s: needs %s, %s left", name, k, k.Format(need), k.Format(max(left.Of(k), 0))))
		}
	}
	if len(short) > 0 {
		short = append(short, errors.New("try less --memory or another host; vclab inventory shows what is promised"))
	}
	return errors.Join(short...)
}
