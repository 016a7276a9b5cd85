package portal

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"vclab/internal/reconcile"
)

// sketch is a Board being drawn.
type sketch struct {
	*Board
	in        reconcile.Input
	prospects reconcile.Prospects
	records   map[reconcile.Target]*reconcile.Pod
	machines  map[reconcile.Target]*reconcile.MachineStatus
	holds     map[reconcile.Target][]reconcile.Hold
	places    map[reconcile.Target]*Place
}

// draw makes the Board that follows another, from what the portal knows.
func (p *Portal) draw(last *Board, k knowledge) *Board {
	in := k.input(p.Controller.Now())
	s := &sketch{
		Board: &Board{
			At: in.Now, Site: in.Site, Zone: in.Site.Zone(), Faults: k.faults, Week: k.week, Stale: make(chan struct{}),
			labs: map[string]*Lab{}, pods: map[reconcile.Target]*Pod{}, seats: map[string][]*Pod{},
		},
		in: in, prospects: reconcile.NewProspects(in), records: map[reconcile.Target]*reconcile.Pod{},
		machines: map[reconcile.Target]*reconcile.MachineStatus{}, holds: map[reconcile.Target][]reconcile.Hold{}, places: map[reconcile.Target]*Place{},
	}
	s.gather(k)
	outlooks := map[string]reconcile.Outlook{}
	for _, o := range s.prospects.Outlooks() {
		outlooks[o.Lab] = o
	}
	for i := range in.Labs {
		spec, o := &in.Labs[i].Lab, outlooks[in.Labs[i].Name]
		if len(spec.Seats) == 0 {
			continue
		}
		l := &Lab{Name: spec.Name, Always: spec.Timetable == nil && !spec.OnRequest, Disposable: spec.Disposable, Limits: spec.Limits(), Staff: spec.Staff, spec: spec, outlook: o}
		if !o.Closes.IsZero() {
			l.Session = &Session{o.Session.Start, o.Session.End, o.Open(in.Now)}
		}
		for _, seat := range spec.Seats {
			t := reconcile.Target{Lab: l.Name, Seat: seat}
			pod := s.pod(t, spec.Members(seat))
			pod.Refused = k.refused[t]
			s.add(l, same(last.pods[t], pod))
		}
		slices.SortFunc(l.Pods, func(a, b *Pod) int { return a.Target().Compare(b.Target()) })
		l = same(last.labs[l.Name], l)
		s.Labs, s.labs[l.Name] = append(s.Labs, l), l
	}
	p.drawHosts(s, k)
	return s.Board
}

// same keeps the old pointer if nothing has changed, which is how a viewer tells.
func same[T Pod | Lab](old, now *T) *T {
	if old != nil && reflect.DeepEqual(old, now) {
		return old
	}
	return now
}

func (s *sketch) gather(k knowledge) {
	machines, holds := s.prospects.Status()
	for i := range machines {
		s.machines[machines[i].Target] = &machines[i]
	}
	for i := range s.in.Pods {
		s.records[s.in.Pods[i].Target()] = &s.in.Pods[i]
	}
	s.Problems = holds
	for _, h := range k.holds {
		switch seat := (reconcile.Target{Lab: h.Target.Lab, Seat: h.Target.Seat}); {
		case h.Queued:
		case seat.Seat != "":
			s.holds[seat] = append(s.holds[seat], h)
		case !slices.ContainsFunc(holds, func(o reconcile.Hold) bool { return o.Target == h.Target && o.Host == h.Host }):
			s.Problems = append(s.Problems, h)
		}
	}
	for i, estimate := range s.prospects.Estimates(k.queue) {
		s.Queue = append(s.Queue, Place{k.queue[i], estimate})
	}
	for i := range s.Queue {
		s.places[s.Queue[i].Target] = &s.Queue[i]
	}
}

func (s *sketch) add(l *Lab, pod *Pod) {
	l.Pods, s.pods[pod.Target()] = append(l.Pods, pod), pod
	if pod.State == reconcile.StateReady {
		l.Ready++
	}
	for _, id := range pod.Members {
		s.seats[id] = append(s.seats[id], pod)
	}
}

