package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) imageCommand() *cobra.Command {
	cmd := family(&cobra.Command{
		Use:   "image",
		Short: "List, stage, capture and roll back the versions of images",
		Long: `A changed source in lab.toml, or a capture, is a new version of an image. New machines get the
current version, and the others at their next reset. vclab purge removes those that nothing is on.`,
		Example: "  vclab image list\n  vclab image capture staff/1 debian",
	})
	var hosts []string
	pull := a.changes(&cobra.Command{
		Use:     "pull [NAME...]",
		Short:   "Copy current versions to the hosts ahead of time",
		Long:    "Copy the current version of each image to all the hosts that the labs which use it may run on. It can run beside apply.",
		Example: "  vclab image pull\n  vclab image pull debian --host kvm2",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.imagePull(cmd, args, hosts) },
	})
	pull.Flags().StringSliceVar(&hosts, "host", nil, "copy to this `host` instead; may be repeated")
	var generalised bool
	capture := a.changes(&cobra.Command{
		Use:   "capture LAB/SEAT[/MACHINE] [NAME]",
		Short: "Make a prepared machine the current version of an image",
		Long: `Copy a machine's disk, rid the copy of the seat's credentials and the machine's identity, and make it
the current version of the image NAME, or of the machine's own. The machine runs on untouched.
Cleaning needs a Linux guest with cloud-init and the guest agent.`,
		Example: "  vclab image capture staff/1\n  vclab image capture staff/1/desktop windows --generalised",
		Args:    arguments(1, 2),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.imageCapture(cmd, args, generalised) },
	})
	capture.Flags().BoolVar(&generalised, "generalised", false, "take the disk as it is, because you have cleaned it yourself, as with sysprep")
	cmd.AddCommand(a.reports(&cobra.Command{
		Use:     "list [NAME]",
		Short:   "List versions, the hosts that have them, and who is on which",
		Example: "  vclab image list debian",
		Args:    arguments(0, 1),
		RunE:    a.imageList,
	}), pull, capture, a.changes(&cobra.Command{
		Use:   "rollback NAME [VERSION]",
		Short: "Make another version current",
		Long: `Make the version before the current one current, or any that image list shows. It stays so until
the image's source changes again. No machine changes until it is reset.`,
		Example: "  vclab image rollback debian\n  vclab image rollback debian 4",
		Args:    arguments(1, 2),
		RunE:    a.imageRollback,
	}))
	return cmd
}

func (a *app) imagePull(cmd *cobra.Command, names, hosts []string) error {
	return a.withSite(a.openToChange, func(s *site, _ control.Ledger) error {
		s.Report = s.progress.pulling
		out, err := s.Pull(cmd.Context(), names, hosts)
		if s.progress.clear(); err != nil {
			return err
		}
		if a.printFaults(out.Faults); a.json {
			return errors.Join(verdict(out.Faults, out.Holds), printJSON(a.stdout, struct {
				Pulled []control.Pulled `json:"pulled"`
				Held   []reconcile.Hold `json:"held"`
				Errors []string         `json:"errors"`
			}{list(out.Pulled), list(out.Holds), out.Faults.Lines()}))
		}
		t := table{{"IMAGE", "VERSION", "HOST", "COPIED"}}
		for _, p := range out.Pulled {
			sent := "it was there"
			if p.Sent > 0 {
				sent = p.Sent.String()
			}
			t.add(p.Image, strconv.Itoa(p.Version), p.Host, sent)
		}
		if len(out.Pulled) > 0 {
			t.print(a.stdout)
		} else if verdict(out.Faults, out.Holds) == nil {
			fmt.Fprintln(a.stdout, "Nothing to pull: no host can run a lab that uses it.")
		}
		printHolds(a.stderr, out.Holds)
		return verdict(out.Faults, out.Holds)
	})
}

func (a *app) imageRollback(cmd *cobra.Command, args []string) error {
	var number int
	if len(args) > 1 {
		var err error
		if number, err = strconv.Atoi(args[1]); err != nil || number < 1 {
			return fmt.Errorf("%q is not a version; give a number from vclab image list", args[1])
		}
	}
	return a.withSite(a.openToChange, func(s *site, _ control.Ledger) error {
		v, faults, err := s.Rollback(cmd.Context(), args[0], number)
		if s.progress.clear(); err != nil {
			return err
		}
		a.printFaults(faults)
		return errors.Join(a.printCurrent(v), verdict(faults, nil))
	})
}

func (a *app) imageCapture(cmd *cobra.Command, args []string, generalised bool) error {
	return a.withLedger(func(s *site, ledger control.Ledger) error {
		found, err := machines(ledger, args[:1])
		if err != nil {
			return err
		}
		if len(found) > 1 {
			return fmt.Errorf("%s has %s; name one, such as %s", args[0], count(len(found), "machine"), found[0].target())
		}
		o := control.Capture{Machine: found[0].target(), Generalised: generalised, Dir: s.dir, Who: who()}
		if len(args) > 1 {
			o.Image = args[1]
		}
		o.Progress = func(stage string) {
			s.Log.Info().Msg(stage)
			s.progress.say(stage)
		}
		v, err := s.Capture(cmd.Context(), o)
		if s.progress.clear(); v.Number == 0 {
			return err
		}
		return errors.Join(a.printCurrent(v), err)
	})
}
