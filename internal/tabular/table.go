package tabular

import (
	"io"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	maxLine     = 64 << 10
	headerDepth = 50
	absent      = -1
)

// Column is one that a kind of table may have.
type Column struct {
	// Names are its headings, in lower case and without spaces. Messages use the first.
	Names    []string
	Required bool
	// Timed lets the heading end in a unit, as in "burst (ms)".
	Timed bool
}

// Layout is a kind of table. Its columns are referred to by their index.
type Layout struct {
	Columns []Column
	MaxSize int64
	// Spaces lets spaces separate the columns.
	Spaces bool
}

var units = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "secs": time.Second, "seconds": time.Second,
	"ms": time.Millisecond, "milliseconds": time.Millisecond,
	"min": time.Minute, "mins": time.Minute, "minutes": time.Minute, "h": time.Hour, "hours": time.Hour,
}

// Table is a file whose header has been found.
type Table struct {
	// Line is the header's, and Ignored are its headings that name no column.
	Line    int
	Ignored []string

	layout    Layout
	separator rune
	headings  []string
	at        []int
	unit      []time.Duration
	known     int
	twice     string
	body      string
}

// Read finds the header of a file. A fault in the file is an *Error.
func (l Layout) Read(r io.Reader) (*Table, error) {
	data, err := io.ReadAll(io.LimitReader(r, l.MaxSize+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > l.MaxSize {
		return nil, Errorf(0, "is larger than %d MiB", l.MaxSize>>20)
	}
	text, ok := Decode(data)
	if !ok {
		return nil, Errorf(0, "is not text; save it as CSV UTF-8")
	}
	if strings.TrimSpace(text) == "" {
		return nil, Errorf(0, "is empty")
	}
	n := 0
	for line := range strings.Lines(text) {
		if n++; len(line) > maxLine {
			return nil, Errorf(n, "the line is longer than %d KiB", maxLine>>10)
		}
	}
	t := l.findHeader(text)
	switch missing := t.missing(); {
	case t.known == 0:
		return nil, Errorf(1, "there is no header; put the line %s above the rows", strings.Join(missing, ","))
	case len(missing) > 0:
		return nil, Errorf(t.Line, "there is no column named %s", missing[0])
	case t.twice != "":
		return nil, Errorf(t.Line, "two columns are named %s", t.twice)
	}
	return t, nil
}

// findHeader takes the first of the lines that name most columns, since a title may name one too.
func (l Layout) findHeader(text string) *Table {
	separators := Separators
	if l.Spaces {
		separators += " "
	}
	declared, text := Declared(text)
	if declared != 0 {
		separators = string(declared)
	}
	best := l.parseHeader(nil)
	for n := 1; n <= headerDepth && text != ""; n++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		for _, separator := range separators {
			cells, _ := newCSV(line, separator).Read()
			t := l.parseHeader(cells)
			t.Line, t.separator, t.body = n, separator, text
			// A title such as "arrival and burst times" is not a header with spaces between its columns.
			prose := separator == ' ' && len(t.Ignored)+len(t.missing()) > 0
			// Rows under a whole header are never passed over for the header of a second file joined to it.
			settled := best.known > 1 && len(best.missing()) == 0 && best.Line < n
			if !prose && !settled && slices.Compare(t.score(), best.score()) > 0 {
				best = t
			}
		}
	}
	return best
}

func (t *Table) score() []int { return []int{-len(t.missing()), t.known} }

func (l Layout) parseHeader(cells []string) *Table {
	t := &Table{layout: l, headings: trim(cells), at: slices.Repeat([]int{absent}, len(l.Columns)), unit: make([]time.Duration, len(l.Columns))}
	for i, cell := range t.headings {
		column, unit := l.column(cell)
		switch {
		case cell == "":
		case column == absent:
			t.Ignored = append(t.Ignored, cell)
		case t.Has(column):
			t.twice = l.Columns[column].Names[0]
		default:
			t.at[column], t.unit[column] = i, unit
			t.known++
		}
	}
	return t
}

func (l Layout) column(heading string) (int, time.Duration) {
	words := strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	var unit time.Duration
	if n := len(words); n > 1 && units[words[n-1]] != 0 {
		unit, words = units[words[n-1]], words[:n-1]
	}
	name := strings.Join(words, "")
	return slices.IndexFunc(l.Columns, func(c Column) bool { return slices.Contains(c.Names, name) && (c.Timed || unit == 0) }), unit
}

func (t *Table) missing() (names []string) {
	for i, c := range t.layout.Columns {
		if c.Required && !t.Has(i) {
			names = append(names, c.Names[0])
		}
	}
	return names
}

// trim drops the space around cells, and the empty ones at the end.
func trim(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimFunc(cells[i], func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\x1a' })
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// Has is whether the file has a column.
func (t *Table) Has(column int) bool { return t.at[column] != absent }

// Unit returns the one that a column's heading names, or 0.
func (t *Table) Unit(column int) time.Duration { return t.unit[column] }

// Cell returns what a row has in a column, which may be nothing.
func (t *Table) Cell(r Row, column int) string {
	if i := t.at[column]; i != absent && i < len(r.Cells) {
		return r.Cells[i]
	}
	return ""
}

// Rows yields those under the header, but for empty ones, comments and repeats of the header. A fault is the last.
func (t *Table) Rows() iter.Seq2[Row, *Error] {
	return func(yield func(Row, *Error) bool) {
		for r, err := range Rows(t.body, t.separator) {
			r.Line, r.Cells = r.Line+t.Line, trim(r.Cells)
			switch {
			case err != nil:
				err.Line += t.Line
			case len(r.Cells) == 0 || t.isComment(r) || slices.EqualFunc(r.Cells, t.headings, strings.EqualFold):
				continue
			case len(r.Cells) > len(t.headings):
				err = Errorf(r.Line, "there are %d values under %d headings; put quotation marks around a value that has %q in it", len(r.Cells), len(t.headings), t.separator)
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// isComment needs the space, or a spreadsheet's #N/A would drop its row unnoticed.
func (t *Table) isComment(r Row) bool {
	first := slices.Index(t.at, 0)
	return first != absent && t.layout.Columns[first].Required && strings.HasPrefix(r.Cells[0]+" ", "# ")
}
