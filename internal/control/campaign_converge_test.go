package control_test

import (
	"context"
	"reflect"
	"regexp"
	"slices"
	"time"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// converge ends every fault and asks for every machine. One apply must then do all that there is room for,
// a second nothing, and no host may have anything left over: invariant 3.
func (c *campaign) converge() {
	c.note("CONVERGE")
	if c.mendAll(); c.amnesia {
		c.recoverState()
	}
	if !c.goesOn() {
		return
	}
	// A swap, a move or a snapshot lapses within the hour, unless the clock has gone back since it was asked for.
	c.withdrawAll(func(i reconcile.Intent) bool {
		return i.OfHost() || i.Wish.Swaps() || i.Wish == reconcile.WishMove || i.Wish == reconcile.WishSnapshot
	})
	time.Sleep(time.Hour)
	for _, lab := range []string{"a", "b"} {
		_, err := c.state.Ask([]reconcile.Intent{{Wish: reconcile.WishStart, Target: reconcile.Target{Lab: lab}, At: c.now(), For: 5 * time.Hour}})
		c.must(err)
	}
	// A recovered pod that has lost its router, and is to lose its client, looks like a rename. The admin says that it is none.
	if c.rewound && slices.ContainsFunc(c.ledger.Pods, func(p reconcile.Pod) bool { return p.Lab == "b" && p.Machine("router") == nil }) {
		_, err := c.state.Ask([]reconcile.Intent{{Wish: reconcile.WishRetire, Target: reconcile.Target{Lab: "b"}, At: c.now(), Until: c.now().Add(time.Hour)}})
		c.must(err)
	}
	c.checkRepeatable()
	var holds []reconcile.Hold
	for again := range 2 {
		// The second begins when the first ended, so that no lease ends in between.
		c.skew.Add(-int64(again) * int64(time.Second))
		c.must(c.command("apply", func(ctx context.Context, ctl *control.Controller) error {
			o, err := c.converging(ctx, ctl)
			if holds = o.Holds; again == 1 && o.Tasks+c.changes > 0 {
				c.violate(3, "a second apply ran %d tasks, and made %d changes", o.Tasks, c.changes)
			}
			return err
		}))
	}
	c.checkAllRun(holds)
	for _, thing := range c.strays(c.ledger.Pods, c.pool) {
		if !c.excused[thing] {
			c.violate(3, "%s is left over", thing)
		}
	}
	c.tally.deeds["convergence"]++
}

// checkRepeatable is invariant 8.
func (c *campaign) checkRepeatable() {
	ctl, now := c.controller(c.state), c.now()
	ctl.Now = func() time.Time { return now }
	first, _, err := ctl.Plan(c.Context())
	c.must(err)
	second, _, err := ctl.Plan(c.Context())
	if c.must(err); !reflect.DeepEqual(first, second) {
		c.violate(8, "one input gave two plans:\n%+v\n%+v", first, second)
	}
}

// fairHold matches the guard on retirement, requests that cannot be granted, and a host that is reported to be short.
var fairHold = regexp.MustCompile(`machines retired|cannot be restored: the machine|it is not reset, because|it is not purged, because it is running|it cannot hold all of`)

// diskGone matches the holds of an old record whose disk has since been purged. The witness knows whether one with work was lost.
var diskGone = regexp.MustCompile(`is gone from the pool|cannot move without the disks`)

func (c *campaign) checkAllRun(holds []reconcile.Hold) {
	for _, h := range holds {
		// A start that was cut short leaves a machine paused until its pod has room.
		queued := slices.ContainsFunc(holds, func(o reconcile.Hold) bool { return o.Target == h.Target && (o.Queued || len(o.Refusal) > 0) })
		if c.rewound && diskGone.MatchString(h.Reason) {
			c.tally.deeds["held for a disk that was destroyed on request before the ledger was lost"]++
		} else if len(h.Refusal) == 0 && !h.Queued && (!queued || h.Reason != "it has been paused") && !fairHold.MatchString(h.Reason) {
			c.violate(3, "%s is held for another reason than room or a person's word: %s", h.Target, h.Reason)
		}
	}
	running := map[reconcile.Target]bool{}
	for _, d := range c.domains("") {
		running[d.target] = running[d.target] || d.Power == inventory.Running
	}
	for t, wanted := range c.specs[len(c.specs)-1] {
		if wanted && !running[t] && !slices.ContainsFunc(holds, func(h reconcile.Hold) bool { return h.Target.Lab != "" && h.Target.Covers(t) }) {
			c.violate(3, "%s is neither running nor held", t)
		}
	}
}
