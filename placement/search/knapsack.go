package search

import (
	"cmp"
	"math"
	"slices"
)

// knapsack finds the most valuable contents for an empty bin among the items that have none.
type knapsack struct {
	p *packing
	// value is by kind. It is the caller's to set.
	value []float64
	// strict is whether to ask Accept.
	strict bool

	bin, nodes int
	offers     []offer
	// rate[j*dims+d] is the most value for a unit of dimension d among the offers from j on.
	rate  []float64
	best  []lot
	worth float64
}

// offer is a kind that fits.
type offer struct {
	kind    int
	density float64
	// rest is the value of all that fits, kind by kind, of this and the later offers.
	rest float64
}

// solve chooses among kinds, in about so many nodes. It leaves the bin empty and
// its choice in best and worth, and reports whether there is none better.
func (ks *knapsack) solve(bin int, kinds []int, nodes int) bool {
	p := ks.p
	ks.bin, ks.nodes, ks.worth, ks.best, ks.offers = bin, nodes, 0, ks.best[:0], ks.offers[:0]
	for _, k := range kinds {
		// A kind of no value may still be the company that another needs.
		if ks.value[k] <= 0 && !p.needed[k] {
			continue
		}
		if n := p.fit(bin, k, p.left[k]); n > 0 {
			ks.offers = append(ks.offers, offer{k, ks.value[k] / p.bulk[k], max(ks.value[k], 0) * float64(n)})
		}
	}
	slices.SortFunc(ks.offers, func(a, b offer) int { return cmp.Or(cmp.Compare(b.density, a.density), a.kind-b.kind) })
	p.spend(50 + len(ks.offers)*(60+3*p.dims))
	ks.summarise()
	ks.choose(0, 0)
	return ks.nodes >= 0
}

func (ks *knapsack) summarise() {
	dims, n := ks.p.dims, len(ks.offers)
	ks.rate = slices.Grow(ks.rate[:0], (n+1)*dims)[:(n+1)*dims]
	clear(ks.rate[n*dims:])
	for j := n - 1; j >= 0; j-- {
		o := &ks.offers[j]
		if j+1 < n {
			o.rest += ks.offers[j+1].rest
		}
		for d, size := range ks.p.size[o.kind] {
			rate := math.Inf(1)
			if size > 0 {
				rate = ks.value[o.kind] / float64(size)
			}
			ks.rate[j*dims+d] = max(ks.rate[(j+1)*dims+d], rate)
		}
	}
}

// hopeless is whether the offers from j on cannot add more than gap.
func (ks *knapsack) hopeless(j int, gap float64) bool {
	if ks.offers[j].rest <= gap {
		return true
	}
	ks.p.spend(5 + ks.p.dims)
	rates := ks.rate[j*ks.p.dims:]
	for d, free := range ks.p.free[ks.bin] {
		if !math.IsInf(rates[d], 1) && rates[d]*float64(free) <= gap {
			return true
		}
	}
	return false
}

func (ks *knapsack) choose(from int, worth float64) {
	const tie = 1e-9
	p, b := ks.p, ks.bin
	for j := from; j < len(ks.offers) && ks.nodes >= 0 && !ks.hopeless(j, ks.worth+tie-worth); j++ {
		k := ks.offers[j].kind
		n := p.fit(b, k, p.left[k])
		if ks.strict {
			n = p.acceptable(b, k, n)
		}
		for p.add(b, k, n); n > 0 && ks.nodes >= 0; n-- {
			if ks.nodes--; p.out() {
				ks.nodes = -1
			}
			with := worth + float64(n)*ks.value[k]
			if with > ks.worth+tie && p.needsMet(b) {
				ks.worth, ks.best = with, append(ks.best[:0], p.held[b]...)
			}
			ks.choose(j+1, with)
			p.add(b, k, -1)
		}
		p.add(b, k, -n)
	}
}
