package sched

import (
	"slices"
	"time"
)

// item carries its keys, so that ordering a long queue seldom has to visit the jobs.
type item struct {
	rank, since time.Duration
	tie         int
	*entry
}

func (a *item) before(b *item) bool {
	switch {
	case a.rank != b.rank:
		return a.rank < b.rank
	case a.since != b.since:
		return a.since < b.since
	}
	return a.tie < b.tie
}

// heap has the least item first. With four children to a node it is shallow, which spares the cache.
type heap []item

const fanOut = 4

func (h *heap) push(it item) {
	*h = append(*h, it)
	s, i := *h, len(*h)-1
	for ; i > 0 && it.before(&s[(i-1)/fanOut]); i = (i - 1) / fanOut {
		s[i] = s[(i-1)/fanOut]
	}
	s[i] = it
}

func (h *heap) pop() {
	s, n := *h, len(*h)-1
	last := s[n]
	s[n], *h = item{}, s[:n]
	if n > 0 {
		h.sink(0, last)
	}
}

func (h *heap) sink(i int, it item) {
	s := *h
	for first := i*fanOut + 1; first < len(s); first = i*fanOut + 1 {
		least := first
		for c := first + 1; c < min(first+fanOut, len(s)); c++ {
			if s[c].before(&s[least]) {
				least = c
			}
		}
		if !s[least].before(&it) {
			break
		}
		s[i], i = s[least], least
	}
	s[i] = it
}

// sweep drops the jobs that have left.
func (h *heap) sweep() {
	*h = slices.DeleteFunc(*h, func(it item) bool { return it.state == left })
	for i := len(*h) - 1; i >= 0; i-- {
		h.sink(i, (*h)[i])
	}
}

// line is a priority queue of waiting jobs. One that stops waiting is dropped when it reaches the front.
type line struct {
	// Most jobs join in order, and those need no heap.
	sorted []item
	// gone is how many of sorted have been dropped.
	gone int
	rest heap
	// aside holds those that were passed over, until restore.
	aside []item
}

func (l *line) push(it item) {
	if 2*l.gone >= len(l.sorted) {
		l.sorted, l.gone = slices.Delete(l.sorted, 0, l.gone), 0
	}
	if n := len(l.sorted); n == 0 || !it.before(&l.sorted[n-1]) {
		l.sorted = append(l.sorted, it)
		return
	}
	l.rest.push(it)
}

// front returns the first job that waits and was not passed over. Its entry is nil if there is none.
func (l *line) front() item {
	for len(l.sorted) > l.gone || len(l.rest) > 0 {
		var it item
		inOrder := len(l.rest) == 0 || len(l.sorted) > l.gone && l.sorted[l.gone].before(&l.rest[0])
		if inOrder {
			it = l.sorted[l.gone]
		} else {
			it = l.rest[0]
		}
		switch it.state {
		case waiting:
			return it
		case passed:
			l.aside = append(l.aside, it)
		}
		if inOrder {
			l.sorted[l.gone], l.gone = item{}, l.gone+1
		} else {
			l.rest.pop()
		}
	}
	return item{}
}

func (l *line) restore() {
	for _, it := range l.aside {
		l.rest.push(it)
	}
	l.aside = l.aside[:0]
}

// median follows the median of the work left, as jobs come and go.
type median struct {
	// halves are the lower, with ranks negated so that its greatest is first, and the upper.
	halves [2]heap
	count  [2]int
}

func (m *median) add(e *entry) {
	half := 0
	if m.count[0] > 0 && e.Left > m.top(0).Left {
		half = 1
	}
	m.put(e, half)
	m.balance()
}

// remove takes out a job whose state is already left.
func (m *median) remove(e *entry) {
	m.count[e.half]--
	if len(m.halves[e.half]) > 2*m.count[e.half]+16 {
		m.halves[e.half].sweep()
	}
	m.balance()
}

func (m *median) put(e *entry, half int) {
	e.half = uint8(half)
	m.count[half]++
	m.halves[half].push(item{rank: e.Left * time.Duration(2*half-1), entry: e})
}

func (m *median) top(half int) *entry {
	for m.halves[half][0].state == left {
		m.halves[half].pop()
	}
	return m.halves[half][0].entry
}

// balance leaves the lower half with as many as the upper, or one more.
func (m *median) balance() {
	from := 0
	switch m.count[0] - m.count[1] {
	case 0, 1:
		return
	case -1:
		from = 1
	}
	e := m.top(from)
	m.halves[from].pop()
	m.count[from]--
	m.put(e, 1-from)
}

func (m *median) value() (d time.Duration, known bool) {
	if m.count[0] == 0 {
		return 0, false
	}
	d = m.top(0).Left
	if m.count[0] == m.count[1] {
		d += (m.top(1).Left - d) / 2
	}
	return d, true
}
