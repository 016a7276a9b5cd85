// Package bench measures what a switch costs: between two threads on one CPU,
// and, in a throwaway guest, between a machine that runs and one that is paused or saved.
package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// AnyCPU leaves the choice to the benchmark.
const AnyCPU = -1

// Options say how to run the two threads.
type Options struct {
	CPU int
	// Time is how long to go on starting rounds, once there are enough for an interval.
	Time time.Duration
}

// ErrUnpinned means that the threads cannot be shown to share a CPU, so that any figure would mislead.
var ErrUnpinned = errors.New("cannot pin two threads to one CPU")

// The program runs again as a worker, or as a guest's init, when one of these holds its options.
const workerVariable, initVariable = "VCLAB_BENCH_WORKER", "VCLAB_BENCH_INIT"

// TakeOver does not return if this process was started as part of a benchmark.
// A program that uses this package must call it first.
func TakeOver() {
	if text := os.Getenv(workerVariable); text != "" {
		if err := json.NewEncoder(os.Stdout).Encode(answer(work(text))); err != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
	if text := os.Getenv(initVariable); text != "" && os.Getpid() == 1 {
		beInit(text)
	}
}

// reply is what a worker or a guest prints.
type reply struct {
	Result   Result `json:"result"`
	Problem  string `json:"problem,omitempty"`
	Unpinned bool   `json:"unpinned,omitempty"`
}

func answer(r Result, err error) reply {
	if err != nil {
		return reply{Problem: strings.TrimPrefix(err.Error(), ErrUnpinned.Error()+": "), Unpinned: errors.Is(err, ErrUnpinned)}
	}
	return reply{Result: r}
}

func parseReply(text []byte) (Result, error) {
	var r reply
	switch err := json.Unmarshal(text, &r); {
	case err != nil:
		return Result{}, fmt.Errorf("read the benchmark's figures: %w", err)
	case r.Unpinned:
		return Result{}, fmt.Errorf("%w: %s", ErrUnpinned, r.Problem)
	case r.Problem != "":
		return Result{}, errors.New(r.Problem)
	}
	return r.Result, nil
}

// encode has no spaces, so that it can go on a kernel's command line.
func (o Options) encode() string { return fmt.Sprintf("%d,%d", o.CPU, o.Time) }

func decode(text string) (o Options, err error) {
	if _, err = fmt.Sscanf(text, "%d,%d", &o.CPU, &o.Time); err != nil {
		err = fmt.Errorf("read the benchmark's options %q: %w", text, err)
	}
	return o, err
}

// patience is how long a run may take on a machine that is slow and busy.
func (o Options) patience() time.Duration { return 2*o.Time + 3*time.Minute }

// Run measures a switch between two threads on this machine.
//
// The threads are in a process of their own. They block in the kernel behind the
// Go runtime's back, which is safe only where nothing stops the world, and a
// process can be killed whatever its threads are doing.
func Run(ctx context.Context, o Options) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.patience(), fmt.Errorf("the benchmark did not end within %s", o.patience()))
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, selfPath)
	cmd.Args[0], cmd.Stderr = os.Args[0], &stderr
	// Each thread keeps one of the runtime's processors while it is blocked, so there must be more than two.
	cmd.Env = append(os.Environ(), workerVariable+"="+o.encode(), "GOMAXPROCS=4", "GOGC=off", "GOMEMLIMIT=off", "GODEBUG=asyncpreemptoff=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return Result{}, context.Cause(ctx)
	case err == nil:
		return parseReply(out)
	case strings.Contains(err.Error()+stderr.String(), syscall.SIGSYS.String()):
		return Result{}, fmt.Errorf("%w: a seccomp filter ended the attempt", ErrUnpinned)
	}
	first, _, _ := strings.Cut(stderr.String(), "\n")
	return Result{}, errors.New(strings.TrimSuffix(fmt.Sprintf("run the benchmark: %v: %s", err, first), ": "))
}

// selfPath still names this program after an upgrade has replaced its file.
const selfPath = "/proc/self/exe"
