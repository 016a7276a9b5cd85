package main

import (
	"errors"
	"strings"
	"testing"

	"vclab/internal/jobs"
)

func TestJobsJSONHasTheOutputThatOnlyTheFolderKept(t *testing.T) {
	folder, err := jobs.OpenFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	whole := []jobs.Result{
		{Name: "a", Status: jobs.OK, ExitCode: new(0), Stdout: "<built>\n7/10\u202e\n", Stderr: "a warning"},
		{Name: "b", Status: jobs.NotRun},
	}
	if err := folder.Put(jobs.Job{Name: "a", Fingerprint: "1"}, whole[0]); err != nil {
		t.Fatal(err)
	}
	brief := []jobs.Result{whole[0].Brief(), whole[1].Brief()}
	if r := brief[0]; r.Stdout+r.Stderr != "" || r.LastLine() != `7/10\u202e` {
		t.Errorf("its brief is %+v", r)
	}
	var got, want strings.Builder
	err = errors.Join(printJobsJSON(&got, jobs.Report{Results: brief}, folder, "out"), printGuestJSON(&want, struct {
		Jobs []jobs.Result `json:"jobs"`
		jobsJSON
	}{whole, jobsJSON{Workers: []jobs.WorkerReport{}, Out: "out"}}))
	if err != nil || got.String() != want.String() {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &got, &want)
	}
}
