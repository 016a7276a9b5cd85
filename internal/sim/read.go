package sim

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a jobs file.
const (
	MaxFileSize = 256 << 20
	maxLine     = 64 << 10
	headerDepth = 50
)

// LineError is a fault in a jobs file. Line is 0 for the file as a whole.
type LineError struct {
	Line  int
	Cause string
}

func (e *LineError) Error() string { return e.In("jobs") }

// In words the fault for a named file.
func (e *LineError) In(file string) string {
	if e.Line > 0 {
		file += fmt.Sprintf(":%d", e.Line)
	}
	return file + ": " + e.Cause
}

// Read reads a jobs file, and returns at least one job, in the file's order.
// A fault in the file is a *LineError.
func Read(r io.Reader) ([]Job, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxFileSize:
		return nil, &LineError{0, fmt.Sprintf("is larger than %d MiB", MaxFileSize>>20)}
	}
	data, _, err = transform.Bytes(encoding.BOMOverride(encoding.UTF8.NewDecoder()), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, &LineError{0, "is not text; save it as CSV UTF-8"}
	}
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data))
	h, body, err := findHeader(text)
	if err != nil {
		return nil, err
	}
	return h.readRows(body)
}

// The columns.
const (
	arrival = iota
	burst
	lab
	width
	columns
)

var (
	columnNames = [columns]string{"arrival", "burst", "lab", "slots"}
	headings    = map[string]int{
		"arrival": arrival, "arrivaltime": arrival, "arrivals": arrival, "burst": burst, "bursttime": burst, "bursts": burst,
		"lab": lab, "slots": width, "slot": width,
	}
	units = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "secs": time.Second, "seconds": time.Second,
		"ms": time.Millisecond, "milliseconds": time.Millisecond,
		"min": time.Minute, "mins": time.Minute, "minutes": time.Minute, "h": time.Hour, "hours": time.Hour,
	}
)

// header says where the columns are.
type header struct {
	line      int
	separator rune
	cells     []string
	at        [columns]int
	unit      [columns]time.Duration
	twice     string
}

func newCSV(text string, separator rune) *csv.Reader {
	in := csv.NewReader(strings.NewReader(text))
	in.Comma, in.FieldsPerRecord, in.ReuseRecord = separator, -1, true
	in.TrimLeadingSpace = separator != '\t' // it would take empty cells for space
	return in
}

// findHeader returns the first line that names both times, and all that follows it.
func findHeader(text string) (header, string, error) {
	if strings.TrimSpace(text) == "" {
		return header{}, "", &LineError{0, "is empty"}
	}
	fault := &LineError{1, "there is no header; put the line arrival,burst above the jobs"}
	for n := 1; n <= headerDepth && text != ""; n++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		for _, separator := range ",;\t| " {
			cells, _ := newCSV(line[:min(len(line), maxLine)], separator).Read()
			h := parseHeader(cells)
			h.line, h.separator = n, separator
			switch both := h.at[arrival] != none && h.at[burst] != none; {
			case separator == ' ' && (!both || slices.ContainsFunc(cells, isProse)):
			case both && h.twice != "":
				return h, "", &LineError{n, "two columns are named " + h.twice}
			case both:
				return h, text, nil
			case h.at[arrival] != none:
				fault = &LineError{n, "there is no column named burst"}
			case h.at[burst] != none:
				fault = &LineError{n, "there is no column named arrival"}
			}
		}
	}
	return header{}, "", fault
}

// isProse tells a title such as "arrival and burst times" from a header with spaces between its columns.
func isProse(word string) bool {
	_, known := headings[strings.ToLower(word)]
	return !known && word != ""
}

func parseHeader(cells []string) header {
	h := header{cells: cells, at: [columns]int{none, none, none, none}}
	for i, cell := range cells {
		words := strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		unit := time.Second
		if n := len(words); n > 1 && units[words[n-1]] != 0 {
			unit, words = units[words[n-1]], words[:n-1]
		}
		if column, ok := headings[strings.Join(words, "")]; ok {
			if h.at[column] != none {
				h.twice = columnNames[column]
			}
			h.at[column], h.unit[column] = i, unit
		}
	}
	return h
}

