package roster

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const orAnother = "correct the file, exclude the student, or name another column with roster_column"

// checkID refuses a student's row unless it has a usable id.
func (l *layout) checkID(r row, sample string) *Error {
	cell := r.cell(l.id.index)
	id := identity(cell)
	switch {
	case id == "":
		return refuse(r.line, "a student has nothing in column %q; %s", l.describe(l.id), orAnother)
	case strings.ContainsRune(id, utf8.RuneError):
		return notUTF8(r, cell)
	case isMangled(id):
		return refuse(r.line, "a spreadsheet has turned an id into the number %q; export the file again, and do not save it from a spreadsheet", clip(cell))
	case isAddress(id):
		return nil
	case l.id.meaning == address || strings.Contains(id, "@"):
		return refuse(r.line, "%q is not one whole address; %s", clip(cell), orAnother)
	case len(id) <= 3 && only(id, digits) && len(sample) >= 5 && !l.named:
		return refuse(r.line, "%q is more like a count than an id such as %q; remove the row, or confirm the column with roster_column", id, clip(sample))
	case !isToken(id) && !l.named:
		return refuse(r.line, "%q is not a login or a student number; correct the file, or name the column with roster_column", clip(cell))
	}
	return nil
}

func notUTF8(r row, cell string) *Error {
	return refuse(r.line, "%q is not UTF-8; save the file as CSV UTF-8", clip(cell))
}

// checkWidths refuses rows whose cells have slipped to the right, as they do
// after a separator that is not in quotes.
func (l *layout) checkWidths(people []row) *Error {
	width := len(l.header.cells)
	if width == 0 {
		return nil
	}
	someFit := slices.ContainsFunc(people, func(r row) bool { return len(r.cells) == width })
	for _, r := range people {
		if len(r.cells) > width && (someFit || strings.Join(r.cells[width:], "") != "") {
			return refuse(r.line, "has %d cells under a header of %d; put quotes around any cell that contains the separator", len(r.cells), width)
		}
	}
	return nil
}

// checkEnd refuses a text file whose last student seems to be cut short.
func (l *layout) checkEnd(g grid, people []row) *Error {
	last, others := people[len(people)-1], people[:len(people)-1]
	if last.line != g.rows[len(g.rows)-1].line {
		return nil
	}
	isShort := func(r row) bool { return len(r.cells) < len(l.header.cells) }
	short := isShort(last) && !slices.ContainsFunc(others, isShort)
	endsInID := len(last.cells) == l.id.index+1
	if short && g.unterminated || endsInID && (short || g.unterminated) && l.isStump(last, others) {
		return refuse(last.line, "the file seems cut off in this row; export it again or, if the row is whole, complete it and end it with a line break")
	}
	return nil
}

// isStump is whether the last id is shorter than ids that are otherwise all alike.
func (l *layout) isStump(last row, others []row) bool {
	id := identity(last.cell(l.id.index))
	_, domain, isAddress := strings.Cut(id, "@")
	for _, r := range others {
		other := identity(r.cell(l.id.index))
		if _, otherDomain, ok := strings.Cut(other, "@"); ok {
			if isAddress && (len(otherDomain) <= len(domain) || !strings.HasPrefix(otherDomain, domain)) {
				return false
			}
		} else if !hasDigit(other) || len(other) <= len(id) || len(other) != len(identity(others[0].cell(l.id.index))) {
			return false
		}
	}
	return len(others) > 0
}

// checkAbove refuses a student above the header, where sorting a sheet can put one.
func (l *layout) checkAbove(above []row, sample row) *Error {
	want := identity(sample.cell(l.id.index))
	width, _ := sample.filled()
	for _, r := range above {
		got := identity(r.cell(l.id.index))
		alike := isAddress(got) && isAddress(want) || isToken(got) && shape(got) == shape(want)
		if n, first := r.filled(); alike && n >= min(width, 3) && !isLabel(r.cells[first]) && !strings.HasSuffix(r.cells[first], ":") {
			return refuse(r.line, "seems to be a student above the header on line %d; put the header first", l.header.line)
		}
	}
	return nil
}

// checkHeaderless refuses what only a header could have explained.
func (l *layout) checkHeaderless(people []row) *Error {
	first := people[0].cell(l.id.index)
	isWord := func(r row) bool { return !strings.ContainsAny(r.cell(l.id.index), digits+"@") }
	capital := first != strings.ToLower(first)
	if isWord(people[0]) && (phraseOf(first).is("|name|names|student|students|user|users|") ||
		(capital || len(people) == 1) && !slices.ContainsFunc(people[1:], isWord)) {
		return refuse(people[0].line, "%q could be an id, a header or an error message; if it is a header name it with roster_column, and if an id put the line \"login\" above it", clip(first))
	}
	for _, r := range people {
		if strings.HasPrefix(r.cell(l.id.index), "#") != strings.HasPrefix(first, "#") {
			return refuse(r.line, "only some ids begin with #, which may be meant to leave them out; remove the # or the line")
		}
		if !l.plain && slices.ContainsFunc(r.cells, func(c string) bool { return phraseOf(c).is(goneWords) }) {
			return refuse(r.line, "seems to have a status, but no header says so; add a header line")
		}
	}
	return nil
}

// checkSame refuses two rows with one id unless they are one person.
func (l *layout) checkSame(a, b row) *Error {
	confirmed, namesDiffer := false, false
	for _, c := range l.columns {
		x, y := identity(a.cell(c.index)), identity(b.cell(c.index))
		switch {
		case x == "" || y == "":
		case c.index == l.id.index:
			if x != y && isAddress(x) && isAddress(y) {
				return l.collision(a, b)
			}
		case c.meaning.identifies():
			if x != y {
				return l.collision(a, b)
			}
			confirmed = true
		case c.meaning.names():
			namesDiffer = namesDiffer || phraseOf(x) != phraseOf(y)
		}
	}
	if namesDiffer && !confirmed {
		return l.collision(a, b)
	}
	return nil
}

func (l *layout) collision(a, b row) *Error {
	return refuse(b.line, "this person and the one on line %d would both get the id %q from column %q; exclude one by address, or name another column with roster_column",
		a.line, clip(ID(b.cell(l.id.index))), l.describe(l.id))
}
