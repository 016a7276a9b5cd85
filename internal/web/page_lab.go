package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"vclab/internal/portal"
	"vclab/internal/reconcile"
)

const (
	seatsPerPage = 48
	labsPerPage  = 50
	// A page names only the first few troubles, and the first few seats of each. Its filter finds the rest.
	mostTroubles, mostSeatsNamed = 6, 12
)

// headcount counts a lab's pods by the tone of their state.
type headcount struct {
	Ready, Total, Troubled int
	Shares                 []share
}

// share is a stretch of a bar. X and Width are percentages.
type share struct {
	pill
	Count    int
	X, Width string
}

func headcountOf(l *portal.Lab) headcount {
	t, counts := headcount{Ready: l.Ready, Total: len(l.Pods)}, map[string]int{}
	for _, pod := range l.Pods {
		if pod.State == reconcile.StateReady {
			counts["good"]++
		} else {
			counts[podPill(pod).Tone]++
		}
		if troubled(pod) {
			t.Troubled++
		}
	}
	before := 0
	percent := func(n int) string { return fmt.Sprintf("%.2f%%", 100*float64(n)/float64(t.Total)) }
	for _, kind := range []pill{{"ready", "good"}, {"changing", "busy"}, {"in the queue", "warn"}, {"in trouble", "bad"}, {"off", "idle"}} {
		if n := counts[kind.Tone]; n > 0 {
			t.Shares = append(t.Shares, share{kind, n, percent(before), percent(n)})
			before += n
		}
	}
	return t
}

func troubled(pod *portal.Pod) bool {
	return pod.State.Wrong() || len(pod.Problems) > 0 || pod.Refused != ""
}

// troubleOf says why a pod is troubled.
func troubleOf(pod *portal.Pod, role portal.Role) note {
	if len(pod.Problems) > 0 {
		return holdNote(pod.Problems[0], role)
	}
	for _, m := range pod.Machines {
		if m.State == reconcile.StateUnknown {
			return note{Tone: "bad", Text: "its host, " + pod.Host + ", is not answering"}
		} else if m.State.Wrong() {
			return note{Tone: "bad", Text: cmp.Or(m.Detail, string(m.State))}
		}
	}
	return note{Tone: "bad", Text: "the last request was given up: " + pod.Refused}
}

// trouble is one reason, with the seats that it affects.
type trouble struct {
	note
	Pods []*portal.Pod
	More int
}

func troublesOf(l *portal.Lab, role portal.Role) (troubles []*trouble) {
	byText := map[string]*trouble{}
	for _, pod := range l.Pods {
		if !troubled(pod) {
			continue
		}
		n := troubleOf(pod, role)
		t := byText[n.Text]
		if t == nil {
			t = &trouble{note: n}
			byText[n.Text], troubles = t, append(troubles, t)
		}
		// A remedy that names one seat is left to that seat's page.
		if t.Remedy != n.Remedy {
			t.Remedy = ""
		}
		if len(t.Pods) < mostSeatsNamed {
			t.Pods = append(t.Pods, pod)
		} else {
			t.More++
		}
	}
	slices.SortStableFunc(troubles, func(a, b *trouble) int { return len(b.Pods) + b.More - len(a.Pods) - a.More })
	return troubles[:min(len(troubles), mostTroubles)]
}

type labPage struct {
	Name     string
	Class    classTime
	Count    headcount
	Notes    []note
	Troubles []*trouble
	// Wall is set if the seats are shown as screens, each of the chosen one of the Machines.
	Wall            bool
	Views           []link
	Shows, Machines []choice
	Rows            []seatRow
	Listing         listing
}

type seatRow struct {
	*portal.Pod
	ID, Note string
	Pill     pill
	Ends     *moment
	Actions  []action
	// Screen is the machine on the wall. It is nil if that is not running.
	Screen *portal.Machine
}

var labLive = livePage[labPage]{
	view: newView[labPage]("parts.html", "lab.html"), draw: drawLab, watch: watchLab, gap: time.Second,
	frame: func(c caller) frame { return frame{Title: c.Lab.Name, Scripts: []string{"wall.js"}} },
}

func watchLab() func(caller) bool {
	var (
		lab   *portal.Lab
		notes []note
		day   int
	)
	return func(c caller) bool {
		now, today := labNotes(c), c.Board.At.In(c.Board.Zone).YearDay()
		changed := c.Lab != lab || today != day || !slices.Equal(now, notes)
		lab, notes, day = c.Lab, now, today
		return changed
	}
}

