package testbed

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
)

// Build compiles vclab into a folder, and returns its path.
func Build(dir string, tags ...string) (string, error) {
	binary := filepath.Join(dir, "vclab")
	// Under sudo, git refuses to describe a checkout that belongs to the user.
	out, err := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", racing()), "-tags="+strings.Join(tags, ","), "-o", binary, "vclab/cmd/vclab").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build vclab: %w: %s", err, out)
	}
	return binary, nil
}

// Process is one run of vclab. Its output may be read while it runs.
type Process struct {
	Cmd            *exec.Cmd
	Stdout, Stderr Transcript
	// Done is closed when it has ended.
	Done chan struct{}
}

// Transcript is what has been written so far.
type Transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Launch starts cmd.
func Launch(cmd *exec.Cmd) (*Process, error) {
	p := &Process{Cmd: cmd, Done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = &p.Stdout, &p.Stderr
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.Done)
		_ = cmd.Wait() // the exit code is read from ProcessState
	}()
	return p, nil
}

func (p *Process) String() string {
	return "vclab " + strings.Join(p.Cmd.Args[1:], " ") + "\n" + p.Stdout.String() + p.Stderr.String()
}

// Ended is whether it has.
func (p *Process) Ended() bool {
	select {
	case <-p.Done:
		return true
	default:
		return false
	}
}

// EndsWithin waits at most that long, and says whether it has ended.
func (p *Process) EndsWithin(limit time.Duration) bool {
	select {
	case <-p.Done:
	case <-time.After(limit):
	}
	return p.Ended()
}

// Code is the exit code of a process that has ended, or -1 if it was killed.
func (p *Process) Code() int { return p.Cmd.ProcessState.ExitCode() }

// Kill sends SIGKILL, and says whether that is what ended the process.
func (p *Process) Kill() bool {
	_ = p.Cmd.Process.Kill()
	<-p.Done
	return !p.Cmd.ProcessState.Exited()
}

// HasSaid is whether the phrase is in its output.
func (p *Process) HasSaid(phrase string) bool {
	return strings.Contains(p.Stdout.String(), phrase) || strings.Contains(p.Stderr.String(), phrase)
}

// racing is whether this program has the race detector, which the vclab that it runs then gets too.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
