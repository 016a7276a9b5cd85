// Package capacity answers what-if questions about a site. Each answer comes from
// changing the reconciler's input and asking the placer that apply uses. It is pure.
package capacity

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"vclab/internal/reconcile"
)

// trial is what apply would make of an input.
type trial struct {
	reconcile.Fitting
	// seats counts all labs' seats, and out are those that would have no pod.
	seats int
	out   []reconcile.Target
}

func try(in reconcile.Input) trial {
	t := trial{Fitting: reconcile.Fit(in), out: []reconcile.Target{}}
	has := map[reconcile.Target]bool{}
	for _, pods := range [][]reconcile.Pod{in.Pods, t.Placed} {
		for i := range pods {
			has[pods[i].Target()] = true
		}
	}
	refused := map[reconcile.Target]bool{}
	for _, h := range t.Unplaced {
		refused[h.Target] = true
	}
	for i := range in.Labs {
		l := &in.Labs[i]
		t.seats += len(l.Seats)
		for _, name := range l.Seats {
			seat := reconcile.Target{Lab: l.Name, Seat: name}
			// A seat that is being renamed has its pod under the old name.
			renamed := l.RenamedFrom != "" || len(l.RenamedSeats) > 0
			if refused[seat] || !has[seat] && !renamed {
				t.out = append(t.out, seat)
			}
		}
	}
	return t
}

// outOf counts a lab's seats that would have no pod.
func (t trial) outOf(lab string) (n int) {
	for _, seat := range t.out {
		if seat.Lab == lab {
			n++
		}
	}
	return n
}

// noWorseThan is whether what was added to base costs nobody their room.
func (t trial) noWorseThan(base trial) bool {
	was := map[string]int{}
	for _, seat := range base.out {
		was[seat.Lab]++
	}
	for _, seat := range t.out {
		if was[seat.Lab]--; was[seat.Lab] < 0 {
			return false
		}
	}
	return len(t.Shortfalls) <= len(base.Shortfalls)
}

// holds are the reasons for all that would be left undone. It is never nil.
func (t trial) holds() []reconcile.Hold {
	return append(append([]reconcile.Hold{}, t.Unplaced...), t.Shortfalls...)
}

// withLab returns the input with a lab added, or put in place of its namesake.
func withLab(in reconcile.Input, l reconcile.Lab) reconcile.Input {
	// The order of labs bears on placement, and apply has them by name.
	at, found := slices.BinarySearchFunc(in.Labs, l.Name, func(o reconcile.Lab, name string) int { return strings.Compare(o.Name, name) })
	if in.Labs = slices.Clone(in.Labs); found {
		in.Labs[at] = l
	} else {
		in.Labs = slices.Insert(in.Labs, at, l)
	}
	return in
}

// inParallel calls f for 0 to n-1 on all processors, since every trial may run the optimiser.
func inParallel(n int, f func(i int)) {
	turns := make(chan struct{}, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for i := range n {
		turns <- struct{}{}
		wg.Go(func() {
			f(i)
			<-turns
		})
	}
	wg.Wait()
}
