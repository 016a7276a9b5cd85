package jobs_test

import (
	"os"
	"path/filepath"
	"testing"

	"vclab/internal/jobs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResultStandsUntilItsJobChanges(t *testing.T) {
	dir := t.TempDir()
	f, err := jobs.OpenFolder(filepath.Join(dir, "out"))
	must(t, err)
	defer f.Close()
	job := func(command, essay string) jobs.Job {
		must(t, os.WriteFile(filepath.Join(dir, "essay"), []byte(essay), 0o600))
		j := jobs.Job{Name: "a", Command: command, Input: "essay"}
		must(t, j.Prepare(dir))
		return j
	}
	for _, c := range []struct {
		status         jobs.Status
		command, essay string
		stands         bool
	}{
		{jobs.Lost, "mark", "draft", false}, {jobs.OK, "mark", "draft", true}, {jobs.Failed, "mark", "draft", true}, {jobs.TimedOut, "mark", "draft", true},
		// A repeat that is lost leaves the result that there was.
		{jobs.Lost, "mark", "draft", true}, {jobs.OK, "mark -v", "draft", false}, {jobs.OK, "mark", "final", false},
	} {
		must(t, f.Put(job("mark", "draft"), jobs.Result{Status: c.status, ExitCode: new(1), Stdout: "7/10"}))
		if r, stands, err := f.Earlier(job(c.command, c.essay)); err != nil || stands != c.stands || r.Stdout != "7/10" {
			t.Errorf("%v: got %+v, %v, %v", c, r, stands, err)
		}
	}
	must(t, f.Put(job("mark", "draft"), jobs.Result{Status: jobs.Failed}))
	if _, stands, err := f.Earlier(job("mark", "draft")); err != nil || stands {
		t.Errorf("a job whose input never arrived is skipped: %v", err)
	}
}

func TestFolderIsNotSharedAndOverwritesOnlyResults(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "s1001"), 0o700))
	f, err := jobs.OpenFolder(dir)
	must(t, err)
	defer f.Close()
	if _, _, err := f.Earlier(jobs.Job{Name: "s1001"}); err == nil {
		t.Error("a submission would be replaced by its result")
	}
	if _, err := jobs.OpenFolder(dir); err == nil {
		t.Error("it was opened twice")
	}
}
