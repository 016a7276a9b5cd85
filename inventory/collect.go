package inventory

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
)

// Collect asks all the named hosts at once, so that several silent hosts cost
// one deadline. A host whose observe fails is returned as unanswered, with the cause.
func Collect(ctx context.Context, names []string, observe func(context.Context, string) (Host, error)) []Host {
	hosts := make([]Host, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			h, err := observe(ctx, name)
			if err != nil {
				h = Host{Problem: err.Error()}
			}
			h.Name = name
			hosts[i] = h
		})
	}
	wg.Wait()
	return hosts
}

// Has is whether the pool holds a volume of that name.
func (p Pool) Has(volume string) bool { return p.Volume(volume).Name != "" }

// Volume returns the pool's volume of that name, or the zero Volume.
func (p Pool) Volume(name string) Volume {
	if i, found := p.find(name); found {
		return p.Volumes[i]
	}
	return Volume{}
}

// Prefixed returns the volumes whose names begin so.
func (p Pool) Prefixed(prefix string) []Volume {
	from, _ := p.find(prefix)
	to := from
	for to < len(p.Volumes) && strings.HasPrefix(p.Volumes[to].Name, prefix) {
		to++
	}
	return p.Volumes[from:to:to]
}

func (p Pool) find(name string) (int, bool) {
	return slices.BinarySearchFunc(p.Volumes, name, func(v Volume, name string) int { return cmp.Compare(v.Name, name) })
}

// Common returns the first of own that every one of the others also lists, or
// else the first of own. It picks CPU models and machine types with which a
// guest can later move.
func Common(own []string, others [][]string) string {
	for _, choice := range own {
		if !slices.ContainsFunc(others, func(o []string) bool { return !slices.Contains(o, choice) }) {
			return choice
		}
	}
	if len(own) == 0 {
		return ""
	}
	return own[0]
}
