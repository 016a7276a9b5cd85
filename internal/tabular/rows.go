// Package tabular reads tables of text as people and spreadsheets save them:
// in any usual encoding, with any usual separator, and under a title.
package tabular

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Separators are those that a table may have without saying so.
const Separators = ",;\t|"

// Error is a fault in a table. Line is 0 for the file as a whole.
type Error struct {
	Line  int
	Cause string
}

// Errorf returns the fault of a line.
func Errorf(line int, format string, args ...any) *Error {
	return &Error{line, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.In("table") }

// In words the fault for a named file.
func (e *Error) In(file string) string {
	if e.Line > 0 {
		file += fmt.Sprintf(":%d", e.Line)
	}
	return file + ": " + e.Cause
}

// Quote returns the start of a cell, for a message.
func Quote(text string) string {
	if len(text) > 40 {
		text = strings.ToValidUTF8(text[:40], "") + "…"
	}
	return strconv.Quote(text)
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns a file as UTF-8 with plain line ends, and whether it is text at all.
func Decode(data []byte) (string, bool) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	text := lineEnds.Replace(string(data))
	return text, err == nil && !strings.ContainsRune(text, 0)
}

// Declared returns the separator that a first line such as sep=; names, or 0, and the text with that line blank.
func Declared(text string) (rune, string) {
	first, rest, _ := strings.Cut(text, "\n")
	if named, ok := strings.CutPrefix(strings.ToLower(strings.Trim(first, `"`)), "sep="); ok && named != "" {
		return rune(named[0]), "\n" + rest
	}
	return 0, text
}

// Row is the cells that begin on a line.
type Row struct {
	Line  int
	Cells []string
}

// Rows splits decoded text. A fault is the last thing that it yields.
func Rows(text string, separator rune) iter.Seq2[Row, *Error] {
	return func(yield func(Row, *Error) bool) {
		in := newCSV(text, separator)
		for {
			from := in.InputOffset()
			cells, err := in.Read()
			var line int
			switch bad, malformed := errors.AsType[*csv.ParseError](err); {
			case errors.Is(err, io.EOF):
				return
			case malformed:
				var ok bool
				line = bad.StartLine
				if cells, ok = withBareQuotes(text[from:in.InputOffset()], separator); !ok || !errors.Is(err, csv.ErrBareQuote) {
					yield(Row{}, Errorf(line, "a quotation mark is not closed, or is misplaced, so the file may be cut off or damaged; correct it or export it again"))
					return
				}
			case err != nil:
				yield(Row{}, Errorf(1, "%q cannot separate columns; save the file as CSV", separator))
				return
			default:
				line, _ = in.FieldPos(0)
			}
			if !yield(Row{line, cells}, nil) {
				return
			}
		}
	}
}

// withBareQuotes reads one row that has a quotation mark inside a cell. To read
// the whole file so leniently would let an unclosed one swallow rows.
func withBareQuotes(line string, separator rune) ([]string, bool) {
	in := newCSV(strings.TrimSuffix(line, "\n")+"\n", separator)
	in.LazyQuotes = true
	cells, err := in.Read()
	return cells, err == nil && !strings.HasSuffix(cells[len(cells)-1], "\n")
}

func newCSV(text string, separator rune) *csv.Reader {
	in := csv.NewReader(strings.NewReader(text))
	in.Comma, in.FieldsPerRecord = separator, -1
	in.TrimLeadingSpace = separator != '\t' // it would take empty cells for space
	return in
}
