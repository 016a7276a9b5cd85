package roster

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

const separators = ",;\t|"

func readDelimited(text string, opts Options) (Roster, *Error) {
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	first, rest, _ := strings.Cut(text, "\n")
	var sep rune
	if named, ok := strings.CutPrefix(strings.ToLower(strings.Trim(first, `"`)), "sep="); ok && named != "" {
		sep, text = rune(named[0]), "\n"+rest
	} else {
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
	for _, sep := range separators {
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
	in := newCSV(text, sep)
	for {
		from := in.InputOffset()
		cells, err := in.Read()
		if errors.Is(err, io.EOF) {
			return g, nil
		}
		var line int
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			line = bad.StartLine
			if cells, ok = withBareQuotes(text[from:in.InputOffset()], sep); !ok || !errors.Is(err, csv.ErrBareQuote) {
				return g, refuse(line, "a quotation mark is not closed, so the file is cut off or damaged; export it again")
			}
		} else if err != nil {
			return g, refuse(1, "%q cannot separate columns; save the file as CSV", sep)
		} else {
			line, _ = in.FieldPos(0)
		}
		if err := b.add(&g, line, cells); err != nil {
			return g, err
		}
	}
}

// withBareQuotes reads one row that has a quotation mark inside a cell. To read
// the whole file so leniently would let an unclosed one swallow students.
func withBareQuotes(line string, sep rune) ([]string, bool) {
	in := newCSV(strings.TrimSuffix(line, "\n")+"\n", sep)
	in.LazyQuotes = true
	cells, err := in.Read()
	return cells, err == nil && !strings.HasSuffix(cells[len(cells)-1], "\n")
}

func newCSV(text string, sep rune) *csv.Reader {
	in := csv.NewReader(strings.NewReader(text))
	in.Comma, in.FieldsPerRecord = sep, -1
	in.TrimLeadingSpace = sep != '\t' // it would take empty cells for space
	return in
}
