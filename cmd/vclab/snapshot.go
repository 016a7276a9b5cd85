package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) snapshotCommand() *cobra.Command {
	cmd := family(&cobra.Command{
		Use:   "snapshot",
		Short: "Keep copies of whole pods' disks, and go back to them",
		Long: `A snapshot has all the disks of a pod as they were at one moment, and not its memory.
It is on the pod's host, and follows it when it moves: for a backup, see vclab export.`,
		Example: "  vclab snapshot create intro/3 before-week-4\n  vclab snapshot restore intro/3 before-week-4",
	})
	cmd.AddCommand(a.changes(&cobra.Command{
		Use:     "create LAB[/SEAT] [NAME]",
		Short:   "Copy a pod's disks while it runs; the name defaults to the date and time",
		Example: "  vclab snapshot create net101 before-exam",
		Args:    arguments(1, 2),
		RunE:    a.snapshotCreate,
	}), a.reports(&cobra.Command{
		Use:     "list [LAB[/SEAT]]",
		Short:   "List snapshots",
		Example: "  vclab snapshot list net101",
		Args:    arguments(0, 1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.snapshotList(args) },
	}), a.swaps(&cobra.Command{
		Use:     "restore LAB[/SEAT] NAME",
		Short:   "Boot a pod from a copy of a snapshot; its present disks go to the trash",
		Example: "  vclab snapshot restore net101/s1007 before-exam",
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			intents, err := a.snapshotWishes(reconcile.WishRevert, args)
			if err != nil {
				return err
			}
			return a.swap(cmd, "Take %s back to the snapshot?", intents)
		},
	}), a.changes(&cobra.Command{
		Use:     "delete LAB[/SEAT] NAME",
		Short:   "Send a snapshot to the trash",
		Example: "  vclab snapshot delete net101 before-exam",
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			intents, err := a.snapshotWishes(reconcile.WishForget, args)
			if err != nil {
				return err
			}
			return a.request(cmd, intents)
		},
	}))
	return cmd
}

// wholePods returns the pods that an argument names, if there is one.
func wholePods(ledger control.Ledger, args []string) (pods []*reconcile.Pod, err error) {
	for _, arg := range args {
		if t, _ := reconcile.ParseTarget(arg); t.Machine != "" {
			return nil, fmt.Errorf("a snapshot is of a whole pod; name %s/%s", t.Lab, t.Seat)
		}
	}
	found, err := machines(ledger, args)
	for _, h := range found {
		pods = append(pods, h.pod)
	}
	return slices.Compact(pods), err
}

var snapshotName = regexp.MustCompile(`^[\pL\pN][\pL\pN._:-]{0,63}$`)

// copyLife is how long a wish that needs long copies stands if the verb that made it is killed.
const copyLife = 24 * time.Hour

func (a *app) snapshotCreate(cmd *cobra.Command, args []string) error {
	var intents []reconcile.Intent
	err := a.withLedger(func(s *site, ledger control.Ledger) error {
		name := append(args, s.Now().In(a.zone).Format("2006-01-02-150405"))[1]
		if !snapshotName.MatchString(name) {
			return fmt.Errorf("%q cannot name a snapshot: use up to 64 letters, digits and . _ : -, and begin with a letter or a digit", name)
		}
		pods, err := wholePods(ledger, args[:1])
		for _, p := range pods {
			switch all := p.Snapshots(); {
			case slices.ContainsFunc(all, func(s reconcile.SnapshotInfo) bool { return s.Name == name }):
				// After a failure, the same command takes those that are missing.
			case slices.ContainsFunc(p.Machines, func(m reconcile.Machine) bool { return m.Live() && !m.Built }):
				return fmt.Errorf("%s has no disk yet; run vclab apply", p.Target())
			case len(all) >= reconcile.MaxSnapshots:
				return fmt.Errorf("%s has %d snapshots, which is the limit; delete one", p.Target(), len(all))
			default:
				intents = append(intents, reconcile.Intent{Wish: reconcile.WishSnapshot, Target: p.Target(), Name: name, Until: s.Now().Add(copyLife)})
			}
		}
		switch {
		case err != nil:
		case len(intents) == 0:
			err = fmt.Errorf("%s already has a snapshot %s; delete it, or choose another name", args[0], name)
		case len(intents) < len(pods):
			fmt.Fprintf(a.stderr, "vclab: the snapshot %s that %s already had stays as it is\n", name, count(len(pods)-len(intents), "pod"))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err = a.request(cmd, intents); err == nil && len(args) == 1 && !a.json {
		fmt.Fprintf(a.stdout, "Its name is %s.\n", intents[0].Name)
	}
	return err
}

// snapshotWishes makes a wish about each of the named pods that has the named snapshot.
func (a *app) snapshotWishes(wish reconcile.Wish, args []string) (intents []reconcile.Intent, err error) {
	err = a.withLedger(func(s *site, ledger control.Ledger) error {
		pods, err := wholePods(ledger, args[:1])
		var names, lacking []string
		for _, p := range pods {
			had := len(intents)
			for _, snapshot := range p.Snapshots() {
				if names = append(names, snapshot.Name); snapshot.Name == args[1] {
					intents = append(intents, reconcile.Intent{Wish: wish, Target: p.Target(), Name: args[1], Until: s.Now().Add(copyLife)})
				}
			}
			if len(intents) == had {
				lacking = append(lacking, p.Target().String())
			}
		}
		switch {
		case err != nil:
		case len(names) == 0:
			err = fmt.Errorf("%s has no snapshots", args[0])
		case len(intents) == 0:
			err = fmt.Errorf("%s has no snapshot %q; it has %s", args[0], args[1], some(distinct(names)))
		case len(lacking) > 0:
			fmt.Fprintf(a.stderr, "vclab: leaving %s, which have no such snapshot\n", some(lacking))
		}
		return err
	})
	return intents, err
}

func (a *app) snapshotList(args []string) error {
	return a.withLedger(func(_ *site, ledger control.Ledger) error {
		pods, err := wholePods(ledger, args)
		if err != nil {
			return err
		}
		all := []reconcile.SnapshotInfo{}
		t := table{{"POD", "SNAPSHOT", "TAKEN", "HOST", "MACHINES"}}
		for _, p := range pods {
			for _, s := range p.Snapshots() {
				all = append(all, s)
				t.add(s.String(), s.Name, a.moment(s.Taken), s.Host, strings.Join(s.Machines, ", "))
			}
		}
		switch {
		case a.json:
			return printJSON(a.stdout, struct {
				Snapshots []reconcile.SnapshotInfo `json:"snapshots"`
			}{all})
		case len(all) == 0:
			fmt.Fprintln(a.stdout, "There are no snapshots.")
		default:
			t.print(a.stdout)
		}
		return nil
	})
}
