package search

import (
	"encoding/binary"
	"slices"
)

// model is a Problem without its redundant dimensions, and with its likenesses found.
type model struct {
	Problem
	dims, items, open int
	// size, room and setup are by kind, bin and setup, in the dimensions that were kept.
	size, room, setup [][]int64
	// classes are the sets of bins that only Accept can tell apart.
	classes [][]int
	// kindQuotas and binQuotas list, in order, the quotas that name each kind and bin.
	kindQuotas, binQuotas [][]int
	// needed is whether a kind meets the Need of any.
	needed []bool
	// bulk is a kind's mean share of the largest room. It is positive.
	bulk []float64
	// plain is whether this is textbook vector packing: like, empty bins and no rules.
	plain bool
}

func newModel(p Problem) *model {
	m := &model{Problem: p, needed: make([]bool, len(p.Kinds))}
	m.reduce()
	m.indexQuotas()
	m.classify()
	for _, b := range p.Bins {
		if b.Open {
			m.open++
		}
	}
	m.plain = len(m.classes) == 1 && m.open == 0 && len(p.Quotas) == 0 && p.Accept == nil && m.dims > 0
	for _, k := range p.Kinds {
		m.items += k.Count
		m.plain = m.plain && len(k.Setups)+len(k.Conflicts)+len(k.Needs) == 0 && (k.Allowed == nil || k.Allowed[0])
		for _, need := range k.Needs {
			for _, other := range need.Kinds {
				m.needed[other] = true
			}
		}
	}
	m.weigh()
	return m
}

// dimension is one column of the problem: what kinds and then setups take, and what bins have.
type dimension struct{ takes, rooms []int64 }

// implies is whether whatever fits in d fits in e.
func (d dimension) implies(e dimension) bool {
	return atMost(e.takes, d.takes) && atMost(d.rooms, e.rooms)
}

func atMost(a, b []int64) bool {
	for i, v := range a {
		if v > b[i] {
			return false
		}
	}
	return true
}

// reduce drops the dimensions that others imply. Most peaks of a week are such.
func (m *model) reduce() {
	const mostCompared = 64 // keeps the work linear in the size of the problem
	var kept []dimension
	for _, d := range m.distinctDimensions() {
		if len(kept) <= mostCompared {
			if slices.ContainsFunc(kept, func(e dimension) bool { return e.implies(d) }) {
				continue
			}
			kept = slices.DeleteFunc(kept, d.implies)
		}
		kept = append(kept, d)
	}
	m.dims = len(kept)
	takes := grid[int64](len(m.Kinds)+len(m.Setups), m.dims)
	m.size, m.setup = takes[:len(m.Kinds)], takes[len(m.Kinds):]
	m.room = grid[int64](len(m.Bins), m.dims)
	for i, d := range kept {
		for k, v := range d.takes {
			takes[k][i] = v
		}
		for b, v := range d.rooms {
			m.room[b][i] = v
		}
	}
}

// distinctDimensions merges the dimensions in which everything takes the same.
func (m *model) distinctDimensions() []dimension {
	if len(m.Bins) == 0 {
		return nil
	}
	var all []dimension
	var key []byte
	seen := map[string]int{}
	for d := range m.Bins[0].Room {
		takes := make([]int64, 0, len(m.Kinds)+len(m.Setups))
		for _, k := range m.Kinds {
			takes = append(takes, k.Size[d])
		}
		for _, s := range m.Setups {
			takes = append(takes, s[d])
		}
		if !slices.ContainsFunc(takes, func(v int64) bool { return v > 0 }) {
			continue
		}
		key = appendList(key[:0], takes)
		i, known := seen[string(key)]
		if !known {
			i, seen[string(key)] = len(all), len(all)
			all = append(all, dimension{takes, make([]int64, len(m.Bins))})
		}
		for b, bin := range m.Bins {
			if !known || bin.Room[d] < all[i].rooms[b] {
				all[i].rooms[b] = bin.Room[d]
			}
		}
	}
	return all
}

func (m *model) indexQuotas() {
	m.kindQuotas, m.binQuotas = make([][]int, len(m.Kinds)), make([][]int, len(m.Bins))
	note := func(lists [][]int, members []int, q int) {
		for _, i := range members {
			if n := len(lists[i]); n == 0 || lists[i][n-1] != q {
				lists[i] = append(lists[i], q)
			}
		}
	}
	for q, quota := range m.Quotas {
		note(m.kindQuotas, quota.Kinds, q)
		note(m.binQuotas, quota.Bins, q)
	}
}

func (m *model) classify() {
	var masks [][]bool
	for _, k := range m.Kinds {
		if k.Allowed != nil {
			masks = append(masks, k.Allowed)
		}
		for _, need := range k.Needs {
			if need.Met != nil {
				masks = append(masks, need.Met)
			}
		}
	}
	var key []byte
	seen := map[string]int{}
	for b, bin := range m.Bins {
		key = appendList(appendList(appendList(key[:0], m.room[b]), bin.Paid), m.binQuotas[b])
		key = append(key, bit(bin.Open))
		for _, mask := range masks {
			key = append(key, bit(mask[b]))
		}
		c, known := seen[string(key)]
		if !known {
			c, seen[string(key)] = len(m.classes), len(m.classes)
			m.classes = append(m.classes, nil)
		}
		m.classes[c] = append(m.classes[c], b)
	}
}

func (m *model) weigh() {
	largest := make([]int64, m.dims)
	for _, room := range m.room {
		for d, v := range room {
			largest[d] = max(largest[d], v, 1)
		}
	}
	m.bulk = make([]float64, len(m.Kinds))
	for k, size := range m.size {
		m.bulk[k] = 1e-6
		for d, v := range size {
			m.bulk[k] += float64(v) / float64(largest[d]) / float64(m.dims)
		}
	}
}

func (m *model) allowed(k, b int) bool {
	return m.Kinds[k].Allowed == nil || m.Kinds[k].Allowed[b]
}

// limits is whether quota q covers bin b.
func (m *model) limits(q, b int) bool {
	_, found := slices.BinarySearch(m.binQuotas[b], q)
	return found
}

func appendList[T int | int64](key []byte, list []T) []byte {
	key = binary.AppendVarint(key, int64(len(list)))
	for _, v := range list {
		key = binary.AppendVarint(key, int64(v))
	}
	return key
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func grid[T any](rows, columns int) [][]T {
	cells, g := make([]T, rows*columns), make([][]T, rows)
	for i := range g {
		g[i] = cells[i*columns : (i+1)*columns : (i+1)*columns]
	}
	return g
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
