package sim

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"vclab/internal/tabular"
)

// LineError is a fault in a jobs file.
type LineError = tabular.Error

// The columns.
const (
	arrival = iota
	burst
	lab
	width
)

var layout = tabular.Layout{MaxSize: 256 << 20, Spaces: true, Columns: []tabular.Column{
	arrival: {Names: []string{"arrival", "arrivaltime", "arrivals"}, Required: true, Timed: true},
	burst:   {Names: []string{"burst", "bursttime", "bursts"}, Required: true, Timed: true},
	lab:     {Names: []string{"lab"}},
	width:   {Names: []string{"slots", "slot"}},
}}

// Read reads a jobs file, and returns at least one job, in the file's order.
// A fault in the file is a *LineError.
func Read(r io.Reader) ([]Job, error) {
	t, err := layout.Read(r)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	var numbers tabular.Numbers
	labs := map[string]string{}
	for row, fault := range t.Rows() {
		if fault != nil {
			return nil, fault
		}
		j, err := readJob(t, row, &numbers)
		if err != nil {
			return nil, tabular.Errorf(row.Line, "%v", err)
		}
		if _, ok := labs[j.Lab]; !ok {
			labs[j.Lab] = strings.Clone(j.Lab)
		}
		j.Lab = labs[j.Lab]
		if jobs = append(jobs, j); len(jobs) > MaxJobs || len(labs) > MaxLabs {
			return nil, tabular.Errorf(row.Line, "a file may have at most %d jobs and %d labs", MaxJobs, MaxLabs)
		}
	}
	if len(jobs) == 0 {
		return nil, tabular.Errorf(t.Line, "there are no jobs under the header")
	}
	if err := numbers.Check(); err != nil {
		return nil, err
	}
	return jobs, nil
}

func readJob(t *tabular.Table, row tabular.Row, numbers *tabular.Numbers) (Job, error) {
	cell := func(column int) string { return t.Cell(row, column) }
	var times [2]time.Duration
	for column, most := range []time.Duration{arrival: maxArrival, burst: maxBurst} {
		name, text := layout.Columns[column].Names[0], cell(column)
		n, ok := numbers.Parse(text, row.Line)
		switch n *= float64(cmp.Or(t.Unit(column), time.Second)); {
		case text == "":
			return Job{}, fmt.Errorf("%s is missing", name)
		case !ok:
			return Job{}, fmt.Errorf("%s is %s, which is not a plain number; write it like 1500 or 2.5", name, tabular.Quote(text))
		case n < 0:
			return Job{}, fmt.Errorf("%s is %s, which is negative", name, tabular.Quote(text))
		case n > float64(most):
			return Job{}, fmt.Errorf("%s is %s, which is more than %d days", name, tabular.Quote(text), most/(24*time.Hour))
		}
		times[column] = time.Duration(n + 0.5)
	}
	j := Job{Arrival: times[arrival], Burst: times[burst], Lab: cell(lab), Line: row.Line}
	if j.Burst == 0 {
		return Job{}, fmt.Errorf("burst is %s, and must be at least a nanosecond", tabular.Quote(cell(burst)))
	}
	if strings.ContainsRune(j.Lab, unicode.ReplacementChar) {
		return Job{}, errors.New("the lab's name is not in UTF-8; save the file as CSV UTF-8")
	}
	if text := cell(width); text != "" {
		n, ok := numbers.Parse(text, row.Line)
		if !ok || n < 1 || n > MaxSlots || n != float64(int(n)) {
			return Job{}, fmt.Errorf("slots is %s, and must be a whole number from 1 to %d", tabular.Quote(text), MaxSlots)
		}
		j.Slots = int(n)
	}
	return j, nil
}
