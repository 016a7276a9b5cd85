package roster

import (
	"slices"
	"strings"
)

// findHeader returns the row with the most known headings, of which one can
// give ids. The score is 0 if there is none.
func findHeader(rows []row, opts Options) (at, score int) {
	for i, r := range rows[:min(len(rows), headerDepth)] {
		// A fuller header further down starts another table, which is refused there.
		if score > 1 && i > at && slices.ContainsFunc(r.cells, func(c string) bool { return isAddress(c) || hasDigit(c) }) &&
			len(r.cells) >= len(rows[at].cells) && slices.ContainsFunc(rows[at].cells, isName) {
			break
		}
		if s := headerScore(r, opts); s > score {
			at, score = i, s
		}
	}
	return at, score
}

func isName(header string) bool {
	m, _ := meaningOf(header)
	return m.names()
}

func headerScore(r row, opts Options) int {
	if slices.ContainsFunc(r.cells, isAddress) {
		return 0
	}
	score, usable := 0, false
	for _, c := range r.cells {
		m, _ := meaningOf(c)
		named := sameHeader(c, opts.Column)
		if named || m != unknown && m != aside {
			score++
		}
		usable = usable || named || m.identifies()
	}
	if !usable {
		return 0
	}
	return score
}

func sameHeader(a, b string) bool {
	return a != "" && b != "" && (fold(a) == fold(b) || len(a) < 200 && phraseOf(a) != "" && phraseOf(a) == phraseOf(b))
}

// locate divides a grid at its header. A list without one gets an empty header.
func locate(g grid, opts Options) (above []row, header row, body []row, err *Error) {
	if at, score := findHeader(g.rows, opts); score > 0 {
		return g.rows[:at], g.rows[at], g.rows[at+1:], nil
	}
	if at, ok := headerOverAddresses(g.rows); ok {
		return g.rows[:at], g.rows[at], g.rows[at+1:], nil
	}
	if opts.Column != "" {
		return nil, row{}, nil, refuse(0, "has no column %q; correct roster_column or leave it out", opts.Column)
	}
	return nil, row{}, g.rows, nil
}

// headerOverAddresses finds a header in any language: it is the nearest text
// above the column that has the most addresses.
func headerOverAddresses(rows []row) (int, bool) {
	rows = rows[:min(len(rows), 2*headerDepth)]
	column, counts := 0, map[int]int{}
	for _, r := range rows {
		for i, c := range r.cells {
			if isAddress(c) {
				if counts[i]++; counts[i] >= counts[column] {
					column = i
				}
			}
		}
	}
	first := slices.IndexFunc(rows, func(r row) bool { return isAddress(r.cell(column)) })
	if first < 0 {
		return 0, false
	}
	at, widest := 0, 0
	width, _ := rows[first].filled()
	for i, r := range rows[:first] {
		c := r.cell(column)
		n, _ := r.filled()
		// In a single column, a lower-case word is more likely someone's login.
		isLogin := n == 1 && isToken(c) && c == strings.ToLower(c)
		if c != "" && !hasDigit(c) && !strings.ContainsAny(c, "@#") && !isLogin && n > widest && n >= min(width, 2) {
			at, widest = i, n
		}
	}
	return at, widest > 0
}
