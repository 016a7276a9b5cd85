package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) {
	TakeOver()
	m.Run()
}

var brief = Options{CPU: AnyCPU, Time: time.Millisecond}

// runConfined starts the worker from a thread that has been confined, and that ends with it.
func runConfined(t *testing.T, o Options, confine func() error) (r Result, err error) {
	t.Helper()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		failure := confine()
		if failure == nil {
			r, err = Run(t.Context(), o)
		}
		done <- failure
	}()
	if failure := <-done; failure != nil {
		t.Fatal(failure)
	}
	return r, err
}

// seccomp gives one system call a verdict, in this thread and its children.
func seccomp(call, verdict uint32) error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: verdict},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// twoCPUs returns the first and the last that the test may use.
func twoCPUs(t *testing.T) (first, last int) {
	t.Helper()
	last, err := chooseCPU(AnyCPU)
	if err != nil {
		t.Fatal(err)
	}
	for first := range last {
		if _, err := chooseCPU(first); err == nil {
			return first, last
		}
	}
	t.Skip("threads cannot be apart on one CPU")
	return 0, 0
}

func only(cpu int) *unix.CPUSet {
	var set unix.CPUSet
	set.Set(cpu)
	return &set
}

func TestKernelCountsTheSwitchesThatAreExpected(t *testing.T) {
	r, err := Run(t.Context(), brief)
	if err != nil {
		t.Fatal(err)
	}
	if r.KernelSwitches < r.ExpectedSwitches*99/100 || r.KernelSwitches > r.ExpectedSwitches*12/10 {
		t.Error(r.Count())
	}
	if r.Switch < r.SwitchInterval[0] || r.Switch > r.SwitchInterval[1] || r.RoundTrip <= 0 || len(r.WorkingSets) < 2 || r.Machine.Kernel == "" {
		t.Errorf("%+v", r)
	}
}

func TestDefaultCPUIsOneThatIsAllowed(t *testing.T) {
	first, last := twoCPUs(t)
	confine := func() error { return unix.SchedSetaffinity(0, only(first)) }
	if r, err := runConfined(t, brief, confine); err != nil || r.CPU != first {
		t.Errorf("ran on CPU %d, want %d: %v", r.CPU, first, err)
	}
	_, err := runConfined(t, Options{CPU: last, Time: brief.Time}, confine)
	if want := fmt.Sprintf("may not use CPU %d; choose from %d", last, first); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestNoFigureWhereASandboxPreventsPinning(t *testing.T) {
	twoCPUs(t)
	for _, c := range []struct {
		name          string
		call, verdict uint32
		want          string
	}{
		{"refused", unix.SYS_SCHED_SETAFFINITY, unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM), "operation not permitted"},
		{"feigned", unix.SYS_SCHED_SETAFFINITY, unix.SECCOMP_RET_ERRNO, "had no effect"},
		{"killed", unix.SYS_SCHED_SETAFFINITY, unix.SECCOMP_RET_KILL_PROCESS, "seccomp"},
		{"trapped", unix.SYS_SCHED_SETAFFINITY, unix.SECCOMP_RET_TRAP, "seccomp"},
		{"not counted", unix.SYS_GETRUSAGE, unix.SECCOMP_RET_ERRNO, "the kernel counted 0 switches"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, err := runConfined(t, brief, func() error { return seccomp(c.call, c.verdict) })
			if !errors.Is(err, ErrUnpinned) || !strings.Contains(err.Error(), c.want) || r.RoundTrip != 0 {
				t.Errorf("got a round trip of %v and %v, want %q", r.RoundTrip, err, c.want)
			}
		})
	}
}

// pinnedThreads waits until the worker has two threads on that CPU alone.
func pinnedThreads(ctx context.Context, cpu int) (tids []int) {
	for len(tids) < 2 && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
		worker, _ := exec.Command("pgrep", "-P", strconv.Itoa(os.Getpid())).Output()
		tasks, _ := filepath.Glob("/proc/" + strings.TrimSpace(string(worker)) + "/task/*")
		tids = nil
		for _, task := range tasks {
			var set unix.CPUSet
			if tid, _ := strconv.Atoi(filepath.Base(task)); unix.SchedGetaffinity(tid, &set) == nil && set == *only(cpu) {
				tids = append(tids, tid)
			}
		}
	}
	return tids
}

// runDisturbed starts a long run, and disturbs it once its threads are pinned.
func runDisturbed(t *testing.T, cpu int, disturb func(tids []int, interrupt func())) error {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := Run(ctx, Options{CPU: cpu, Time: time.Minute})
		cancel()
		done <- err
	}()
	disturb(pinnedThreads(ctx, cpu), cancel)
	return <-done
}

func TestNoFigureOnceAThreadIsMoved(t *testing.T) {
	first, last := twoCPUs(t)
	err := runDisturbed(t, last, func(tids []int, _ func()) {
		for _, tid := range tids[min(len(tids), 1):] {
			_ = unix.SchedSetaffinity(tid, only(first)) // the worker may have given up already
		}
	})
	if !errors.Is(err, ErrUnpinned) {
		t.Errorf("got %v", err)
	}
}

func TestInterruptionEndsTheThreads(t *testing.T) {
	_, last := twoCPUs(t)
	var threads []int
	err := runDisturbed(t, last, func(tids []int, interrupt func()) { threads = tids; interrupt() })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	for _, tid := range threads {
		if _, err := os.Stat(fmt.Sprint("/proc/", tid)); err == nil {
			t.Errorf("thread %d is still there", tid)
		}
	}
}

func TestPassWritesEachLineOnce(t *testing.T) {
	th := thread{memory: make([]line, 1024)}
	th.pass(len(th.memory))
	for i, l := range th.memory {
		if l.n != 1 {
			t.Fatalf("line %d was written %d times", i, l.n)
		}
	}
}
