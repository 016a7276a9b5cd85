package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"vclab/internal/control"
)

// collection says which images purge may take once the doomed are gone.
func (o purgeOptions) collection(doomed []held) control.Collection {
	leaving := map[string]bool{}
	for _, h := range doomed {
		if h.disk != nil {
			leaving[h.disk.Disk] = true
		} else {
			leaving[h.machine.Disk], leaving[h.machine.Domain] = true, true
		}
	}
	return control.Collection{OlderThan: o.olderThan, Captured: o.captured, Leaving: leaving}
}

func printLitter(w io.Writer, litter []control.Litter) {
	t := table{{"IMAGE", "VERSION", "ON", "SIZE", "SHA256"}}
	for _, l := range litter {
		version := ""
		if l.Version > 0 {
			version = strconv.Itoa(l.Version)
		}
		t.add(cmp.Or(l.Image, "(interrupted upload)"), version, cmp.Or(l.Host, "the controller"), l.Size.String(), fmt.Sprintf("%.12s", l.SHA256))
	}
	t.print(w)
}

// purgeImages destroys the listed files, and adds that to an outcome.
func (a *app) purgeImages(cmd *cobra.Command, o control.Collection, listed []control.Litter, outcome *control.Outcome) error {
	s, err := a.openToChange()
	if err != nil {
		return err
	}
	defer s.close()
	lock, err := control.Acquire(cmd.Context(), s.dir, cmd.CommandPath(), a.waitAloud())
	if err != nil {
		return err
	}
	gone, holds, err := s.Collect(cmd.Context(), lock, o, listed)
	outcome.Images, outcome.Holds = gone, append(outcome.Holds, holds...)
	return errors.Join(err, lock.Release())
}
