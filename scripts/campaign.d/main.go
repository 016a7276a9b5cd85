// Command campaign is what scripts/campaign runs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"vclab/internal/campaign"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "campaign:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	o := campaign.Options{Log: os.Stderr}
	pflag.Uint64Var(&o.Seed, "seed", 1, "chooses the work, the faults and their moments")
	pflag.StringSliceVar(&o.Kinds, "only", nil, "use only these `kinds` of fault: "+strings.Join(campaign.Kinds(), ", "))
	faults := pflag.Uint("faults", uint(len(campaign.Kinds())), "how many faults to cause")
	keep := pflag.Bool("keep", false, "after a failure, keep the site until Ctrl-C")
	var names []string
	for _, s := range campaign.Sabotages {
		names = append(names, s.Name)
	}
	sabotage := pflag.String("sabotage", "", "cause no fault, but break a rule in this `way` and let the checks fail: "+strings.Join(names, ", "))
	if pflag.Parse(); pflag.NArg() > 0 {
		return fmt.Errorf("%q is not a flag; see --help", pflag.Arg(0))
	}
	way := slices.Index(names, *sabotage)
	if way < 0 && *sabotage != "" {
		return fmt.Errorf("there is no sabotage %q; choose from %s", *sabotage, strings.Join(names, ", "))
	}
	if err := campaign.Confine(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c, err := campaign.Open(o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if way >= 0 {
		return c.Sabotage(campaign.Sabotages[way])
	}
	for n := uint(0); n < *faults && err == nil && ctx.Err() == nil; n++ {
		err = c.Step()
	}
	c.Summary().Print(os.Stdout)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case err != nil && *keep:
		fmt.Fprintf(os.Stderr, "%v\nThe site is kept until Ctrl-C. For a shell in it:\n  %s\n", err, c.Where())
		<-ctx.Done()
		return errors.New("failed")
	}
	return err
}
