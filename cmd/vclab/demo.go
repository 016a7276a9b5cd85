package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"vclab/internal/demo"
	"vclab/internal/portal"
)

func (a *app) demoCommand() *cobra.Command {
	var keep, serve bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Boot a small class on two private hosts, drain one, then clean up",
		Long: `Start two private libvirt daemons, place and boot a class of tiny guests on them, drain
one host while its guests run, show the result, and remove it all. It needs no lab.toml,
no root and no KVM, and leaves this machine's own libvirt alone.`,
		Example: "  vclab demo\n  vclab demo --keep\n  vclab demo --serve",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd, keep, serve) },
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "leave the class running until Ctrl-C, to try other verbs on it")
	cmd.Flags().BoolVar(&serve, "serve", false, "as --keep, and serve the portal, with links for a student, a tutor and an admin")
	return cmd
}

func (a *app) demo(cmd *cobra.Command, keep, serve bool) (err error) {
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
	if serve {
		return a.serveDemo(cmd, hosts)
	}
	if keep {
		fmt.Fprintf(a.stdout, "\nIn another terminal:\n  export VCLAB_CONFIG=%s\n  vclab console intro/1\n  vclab host restore h1\nPress Ctrl-C here to end the demo.\n", a.config)
		<-ctx.Done()
	}
	return nil
}

func (a *app) serveDemo(cmd *cobra.Command, hosts *demo.Site) error {
	if err := hosts.AddPractice(); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "\nlab.toml now has a second lab, practice, whose machines run on request.\n\n$ vclab apply")
	if err := a.apply(cmd, applyOptions{}); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "\n$ vclab serve")
	return a.serve(cmd.Context(), "127.0.0.1:0", func(s serving) error {
		fmt.Fprintln(a.stdout, "A browser is one person at a time; use a private window for a second.")
		for _, visitor := range []struct {
			role   string
			person portal.Person
		}{
			{"Student:", portal.Person{ID: demo.Student}},
			{"Staff:", portal.Person{ID: demo.Tutor}},
			{"Admin:", portal.Person{ID: "admin", Admin: true}},
		} {
			link, err := s.link(visitor.person, adminLife)
			if err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, "  %-8s %s\n", visitor.role, link)
		}
		fmt.Fprintf(a.stdout, `
As the student, start the machine and open its console. Then move it live, from another terminal:
  export VCLAB_CONFIG=%s
  vclab host restore h1
  vclab move practice/%s h1
Press Ctrl-C here to end the demo.
`, a.config, demo.Student)
		return nil
	})
}
