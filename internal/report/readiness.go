package report

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

// Readiness divides seats by when their pods were ready.
type Readiness struct {
	Seats int `json:"seats"`
	// Ready were so at the bell, Late before the session's end, and Missed not at all.
	Ready    int      `json:"ready"`
	Late     int      `json:"late"`
	Missed   int      `json:"missed"`
	Lateness *Figures `json:"lateness"`
}

// never stands for the time of what has not happened, so that it sorts last.
const never = math.MaxInt64

func nanos(t time.Time) int64 {
	if t.IsZero() {
		return never
	}
	return t.UnixNano()
}

// stretch is a time for which all the machines of a pod were ready.
type stretch struct {
	from, to int64
	weight   float64
}

// uptime returns a pod's stretches in order, whatever its machines were started for.
func uptime(boots []*Boot) []stretch {
	type change struct {
		at   int64
		by   int // to the number of machines that are ready; 0 for a dispatch
		boot *Boot
	}
	changes := make([]change, 0, 3*len(boots))
	for _, b := range boots {
		changes = append(changes, change{nanos(b.Dispatched), 0, b})
		if ready, released := nanos(b.Ready), nanos(b.Released); ready < released {
			changes = append(changes, change{ready, 1, b}, change{released, -1, b})
		}
	}
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.by, b.by), cmp.Compare(a.boot.Machines, b.boot.Machines))
	})
	var up []stretch
	var ready []*Boot
	needed, open := 0, false
	for i, c := range changes {
		switch c.by {
		case 0:
			needed = max(c.boot.Machines, 1)
		case 1:
			ready = append(ready, c.boot)
		default:
			ready = slices.DeleteFunc(ready, func(b *Boot) bool { return b == c.boot })
		}
		if i+1 < len(changes) && changes[i+1].at == c.at {
			continue // only the state after all that happened at one moment counts
		}
		whole := len(ready) > 0 && len(ready) >= needed
		if whole && !open {
			up = append(up, stretch{from: c.at, weight: weight(ready)})
		} else if open && !whole {
			up[len(up)-1].to = c.at
		}
		open = whole
	}
	return up
}

// roll is a lab's bells, with who was ready for each.
type roll struct {
	bells []Bell
	// ends[i] is the latest end of bells[:i+1]. Sessions may overlap, so their own are not in order.
	ends  []int64
	ready []int
	late  []sample
}

func newRoll(bells []Bell) *roll {
	slices.SortFunc(bells, func(a, b Bell) int { return a.Start.Compare(b.Start) })
	r := &roll{bells: bells, ready: make([]int, len(bells)), late: make([]sample, len(bells))}
	latest := int64(math.MinInt64)
	for _, b := range bells {
		latest = max(latest, b.End.UnixNano())
		r.ends = append(r.ends, latest)
	}
	return r
}

// call counts one pod at each session, by the first of its stretches that meets it.
func (r *roll) call(up []stretch) {
	i := 0
	for _, s := range up {
		i = max(i, sort.Search(len(r.ends), func(j int) bool { return r.ends[j] > s.from }))
		for ; i < len(r.bells) && r.bells[i].Start.UnixNano() < s.to; i++ {
			switch bell := r.bells[i].Start.UnixNano(); {
			case s.from <= bell:
				r.ready[i]++
			case s.from < r.bells[i].End.UnixNano():
				r.late[i].add(s.from-bell, s.weight)
			}
		}
	}
}

func (r *roll) at(i int) Readiness {
	ready, late := r.ready[i], len(r.late[i].lengths)
	// A seat that was added during the session was not there to be counted at the bell.
	seats := max(r.bells[i].Seats, ready+late)
	return Readiness{seats, ready, late, seats - ready - late, r.late[i].figures()}
}

func (r *roll) total() Readiness {
	var sum Readiness
	var late sample
	for i := range r.bells {
		sum.add(r.at(i))
		late.lengths, late.weights = append(late.lengths, r.late[i].lengths...), append(late.weights, r.late[i].weights...)
	}
	sum.Lateness = late.figures()
	return sum
}

func (r *Readiness) add(o Readiness) {
	r.Seats, r.Ready, r.Late, r.Missed = r.Seats+o.Seats, r.Ready+o.Ready, r.Late+o.Late, r.Missed+o.Missed
}
