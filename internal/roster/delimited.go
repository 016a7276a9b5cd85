package roster

import (
	"slices"
	"strings"

	"vclab/internal/tabular"
)

func readDelimited(text string, opts Options) (Roster, *Error) {
	sep, text := tabular.Declared(text)
	if sep == 0 {
		sep = chooseSeparator(text, opts)
	}
	g, err := split(text, sep)
	if err != nil {
		return Roster{}, err
	}
	return readGrid(g, opts)
}

// chooseSeparator takes the one under which the file's start makes most sense.
// Counting characters would be misled by "Last, First" and by decimal commas.
func chooseSeparator(text string, opts Options) rune {
	sample := text[:min(len(text), 128<<10)]
	best, bestScore := ',', []int{0, 0, 0}
	for _, sep := range tabular.Separators {
		if !strings.ContainsRune(sample, sep) {
			continue
		}
		g, _ := split(sample, sep) // the sample may end anywhere
		rows := g.rows[:min(len(g.rows), headerDepth)]
		_, headings := findHeader(rows, opts)
		divided := 0
		for _, r := range rows {
			divided += min(len(r.cells)-1, 1)
		}
		if score := []int{headings, countAddresses(rows), divided}; slices.Compare(score, bestScore) > 0 {
			best, bestScore = sep, score
		}
	}
	return best
}

// split returns the rows before the fault, if there is one.
func split(text string, sep rune) (grid, *Error) {
	g := grid{delimited: true, unterminated: !strings.HasSuffix(text, "\n")}
	// The CSV reader builds a whole row before its width can be checked.
	if strings.Count(text, string(sep)) > maxCells {
		return g, tooMuch(0, maxCells, "cells")
	}
	var b budget
	for r, fault := range tabular.Rows(text, sep) {
		if fault != nil {
			return g, &Error{Line: fault.Line, Cause: fault.Cause}
		}
		if err := b.add(&g, r.Line, r.Cells); err != nil {
			return g, err
		}
	}
	return g, nil
}
