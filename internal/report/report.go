// Package report turns the history of boots and bells into figures, and the
// figures into tables and a page. It is pure.
package report

import (
	"cmp"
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

// Draft is a report that is given its boots lab by lab, since a campus's year of them is too much to hold at once.
type Draft struct {
	history History
	scope   Scope
	// pending are the labs that have yet to be given boots.
	pending  map[string]*labHistory
	labs     []Lab
	hosts    map[string][]spell
	requests []request
}

// NewDraft takes all of a history but its Boots.
func NewDraft(h History, s Scope) *Draft {
	s.Since, s.Until = s.Since.In(s.Zone), s.Until.In(s.Zone)
	d := &Draft{history: h, scope: s, pending: map[string]*labHistory{}, labs: []Lab{}, hosts: map[string][]spell{}}
	for _, name := range s.Hosts {
		d.hosts[name] = nil
	}
	for _, b := range h.Bells {
		if s.Holds(b.Start) {
			d.lab(b.Lab).bells = append(d.lab(b.Lab).bells, b)
		}
	}
	for i := range h.Turns {
		t := &h.Turns[i]
		d.lab(t.Lab).turns = append(d.lab(t.Lab).turns, t)
	}
	for _, w := range h.Waits {
		d.lab(w.Lab).waits = append(d.lab(w.Lab).waits, w)
	}
	return d
}

func (d *Draft) lab(name string) *labHistory {
	if d.pending[name] == nil {
		d.pending[name] = &labHistory{pods: map[string][]*Boot{}}
	}
	return d.pending[name]
}

// Add takes all of one lab's boots, and keeps none.
func (d *Draft) Add(lab string, boots []Boot) {
	h := d.lab(lab)
	if delete(d.pending, lab); !d.scope.covers(lab) {
		return
	}
	for i := range boots {
		b := &boots[i]
		h.pods[b.Pod], d.hosts[b.Host] = append(h.pods[b.Pod], b), append(d.hosts[b.Host], spellOf(b))
	}
	d.requests = append(d.requests, requests(boots)...)
	if l := h.sum(lab, d.scope); len(l.Sessions)+len(l.Starts) > 0 {
		d.labs = append(d.labs, l)
	}
}

// Report works out the rest.
func (d *Draft) Report() Report {
	for name := range d.pending {
		d.Add(name, nil)
	}
	slices.SortFunc(d.labs, func(a, b Lab) int { return cmp.Compare(a.Name, b.Name) })
	s := d.scope
	r := Report{
		Site: s.Site, Period: s.Period, Labs: d.labs, Hosts: []Host{}, Only: s.Only,
		Sharing: sharing(d.history, d.requests, s), Saved: savings(d.history.Sleeps, s),
	}
	for _, name := range slices.Sorted(maps.Keys(d.hosts)) {
		r.Hosts = append(r.Hosts, use(name, d.hosts[name], s.Period))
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
