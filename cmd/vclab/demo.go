package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"vclab/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Boot a small class on two private hosts, drain one, then clean up",
		Long: `Start two private libvirt daemons, place and boot a class of tiny guests on them, drain
one host while its guests run, show the result, and remove it all. It needs no lab.toml,
no root and no KVM, and leaves this machine's own libvirt alone.`,
		Example: "  vclab demo\n  vclab demo --keep",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd, keep) },
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the class running until Ctrl-C, to try other verbs on it")
	return cmd
}

func (a *app) demo(cmd *cobra.Command, keep bool) (err error) {
	ctx := cmd.Context()
	hosts, err := demo.Start(ctx, 2, a.stderr)
	if err != nil {
		return err
	}
	defer func() {
		fmt.Fprintln(a.stderr, "\nCleaning up")
		err = errors.Join(err, hosts.Close())
	}()
	a.config = hosts.Config
	for _, step := range []struct {
		verb string
		run  func() error
	}{
		{"plan", func() error { return a.plan(cmd, false, "") }},
		{"apply", func() error { return a.apply(cmd, applyOptions{}) }},
		{"status", func() error { return a.status(ctx, nil) }},
		{"inventory", func() error { return a.inventory(ctx) }},
		{"apply", func() error { return a.apply(cmd, applyOptions{}) }},
		{"host drain h1", func() error { return a.drain(cmd, "h1", false) }},
		{"status", func() error { return a.status(ctx, nil) }},
	} {
		fmt.Fprintf(a.stdout, "\n$ vclab %s\n", step.verb)
		if err := step.run(); err != nil {
			return err
		}
	}
	if keep {
		fmt.Fprintf(a.stdout, "\nIn another terminal:\n  export VCLAB_CONFIG=%s\n  vclab console intro/1\n  vclab host restore h1\nPress Ctrl-C here to end the demo.\n", a.config)
		<-ctx.Done()
	}
	return nil
}
