package main

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) trashCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trash",
		Short: "List and restore retired machines",
		Long: `A machine that leaves lab.toml is saved and retired, with its disk. Only purge destroys it.
Putting its seat back in lab.toml restores it too. The disks that moves leave behind are here as well.`,
		Example: "  vclab trash list\n  vclab trash restore intro/3",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.reports(&cobra.Command{
		Use:     "list [LAB[/SEAT[/MACHINE]]...]",
		Short:   "List retired machines, and disks left behind",
		Example: "  vclab trash list intro",
		RunE:    func(_ *cobra.Command, args []string) error { return a.trashList(args) },
	}), a.changes(&cobra.Command{
		Use:   "restore LAB[/SEAT[/MACHINE]]... | ID",
		Short: "Undo the last removal, or give a machine an earlier disk",
		Long: `Undo the last removal of each seat named. What lab.toml no longer asks for is then kept
until vclab trash add, or until it has been in lab.toml again and left it.

A disk left behind by a move is restored only by its id. Its machine must be shut down,
and the disk that it replaces goes to the trash.`,
		Example: "  vclab trash restore intro/3",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if disks, err := a.disksByID(args); err != nil {
				return err
			} else if len(disks) > 0 {
				return a.request(cmd, []reconcile.Intent{disks[0].intent("", reconcile.WishRestoreDisk)})
			}
			return a.trashRequest(cmd, args, reconcile.WishRestore, "nothing of %s is in the trash to be restored by name; for a disk left by a move, give its id from vclab trash list", lastRemoved)
		},
	}), a.changes(&cobra.Command{
		Use:     "add LAB[/SEAT[/MACHINE]]...",
		Short:   "Retire again what was restored but is not in lab.toml",
		Example: "  vclab trash add intro/3",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.trashRequest(cmd, args, reconcile.WishDiscard, "%s was not restored from the trash; to retire it, take it out of lab.toml", kept)
		},
	}))
	return cmd
}

// disksByID returns the earlier disk that the arguments name, if they do.
func (a *app) disksByID(args []string) (found []held, err error) {
	err = a.withSite(a.open, func(_ *site, ledger control.Ledger) error {
		found = slices.DeleteFunc(remnants(ledger, nil), func(h held) bool { return !slices.Contains(args, h.disk.ID) })
		if len(found) > 0 && len(args) > 1 {
			return fmt.Errorf("%s is a disk's id; give it alone", found[0].disk.ID)
		}
		return nil
	})
	return found, err
}

// lastRemoved returns the machines that each pod lost last.
func lastRemoved(ledger control.Ledger, scope []reconcile.Target) []held {
	found := slices.DeleteFunc(selection(ledger, scope, true), func(h held) bool { return h.machine.Purging })
	last := map[string]time.Time{}
	for _, h := range found {
		if h.machine.Retired.After(last[h.pod.ID]) {
			last[h.pod.ID] = h.machine.Retired
		}
	}
	return slices.DeleteFunc(found, func(h held) bool { return h.machine.Retired.Before(last[h.pod.ID]) })
}

func kept(ledger control.Ledger, scope []reconcile.Target) []held {
	return slices.DeleteFunc(selection(ledger, scope, false), func(h held) bool { return !h.machine.Kept })
}

// trashRequest makes a wish about exactly the machines that pick finds now.
func (a *app) trashRequest(cmd *cobra.Command, args []string, wish reconcile.Wish, none string, pick func(control.Ledger, []reconcile.Target) []held) error {
	var machines []reconcile.Target
	err := a.withLedger(func(_ *site, ledger control.Ledger) error {
		scope, err := targets(ledger, args)
		for _, t := range scope {
			found := pick(ledger, []reconcile.Target{t})
			if len(found) == 0 {
				return fmt.Errorf(none, t)
			}
			for _, h := range found {
				machines = append(machines, h.target())
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.request(cmd, wishes(wish, machines))
}

type trashJSON struct {
	reconcile.Target
	ID string `json:"id"`
	// Kind is "machine", or "disk" for one that a machine has left behind.
	Kind    string    `json:"kind"`
	Host    string    `json:"host"`
	Domain  string    `json:"domain,omitempty"`
	Volume  string    `json:"volume"`
	Retired time.Time `json:"retired"`
}

func (a *app) trashList(args []string) error {
	return a.withLedger(func(_ *site, ledger control.Ledger) error {
		scope, err := targets(ledger, args)
		if err != nil {
			return err
		}
		return a.printTrash(a.stdout, append(selection(ledger, scope, true), remnants(ledger, scope)...), a.json)
	})
}

func (a *app) printTrash(w io.Writer, found []held, asJSON bool) error {
	entries := []trashJSON{}
	t := table{{"MACHINE", "HOST", "RETIRED", "EARLIER DISK", "VOLUME"}}
	for _, h := range found {
		m := h.machine
		e, id := trashJSON{h.target(), m.ID, "machine", h.pod.Host, m.Domain, m.Disk, m.Retired}, ""
		if d := h.disk; d != nil {
			e, id = trashJSON{h.target(), d.ID, "disk", d.Host, "", d.Disk, d.Retired}, d.ID
		}
		entries = append(entries, e)
		t.add(e.String(), e.Host, a.moment(e.Retired), id, e.Volume)
	}
	switch {
	case asJSON:
		return printJSON(w, struct {
			Trash []trashJSON `json:"trash"`
		}{entries})
	case len(found) == 0:
		fmt.Fprintln(w, "The trash is empty.")
	default:
		t.print(w)
	}
	return nil
}
