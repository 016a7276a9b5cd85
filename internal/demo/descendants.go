package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process, not init, the parent of descendants that detach, as QEMU does.
// That is how it knows exactly which processes are the site's.
func adoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	return nil
}

// reapUntil collects children as they end. libvirt takes an uncollected QEMU to be still running.
func reapUntil(ctx context.Context) {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	defer signal.Stop(ended)
	for ctx.Err() == nil {
		reap()
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
}

// reap collects the children that have ended, and reports whether any are left.
func reap() bool {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
	}
}

// killDescendants kills children, and the orphans that this makes, until none is left.
// A child's pid cannot be reused before it is collected, so no stranger is ever signalled.
func killDescendants() error {
	for deadline := time.Now().Add(30 * time.Second); reap(); time.Sleep(10 * time.Millisecond) {
		pids := childrenOf(os.Getpid())
		if time.Now().After(deadline) {
			return fmt.Errorf("the demo's processes %v did not end", pids)
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	return nil
}

func childrenOf(parent int) []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line reads "pid (name) state parent ...", and a name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 1 && string(fields[1]) == strconv.Itoa(parent) {
			pids = append(pids, pid)
		}
	}
	return pids
}
