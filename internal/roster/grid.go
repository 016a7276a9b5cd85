package roster

import "strings"

// MaxFileSize is the most bytes that a roster may have.
const MaxFileSize = 16 << 20

// These limits are far above real use. docs/limits.md states them.
const (
	maxRows     = 100_000
	maxColumns  = 2_000
	maxCells    = 2_000_000
	maxUnzipped = 32 << 20
	maxSheets   = 100
	maxTeams    = 100 // of one student
	headerDepth = 100 // rows searched for the header
)

func tooMuch(line, limit int, unit string) *Error {
	return refuse(line, "is over the limit of %d %s; export one class, with fewer columns", limit, unit)
}

// grid is a table from any kind of file, without its empty rows.
type grid struct {
	sheet string
	rows  []row
	// delimited is set for text, where a row's length shows damage.
	delimited bool
	// unterminated is set if no line break follows the last row.
	unterminated bool
}

type row struct {
	line  int
	cells []string
}

func (r row) cell(i int) string {
	if i < 0 || i >= len(r.cells) {
		return ""
	}
	return r.cells[i]
}

// filled counts the cells that hold something, and finds the first.
func (r row) filled() (count, first int) {
	for i := len(r.cells) - 1; i >= 0; i-- {
		if r.cells[i] != "" {
			count, first = count+1, i
		}
	}
	return count, first
}

// budget holds all the grids of one file to the limits.
type budget struct{ rows, cells, bytes int }

func (b *budget) add(g *grid, line int, cells []string) *Error {
	b.cells += len(cells)
	for i, c := range cells {
		b.bytes += len(c)
		cells[i] = tidy(c)
	}
	r := row{line, cells}
	if n, _ := r.filled(); n > 0 {
		b.rows++
		g.rows = append(g.rows, r)
	}
	switch {
	case len(cells) > maxColumns:
		return tooMuch(line, maxColumns, "columns")
	case b.rows > maxRows:
		return tooMuch(line, maxRows, "rows")
	case b.cells > maxCells:
		return tooMuch(line, maxCells, "cells")
	case b.bytes > maxUnzipped:
		return tooMuch(line, maxUnzipped>>20, "MiB of text")
	}
	return nil
}

// tidy drops space, and the wrappers by which exporters stop Excel eating zeros.
func tidy(cell string) string {
	cell = strings.TrimSpace(strings.Trim(strings.TrimSpace(cell), "\ufeff\u200b\u200e\u200f\x1a"))
	if inner, ok := strings.CutPrefix(cell, `="`); ok {
		return strings.TrimSuffix(inner, `"`)
	}
	return strings.TrimPrefix(cell, "'")
}

// firstRoster reads the first grid that holds a roster, if any does. A damaged
// one is refused: the next might be last year's class.
func firstRoster(grids []grid, opts Options, plainLists bool) (r Roster, found bool, err *Error) {
	for _, g := range grids {
		if len(g.rows) == 0 {
			continue
		}
		r, err = readGrid(g, opts)
		if err != nil {
			err.Sheet = g.sheet
		}
		if _, score := findHeader(g.rows, opts); score > 0 || err == nil && r.Column != "" ||
			plainLists && (len(grids) == 1 || len(r.People) > 1 || countAddresses(g.rows) > 1) {
			return r, true, err
		}
	}
	return Roster{}, false, nil
}
