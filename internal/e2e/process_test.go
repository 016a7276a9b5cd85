package e2e

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/testbed"
)

// process is a run of vclab that can fail its test.
type process struct {
	*testbed.Process
	t *testing.T
}

// launch starts cmd, which does not outlive the test.
func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p, err := testbed.Launch(cmd)
	must(t, err)
	t.Cleanup(func() { p.Kill() })
	return &process{p, t}
}

// exits waits for the process, which must end with that code.
func (p *process) exits(code int) *process {
	p.t.Helper()
	if got := p.wait(); got != code {
		p.t.Fatalf("exit code %d, want %d: %s", got, code, p)
	}
	p.t.Log(p)
	return p
}

// wait returns the exit code, which is -1 if the process was killed.
func (p *process) wait() int {
	p.t.Helper()
	if !p.EndsWithin(patience) {
		p.t.Fatalf("still running after %s: %s", patience, p)
	}
	return p.Code()
}

// says requires each phrase somewhere in the output.
func (p *process) says(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		if !p.HasSaid(phrase) {
			p.t.Errorf("the output lacks %q: %s", phrase, p)
		}
	}
}

// awaitSaying waits for a phrase in the output.
func (p *process) awaitSaying(phrase string) {
	p.t.Helper()
	eventually(p.t, "vclab said "+phrase, func() bool { return p.Ended() || p.HasSaid(phrase) })
	p.says(phrase)
}

func decode[T any](p *process) (v T) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.Stdout.String()), &v); err != nil {
		p.t.Fatalf("%v: %s", err, p)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
