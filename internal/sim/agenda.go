package sim

import "time"

// event is the end of a running job, or of its slice.
type event struct {
	at, began time.Duration
	job       int
	done      bool
}

// before puts the ends of jobs first, as they free room, and then the slices of those that have run longest.
func (a event) before(b event) bool {
	switch {
	case a.at != b.at:
		return a.at < b.at
	case a.done != b.done:
		return a.done
	case a.began != b.began:
		return a.began < b.began
	}
	return a.job < b.job
}

// agenda is a heap with the next event first. container/heap would allocate for each.
type agenda []event

func (a *agenda) push(e event) {
	*a = append(*a, e)
	for h, i := *a, len(*a)-1; i > 0 && e.before(h[(i-1)/2]); i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], e
	}
}

func (a *agenda) pop() event {
	h, n := *a, len(*a)-1
	first := h[0]
	h[0], *a = h[n], h[:n]
	for i, child := 0, 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(h[i]) {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	return first
}
