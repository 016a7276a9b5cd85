package main

import (
	"os"
	"runtime/debug"

	"vclab/internal/lab"
	"vclab/inventory"
)

// The collector lets the heap grow to twice what is in use, unless that would pass these.
const (
	leastMemory      = 224 * inventory.MiB
	memoryPerMachine = 22 * inventory.KiB
)

// budgetMemory gives the collector a soft limit that suits the site, unless the admin has.
func budgetMemory(spec lab.Spec) {
	var machines int
	for _, l := range spec.Labs {
		machines += len(l.Seats) * len(l.Machines)
	}
	if os.Getenv("GOMEMLIMIT") == "" && machines > 0 {
		debug.SetMemoryLimit(int64(max(leastMemory, inventory.Bytes(machines)*memoryPerMachine)))
	}
}
