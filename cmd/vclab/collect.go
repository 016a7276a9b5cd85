package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/guest"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

type collectOptions struct {
	tourOptions
	guest.Limits
}

func (a *app) collectCommand() *cobra.Command {
	o := collectOptions{Limits: guest.DefaultLimits}
	cmd := &cobra.Command{
		Use:   "collect LAB[/SEAT[/MACHINE]] PATH DIR",
		Short: "Fetch a file or folder from every machine",
		Long: `Fetch the file or folder PATH from each machine, through its guest agent, into DIR/SEAT, or
DIR/SEAT/MACHINE if the seat has several. Beside each is a manifest of checksums and times.
A PATH that is not absolute starts at the home of the seat's user. An earlier copy is moved
to DIR/.earlier. Machines that are not running are woken and put back.`,
		Example: "  vclab collect intro week3 marking/week3\n  vclab collect net101/s1001/router /etc/frr/frr.conf configs",
		Args:    arguments(3, 3),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.collect(cmd, args, o) },
	}
	o.flags(cmd, copyTimeout)
	cmd.Flags().Var((*memorySize)(&o.Size), "max-size", "the most to take from each machine")
	cmd.Flags().IntVar(&o.Files, "max-files", o.Files, "the most files and folders to take from each machine")
	cmd.Flags().IntVar(&o.Depth, "max-depth", o.Depth, "how many levels of folders to take")
	cmd.Flags().Var((*memorySize)(&o.Free), "keep-free", "the space to leave free on DIR's disk")
	return a.changes(cmd)
}

// collected is a manifest as it is stored.
type collected struct {
	reconcile.Target
	Path  string    `json:"path"`
	By    string    `json:"by"`
	Began time.Time `json:"began"`
	guest.Manifest
}

type collectedJSON struct {
	callJSON
	Folder string `json:"folder,omitempty"`
	*guest.Manifest
}

func (a *app) collect(cmd *cobra.Command, args []string, o collectOptions) error {
	path, dir := args[1], args[2]
	switch {
	case path == "":
		return errors.New("PATH is empty; for the home folder, give a dot")
	case o.Size <= 0 || o.Files <= 0 || o.Depth <= 0 || o.Free <= 0:
		return errors.New("--max-size, --max-files, --max-depth and --keep-free must be more than 0")
	}
	// Nobody is to be woken for a target that is mistyped, or a folder that cannot be written.
	if err := a.withSite(a.open, func(_ *site, ledger control.Ledger) error { _, err := machines(ledger, args[:1]); return err }); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	calls, err := goRound(a, cmd, args[:1], o.tourOptions, errand[guest.Manifest]{
		kind: "collect", detail: path,
		work: func(ctx context.Context, h held, g guest.Guest) (guest.Manifest, error) {
			ctx, cancel := context.WithTimeout(ctx, o.timeout)
			defer cancel()
			c := collected{Target: h.target(), Path: path, By: who(), Began: clock().UTC()}
			err := shelve(root, seatFolder(h), func(into *os.Root) (_ collected, err error) {
				c.Manifest, err = g.Fetch(ctx, guest.Place{Path: path, User: h.pod.User}, into, o.Limits)
				return c, err
			})
			return c.Manifest, err
		},
	})
	if err != nil {
		return err
	}
	var files int
	var size inventory.Bytes
	err = printTour(a, calls, judgeManifest, func(c call[guest.Manifest]) collectedJSON {
		if !c.reached() {
			return collectedJSON{callJSON: c.json()}
		}
		return collectedJSON{c.json(), filepath.Join(dir, seatFolder(c.held)), &c.result}
	})
	for _, c := range calls {
		if c.reached() {
			files, size = files+len(c.result.Files), size+c.result.Size()
		}
	}
	if !a.json && files > 0 {
		fmt.Fprintf(a.stdout, "Collected %s, %s, into %s.\n", count(files, "file"), size, dir)
	}
	return err
}

// seatFolder does not depend on the target, so that a later collect finds the same place.
func seatFolder(h held) string {
	if liveMachines(h.pod) > 1 {
		return filepath.Join(h.pod.Seat, h.machine.Name)
	}
	return h.pod.Seat
}

func judgeManifest(m guest.Manifest) finding {
	f := finding{OK: len(m.Skipped) == 0, Outcome: "collected"}
	switch {
	case !f.OK:
		f.Outcome = fmt.Sprintf("collected, but for %d skipped", len(m.Skipped))
	case len(m.Files) == 0:
		f.Outcome = "collected, but it has no files"
	}
	var why strings.Builder
	for _, s := range m.Skipped {
		fmt.Fprintf(&why, "%s: %s\n", s.Path, s.Reason)
	}
	f.Complaints = why.String()
	return f
}
