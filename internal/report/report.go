// Package report turns the history of boots and bells into figures, and the
// figures into tables and a page. It is pure.
package report

import (
	"maps"
	"slices"
	"time"

	"vclab/internal/reconcile"
)

// Report is how a period went. Its times are in the site's zone.
type Report struct {
	Site string `json:"site"`
	Period
	Labs  []Lab  `json:"labs"`
	Hosts []Host `json:"hosts"`
	// Sharing is nil if no batch pod or request wanted room.
	Sharing *Sharing `json:"sharing,omitempty"`
	// Saved is nil if no host slept.
	Saved *Savings `json:"saved,omitempty"`
	// Only names the labs to which everything is limited, the hosts' use included.
	Only []string `json:"only,omitempty"`
}

// Lab is how one lab fared. Its Readiness is the sum over its sessions.
type Lab struct {
	Name string `json:"lab"`
	Readiness
	Sessions []Session `json:"sessions"`
	Starts   []Starts  `json:"starts"`
}

// Session is how one bell went. Its Times are of the pods that were started for it.
type Session struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Readiness
	Times
}

// Starts are the times of the pods that were started for one cause.
type Starts struct {
	Cause reconcile.Cause `json:"cause"`
	Times
}

// Scope is what to report on.
type Scope struct {
	Site string
	Zone *time.Location
	// Period must not reach into the future: what still runs is taken to run to its end.
	Period
	// Hosts are listed even if nothing ran on them.
	Hosts []string
	// IdleWatts has the draw of each host for which it is known.
	IdleWatts map[string]float64
	// Only, unless empty, has the only labs of interest.
	Only []string
}

func (s Scope) covers(lab string) bool { return len(s.Only) == 0 || slices.Contains(s.Only, lab) }

// New works the report out.
func New(h History, s Scope) Report {
	s.Since, s.Until = s.Since.In(s.Zone), s.Until.In(s.Zone)
	labs, hosts := map[string]*labHistory{}, map[string][]*Boot{}
	lab := func(name string) *labHistory {
		if labs[name] == nil {
			labs[name] = &labHistory{pods: map[string][]*Boot{}}
		}
		return labs[name]
	}
	for _, name := range s.Hosts {
		hosts[name] = nil
	}
	for _, b := range h.Bells {
		if s.covers(b.Lab) && s.Holds(b.Start) {
			l := lab(b.Lab)
			l.bells = append(l.bells, b)
		}
	}
	for i := range h.Boots {
		if b := &h.Boots[i]; s.covers(b.Lab) {
			l := lab(b.Lab)
			l.pods[b.Pod] = append(l.pods[b.Pod], b)
			hosts[b.Host] = append(hosts[b.Host], b)
		}
	}
	for i := range h.Turns {
		if t := &h.Turns[i]; s.covers(t.Lab) {
			l := lab(t.Lab)
			l.turns = append(l.turns, t)
		}
	}
	for _, w := range h.Waits {
		if s.covers(w.Lab) {
			l := lab(w.Lab)
			l.waits = append(l.waits, w)
		}
	}
	r := Report{Site: s.Site, Period: s.Period, Labs: []Lab{}, Hosts: []Host{}, Sharing: sharing(h, s), Saved: savings(h.Sleeps, s), Only: s.Only}
	for _, name := range slices.Sorted(maps.Keys(labs)) {
		if l := labs[name].sum(name, s); len(l.Sessions)+len(l.Starts) > 0 {
			r.Labs = append(r.Labs, l)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		r.Hosts = append(r.Hosts, use(name, hosts[name], s.Period))
	}
	return r
}

type labHistory struct {
	bells []Bell
	pods  map[string][]*Boot
	turns []*Turn
	waits []Wait
}

func (h *labHistory) sum(name string, s Scope) Lab {
	roll := newRoll(h.bells)
	byCause, byBell := map[reconcile.Cause]*samples{}, map[int64]*samples{}
	for _, id := range slices.Sorted(maps.Keys(h.pods)) {
		up := uptime(h.pods[id])
		roll.call(up)
		for _, r := range runs(h.pods[id], up) {
			// A batch pod's boots are its slices; it is timed by the job.
			if !s.Holds(r.dated()) || r.cause == reconcile.Batch {
				continue
			}
			byCause[r.cause] = byCause[r.cause].with(r)
			if r.cause == reconcile.ForClass {
				byBell[r.bell.UnixNano()] = byBell[r.bell.UnixNano()].with(r)
			}
		}
	}
	for _, r := range batchRuns(h.turns, h.waits) {
		if s.Holds(r.dated()) {
			byCause[r.cause] = byCause[r.cause].with(r)
		}
	}
	l := Lab{Name: name, Readiness: roll.total(), Sessions: []Session{}, Starts: []Starts{}}
	for i, b := range roll.bells {
		l.Sessions = append(l.Sessions, Session{b.Start.In(s.Zone), b.End.In(s.Zone), roll.at(i), byBell[b.Start.UnixNano()].times()})
	}
	// Sessions sort last by name, and matter most.
	for _, cause := range slices.Backward(slices.Sorted(maps.Keys(byCause))) {
		l.Starts = append(l.Starts, Starts{cause, byCause[cause].times()})
	}
	return l
}
