package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"vclab/internal/reconcile"
	"vclab/sched"
)

// Sharing is how batch pods and requests shared the room that they were after.
type Sharing struct {
	// Switching is the sum over Hosts, and nil if no batch pod ran.
	*Switching
	Hosts []HostSwitching `json:"hosts,omitempty"`
	// Seats is how many wanted room, and Waiting how many of them have yet to get it.
	Seats   int `json:"seats"`
	Waiting int `json:"still_waiting"`
	// Satisfied is time held over time held and waited, weighted by size.
	Satisfied float64 `json:"satisfied_demand"`
	// Fairness is the coefficient of variation of what each seat got of its demand, and nil for one seat.
	Fairness *float64 `json:"fairness"`
}

// Switching is what time-slicing cost.
type Switching struct {
	// Switches counts the turns that ended with somebody waiting.
	Switches int      `json:"switches"`
	Cost     *Figures `json:"switch_cost"`
	// Work and Overhead are the pods' seconds of running, and of being switched in and out.
	Work       float64 `json:"work_s"`
	Overhead   float64 `json:"switching_s"`
	Efficiency float64 `json:"efficiency"`
}

// HostSwitching is one host's part.
type HostSwitching struct {
	Name string `json:"host"`
	Switching
}

// switching is nil if the turns took none of the period.
func switching(turns []*Turn, p Period) *Switching {
	var s Switching
	var costs sample
	for _, t := range turns {
		s.Work += p.overlap(nanos(t.Began), nanos(t.Ended)).Seconds()
		s.Overhead += p.overlap(nanos(t.Granted), t.waitEnded()).Seconds()
		if !t.Vacated.IsZero() {
			s.Overhead += p.overlap(nanos(t.Ended), nanos(t.Vacated)).Seconds()
		}
		if !p.Holds(t.Ended) {
			continue
		}
		if t.Yielded {
			s.Switches++
		}
		if cost := t.Cost(); cost > 0 {
			costs.add(int64(cost), t.Share+t.Scarcity)
		}
	}
	if s.Work == 0 {
		return nil
	}
	s.Cost, s.Efficiency = costs.figures(), millionths(s.Work/(s.Work+s.Overhead))
	s.Work, s.Overhead = millionths(s.Work), millionths(s.Overhead)
	return &s
}

// demand is what one seat wanted, and what it got.
type demand struct {
	lab          string
	held, waited time.Duration
	// size is 0 for a pod that has never run.
	size float64
}

type demands map[string]*demand

func (d demands) add(pod, lab string, size float64, waited, held time.Duration) {
	if waited+held == 0 {
		return
	}
	if d[pod] == nil {
		d[pod] = &demand{lab: lab}
	}
	d[pod].held += held
	d[pod].waited += waited
	d[pod].size = max(d[pod].size, size)
}

// sharing is nil if nobody wanted room in the period.
func sharing(h History, requests []request, s Scope) *Sharing {
	var sh Sharing
	var all []*Turn
	hosts, seats := map[string][]*Turn{}, demands{}
	for i := range h.Turns {
		if t := &h.Turns[i]; s.covers(t.Lab) {
			all, hosts[t.Host] = append(all, t), append(hosts[t.Host], t)
			seats.add(t.Pod, t.Lab, t.Share, s.overlap(nanos(t.Queued), t.waitEnded()), s.overlap(nanos(t.Began), nanos(t.Ended)))
		}
	}
	for _, r := range requests {
		seats.add(r.pod, r.lab, r.share, s.overlap(r.arrived, r.dispatched), s.overlap(r.dispatched, r.released))
	}
	for _, w := range h.Waits {
		if waited := s.overlap(nanos(w.Since), never); s.covers(w.Lab) && waited > 0 {
			seats.add(w.Pod, w.Lab, w.Share, waited, 0)
			sh.Waiting++
		}
	}
	if len(seats) == 0 {
		return nil
	}
	sh.Switching = switching(all, s.Period)
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		if one := switching(hosts[name], s.Period); one != nil {
			sh.Hosts = append(sh.Hosts, HostSwitching{name, *one})
		}
	}
	sh.Seats = len(seats)
	sh.Satisfied, sh.Fairness = seats.judge()
	return &sh
}

func (d demands) judge() (satisfied float64, fairness *float64) {
	// A pod that has never run is taken to be like the largest of its lab, or else of all.
	sizes, largest := map[string]float64{}, 0.0
	for _, seat := range d {
		sizes[seat.lab], largest = max(sizes[seat.lab], seat.size), max(largest, seat.size)
	}
	var held, wanted float64
	var got []float64
	for _, pod := range slices.Sorted(maps.Keys(d)) {
		seat := d[pod]
		size, whole := cmp.Or(seat.size, sizes[seat.lab], largest, 1), float64(seat.held+seat.waited)
		held, wanted, got = held+size*float64(seat.held), wanted+size*whole, append(got, float64(seat.held)/whole)
	}
	if len(got) > 1 && held > 0 {
		fairness = new(millionths(sched.Variation(got)))
	}
	return millionths(held / wanted), fairness
}

// batchRuns has a run for each of a lab's jobs, those that have yet to have a turn included.
func batchRuns(turns []*Turn, waits []Wait) (all []run) {
	for _, j := range jobsOf(turns) {
		all = append(all, j.run())
	}
	for _, w := range waits {
		if w.Cause == reconcile.Batch && w.Since.Equal(w.Arrived) {
			all = append(all, run{cause: reconcile.Batch, arrived: nanos(w.Arrived), ready: never})
		}
	}
	return all
}
