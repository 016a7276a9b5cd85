package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestJobsGetFreshDisksAndOutliveTheirWorkers(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.writeImage("grader.raw", "autumn")
	s.useAgent("grader.raw")
	s.setLab("graders", "seats = 2", "networks = []", "disposable = true", `start = "on-request"`)
	// Each job prints what the last left on the disk. One with no essay waits to be let go.
	const mark = `dd if=/dev/vda count=1 2>/dev/null | tr -d '\0'; echo $VCLAB_JOB >/dev/vda; sync
		if [ -e essay ]; then tr a-z A-Z <essay >mark; exit 7; fi; touch /waiting; until [ -e /go ]; do sleep 0.2; done`
	must(t, os.WriteFile(filepath.Join(s.dir, "essay"), []byte("draft"), 0o600))
	must(t, os.WriteFile(filepath.Join(s.dir, "week3.csv"), []byte("name,input,fetch\nslow\nquick,essay,mark\n"), 0o600))
	args := []string{"run", "graders", "--jobs", "week3.csv", "--json", "--deadline=1m", "--", mark}
	run := launch(t, s.plainCommand(args...))
	open := func(domain, path, mode string) error {
		_, err := s.bed.TryVirsh(1, "qemu-agent-command", domain, fmt.Sprintf(`{"execute":"guest-file-open","arguments":{"path":%q,"mode":%q}}`, path, mode))
		return err
	}
	waiting := func() (name string) {
		eventually(t, "the job slow runs", func() bool {
			if time.Sleep(300 * time.Millisecond); run.Ended() {
				t.Fatal(run)
			}
			return slices.ContainsFunc(strings.Fields(s.virsh(1, "list", "--name")), func(running string) bool {
				name = running
				return open(name, "/waiting", "r") == nil
			})
		})
		return name
	}
	first := waiting()
	eventually(t, "the job quick has a result", func() bool {
		fetched, _ := os.ReadFile(filepath.Join(s.dir, "week3-results/quick/files/mark"))
		return string(fetched) == "DRAFT"
	})
	s.virsh(1, "destroy", first)
	must(t, open(waiting(), "/go", "w"))

	type job struct {
		Name, Status, Stdout string
		ExitCode             int `json:"exit_code"`
		Tries                int
		Earlier              bool
	}
	type report struct{ Jobs []job }
	want := []job{{"slow", "ok", "", 0, 2, false}, {"quick", "failed", "", 7, 1, false}}
	equal(t, "the results", decode[report](run.exits(3)).Jobs, want)
	s.wantMachines("graders/1/main off", "graders/2/main off")
	s.wantNoStrays()

	want[0].Earlier, want[1].Earlier = true, true
	s.changesNothing(func() {
		equal(t, "a second run", decode[report](launch(t, s.plainCommand(args...)).exits(3)).Jobs, want)
	})
}
