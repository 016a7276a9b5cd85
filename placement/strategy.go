package placement

import (
	"slices"

	"vclab/inventory"
)

// Strategy names a way of choosing among the feasible hosts. The zero value is Spread.
type Strategy string

const (
	// Spread gives each host a part of every group in proportion to its size, so
	// that a class boots on all hosts at once and no failure takes all of it.
	Spread Strategy = "spread"
	// Pack fills the fullest host first, so that the others stay empty.
	Pack Strategy = "pack"
)

// Strategies returns the names of all strategies.
func Strategies() []string { return []string{string(Spread), string(Pack)} }

// A rank orders hosts: the lowest wins, field by field.
type rank [3]float64

func (r rank) before(o rank) bool { return slices.Compare(r[:], o[:]) < 0 }

func (s Strategy) rank(h *load, p Pod) rank {
	toCopy := float64(h.cost(p).Disk - p.Demand.Disk)
	if s == Pack {
		return rank{-h.share(h.used), toCopy}
	}
	return rank{h.share(h.groups[p.Group].Add(p.Demand)), h.share(h.used.Add(p.Demand)), toCopy}
}

// share is the largest fraction of the host that r takes. Storage is left out:
// it only has to fit, and its measured size varies from minute to minute.
func (h *load) share(r inventory.Resources) float64 {
	var most float64
	for _, k := range [...]inventory.Resource{inventory.CPUs, inventory.Memory, inventory.Bandwidth} {
		if whole := h.Capacity.Of(k); whole > 0 {
			most = max(most, float64(r.Of(k))/float64(whole))
		}
	}
	return most
}
