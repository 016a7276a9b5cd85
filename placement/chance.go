package placement

import (
	"cmp"
	"math"
	"slices"

	"vclab/inventory"
)

// spread is the mean and the variance of the use of processors and of memory. Pods
// are taken to vary independently, so both add, and their sum is about normal.
type spread struct{ mean, variance [2]float64 }

func certain(r inventory.Resources) spread {
	return spread{mean: [2]float64{float64(r.CPUs), float64(r.Memory)}}
}

func (a Amount) vector() [2]float64 { return [2]float64{a.CPUs, float64(a.Memory)} }

func spreadOf(p *Pod) spread {
	if p.Use == (Use{}) {
		return certain(p.Demand)
	}
	d := p.Use.StdDev.vector()
	return spread{p.Use.Mean.vector(), [2]float64{d[0] * d[0], d[1] * d[1]}}
}

func (s spread) plus(o spread, times int) spread {
	for i := range s.mean {
		s.mean[i] += float64(times) * o.mean[i]
		s.variance[i] += float64(times) * o.variance[i]
	}
	return s
}

// likely is the use of resource i that is passed only with the chance that the quantile stands for.
func (s spread) likely(i int, quantile float64) float64 {
	return s.mean[i] + quantile*math.Sqrt(s.variance[i])
}

// quantile returns the deviations above the mean beyond which lies that chance.
func quantile(chance float64) float64 {
	return max(math.Sqrt2*math.Erfinv(1-2*cmp.Or(chance, DefaultOverflow)), 0)
}

func (h *load) physical(i int) float64 {
	return cmp.Or(h.Physical.vector()[i], certain(h.Capacity).mean[i])
}

// overflows returns the resource, 0 or 1, that the use would too likely exceed on the host, or else -1.
func (h *load) overflows(s spread, quantile float64) int {
	for i := range s.mean {
		// Rounding must not refuse a sum that is exactly the whole.
		if s.likely(i, quantile) > h.physical(i)*(1+1e-9) {
			return i
		}
	}
	return -1
}

// risk returns a moment and a resource at which the host would too likely overflow with r on it. A
// stochastic pod's bound goes on protecting it from the pods that come after, whatever their strategy.
func (h *load) risk(c *Cluster, r *request) (moment, resource int) {
	quantile, moments := max(h.quantile, r.quantile), r.when
	if quantile < 0 {
		return -1, -1
	}
	if r.quantile > h.quantile {
		moments = c.every
	}
	for _, m := range moments {
		if i := h.overflows(h.useWith(r, m), quantile); i >= 0 {
			return m, i
		}
	}
	return -1, -1
}

func (h *load) useWith(r *request, moment int) spread {
	if _, runs := slices.BinarySearch(r.when, moment); runs {
		return h.use[moment].plus(r.use, 1)
	}
	return h.use[moment]
}