// fromReady orders states by how much they keep a student from working.
var fromReady = []reconcile.State{
	reconcile.StateReady, reconcile.StateSaved, reconcile.StateStopped, reconcile.StateBooting, reconcile.StatePending, reconcile.StateMoving,
	reconcile.StatePaused, reconcile.StateStuck, reconcile.StateMissing, reconcile.StateUnknown,
}

func (s *sketch) pod(t reconcile.Target, members []string) *Pod {
	pod := &Pod{Lab: t.Lab, Seat: t.Seat, Members: members, Machines: []Machine{}, State: reconcile.StatePending, Problems: s.holds[t], Place: s.places[t]}
	record := s.records[t]
	if record == nil || !record.Live() {
		return pod
	}
	pod.Host, pod.Loan, pod.Until, pod.Credentials = record.Host, record.Loan, s.prospects.Until(record), Credentials{record.User, record.Password}
	pod.State = reconcile.StateReady
	resets := map[time.Time]bool{}
	for i := range record.Machines {
		m := &record.Machines[i]
		status, live := s.machines[record.TargetOf(m)]
		if !live {
			continue
		}
		pod.Machines = append(pod.Machines, Machine{m.Name, m.Hostname, status.State, status.Detail, status.Address, m.UUID, s.prospects.Run(record, m)})
		if slices.Index(fromReady, status.State) > slices.Index(fromReady, pod.State) {
			pod.State = status.State
		}
		for _, at := range m.Resets {
			if s.At.Sub(at) < 24*time.Hour {
				resets[at] = true
			}
		}
	}
	pod.Resets = len(resets)
	for _, i := range s.prospects.Requests(record) {
		if i.Wish == reconcile.WishBook {
			pod.Bookings = append(pod.Bookings, Booking{i.ID, i.From, i.Until, i.By})
		} else if i.Wish.Power() || i.Wish.Swaps() || i.Wish == reconcile.WishExtend {
			pod.Doing, pod.swapping = i.Wish, pod.swapping || i.Wish.Swaps()
		}
	}
	slices.SortFunc(pod.Bookings, func(a, b Booking) int { return a.From.Compare(b.From) })
	pod.Locked = s.prospects.Locked(record)
	pod.lastReset, pod.imposed = lastReset(record)
	pod.Undoable = len(pod.lastReset) > 0
	return pod
}

// lastReset names the machines whose disks were the last of a pod's to be replaced, if that was by a reset.
// What staff have imported or restored is not for a student to take back.
func lastReset(record *reconcile.Pod) (names []string, imposed bool) {
	var last time.Time
	for i := range record.Machines {
		m := &record.Machines[i]
		replaced := m.Replaced()
		if !m.Live() || len(replaced) == 0 || replaced[0].Retired.Before(last) {
			continue
		}
		if replaced[0].Retired.After(last) {
			last, names = replaced[0].Retired, nil
		}
		if replaced[0].Discarded == reconcile.WishReset {
			names, imposed = append(names, m.Name), replaced[0].Imposed
		}
	}
	return names, imposed
}

func (p *Portal) drawHosts(s *sketch, k knowledge) {
	pods, running := map[string]int{}, map[string]int{}
	for _, pod := range s.pods {
		pods[pod.Host]++
		for _, m := range pod.Machines {
			if m.Run != 0 {
				running[pod.Host]++
			}
		}
	}
	for _, spec := range s.Site.Hosts {
		seen, use := s.in.Seen[spec.Name], k.usages[spec.Name]
		h := Host{
			Name: spec.Name, State: "up", Problem: cmp.Or(seen.Problem, use.Problem), Pods: pods[spec.Name], Running: running[spec.Name],
			Capacity: use.Capacity, Promised: use.Promised.Add(use.Foreign), Config: p.Controller.Config(s.Site, spec),
		}
		switch {
		case s.in.HostWish(h.Name, reconcile.WishDead).ID != 0:
			h.State = "dead"
		case seen.Sleep != "":
			h.State = "asleep"
		case !seen.Answered:
			h.State = "silent"
		case s.in.HostWish(h.Name, reconcile.WishDrain).ID != 0:
			h.State = "drained"
		}
		s.Hosts = append(s.Hosts, h)
	}
}
