package main

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/placement/balance"
)

func TestRebalancingShowsMovesPeaksAndCost(t *testing.T) {
	r := reconcile.Rebalancing{
		Result: balance.Result{
			Moves:  []balance.Move{{VM: "net/1", Pod: "net/1", From: "h1", To: "h2"}},
			Before: balance.Figures{Imbalance: 0.5, Fairness: 1, Satisfied: 0.8, Hosts: 1},
			After:  balance.Figures{Satisfied: 1, Hosts: 2},
			Cost:   balance.Cost{Moves: 1, Memory: 2 * inventory.GiB},
		},
		Peaks:   []reconcile.PeakBalance{{At: time.Date(2027, 1, 12, 9, 0, 0, 0, time.UTC), Labs: []string{"net", "os"}, Before: 0.5}},
		Cooling: 2,
	}
	const want = `STEP  POD    FROM  TO
1     net/1  h1    h2

PEAK              CLASSES  IMBALANCE  AFTER
Tue 12 Jan 09:00  net, os  0.500      0.000

AT THE WORST PEAK         BEFORE  AFTER
Imbalance                 0.500   0.000
Fairness (CV; 0 is even)  1.000   0.000
Satisfied demand          80.0%   100.0%
Hosts in use              1       2

Cost: 1 move, 2 GiB of memory to copy. This is only a plan; nothing was moved.
Left alone: 2 pods that moved in the last 2d (see --cooldown).
`
	var out strings.Builder
	(&app{zone: time.UTC}).printRebalancing(&out, r, reconcile.RebalanceOptions{Cooldown: 48 * time.Hour}, true)
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}
