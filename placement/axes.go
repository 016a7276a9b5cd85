package placement

import (
	"math"

	"vclab/inventory"
)

// axis is one resource of a trial, as shares of the host: what the pod needs, and
// what is used already at the worst of its moments.
type axis struct{ need, used float64 }

func (a axis) after() float64 { return a.used + a.need }

// axes leaves out storage, which only has to fit and whose measured size varies
// from minute to minute. The result is good until the next call.
func (t trial) axes() []axis {
	axes, when := t.scratch[:0], t.r.when
	if len(when) == 0 {
		when = t.every
	}
	for i, k := range timed {
		whole := t.h.whole[slot(0, i)]
		if !limited(whole) {
			continue
		}
		m := t.h.peak(i, when)
		a := axis{float64(t.r.Demand.Of(k)) / float64(whole), float64(t.h.used[slot(m, i)]) / float64(whole)}
		if q := t.r.quantile; q >= 0 && i < len(t.r.use.mean) {
			a.used = t.h.use[m].likely(i, q) / t.h.physical(i)
			a.need = t.h.use[m].plus(t.r.use, 1).likely(i, q)/t.h.physical(i) - a.used
		}
		axes = append(axes, a)
	}
	for i, need := range t.r.Extra[:min(len(t.r.Extra), len(t.h.Extra))] {
		if whole := t.h.Extra[i]; whole > 0 {
			axes = append(axes, axis{float64(need) / float64(whole), float64(t.h.used[t.extraSlot(i)]) / float64(whole)})
		}
	}
	t.scratch = axes
	return axes
}

func limited(whole int64) bool { return whole > 0 && whole < int64(inventory.Unlimited) }

// share is the largest fraction of the host that r takes.
func (t trial) share(r inventory.Resources) (most float64) {
	for i, k := range timed {
		if whole := t.h.whole[slot(0, i)]; limited(whole) {
			most = max(most, float64(r.Of(k))/float64(whole))
		}
	}
	return most
}

// The sizes of a pod.

func sum(axes []axis) (total float64) {
	for _, a := range axes {
		total += a.need
	}
	return total
}

func volume(axes []axis) float64 {
	product := 1.0
	for _, a := range axes {
		if a.need > 0 {
			product *= a.need
		}
	}
	return product
}

// leading is the pod's share of the first resource, which for a real one is processors.
func leading(axes []axis) float64 {
	if len(axes) == 0 {
		return 0
	}
	return axes[0].need
}

// The scores of a host.

func fullest(axes []axis) (most float64) {
	for _, a := range axes {
		most = max(most, a.after())
	}
	return most
}

func leastUse(axes []axis) float64 {
	least := 1.0
	for _, a := range axes {
		least = min(least, a.after())
	}
	return least
}

func left(axes []axis) (room float64) {
	for _, a := range axes {
		room += 1 - a.after()
	}
	return room / float64(max(len(axes), 1))
}

func leftVolume(axes []axis) float64 {
	product := 1.0
	for _, a := range axes {
		product *= 1 - a.after()
	}
	return product
}

func dotProduct(axes []axis) (total float64) {
	for _, a := range axes {
		total += a.need * (1 - a.used)
	}
	return total
}

func distance(axes []axis) (squares float64) {
	for _, a := range axes {
		squares += (1 - a.after()) * (1 - a.after())
	}
	return math.Sqrt(squares)
}

// imbalance is the deviation among the resources' use.
func imbalance(axes []axis) (squares float64) {
	mean := 1 - left(axes)
	for _, a := range axes {
		squares += (a.after() - mean) * (a.after() - mean)
	}
	return math.Sqrt(squares / float64(max(len(axes), 1)))
}