func labNotes(c caller) (notes []note) {
	for _, h := range c.Board.Problems {
		if h.Target.Lab == c.Lab.Name {
			notes = append(notes, holdNote(h, c.Role))
		}
	}
	return notes
}

var seatFilters = []struct {
	value, text string
	keeps       func(*portal.Pod) bool
}{
	{"all", "All seats", func(*portal.Pod) bool { return true }},
	{"trouble", "Needing attention", troubled},
	{"unready", "Not ready", func(p *portal.Pod) bool { return p.State != reconcile.StateReady }},
	{"running", "Running", podRuns},
}

func drawLab(c caller, query url.Values) labPage {
	l, wall := c.Lab, query.Get("view") == "screens"
	page := labPage{
		Name: l.Name, Class: classTimeOf(c.Board, l), Count: headcountOf(l), Notes: labNotes(c), Troubles: troublesOf(l, c.Role), Wall: wall,
		Views: []link{{"Seats", queryWith(query, "view", "seats"), !wall}, {"Screens", queryWith(query, "view", "screens"), wall}},
	}
	pods := l.Pods
	for _, f := range seatFilters {
		chosen := f.value == query.Get("show")
		if page.Shows = append(page.Shows, choice{f.value, f.text, chosen}); chosen {
			pods = slices.DeleteFunc(slices.Clone(pods), func(p *portal.Pod) bool { return !f.keeps(p) })
		}
	}
	machine := query.Get("machine")
	if i := slices.IndexFunc(l.Pods, func(p *portal.Pod) bool { return len(p.Machines) > 0 }); i >= 0 && wall {
		if l.Pods[i].Machine(machine) == nil {
			machine = l.Pods[i].Machines[0].Name
		}
		for _, m := range l.Pods[i].Machines {
			page.Machines = append(page.Machines, choice{m.Name, m.Name, m.Name == machine})
		}
	}
	pods, page.Listing = listPage(pods, query, seatsPerPage, func(p *portal.Pod) string { return p.Seat + "/" + strings.Join(p.Members, "/") })
	for _, pod := range pods {
		row := seatRow{Pod: pod, ID: elementID(pod), Pill: podPill(pod), Note: rowNote(pod)}
		if podRuns(pod) {
			row.Ends = momentOf(c.Board, pod.Until)
		}
		if !wall {
			row.Actions = actionsOn(c, l, pod)
		} else if m := pod.Machine(machine); m != nil && m.Run != 0 {
			row.Screen = m
		}
		page.Rows = append(page.Rows, row)
	}
	return page
}

func rowNote(pod *portal.Pod) string {
	switch {
	case troubled(pod):
		return troubleOf(pod, portal.Staff).Text
	case pod.Place != nil:
		return fmt.Sprintf("number %d on its host", pod.Place.Position)
	case pod.Locked:
		return "stopped by staff"
	case pod.Loan:
		return "on loan"
	}
	return ""
}

// classesPage lists the labs that a person teaches.
type classesPage struct {
	Rows    []classRow
	Listing listing
}

type classRow struct {
	Name  string
	Class classTime
	Count headcount
	lab   *portal.Lab
}

var classesLive = livePage[classesPage]{
	view: newView[classesPage]("parts.html", "classes.html"), draw: drawClasses, watch: watchAll, gap: 2 * time.Second,
	frame: func(caller) frame { return frame{Title: "Classes"} },
}

// classRows puts labs in the order of their next classes.
func classRows(b *portal.Board, labs []*portal.Lab) (rows []classRow) {
	for _, l := range labs {
		rows = append(rows, classRow{l.Name, classTimeOf(b, l), headcountOf(l), l})
	}
	start := func(r classRow) time.Time {
		if r.lab.Session == nil {
			return b.At.AddDate(100, 0, 0)
		}
		return r.lab.Session.Start
	}
	slices.SortStableFunc(rows, func(a, b classRow) int { return start(a).Compare(start(b)) })
	return rows
}

func drawClasses(c caller, query url.Values) (page classesPage) {
	page.Rows, page.Listing = listPage(classRows(c.Board, c.Board.Taught(c.Person)), query, labsPerPage, func(r classRow) string { return r.Name })
	return page
}
