package main

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func (a *app) accessCommand() *cobra.Command {
	var o accessOptions
	cmd := &cobra.Command{
		Use:   "access [LAB[/SEAT[/MACHINE]]...]",
		Short: "List each seat's machines and credentials, or issue links to the portal",
		Long: `List each seat's machines, addresses and credentials. No host is asked. The result holds passwords.

With --links, --admin or --token, issue each person a new credential for vclab serve. It is
shown this once. Earlier ones hold until they expire or are revoked.`,
		Example: `  vclab access intro
  vclab access intro --links --csv > links.csv
  vclab access --admin
  vclab access --admin --token --expires 1d
  vclab access --list
  vclab access intro/3 --revoke`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(cmd, args); err != nil {
				return err
			}
			if o.portal() {
				return a.credentials(args, o)
			}
			return a.withLedger(func(_ *site, ledger control.Ledger) error { return a.access(ledger, args, o.csv) })
		},
	}
	o.register(cmd.Flags())
	either(cmd, "csv", "json")
	return a.changes(cmd)
}

type accessJSON struct {
	reconcile.Target
	Host     string          `json:"host"`
	Domain   string          `json:"domain"`
	Hostname string          `json:"hostname"`
	Address  netip.Addr      `json:"address,omitzero"`
	Cards    []reconcile.NIC `json:"networks"`
	User     string          `json:"user"`
	// Members are the people of a team's seat.
	Members  []string `json:"members,omitempty"`
	Password string   `json:"password"`
}

func (a *app) access(ledger control.Ledger, args []string, asCSV bool) error {
	scope, err := targets(ledger, args)
	if err != nil {
		return err
	}
	var machines []accessJSON
	t := table{{"LAB", "SEAT", "MACHINE", "HOST", "HOSTNAME", "ADDRESS", "NETWORKS", "USER", "PASSWORD", "MEMBERS"}}
	teams := map[string]map[string][]string{}
	for _, l := range ledger.Labs {
		if l.Roster != nil {
			teams[l.Name] = l.Roster.Teams
		}
	}
	for _, h := range selection(ledger, scope, false) {
		p, m := h.pod, h.machine
		machines = append(machines, accessJSON{h.target(), p.Host, m.Domain, m.Hostname, m.Address(), list(m.Hardware.NICs), p.User, teams[p.Lab][p.Seat], p.Password})
		var others []string
		for _, n := range m.Hardware.NICs {
			if !n.Uplink() {
				others = append(others, strings.TrimSuffix(n.Network+"="+address(n.Address.Addr()), "="))
			}
		}
		t.add(p.Lab, p.Seat, m.Name, p.Host, m.Hostname, address(m.Address()), strings.Join(others, " "), p.User, p.Password,
			strings.Join(teams[p.Lab][p.Seat], " "))
	}
	switch {
	case len(machines) == 0:
		return fmt.Errorf("%s has no machines at present; see vclab status", some(args))
	case a.json:
		return printJSON(a.stdout, struct {
			Machines []accessJSON `json:"machines"`
		}{machines})
	case asCSV:
		return t.printCSV(a.stdout)
	}
	t.print(a.stdout)
	return nil
}

func address(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}
