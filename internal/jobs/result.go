package jobs

import (
	"cmp"
	"strings"
	"time"

	"vclab/internal/guest"
)

// Status is how a job ended.
type Status string

// The first three are the job's own doing, and final.
const (
	OK       Status = "ok"
	Failed   Status = "failed"
	TimedOut Status = "timed-out"
	// Lost is a job whose worker died at every try.
	Lost   Status = "lost"
	NotRun Status = "not-run"
)

// Final is whether running the job again would tell nothing new.
func (s Status) Final() bool { return s == OK || s == Failed || s == TimedOut }

// Result is what became of a job.
type Result struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// ExitCode is nil unless the command ended by itself.
	ExitCode *int `json:"exit_code"`
	// Stdout and Stderr are the guest's, and not to be trusted.
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated,omitempty"`
	// Note says what else went wrong, such as that there was nothing to fetch.
	Note    string    `json:"note,omitempty"`
	Worker  string    `json:"worker,omitempty"`
	Tries   int       `json:"tries"`
	Deaths  []Death   `json:"deaths,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	Seconds float64   `json:"took_s"`
	// Earlier is set if an earlier run left the result.
	Earlier bool `json:"earlier,omitempty"`

	// lastLine stands in for the output once the result is Brief.
	lastLine string
	brief    bool
}

// LastLine is where a mark or a complaint usually is. It is short, and safe to print.
func (r Result) LastLine() string {
	if r.brief {
		return r.lastLine
	}
	const most = 60
	out, complaint := strings.TrimSpace(r.Stdout), strings.TrimSpace(r.Stderr)
	if out == "" || r.Status != OK {
		out = cmp.Or(complaint, out)
	}
	line := []rune(guest.Printable(out[strings.LastIndexByte(out, '\n')+1:]))
	if len(line) > most {
		line = append(line[:most-1], '…')
	}
	return string(line)
}

// Brief returns a result without its output, of which a pile's may not fit in memory. Folder.Whole gives that back.
func (r Result) Brief() Result {
	r.lastLine, r.brief, r.Stdout, r.Stderr = r.LastLine(), r.brief || r.Stdout+r.Stderr != "", "", ""
	return r
}

// Death is a try that ended with its worker.
type Death struct {
	Worker string `json:"worker"`
	Cause  string `json:"cause"`
}

// Report is what a run did.
type Report struct {
	// Results are in the order of the jobs.
	Results []Result
	Workers []WorkerReport
	// Makespan runs from the start to the end of the last job. LowerBound is the least
	// that it could have been, at the speeds measured, if workers took no time to start.
	Makespan, LowerBound time.Duration
}

// WorkerReport is one worker's part in a run.
type WorkerReport struct {
	Name string `json:"name"`
	Jobs int    `json:"jobs"`
	// Speed is relative to the fastest, and 0 if it ran nothing.
	Speed float64 `json:"speed"`
	// Trouble is its last failure, unless it has done a job since.
	Trouble string `json:"trouble,omitempty"`
	Dropped bool   `json:"dropped,omitempty"`
	// Left says why it could not be put back.
	Left string `json:"not_put_back,omitempty"`
}
