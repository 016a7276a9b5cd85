package guest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // the scripts
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"vclab/inventory"
)

// The defaults and limits of a Command.
const (
	DefaultTimeout = time.Minute
	DefaultOutput  = 64 * inventory.KiB
	// MaxOutput keeps a reply, in base64, under the 4 MiB that libvirt carries.
	MaxOutput = inventory.MiB
	MaxStdin  = inventory.MiB
	// discarded is how much more a command may print before its pipe is closed. One that is
	// only talkative, such as an upgrade, must not be broken off.
	discarded = 16 * inventory.MiB
	// killFor bounds each attempt to kill a command.
	killFor = 5 * time.Second
)

const (
	shell      = "/bin/sh"
	searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

var (
	//go:embed exec.sh
	execScript string
	//go:embed kill.sh
	killScript string
)

// Command is something to run as root, or on Windows as SYSTEM.
type Command struct {
	// Argv is a program and its arguments. If it is empty, Line is given to the shell.
	Argv []string
	Line string
	// Env has further variables, as NAME=VALUE. Windows gets none.
	Env   []string
	Stdin []byte
	// Timeout and Output, which is the most to keep of each stream, have defaults.
	Timeout time.Duration
	Output  inventory.Bytes
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr []byte
	// Exit is the exit code, or 128 plus the signal. It is -1 if the command TimedOut.
	Exit                int
	TimedOut, Truncated bool
	Took                time.Duration
}

// OK is whether the command succeeded.
func (r Result) OK() bool { return r.Exit == 0 }

type launch struct {
	Path    string   `json:"path"`
	Args    []string `json:"arg,omitempty"`
	Env     []string `json:"env,omitempty"`
	Stdin   []byte   `json:"input-data,omitempty"`
	Capture bool     `json:"capture-output"`
}

type process struct {
	PID int64 `json:"pid"`
}

type status struct {
	Exited bool   `json:"exited"`
	Code   int    `json:"exitcode"`
	Signal int    `json:"signal"`
	Stdout []byte `json:"out-data"`
	Stderr []byte `json:"err-data"`
}

func (s status) exit() int {
	if s.Signal != 0 {
		return 128 + s.Signal
	}
	return s.Code
}

// Exec runs a command until it ends and has closed its output. If it times out or ctx ends,
// it is killed with its children. A command that fails or times out is no error.
func (g Guest) Exec(ctx context.Context, c Command) (Result, error) { return g.exec(ctx, c, true) }

func (g Guest) exec(ctx context.Context, c Command, portable bool) (Result, error) {
	c.Timeout, c.Output = cmp.Or(c.Timeout, DefaultTimeout), cmp.Or(c.Output, DefaultOutput)
	if c.Output > MaxOutput || inventory.Bytes(len(c.Stdin)) > MaxStdin {
		return Result{}, fmt.Errorf("a command takes at most %s of input, and keeps at most %s of output", MaxStdin, MaxOutput)
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if len(c.Stdin) > writeChunk {
		var err error
		if c, err = g.spool(ctx, c); err != nil {
			return Result{}, err
		}
	}
	// A call that was broken off would leave a command that nobody knows of.
	steady := context.WithoutCancel(ctx)
	mark, began := rand.Text(), time.Now()
	kills := []launch{killer(mark, "spare"), killer(mark, "all")}
	p, err := call[process](steady, g, "guest-exec", c.posix(mark))
	if errors.Is(err, ErrRefused) && g.isWindows(ctx) {
		if !portable {
			return Result{}, ErrWindows
		}
		p, err = call[process](steady, g, "guest-exec", c.windows())
		kills = []launch{{Path: "taskkill.exe", Args: []string{"/T", "/F", "/PID", strconv.FormatInt(p.PID, 10)}}}
	}
	if err != nil {
		return Result{}, err
	}
	s, err := g.wait(ctx, p, c.Timeout)
	took, overdue := time.Since(began), !s.Exited
	if err != nil && ctx.Err() == nil {
		if !errors.Is(err, ErrNotRunning) {
			err = fmt.Errorf("the command began, and may still be running: %w", err)
		}
		return Result{}, err
	}
	for ; !s.Exited && len(kills) > 0; kills = kills[1:] {
		if _, err = g.run(steady, kills[0], killFor); err == nil {
			s, err = g.wait(steady, p, killFor/2)
		}
		if err != nil {
			return Result{}, fmt.Errorf("the command could not be killed: %w", err)
		}
	}
	r := s.result(mark, c.Output)
	if r.Took = took; overdue {
		r.Exit, r.TimedOut = -1, true
		return r, ctx.Err()
	}
	return r, nil
}

// spool sends ahead an input that is too long for one call, and returns a command that reads it.
func (g Guest) spool(ctx context.Context, c Command) (Command, error) {
	made, err := g.script(ctx, "mktemp -d")
	if err != nil {
		return c, err
	}
	folder := strings.TrimSpace(string(made.Stdout))
	f, err := g.open(ctx, folder+"/input", "w")
	if err != nil {
		return c, err
	}
	err = f.close(ctx, f.copyFrom(ctx, bytes.NewReader(c.Stdin)))
	if len(c.Argv) == 0 {
		c.Argv = []string{shell, "-c", c.Line}
	}
	const reader = `exec <"$1/input"; rm "$1/input"; rmdir "$1"; shift; exec "$@"`
	c.Argv, c.Stdin = append([]string{shell, "-c", reader, "sh", folder}, c.Argv...), nil
	return c, err
}

// posix wraps the command, because the agent would buffer more output than libvirt can carry.
func (c Command) posix(mark string) launch {
	what := []string{"line", c.Line}
	if len(c.Argv) > 0 {
		what = append([]string{"argv"}, c.Argv...)
	}
	return launch{
		Path: shell, Stdin: c.Stdin, Capture: true,
		Args: append([]string{"-c", compact(execScript), "sh", fmt.Sprint(int64(c.Output) + 1), fmt.Sprint(int64(discarded))}, what...),
		Env:  slices.Concat([]string{searchPath, "HOME=/root"}, c.Env, []string{"VCLAB_RUN=" + mark}),
	}
}

func (c Command) windows() launch {
	if len(c.Argv) == 0 {
		c.Argv = []string{"cmd.exe", "/c", c.Line}
	}
	return launch{Path: c.Argv[0], Args: c.Argv[1:], Stdin: c.Stdin, Capture: true}
}

func killer(mark, whom string) launch {
	return launch{Path: shell, Args: []string{"-c", compact(killScript), "sh", mark, whom}, Env: []string{searchPath}}
}

// compact drops a script's comments and indentation, since the agent logs every argument.
func compact(script string) string {
	var b strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, " "); !strings.HasPrefix(line, "#") {
			b.WriteString(line)
		}
	}
	return b.String()
}

