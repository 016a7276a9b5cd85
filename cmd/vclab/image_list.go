package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/inventory"
)

type versionJSON struct {
	Image    string          `json:"image"`
	Version  int             `json:"version"`
	Current  bool            `json:"current"`
	Added    time.Time       `json:"added"`
	From     string          `json:"from"`
	Captured bool            `json:"captured"`
	SHA256   string          `json:"sha256"`
	Size     inventory.Bytes `json:"size_bytes"`
	// File is empty if the controller no longer has it.
	File string `json:"file,omitempty"`
}

type editionJSON struct {
	versionJSON
	Hosts []string        `json:"hosts"`
	Users []control.Rider `json:"users"`
}

func describeVersion(v image.Version, current, local bool) versionJSON {
	out := versionJSON{v.Image.Name, v.Number, current, v.Added, v.From, v.Captured, v.Image.Disk.SHA256, v.Image.Disk.Size, ""}
	if local {
		out.File = v.Image.Disk.Path
	}
	return out
}

func (a *app) printCurrent(v image.Version) error {
	if a.json {
		return printJSON(a.stdout, describeVersion(v, true, v.Captured))
	}
	fmt.Fprintf(a.stdout, "Version %d of %s is current. New machines get it, and the others at their next vclab reset.\n", v.Number, v.Image.Name)
	if v.Captured {
		fmt.Fprintf(a.stdout, "Its file is %s (%s).\n", v.Image.Disk.Path, v.Image.Disk.Size)
	}
	return nil
}

func (a *app) imageList(cmd *cobra.Command, names []string) error {
	return a.withSite(a.open, func(s *site, _ control.Ledger) error {
		editions, silent, faults, err := s.Editions(cmd.Context(), names...)
		if s.progress.clear(); err != nil {
			return err
		}
		a.printFaults(faults)
		if len(silent) > 0 {
			fmt.Fprintf(a.stderr, "vclab: %s did not answer, and may have copies too\n", some(silent))
		}
		if !a.json {
			a.printEditions(editions, len(names) > 0)
			return verdict(faults, nil)
		}
		versions := []editionJSON{}
		for _, e := range editions {
			versions = append(versions, editionJSON{describeVersion(e.Version, e.Current, e.Local), e.Hosts, list(e.Riders)})
		}
		return errors.Join(verdict(faults, nil), printJSON(a.stdout, struct {
			Versions []editionJSON `json:"versions"`
			Silent   []string      `json:"silent_hosts"`
		}{versions, list(silent)}))
	})
}

func (a *app) printEditions(editions []control.Edition, byName bool) {
	if len(editions) == 0 {
		fmt.Fprintln(a.stdout, "No lab uses an image.")
		return
	}
	t := table{{"IMAGE", "VERSION", "ADDED", "SIZE", "COPIES", "USED BY", "FROM"}}
	who := table{{"MACHINE", "VERSION", "DISK"}}
	for _, e := range editions {
		number, from, copies := strconv.Itoa(e.Number), e.From, e.Hosts
		for _, r := range e.Riders {
			who.add(r.String(), number, strings.TrimSpace(strings.Replace(r.Kind, "machine", "in use", 1)+" "+r.Name))
		}
		if e.Current {
			number += " (current)"
		}
		if e.Captured {
			from = "capture of " + from
		}
		if e.Local {
			copies = slices.Concat([]string{"controller"}, copies)
		} else if len(copies) == 0 {
			copies = []string{"none"}
		}
		t.add(e.Image.Name, number, a.moment(e.Added), e.Image.Disk.Size.String(), some(copies), tallyRiders(e.Riders), from)
	}
	if t.print(a.stdout); byName && len(who) > 1 {
		fmt.Fprintln(a.stdout)
		who.print(a.stdout)
	}
}

func tallyRiders(riders []control.Rider) string {
	counts := map[string]int{}
	for _, r := range riders {
		counts[r.Kind]++
	}
	var parts []string
	for _, k := range []struct{ kind, noun string }{{"machine", "machine"}, {"trash", "trashed disk"}, {"snapshot", "snapshot"}, {"copy", "pending disk"}} {
		if n := counts[k.kind]; n > 0 {
			parts = append(parts, count(n, k.noun))
		}
	}
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}
