package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func printJSON[T any](w io.Writer, v T) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(v)
}

// list keeps an empty list from being null in JSON.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// plain keeps text that came from a host or a guest from steering the terminal.
func plain(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

// table is rows of text under a header.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// print aligns the columns, and leaves out those that no row fills.
func (t table) print(w io.Writer) {
	used := make([]bool, len(t[0]))
	for _, row := range t[1:] {
		for i, cell := range row {
			used[i] = used[i] || cell != ""
		}
	}
	var aligned strings.Builder
	tw := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for i, cell := range row {
			if used[i] {
				fmt.Fprint(tw, plain(cell), "\t")
			}
		}
		fmt.Fprintln(tw)
	}
	tw.Flush()
	var out strings.Builder
	for line := range strings.Lines(aligned.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	fmt.Fprint(w, out.String())
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

// moment writes a time in the site's zone.
func (a *app) moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(cmp.Or(a.zone, time.Local)).Format(time.DateTime)
}

func printError(w io.Writer, err error) {
	// cobra spreads its suggestion for a mistyped verb over several lines.
	text, verbs, mistyped := strings.Cut(err.Error(), "\n\nDid you mean this?\n")
	if mistyped {
		text += "; did you mean " + strings.Join(strings.Fields(verbs), " or ") + "?"
	}
	for line := range strings.Lines(text) {
		fmt.Fprintln(w, "vclab:", plain(strings.TrimSpace(line)))
	}
}

func (a *app) printFaults(f control.Faults) {
	for _, line := range f.Lines() {
		fmt.Fprintln(a.stderr, "vclab:", plain(line))
	}
	if f.File != nil {
		fmt.Fprintln(a.stderr, "vclab: going on with the last lab.toml that was accepted")
	}
}

// printHolds says each thing once, with all the pods of which it is true.
func printHolds(w io.Writer, holds []reconcile.Hold) {
	var subjects groups[string, string]
	for _, h := range holds {
		text := plain(h.Reason) + "\n"
		subject := h.Target.String()
		switch {
		case subject == "" && h.Host == "":
			subject = "all labs"
		case subject == "":
			subject = "host " + h.Host
		case h.Host != "":
			text = "on " + h.Host + ", " + text
		}
		if h.Detail != "" {
			text += "  " + h.Detail + "\n"
		}
		for _, o := range h.Refusal {
			text += fmt.Sprintf("  %s  %s: %s\n", o.Host, o.Rule, plain(o.Reason))
		}
		if h.Remedy != "" {
			text += "  fix: " + h.Remedy + "\n"
		}
		subjects.add(text, subject)
	}
	for text, names := range subjects.all {
		fmt.Fprintf(w, "%s: %s", some(names), text)
	}
}

// verdict is the exit code for what is left undone.
func verdict(f control.Faults, holds []reconcile.Hold) error {
	switch {
	case f.File != nil:
		return exitFailed
	case len(f.Labs)+len(holds) > 0:
		return exitHeld
	}
	return nil
}