// result takes the exit code from where exec.sh wrote it, which may be anywhere in stderr.
func (s status) result(mark string, keep inventory.Bytes) Result {
	r := Result{Stdout: s.Stdout, Stderr: s.Stderr, Exit: s.exit()}
	if at := bytes.LastIndex(s.Stderr, []byte(mark+"=")); at >= 0 {
		code, rest, _ := bytes.Cut(s.Stderr[at+len(mark)+1:], []byte("\n"))
		if exit, err := strconv.ParseUint(string(code), 10, 16); err == nil {
			r.Exit, r.Stderr = int(exit), slices.Concat(s.Stderr[:at], rest)
		}
	}
	for _, stream := range []*[]byte{&r.Stdout, &r.Stderr} {
		if inventory.Bytes(len(*stream)) > keep {
			*stream, r.Truncated = bytes.Clone((*stream)[:keep]), true
		}
	}
	return r
}

// wait polls until a process has exited or its time is up; the agent has no other way to tell.
// The agent gives a result only once, so no call is broken off.
func (g Guest) wait(ctx context.Context, p process, limit time.Duration) (status, error) {
	for began := time.Now(); ; {
		spent := time.Since(began)
		if err := sleep(ctx, min(max(spent/2, 30*time.Millisecond), 250*time.Millisecond, limit-spent)); err != nil {
			return status{}, err
		}
		s, err := call[status](context.WithoutCancel(ctx), g, "guest-exec-status", p)
		if err != nil || s.Exited || time.Since(began) >= limit {
			return s, err
		}
	}
}

// run is for a program of ours that prints nothing.
func (g Guest) run(ctx context.Context, l launch, limit time.Duration) (status, error) {
	p, err := call[process](ctx, g, "guest-exec", l)
	if err != nil {
		return status{}, err
	}
	return g.wait(ctx, p, limit)
}

// Sync has the guest write out its caches, and says whether it did so in time.
func (g Guest) Sync(ctx context.Context, limit time.Duration) (bool, error) {
	s, err := g.run(ctx, launch{Path: "sync"}, limit)
	return s.Exited && s.exit() == 0, err
}

// script runs one of ours, which must succeed.
func (g Guest) script(ctx context.Context, text string, args ...string) (Result, error) {
	argv := append([]string{shell, "-c", compact(text), "sh"}, args...)
	r, err := g.exec(ctx, Command{Argv: argv, Output: MaxOutput, Timeout: 10 * time.Minute}, false)
	if err == nil && !r.OK() {
		why, _, _ := strings.Cut(string(r.Stderr[:min(len(r.Stderr), 300)]), "\n")
		err = Fault(cmp.Or(Printable(why), fmt.Sprintf("its shell gave exit code %d", r.Exit)))
	}
	return r, err
}
