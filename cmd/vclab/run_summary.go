package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"vclab/internal/guest"
)

// finding is a result in a form that can be compared with another machine's.
type finding struct {
	OK      bool   `json:"ok"`
	Outcome string `json:"outcome"`
	// Text and Complaints are shown under the outcome, and may be a guest's own words.
	Text       string `json:"-"`
	Complaints string `json:"-"`
}

// likeGroup is the machines that have the same finding.
type likeGroup struct {
	finding
	Names []string `json:"targets"`
}

type hostTally struct {
	Host      string `json:"host"`
	Succeeded int    `json:"succeeded"`
	Failed    int    `json:"failed"`
	Unreached int    `json:"unreached"`
}

type tourSummary struct {
	Groups []likeGroup `json:"groups"`
	Hosts  []hostTally `json:"hosts"`
	total  hostTally
	woken  int
	// stranded says what was woken and not put back.
	stranded []string
}

// summarise groups equal findings, the largest group first.
func summarise[T any](calls []call[T], judge func(T) finding) tourSummary {
	s := tourSummary{Hosts: []hostTally{}}
	groups := map[finding]int{}
	for _, c := range calls {
		var f finding
		switch {
		case c.left:
			f = finding{OK: true, Outcome: "not running, and left alone"}
		case c.err != nil:
			f = finding{Outcome: c.err.Error()}
		default:
			f = judge(c.result)
		}
		if _, known := groups[f]; !known {
			groups[f], s.Groups = len(s.Groups), append(s.Groups, likeGroup{finding: f})
		}
		g := &s.Groups[groups[f]]
		g.Names = append(g.Names, c.name())
		if !c.left {
			s.tally(c.pod.Host, c.err == nil, f.OK)
		}
		if c.stranded != nil {
			s.stranded = append(s.stranded, fmt.Sprintf("%s was not put back: %v", c.name(), c.stranded))
		} else if c.woken {
			s.woken++
		}
	}
	slices.SortStableFunc(s.Groups, func(a, b likeGroup) int { return cmp.Compare(len(b.Names), len(a.Names)) })
	return s
}

func (s *tourSummary) tally(host string, reached, ok bool) {
	at, known := slices.BinarySearchFunc(s.Hosts, host, func(h hostTally, name string) int { return cmp.Compare(h.Host, name) })
	if !known {
		s.Hosts = slices.Insert(s.Hosts, at, hostTally{Host: host})
	}
	for _, t := range []*hostTally{&s.Hosts[at], &s.total} {
		switch {
		case !reached:
			t.Unreached++
		case ok:
			t.Succeeded++
		default:
			t.Failed++
		}
	}
}

func (s tourSummary) verdict() error {
	switch {
	case s.total.Succeeded+s.total.Failed == 0:
		return exitFailed
	case s.total.Failed+s.total.Unreached+len(s.stranded) > 0:
		return exitHeld
	}
	return nil
}

// shownLines and shownColumns keep one guest from pushing the others off the screen.
const (
	shownLines   = 25
	shownColumns = 300
	namesWidth   = 100
)

func (s tourSummary) print(w io.Writer) {
	for _, g := range s.Groups {
		fmt.Fprintf(w, "%s: %s\n", count(len(g.Names), "machine"), guest.Printable(g.Outcome))
		line := " "
		for _, name := range g.Names {
			if len(line) > 1 && len(line)+len(name) >= namesWidth {
				fmt.Fprintln(w, line)
				line = " "
			}
			line += " " + name
		}
		fmt.Fprintln(w, line)
		whole := len(s.Groups) == 1 && g.OK
		quoteGuest(w, "  | ", g.Text, whole)
		quoteGuest(w, "  ! ", g.Complaints, whole)
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%d succeeded, %d failed, %d gave no result", s.total.Succeeded, s.total.Failed, s.total.Unreached)
	if s.woken > 0 {
		fmt.Fprintf(w, "; %d woken and put back", s.woken)
	}
	fmt.Fprintln(w, ".")
}

// quoteGuest marks every line as a guest's, so that none can pass for vclab's own.
func quoteGuest(w io.Writer, margin, text string, whole bool) {
	lines := slices.Collect(strings.Lines(text))
	for i, line := range lines {
		if i == shownLines && !whole {
			fmt.Fprintf(w, "  (%s; see --json)\n", count(len(lines)-i, "more line"))
			return
		}
		shown := []rune(guest.Printable(strings.TrimRight(line, "\r\n")))
		if len(shown) > shownColumns && !whole {
			shown = append(shown[:shownColumns], '…')
		}
		fmt.Fprintln(w, margin+string(shown))
	}
}

// printTour says what came of the calls, and returns the exit code. detail makes a machine's JSON.
func printTour[T, J any](a *app, calls []call[T], judge func(T) finding, detail func(call[T]) J) error {
	s := summarise(calls, judge)
	for _, line := range s.stranded {
		fmt.Fprintln(a.stderr, "vclab:", plain(line)+"; the next apply will try again")
	}
	if !a.json {
		s.print(a.stdout)
		return s.verdict()
	}
	out := struct {
		Machines []J `json:"machines"`
		tourSummary
	}{tourSummary: s}
	for _, c := range calls {
		out.Machines = append(out.Machines, detail(c))
	}
	return cmp.Or(printGuestJSON(a.stdout, out), s.verdict())
}

// printGuestJSON is for a document that has a guest's words in it.
func printGuestJSON[T any](w io.Writer, document T) error {
	var text strings.Builder
	if err := printJSON(&text, document); err != nil {
		return err
	}
	// encoding/json leaves DEL, the C1 controls and the marks that reorder text as they are.
	_, err := io.WriteString(w, guest.PrintableJSON(text.String()))
	return err
}

func roundSeconds(d time.Duration) float64 { return d.Round(time.Millisecond).Seconds() }
