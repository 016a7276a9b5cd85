package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// QEMU is one run of a domain, found without asking its daemon.
type QEMU struct {
	Host   int
	Domain string
	// proc is its folder under the host's own /proc.
	proc string
}

var (
	guestArgument = regexp.MustCompile(`^[^\x00]*qemu-system[^\x00]*\x00-name\x00guest=([^,]+)`)
	ptyIndex      = regexp.MustCompile(`tty-index:\s*(\d+)`)
)

// QEMUs returns those of host i. A host that has crashed has none.
func (b *Bed) QEMUs(i int) (found []QEMU) {
	record, _ := os.ReadFile(b.HostFile(i, "init.pid"))
	pid, _, _ := strings.Cut(string(record), " ")
	procs, _ := filepath.Glob("/proc/" + pid + "/root/proc/[0-9]*")
	for _, proc := range procs {
		line, _ := os.ReadFile(proc + "/cmdline")
		if match := guestArgument.FindSubmatch(line); match != nil {
			found = append(found, QEMU{i, string(match[1]), proc})
		}
	}
	// A crashed host's pid may be anybody's by now.
	ours, _ := os.Stat(b.HostFile(i, "run"))
	theirs, _ := os.Stat("/proc/" + pid + "/root/run")
	if !os.SameFile(ours, theirs) {
		return nil
	}
	return found
}

// Serial opens its serial console, which fails to read once the process has ended.
func (q QEMU) Serial() (*os.File, error) {
	if path := q.pty(); path != "" {
		pty, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
		// The number may have gone to another terminal just before it was opened.
		if err != nil || q.pty() == path {
			return pty, err
		}
		pty.Close()
	}
	return nil, fmt.Errorf("%s on h%d has no serial console", q.Domain, q.Host)
}

func (q QEMU) pty() string {
	files, _ := filepath.Glob(q.proc + "/fdinfo/*")
	for _, file := range files {
		info, _ := os.ReadFile(file)
		if match := ptyIndex.FindSubmatch(info); match != nil {
			return "/dev/pts/" + string(match[1])
		}
	}
	return ""
}
