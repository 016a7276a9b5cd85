package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// process is one run of vclab. Its output may be read while it runs.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// launch starts cmd, which does not outlive the test.
func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	}
	must(t, cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the exit code is read from ProcessState
	}()
	t.Cleanup(func() { p.kill() })
	return p
}

func (p *process) String() string {
	return "vclab " + strings.Join(p.cmd.Args[1:], " ") + "\n" + p.stdout.String() + p.stderr.String()
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// kill sends SIGKILL, and says whether that is what ended the process.
func (p *process) kill() bool {
	_ = p.cmd.Process.Kill()
	<-p.done
	return !p.cmd.ProcessState.Exited()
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
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("still running after %s: %s", patience, p)
	}
	return p.cmd.ProcessState.ExitCode()
}

// says requires each phrase somewhere in the output.
func (p *process) says(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		if !p.hasSaid(phrase) {
			p.t.Errorf("the output lacks %q: %s", phrase, p)
		}
	}
}

func (p *process) hasSaid(phrase string) bool {
	return strings.Contains(p.stdout.String(), phrase) || strings.Contains(p.stderr.String(), phrase)
}

// awaitSaying waits for a phrase in the output.
func (p *process) awaitSaying(phrase string) {
	p.t.Helper()
	eventually(p.t, "vclab said "+phrase, func() bool { return p.ended() || p.hasSaid(phrase) })
	p.says(phrase)
}

func decode[T any](p *process) (v T) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), &v); err != nil {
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
