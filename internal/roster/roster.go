// Package roster reads a class list as a learning platform or registry exports
// it. It keeps ids and teams, and nothing else: no names and no marks.
//
// A wrong id means a blank disk, so whatever is ambiguous or damaged is refused.
package roster

import (
	"bytes"
	"fmt"
	"strings"

	"vclab/internal/tabular"
)

// Options are the admin's choices. The zero value leaves all to the file.
type Options struct {
	// Column and TeamColumn are headers, in any case.
	Column, TeamColumn string
	// Exclude lists ids and addresses. One that matches nobody is ignored.
	Exclude []string
}

// Roster is what a class list holds.
type Roster struct {
	// Column is the header above the ids, or empty if there is none.
	Column string
	// People are in the file's order, without repeats. There is at least one.
	People []Person
	// Skipped counts the rows of test, withdrawn, teaching and excluded people.
	Skipped int
}

// Person is one student.
type Person struct {
	ID    string
	Teams []string // as written; empty without Options.TeamColumn
	Line  int      // where the student first appears
}

// Error is a refusal. Its cause says what to do.
type Error struct {
	Sheet string // of a workbook
	Line  int    // 0 for the file as a whole
	Cause string
}

func (e *Error) Error() string { return e.In("roster") }

// In words the refusal for a named file.
func (e *Error) In(file string) string {
	if e.Line > 0 {
		file += fmt.Sprintf(":%d", e.Line)
	}
	if e.Sheet != "" {
		file += fmt.Sprintf(": sheet %q", e.Sheet)
	}
	return file + ": " + e.Cause
}

func refuse(line int, format string, args ...any) *Error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// Read reads a file of any kind; its name plays no part. An error is an *Error.
func Read(data []byte, opts Options) (Roster, error) {
	r, err := read(data, opts)
	if err != nil {
		return Roster{}, err
	}
	return r, nil
}

func read(data []byte, opts Options) (Roster, *Error) {
	switch {
	case len(data) > MaxFileSize:
		return Roster{}, tooMuch(0, MaxFileSize>>20, "MiB")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return readWorkbook(data, opts)
	case bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")):
		return Roster{}, refuse(0, "is an Excel 97 workbook, or one with a password; save it as CSV or as .xlsx without one")
	}
	text, isText := tabular.Decode(data)
	start := strings.TrimSpace(text)
	firstTag, _, _ := strings.Cut(start, ">")
	switch {
	case !isText || strings.HasPrefix(start, "%PDF"):
		return Roster{}, refuse(0, "is neither text nor an .xlsx workbook; save it as CSV UTF-8")
	case start == "":
		return Roster{}, refuse(0, "is empty, as after a failed download; export it again")
	case start[0] == '{' || strings.HasPrefix(start, "[{"):
		return Roster{}, refuse(0, "is JSON, perhaps a server's error message; export the class list as CSV")
	case start[0] == '<' && !isAddress(firstTag[1:]):
		return readPage(text, opts)
	}
	return readDelimited(text, opts)
}
