package roster

import (
	"slices"
	"strings"

	"vclab/internal/tabular"
)

// Furniture is the rows that are nobody: titles, maximum marks, totals, footers.
const (
	// labelStarts begin such a row.
	labelStarts = "|total|totals|subtotal|grandtotal|pointspossible|maxpoints|maximumpoints|classaverage|overallaverage|groupaverage|numberof|endof" +
		"|generated|exported|printed|downloaded|reportgenerated|puntosposibles|pointspossibles|moglichepunkte|gesamt|summe|totale|totaal|"
	// labelWords do so only by themselves, because some are also surnames.
	labelWords = "|date|duedate|points|average|averages|mean|median|count|sum|min|max|minimum|maximum|range|mutedassignments|fecha|puntos|promedio" +
		"|datum|punkte|durchschnitt|data|punti|pontos|punten|moyenne|students|enrolled|enrollment|enrolment|headcount|records|rows|end|confidential|"
)

func isLabel(cell string) bool {
	p := phraseOf(cell)
	if isToken(cell) {
		return p.is(labelStarts) // total.s1001 is a login
	}
	return !isAddress(cell) && p.begins(labelStarts)
}

// repeatsHeader is whether r is the header again, as on each page of a report.
func (l *layout) repeatsHeader(r row) bool {
	return len(l.header.cells) > 0 && !slices.ContainsFunc(l.columns, func(c column) bool {
		return !strings.EqualFold(r.cell(c.index), l.title(c))
	})
}

// isFurniture decides by content. sample is the id of some student in the file.
// inside is whether students come both before and after r, and early whether none comes before.
func (l *layout) isFurniture(r row, sample string, early, inside bool) bool {
	count, first := r.filled()
	// Of the columns about people: how many there are, and which of them r fills.
	personal, hasNames, used := 0, false, []int(nil)
	for _, c := range l.columns {
		if c.meaning.identifies() || c.meaning.names() {
			personal, hasNames = personal+1, hasNames || c.meaning.names()
			if identity(r.cell(c.index)) != "" {
				used = append(used, c.index)
			}
		}
	}
	if len(used) == 1 && l.isNameColumn(used[0]) && !isLabel(r.cells[first]) {
		first = used[0] // marks may come before names
	}
	lead := r.cells[first]
	details := slices.ContainsFunc(used, func(i int) bool { return i != first && !isTally(r.cells[i], sample) })
	isID := first == l.id.index && (isToken(identity(lead)) || isAddress(lead))
	switch {
	case details:
		couldBeName := isToken(lead) && !hasDigit(r.cell(first+1)) || strings.Contains(lead, ",")
		return isLabel(lead) && !couldBeName && !l.hasID(r)
	case isLabel(lead):
		return true
	case phraseOf(lead).is(labelWords):
		return !l.plain && (!isID || hasDigit(sample))
	case isID || l.hasID(r):
		return false
	case len(used) == 0 && personal > 1 && (first > 0 || early) && (count == 1 || hasNames):
		// Like Canvas's "Manual Posting", it says nothing about anyone.
		return !slices.ContainsFunc(r.cells, isAddress) && !inside
	case count == 1 && strings.HasPrefix(lead, "# "), count == 1 && phraseOf(lead) == "":
		return true
	case count == 1:
		return isProse(lead, sample, inside) || l.plain && early && !hasDigit(lead) && hasDigit(sample) && strings.Contains(lead, " ")
	case l.id.byContent:
		// An unknown language's "Date" or "Points": a word where a student has two names.
		return early && first == 0 && l.id.index > 1 && !strings.Contains(lead, ",") &&
			!slices.ContainsFunc(r.cells[1:min(l.id.index, len(r.cells))], func(c string) bool { return c != "" })
	}
	return false
}

func (l *layout) isNameColumn(index int) bool {
	return slices.ContainsFunc(l.columns, func(c column) bool { return c.index == index && c.meaning.names() })
}

func (l *layout) hasID(r row) bool {
	cell := r.cell(l.id.index)
	return isAddress(cell) || l.id.meaning != address && isToken(identity(cell))
}

// isTally is whether a cell is a count beside a label, and not a student's number.
func isTally(cell, sample string) bool {
	return len(cell) <= 5 && only(cell, digits+".,") && shape(cell) != shape(sample)
}

// isProse is whether a cell that is alone in its row is a caption or a footer,
// and neither a name nor an id with a remark.
func isProse(cell, sample string, inside bool) bool {
	words := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(tabular.Separators+` :()"`, r) })
	for _, w := range words {
		if strings.Contains(w, "@") || hasDigit(sample) && shape(identity(w)) == shape(sample) && len(w) > 4 {
			return false
		}
	}
	p := phraseOf(cell)
	switch {
	case p.has(goneWords): // the rows under "Dropped students" would get seats
		return false
	case p.begins("|section|group|team|"):
		return true
	case inside:
		return p.begins("|page|") && hasDigit(cell)
	}
	return len(words) > 1 && (hasDigit(cell) || strings.Contains(cell, ":")) || len(words) > 4 || p.has("|confidential|")
}
