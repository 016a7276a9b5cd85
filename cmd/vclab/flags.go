package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"vclab/internal/lab"
	"vclab/inventory"
)

const day = 24 * time.Hour

// duration is a flag that is spelt as durations are in lab.toml.
type duration time.Duration

func (d *duration) Set(s string) error {
	if s == "0" {
		s = "0s"
	}
	parsed, err := lab.ParseDuration(s)
	*d = duration(parsed)
	return err
}

func (d *duration) String() string {

	switch {
	case *d == 0:
		return "0"
	case time.Duration(*d)%day == 0:
		return fmt.Sprintf("%dd", time.Duration(*d)/day)
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }

func durationFlag(flags *pflag.FlagSet, d *time.Duration, name string, value time.Duration, usage string) {
	*d = value
	flags.Var((*duration)(d), name, usage)
}

// either refuses two switches that contradict each other.
func either(cmd *cobra.Command, one, other string) {
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if cmd.Flags().Changed(one) && cmd.Flags().Changed(other) {
			return fmt.Errorf("give --%s or --%s, not both", one, other)
		}
		return nil
	}
}

// reports gives a verb its --json.
func (a *app) reports(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print the result as JSON")
	return cmd
}

// changes gives a verb its --yes and its --json.
func (a *app) changes(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "never ask for confirmation")
	return a.reports(cmd)
}

// arguments accepts from least to most arguments, or with a negative most any number more.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// memorySize is a flag that is spelt as sizes are in lab.toml.
type memorySize inventory.Bytes

func (m *memorySize) Set(s string) error {
	size, err := lab.ParseSize(s)
	*m = memorySize(size)
	return err
}

func (m *memorySize) String() string { return inventory.Bytes(*m).String() }

func (*memorySize) Type() string { return "size" }

// fineDuration also takes µs and ns, in which a switch between threads is measured.
type fineDuration struct{ *duration }

func (d fineDuration) Set(s string) error {
	parsed, err := time.ParseDuration(s)
	switch {
	case strings.HasPrefix(s, "-"):
		return errors.New("it must not be negative")
	case err != nil:
		return d.duration.Set(s)
	}
	*d.duration = duration(parsed)
	return nil
}

// nameless is whether a flag that takes a name was given none, or took the next flag for it.
func nameless(cmd *cobra.Command, flag string) bool {
	f := cmd.Flags().Lookup(flag)
	return f.Changed && (f.Value.String() == "" || strings.HasPrefix(f.Value.String(), "-"))
}

// family makes a verb that only holds others.
func family(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}
