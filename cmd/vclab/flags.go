package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"vclab/internal/lab"
)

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
	const day = duration(24 * time.Hour)
	switch {
	case *d == 0:
		return "0"
	case *d%day == 0:
		return fmt.Sprintf("%dd", *d/day)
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
