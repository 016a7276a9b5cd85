package sim

const none = -1

// slot is room for one job.
type slot struct {
	speed float64
	// last is the job that it holds or last held, and sibling that job's next slot.
	last, sibling int
	free          bool
	// prev and next link the free slots, the longest idle first.
	prev, next int
}

// slots is the slots, and after them the head of the ring of those that are free.
type slots struct {
	all     []slot
	unequal bool
}

func newSlots(c Config) slots {
	n := c.slots()
	s := slots{all: make([]slot, n+1), unequal: len(c.Speeds) > 0}
	s.all[n] = slot{prev: n, next: n}
	for i := range n {
		s.all[i] = slot{speed: 1, last: none, sibling: none}
		if s.unequal {
			s.all[i].speed = c.Speeds[i]
		}
		s.release(i)
	}
	return s
}

// release frees a slot and its siblings.
func (s slots) release(first int) {
	head := len(s.all) - 1
	for i := first; i != none; i = s.all[i].sibling {
		tail := s.all[head].prev
		s.all[i].free, s.all[i].prev, s.all[i].next = true, tail, head
		s.all[tail].next, s.all[head].prev = i, i
	}
}

// take gives slot i to a job whose slots so far begin at sibling, and reports whether that is a switch.
func (s slots) take(i, job, sibling int) bool {
	it := &s.all[i]
	s.all[it.prev].next, s.all[it.next].prev = it.next, it.prev
	switched := it.last != none && it.last != job
	it.free, it.last, it.sibling = false, job, sibling
	return switched
}

// reclaim gives a job back the slots of its last turn that nobody has used since.
func (s slots) reclaim(job, was int) (first, count int) {
	first = none
	for i := was; i != none && s.all[i].free && s.all[i].last == job; count++ {
		next := s.all[i].sibling
		s.take(i, job, first)
		first, i = i, next
	}
	return first, count
}

// best returns the fastest free slot, and of those the one idle longest.
func (s slots) best() int {
	head := len(s.all) - 1
	best := s.all[head].next
	for i := best; s.unequal && i != head; i = s.all[i].next {
		if s.all[i].speed > s.all[best].speed {
			best = i
		}
	}
	return best
}
