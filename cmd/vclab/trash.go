package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) trashCommand() *cobra.Command {
	cmd := family(&cobra.Command{
		Use:   "trash",
		Short: "List and restore retired machines",
		Long: `A machine that leaves lab.toml is saved and retired, with its disk. Only purge destroys it.
Putting its seat back in lab.toml restores it too. The disks that moves, resets and imports leave behind
are here as well. The trash is on the same hosts as the machines: it is not a backup.`,
		Example: "  vclab trash list\n  vclab trash restore intro/3",
	})
	cmd.AddCommand(a.reports(&cobra.Command{
		Use:     "list [LAB[/SEAT[/MACHINE]]...]",
		Short:   "List retired machines, and disks left behind",
		Example: "  vclab trash list intro",
		RunE:    func(_ *cobra.Command, args []string) error { return a.trashList(args) },
	}), a.swaps(&cobra.Command{
		Use:   "restore LAB[/SEAT[/MACHINE]]... | ID",
		Short: "Undo the last removal or reset, or give a machine an earlier disk",
		Long: `Undo the last removal, reset, import or snapshot restore of each seat named. What lab.toml no longer
asks for is then kept until vclab trash add, or until it has been in lab.toml again and left it.

Any other disk is restored only by its id, and its machine must be shut down.
Whatever a restored disk replaces goes to the trash.`,
		Example: "  vclab trash restore intro/3",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if disks, err := a.disksByID(args); err != nil {
				return err
			} else if len(disks) > 0 {
				return a.swap(cmd, "", []reconcile.Intent{disks[0].intent("", reconcile.WishRestoreDisk)})
			}
			return a.trashRequest(cmd, args, "nothing of %s is in the trash to be restored by name; for a disk left by a move, give its id from vclab trash list", lastRemoved)
		},
	}), a.changes(&cobra.Command{
		Use:     "add LAB[/SEAT[/MACHINE]]...",
		Short:   "Retire again what was restored but is not in lab.toml",
		Example: "  vclab trash add intro/3",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.trashRequest(cmd, args, "%s was not restored from the trash; to retire it, take it out of lab.toml", kept)
		},
	}))
	return cmd
}

// disksByID returns the earlier disk that the arguments name, if they do.
func (a *app) disksByID(args []string) (found []held, err error) {
	err = a.withSite(a.open, func(_ *site, ledger control.Ledger) error {
		found = slices.DeleteFunc(remnants(ledger, nil), func(h held) bool { return !h.disk.Trashed() || !slices.Contains(args, h.disk.ID) })
		if len(found) > 0 && len(args) > 1 {
			return fmt.Errorf("%s is a disk's id; give it alone", found[0].disk.ID)
		}
		return nil
	})
	return found, err
}

// lastRemoved asks for the machines, or their disks, that each pod lost last.
func lastRemoved(ledger control.Ledger, scope []reconcile.Target) (intents []reconcile.Intent) {
	lost := func(h held) (time.Time, reconcile.Wish) {
		switch replaced := h.machine.Replaced(); {
		case !h.machine.Live() && !h.machine.Purging:
			return h.machine.Retired, reconcile.WishRestore
		case h.machine.Live() && len(replaced) > 0 && !h.pod.Lent:
			return replaced[0].Retired, reconcile.WishUndo
		}
		return time.Time{}, ""
	}
	found := slices.Concat(selection(ledger, scope, true), selection(ledger, scope, false))
	last := map[string]time.Time{}
	for _, h := range found {
		if at, _ := lost(h); at.After(last[h.pod.ID]) {
			last[h.pod.ID] = at
		}
	}
	for _, h := range found {
		if at, wish := lost(h); wish != "" && !at.Before(last[h.pod.ID]) {
			intents = append(intents, reconcile.Intent{Wish: wish, Target: h.target()})
		}
	}
	return intents
}

func kept(ledger control.Ledger, scope []reconcile.Target) (intents []reconcile.Intent) {
	for _, h := range selection(ledger, scope, false) {
		if h.machine.Kept {
			intents = append(intents, reconcile.Intent{Wish: reconcile.WishDiscard, Target: h.target()})
		}
	}
	return intents
}

// trashRequest makes the wishes that pick has, about exactly the machines that it finds now.
func (a *app) trashRequest(cmd *cobra.Command, args []string, none string, pick func(control.Ledger, []reconcile.Target) []reconcile.Intent) error {
	var intents []reconcile.Intent
	err := a.withLedger(func(_ *site, ledger control.Ledger) error {
		scope, err := targets(ledger, args)
		for _, t := range scope {
			found := pick(ledger, []reconcile.Target{t})
			if len(found) == 0 {
				return fmt.Errorf(none, t)
			}
			intents = append(intents, found...)
		}
		return err
	})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(intents, func(i reconcile.Intent) bool { return i.Wish.Swaps() }) {
		return a.swap(cmd, "Give %s their earlier disks?", intents)
	}
	return a.request(cmd, intents)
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
	// Why is what sent a disk there: "move", or the wish.
	Why string `json:"why,omitempty"`
}

func (a *app) trashList(args []string) error {
	return a.withLedger(func(_ *site, ledger control.Ledger) error {
		scope, err := targets(ledger, args)
		if err != nil {
			return err
		}
		disks := slices.DeleteFunc(remnants(ledger, scope), func(h held) bool { return !h.disk.Trashed() })
		return a.printTrash(a.stdout, append(selection(ledger, scope, true), disks...), a.json)
	})
}

func (a *app) printTrash(w io.Writer, found []held, asJSON bool, images ...control.Litter) error {
	entries := []trashJSON{}
	t := table{{"MACHINE", "HOST", "RETIRED", "EARLIER DISK", "LEFT BY", "VOLUME"}}
	for _, h := range found {
		m := h.machine
		e, id := trashJSON{h.target(), m.ID, "machine", h.pod.Host, m.Domain, m.Disk, m.Retired, ""}, ""
		if d := h.disk; d != nil {
			why := strings.TrimSpace(string(d.Discarded) + " " + d.Snapshot)
			if !d.Trashed() {
				why = "snapshot " + why
			}
			e, id = trashJSON{h.target(), d.ID, "disk", d.Host, "", d.Disk, d.Retired, cmp.Or(why, "move")}, d.ID
		}
		entries = append(entries, e)
		t.add(e.String(), e.Host, a.moment(e.Retired), id, e.Why, e.Volume)
	}
	switch {
	case asJSON:
		return printJSON(w, struct {
			Trash  []trashJSON      `json:"trash"`
			Images []control.Litter `json:"images,omitempty"`
		}{entries, images})
	case len(found) > 0:
		t.print(w)
	case len(images) == 0:
		fmt.Fprintln(w, "The trash is empty.")
	}
	if len(images) > 0 {
		printLitter(w, images)
	}
	return nil
}
