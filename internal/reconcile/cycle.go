package reconcile

import (
	"cmp"
	"slices"
	"time"

	"vclab/inventory"
	"vclab/placement"
	"vclab/sched"
)

// Cost is what it has taken a host to get a lab's machines ready.
type Cost struct {
	Lab     string `json:"lab"`
	Resumed bool   `json:"resumed"`
	sched.Cost
}

// Learn takes in the times of machines that the host got ready together.
func (h *HostRecord) Learn(lab string, resumed bool, spans []sched.Span) {
	h.Costs = slices.Clone(h.Costs)
	i := slices.IndexFunc(h.Costs, func(c Cost) bool { return c.Lab == lab && c.Resumed == resumed })
	if i < 0 {
		i, h.Costs = len(h.Costs), append(h.Costs, Cost{Lab: lab, Resumed: resumed})
	}
	h.Costs[i].Cost = h.Costs[i].Blend(sched.Measure(spans))
}

// cost falls back from a resumption to a boot, which is slower, and from that to a guess.
func (h *HostRecord) cost(lab string, resumed bool) sched.Cost {
	found := sched.Unmeasured
	if h == nil {
		return found
	}
	for _, c := range h.Costs {
		switch {
		case c.Lab == lab && c.Resumed == resumed:
			return c.Cost
		case c.Lab == lab && !c.Resumed:
			found = c.Cost
		}
	}
	return found
}

// cycle is a timetabled lab's Cycle, as it stands now.
type cycle struct {
	sched.Cycle
	open []sched.Session
	// next is the first session whose bell has yet to ring, if there is one.
	next sched.Session
}

// rivalry is how close, in seconds, two labs' bells must be for their warm-ups to compete for a host.
const rivalry = 15 * 60

// cycle returns nil for a lab without a timetable.
func (v *view) cycle(lab string) *cycle {
	if v.cycles == nil {
		v.cycles = v.makeCycles()
	}
	return v.cycles[lab]
}

func (v *view) makeCycles() map[string]*cycle {
	cycles := map[string]*cycle{}
	for i := range v.Labs {
		if l := &v.Labs[i]; l.Timetable != nil {
			c := &cycle{Cycle: sched.Cycle{Sessions: l.Timetable.Sessions, Linger: l.Timetable.Linger}}
			c.next, _ = c.Next(v.Now)
			cycles[l.Name] = c
		}
	}
	interval := v.Site.ApplyEvery
	if interval == 0 {
		interval = sched.Interval(v.Runs)
	}
	work := v.warmUpWork(cycles)
	for name, c := range cycles {
		c.Lead = sched.Lead(interval, work[name])
		if fixed := v.labs[name].Timetable.WarmUp; fixed != nil {
			c.Lead = *fixed
		}
		c.open = c.Open(v.Now)
	}
	return cycles
}

// warmUpWork returns how long each lab's slowest host should take over its next
// session, and over the other labs' that begin at about the same time.
func (v *view) warmUpWork(cycles map[string]*cycle) map[string]time.Duration {
	type load struct{ total, longest time.Duration }
	loads := map[string]map[string]load{} // by host, then lab
	for i := range v.Pods {
		p := &v.Pods[i]
		for j := range p.Machines {
			m := &p.Machines[j]
			if cycles[p.Lab] == nil || !m.Live() {
				continue
			}
			if loads[p.Host] == nil {
				loads[p.Host] = map[string]load{}
			}
			resumes := m.Primed && !v.labs[p.Lab].ShutDown && !p.Disposable && m.Boot.Halted.IsZero()
			cost, l := v.hosts[p.Host].record.cost(p.Lab, resumes), loads[p.Host][p.Lab]
			loads[p.Host][p.Lab] = load{l.total + cost.Each, max(l.longest, cost.Longest)}
		}
	}
	v.expectNewcomers(cycles, func(host, lab string, machines float64) {
		if loads[host] == nil {
			loads[host] = map[string]load{}
		}
		cost, l := v.hosts[host].record.cost(lab, false), loads[host][lab]
		loads[host][lab] = load{l.total + time.Duration(machines*float64(cost.Each)), max(l.longest, cost.Longest)}
	})
	work := map[string]time.Duration{}
	for host, labs := range loads {
		byBell := map[int64]time.Duration{}
		for name, l := range labs {
			byBell[cycles[name].next.Start.Unix()] += l.total
		}
		around := map[int64]time.Duration{}
		for bell := range byBell {
			for other, total := range byBell {
				if other >= bell-rivalry && other <= bell+rivalry {
					around[bell] += total
				}
			}
		}
		for name, own := range labs {
			work[name] = max(work[name], v.clearing(host)+own.longest+around[cycles[name].next.Start.Unix()])
		}
	}
	return work
}

