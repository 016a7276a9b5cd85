package report

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"vclab/internal/reconcile"
)

// run is a pod's machines being started together, for one session or on one other occasion.
type run struct {
	cause reconcile.Cause
	bell  time.Time
	// ready and released may be never, and so is the dispatched of a batch job that may wait again.
	arrived, dispatched, ready, released int64
	weight                               float64
}

// dated is the time by which a run belongs to a period. A session's warm-up goes with its bell.
func (r run) dated() time.Time {
	if r.cause == reconcile.ForClass {
		return r.bell
	}
	return time.Unix(0, r.arrived)
}

func occasion(b *Boot) time.Time {
	if b.Cause == reconcile.ForClass {
		return b.Bell
	}
	return b.Requested
}

func byOccasion(a, b *Boot) int {
	return cmp.Or(cmp.Compare(a.Cause, b.Cause), occasion(a).Compare(occasion(b)))
}

// runs groups the boots of one pod, whose uptime is up.
func runs(boots []*Boot, up []stretch) []run {
	slices.SortFunc(boots, func(a, b *Boot) int {
		return cmp.Or(byOccasion(a, b), cmp.Compare(a.Machine, b.Machine), a.Requested.Compare(b.Requested))
	})
	var all []run
	for len(boots) > 0 {
		n := 1
		for n < len(boots) && byOccasion(boots[0], boots[n]) == 0 {
			n++
		}
		all, boots = append(all, newRun(boots[:n], up)), boots[n:]
	}
	return all
}

func newRun(boots []*Boot, up []stretch) run {
	r := run{cause: boots[0].Cause, bell: boots[0].Bell, arrived: never}
	began := int64(never)
	var firsts []*Boot
	for i, b := range boots {
		r.arrived, r.released = min(r.arrived, nanos(b.Requested)), max(r.released, nanos(b.Released))
		// A machine that is started again in the same session has not arrived again.
		if i == 0 || boots[i-1].Machine != b.Machine {
			firsts = append(firsts, b)
			began = min(began, nanos(b.Dispatched))
			r.dispatched, r.ready = max(r.dispatched, nanos(b.Dispatched)), max(r.ready, nanos(b.Ready))
		}
	}
	r.weight = weight(firsts)
	if r.cause == reconcile.ForClass {
		// A class needs the whole pod, with any machine that was running already or
		// never started. A request may be for one machine alone.
		r.ready = never
		if i := sort.Search(len(up), func(i int) bool { return up[i].to > began }); i < len(up) && up[i].from < r.released {
			r.ready, r.weight = max(up[i].from, began), up[i].weight
			r.dispatched = min(r.dispatched, r.ready)
		}
	}
	return r
}

// weight is Ezugwu's rr + af, for some machines of one pod.
func weight(machines []*Boot) float64 {
	var total load
	scarcity := 0.0
	for _, b := range machines {
		total, scarcity = total.plus(spellOf(b).load, 1), max(scarcity, b.Scarcity)
	}
	return max(total.cpus.share(), total.memory.share()) + scarcity
}