func (h header) readRows(body string) ([]Job, error) {
	line := h.line
	for text := range strings.Lines(body) {
		if line++; len(text) > maxLine {
			return nil, &LineError{line, fmt.Sprintf("the line is longer than %d KiB", maxLine>>10)}
		}
	}
	var jobs []Job
	var marks decimalMarks
	labs := map[string]string{}
	in := newCSV(body, h.separator)
	for {
		cells, err := in.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, &LineError{h.line + bad.StartLine, "a quotation mark is misplaced or not closed"}
		} else if err != nil {
			break
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) == 0 || h.isComment(cells[0]) || h.repeatedIn(cells) {
			continue
		}
		line, _ = in.FieldPos(0)
		line += h.line
		j, err := h.readJob(cells, line, &marks)
		if err != nil {
			return nil, &LineError{line, err.Error()}
		}
		if _, ok := labs[j.Lab]; !ok {
			labs[j.Lab] = strings.Clone(j.Lab)
		}
		j.Lab = labs[j.Lab]
		if jobs = append(jobs, j); len(jobs) > MaxJobs || len(labs) > MaxLabs {
			return nil, &LineError{line, fmt.Sprintf("a file may have at most %d jobs and %d labs", MaxJobs, MaxLabs)}
		}
	}
	if len(jobs) == 0 {
		return nil, &LineError{h.line, "there are no jobs under the header"}
	}
	if err := marks.check(); err != nil {
		return nil, err
	}
	return jobs, nil
}

// isComment needs the space, or a spreadsheet's #N/A would drop its job unnoticed.
func (h header) isComment(first string) bool {
	return (h.at[arrival] == 0 || h.at[burst] == 0) && strings.HasPrefix(first+" ", "# ")
}

// repeatedIn spots the header of a second file that was joined to the first.
func (h header) repeatedIn(cells []string) bool {
	same := func(column int) bool {
		i := h.at[column]
		return i < len(cells) && strings.EqualFold(strings.TrimPrefix(cells[i], "\ufeff"), strings.TrimSpace(h.cells[i]))
	}
	return same(arrival) && same(burst)
}

func (h header) readJob(cells []string, line int, marks *decimalMarks) (Job, error) {
	named := len(h.cells)
	for strings.TrimSpace(h.cells[named-1]) == "" {
		named--
	}
	if len(cells) > named {
		return Job{}, fmt.Errorf("there are %d values under %d headings; if a comma is a decimal mark, write a point", len(cells), named)
	}
	cell := func(column int) string {
		if i := h.at[column]; i != none && i < len(cells) {
			return cells[i]
		}
		return ""
	}
	var times [2]time.Duration
	for column, most := range []time.Duration{arrival: maxArrival, burst: maxBurst} {
		name, text := columnNames[column], cell(column)
		n, ok := marks.parse(text, line)
		switch n *= float64(h.unit[column]); {
		case text == "":
			return Job{}, fmt.Errorf("%s is missing", name)
		case !ok:
			return Job{}, fmt.Errorf("%s is %s, which is not a plain number; write it like 1500 or 2.5", name, quote(text))
		case n < 0:
			return Job{}, fmt.Errorf("%s is %s, which is negative", name, quote(text))
		case n > float64(most):
			return Job{}, fmt.Errorf("%s is %s, which is more than %d days", name, quote(text), most/(24*time.Hour))
		}
		times[column] = time.Duration(n + 0.5)
	}
	j := Job{Arrival: times[arrival], Burst: times[burst], Lab: cell(lab), Line: line}
	if j.Burst == 0 {
		return Job{}, fmt.Errorf("burst is %s, and must be at least a nanosecond", quote(cell(burst)))
	}
	if strings.ContainsRune(j.Lab, unicode.ReplacementChar) {
		return Job{}, errors.New("the lab's name is not in UTF-8; save the file as CSV UTF-8")
	}
	if text := cell(width); text != "" {
		n, ok := marks.parse(text, line)
		if !ok || n < 1 || n > MaxSlots || n != float64(int(n)) {
			return Job{}, fmt.Errorf("slots is %s, and must be a whole number from 1 to %d", quote(text), MaxSlots)
		}
		j.Slots = int(n)
	}
	return j, nil
}

func quote(text string) string {
	if len(text) > 40 {
		text = strings.ToValidUTF8(text[:40], "") + "…"
	}
	return strconv.Quote(text)
}
