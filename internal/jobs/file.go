// Package jobs runs a pile of jobs on workers that come, go and die, under the tree policy.
package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"vclab/internal/lab"
	"vclab/internal/tabular"
)

// The limits of a jobs file. docs/limits.md states them.
const (
	maxJobs     = 10_000
	maxName     = 200
	maxEstimate = 30 * 24 * time.Hour
)

// Job is a row of a jobs file.
type Job struct {
	// Name can be that of a folder.
	Name string
	// Command is for a shell. It is empty if the row leaves it to the command line.
	Command string
	// Input is handed in beforehand, and Fetch taken from the guest afterwards. Either may be empty.
	Input, Fetch string
	// Estimate is 0 if its length is unknown.
	Estimate time.Duration
	Line     int
	// Fingerprint changes with its command, its input and what it fetches. Prepare sets it.
	Fingerprint string
}

// File is what a jobs file holds.
type File struct {
	// Jobs has at least one, in the file's order.
	Jobs []Job
	// Ignored are the headings that mean nothing here, and may be mistyped.
	Ignored []string
}

const (
	nameColumn = iota
	commandColumn
	inputColumn
	fetchColumn
	estimateColumn
)

var layout = tabular.Layout{MaxSize: 16 << 20, Columns: []tabular.Column{
	nameColumn:     {Names: []string{"name", "job", "jobname", "seat"}, Required: true},
	commandColumn:  {Names: []string{"command", "cmd"}},
	inputColumn:    {Names: []string{"input", "handin", "submission", "folder", "file"}},
	fetchColumn:    {Names: []string{"fetch", "output"}},
	estimateColumn: {Names: []string{"estimate", "length", "duration"}, Timed: true},
}}

// Read reads a jobs file, whose rows need no command if there is one for all. A fault in it is a *tabular.Error.
func Read(r io.Reader, commandForAll bool) (File, error) {
	t, err := layout.Read(r)
	if err != nil {
		return File{}, err
	}
	if !commandForAll && !t.Has(commandColumn) {
		return File{}, tabular.Errorf(t.Line, "there is no column named command; add one, or give a command for all after --")
	}
	f := File{Ignored: t.Ignored}
	var numbers tabular.Numbers
	lines := map[string]int{}
	for row, fault := range t.Rows() {
		if fault != nil {
			return File{}, fault
		}
		j, err := readJob(t, row, &numbers)
		// Some file systems would give two such names one folder.
		folded := strings.ToLower(norm.NFC.String(j.Name))
		switch {
		case err != nil:
			return File{}, tabular.Errorf(row.Line, "%v", err)
		case j.Command == "" && !commandForAll:
			return File{}, tabular.Errorf(row.Line, "%s has no command; give it one, or give one for all after --", j.Name)
		case lines[folded] > 0:
			return File{}, tabular.Errorf(row.Line, "%s is also the name of the job on line %d", j.Name, lines[folded])
		case len(f.Jobs) == maxJobs:
			return File{}, tabular.Errorf(row.Line, "a file may have at most %d jobs", maxJobs)
		}
		f.Jobs, lines[folded] = append(f.Jobs, j), row.Line
	}
	if len(f.Jobs) == 0 {
		return File{}, tabular.Errorf(t.Line, "there are no jobs under the header")
	}
	return f, numbers.Check()
}

func readJob(t *tabular.Table, row tabular.Row, numbers *tabular.Numbers) (j Job, err error) {
	cell := func(column int) string { return t.Cell(row, column) }
	j = Job{Name: cell(nameColumn), Command: cell(commandColumn), Input: cell(inputColumn), Fetch: cell(fetchColumn), Line: row.Line}
	switch {
	case strings.ContainsRune(j.Name+j.Command+j.Input+j.Fetch, unicode.ReplacementChar):
		return j, errors.New("the row is not in UTF-8; save the file as CSV UTF-8")
	case j.Name == "":
		return j, errors.New("the name is missing")
	case len(j.Name) > maxName || strings.ContainsAny(j.Name[:1], ".#") || strings.ContainsAny(j.Name, `/\`) || strings.ContainsFunc(j.Name, unicode.IsControl):
		return j, fmt.Errorf("the name %s cannot be a folder's: it may have %d bytes, no slash or control character, and no . or # at the start", tabular.Quote(j.Name), maxName)
	case j.Fetch != "" && path.Clean(j.Fetch) == "/":
		return j, errors.New("fetch is the whole disk; name a file or a folder")
	}
	if text := cell(estimateColumn); text != "" {
		j.Estimate, err = readEstimate(text, t.Unit(estimateColumn), row.Line, numbers)
	}
	return j, err
}

// readEstimate takes a bare number to be in the heading's unit, or else in seconds.
func readEstimate(text string, unit time.Duration, line int, numbers *tabular.Numbers) (time.Duration, error) {
	n, bare := numbers.Parse(text, line)
	if n *= float64(cmp.Or(unit, time.Second)); !bare {
		d, err := lab.ParseDuration(text)
		if n = float64(d); err != nil {
			return 0, fmt.Errorf("the estimate %w", err)
		}
	}
	if n < 0 || n > float64(maxEstimate) {
		return 0, fmt.Errorf("the estimate %s is not between 0 and 30 days", tabular.Quote(text))
	}
	return time.Duration(n + 0.5), nil
}