// expectNewcomers guesses how many machines that have yet to be placed each host
// will get, so that a lab is placed with about the warm-up that it will then need.
func (v *view) expectNewcomers(cycles map[string]*cycle, expect func(host, lab string, machines float64)) {
	for name := range cycles {
		l, missing, placed := v.labs[name], 0.0, map[string]float64{}
		for _, seat := range l.Seats {
			if p := v.pods[Target{Lab: name, Seat: seat}]; p == nil {
				missing++
			} else {
				placed[p.Host]++
			}
		}
		even := placement.Strategy(l.Placement).Spreads() && len(l.Pin)+len(l.Require)+len(l.With)+len(l.Apart) == 0
		for i := 0; missing > 0 && i < len(v.Site.Hosts); i++ {
			h, pods := v.Site.Hosts[i], missing/float64(len(v.Site.Hosts))
			if survey := v.Surveys[h.Name]; !even && survey.Facts != nil {
				pods = min(missing, max(l.podsIn(h.Limits.Usable(survey))-placed[h.Name], 0))
			}
			expect(h.Name, name, pods*float64(len(l.Machines)))
		}
	}
}

// podsIn returns the most of the lab's pods that could run in that much room.
func (l *Lab) podsIn(room inventory.Resources) float64 {
	var pod inventory.Resources
	for _, m := range l.Machines {
		pod = pod.Add(inventory.Resources{CPUs: m.CPUs, Memory: m.Memory})
	}
	return float64(min(room.CPUs/max(pod.CPUs, 1), int64(room.Memory/max(pod.Memory, 1)), int64(cmp.Or(l.MaxPerHost, len(l.Seats)))))
}

// session returns the latest session that a machine should be running for, and
// when the last such one closes. One that it was started for stays open, even if
// new measurements have since shortened the lead.
func (c *cycle) session(now, startedFor time.Time) (latest sched.Session, closes time.Time) {
	open := c.open
	if s, ok := c.At(startedFor); ok && c.Closes(s).After(now) {
		open = append(slices.Clip(open), s)
	}
	for _, s := range open {
		if s.Start.After(latest.Start) {
			latest = s
		}
		closes = later(closes, c.Closes(s))
	}
	return latest, closes
}

// inSession is whether a bell has rung whose session has not closed.
func (v *view) inSession(lab string) bool {
	c := v.cycle(lab)
	return c != nil && slices.ContainsFunc(c.open, func(s sched.Session) bool { return !s.Start.After(v.Now) })
}

// opensBy is whether a session of the lab is open, or opens before a time.
func (v *view) opensBy(lab string, t time.Time) bool {
	c := v.cycle(lab)
	return c != nil && (len(c.open) > 0 || !c.next.Start.IsZero() && c.Opens(c.next).Before(t))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (c *cycle) resumes(now time.Time) time.Time {
	if len(c.open) == 0 {
		return c.Opens(c.next)
	}
	// The session meant is the one under way, or else the one about to begin.
	meant := c.open[0]
	for _, s := range c.open {
		if !s.Start.After(now) {
			meant = s
		}
	}
	switch next, ok := c.Next(meant.Start); {
	case !ok || c.Opens(next).After(c.Closes(meant)):
		return c.Closes(meant)
	case c.Opens(next).After(now):
		return c.Opens(next)
	default:
		return next.Start
	}
}

// Outlook is where a timetabled lab stands in its cycle.
type Outlook struct {
	Lab string `json:"lab"`
	// Session is the one that is open, or else the next. It is zero once the term is over.
	Session sched.Session `json:"session,omitzero"`
	// Opens and Closes bound the time for which the pods run for it.
	Opens  time.Time `json:"warm_up,omitzero"`
	Closes time.Time `json:"linger_until,omitzero"`
	// Resumes is when a stop given now should lapse, so that it costs no later session anything.
	Resumes time.Time `json:"-"`
}

// Outlooks returns the Outlook of each timetabled lab in scope. It needs no word from the hosts.
func (pr Prospects) Outlooks() []Outlook {
	v := pr.v
	var all []Outlook
	for i := range v.Labs {
		name := v.Labs[i].Name
		c := v.cycle(name)
		if c == nil || !(Target{Lab: name}).In(v.Scope) {
			continue
		}
		o := Outlook{Lab: name}
		if o.Session, o.Closes = c.session(v.Now, time.Time{}); o.Closes.IsZero() && !c.next.Start.IsZero() {
			o.Session, o.Closes = c.next, c.Closes(c.next)
		}
		if !o.Closes.IsZero() {
			o.Opens, o.Resumes = c.Opens(o.Session), c.resumes(v.Now)
		}
		all = append(all, o)
	}
	return all
}
