package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"vclab/internal/capacity"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (a *app) inventoryCommand() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "inventory",
		Short: "Show each host's size, what is promised on it, and all its domains",
		Long: `Show each host's size, what is promised on it, and all its domains, vclab's or not.
Each resource reads PROMISED / USABLE, after overcommit and the host's reserve.
The JSON is also a cluster file, for capacity --from.`,
		Example: "  vclab inventory\n  vclab inventory --json",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.inventory(cmd.Context()) },
	})
}

type hostJSON struct {
	Name     string `json:"name"`
	Answered bool   `json:"answered"`
	Problem  string `json:"problem,omitempty"`
	*inventory.Facts
	Labels map[string]string `json:"labels,omitempty"`
	// Bandwidth is as declared, and 0 if it was not.
	Bandwidth     inventory.BitRate   `json:"bandwidth_bps"`
	PoolCapacity  inventory.Bytes     `json:"pool_capacity_bytes"`
	PoolAvailable inventory.Bytes     `json:"pool_available_bytes"`
	Usable        inventory.Resources `json:"usable"`
	Promised      inventory.Resources `json:"promised"`
	Foreign       inventory.Resources `json:"foreign"`
	Domains       []domainJSON        `json:"domains"`
	// With these and the keys above, it is a host of a cluster file.
	inventory.ClusterSize
	ImageDiskMiB int64    `json:"image_disk_mib"`
	OtherDiskMiB int64    `json:"other_disk_mib"`
	Accel        string   `json:"accel"`
	Bridges      []string `json:"bridges,omitempty"`
	Draining     bool     `json:"draining,omitempty"`
}

type domainJSON struct {
	inventory.Domain
	Ours bool `json:"ours"`
}

func (a *app) inventory(ctx context.Context) error {
	return a.withLedger(func(s *site, ledger control.Ledger) error {
		in := s.Look(ctx, ledger.Records, true)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		usages, cluster := reconcile.Usages(in), capacity.Export(in)
		var hosts []hostJSON
		var holds []reconcile.Hold
		for i, spec := range ledger.Site.Hosts {
			seen, u, entry := in.Seen[spec.Name], usages[spec.Name], cluster.Hosts[i]
			h := hostJSON{
				spec.Name, seen.Answered, u.Problem, seen.Facts, spec.Labels, spec.Limits.Capacity.Bandwidth,
				seen.Pool.Capacity, seen.Pool.Available, u.Capacity, u.Promised, u.Foreign, []domainJSON{},
				entry.ClusterSize, entry.ImageDiskMiB, entry.OtherDiskMiB, entry.Accel, entry.Bridges, entry.Draining,
			}
			if h.Usable.Bandwidth == inventory.Unlimited {
				h.Usable.Bandwidth = 0
			}
			for _, d := range seen.Domains {
				h.Domains = append(h.Domains, domainJSON{d, d.Of(ledger.Site.Name)})
			}
			if hosts = append(hosts, h); u.Problem != "" {
				holds = append(holds, reconcile.Hold{Host: h.Name, Reason: u.Problem})
			}
		}
		if a.json {
			return errors.Join(printJSON(a.stdout, struct {
				Hosts []hostJSON            `json:"hosts"`
				VMs   []inventory.ClusterVM `json:"vms"`
			}{list(hosts), cluster.VMs}), verdict(control.Faults{File: ledger.Faults.File}, holds))
		}
		a.printInventory(hosts)
		printHolds(a.stderr, holds)
		return verdict(control.Faults{File: ledger.Faults.File}, holds)
	})
}

func (a *app) printInventory(hosts []hostJSON) {
	summary := table{{"HOST", "HYPERVISOR", "HARDWARE", "VCPUS", "MEMORY", "STORAGE", "BANDWIDTH"}}
	domains := table{{"HOST", "DOMAIN", "STATE", "VCPUS", "MEMORY", "OWNER"}}
	for _, h := range hosts {
		if h.Facts == nil {
			summary.add(h.Name, "unknown", "", "", "", "", "")
			continue
		}
		row := []string{h.Name, h.Hypervisor + " " + h.Version, fmt.Sprintf("%s, %s", count(int(h.CPUs), "CPU"), h.Memory)}
		for _, k := range inventory.AllResources {
			cell := k.Format(h.Promised.Add(h.Foreign).Of(k)) + " / " + k.Format(h.Usable.Of(k))
			if k == inventory.Bandwidth && h.Bandwidth == 0 {
				cell = "not declared"
			}
			row = append(row, cell)
		}
		summary.add(row...)
		for _, d := range h.Domains {
			domains.add(h.Name, d.Name, string(d.Power), fmt.Sprint(d.CPUs), d.Memory.String(), owner(d))
		}
	}
	summary.print(a.stdout)
	if len(domains) > 1 {
		fmt.Fprintln(a.stdout)
		domains.print(a.stdout)
	}
}

func owner(d domainJSON) string {
	if !d.Ours {
		return "not this site's"
	}
	name := reconcile.Target{Lab: d.Stamp.Lab, Seat: d.Stamp.Seat, Machine: d.Stamp.Machine}.String()
	if !d.Stamp.Retired.IsZero() {
		name += " (in the trash)"
	}
	return name
}
