// Package served runs vclab serve for the benchmarks, and visits it as browsers do.
package served

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// Site is a folder with a lab.toml, and the vclab that is run on it.
type Site struct {
	Vclab, Dir string

	server *exec.Cmd
	url    string
}

// Command is a verb on the site.
func (s *Site) Command(args ...string) *exec.Cmd {
	return exec.Command(s.Vclab, append([]string{"-c", filepath.Join(s.Dir, "lab.toml")}, args...)...)
}

// State is the site's state folder.
func (s *Site) State() string { return filepath.Join(s.Dir, "vclab-state") }

var servedAt = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// Serve starts a server, and waits until it listens.
func (s *Site) Serve() error {
	log, err := os.Create(filepath.Join(s.Dir, "serve.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	s.server = s.Command("serve", "--listen", "127.0.0.1:0", "--deadline=1m")
	s.server.Stdout, s.server.Stderr = log, log
	if err := s.server.Start(); err != nil {
		return err
	}
	var said []byte
	for range 600 {
		time.Sleep(100 * time.Millisecond)
		said, _ = os.ReadFile(log.Name())
		if s.url = string(servedAt.Find(said)); s.url != "" {
			return nil
		}
	}
	s.Stop()
	return fmt.Errorf("serve gave no address: %s", bytes.TrimSpace(said))
}

// Stop ends the server.
func (s *Site) Stop() {
	_ = s.server.Process.Signal(syscall.SIGTERM)
	_ = s.server.Wait()
}

// Usage is what the server has used since it started.
type Usage struct {
	Processor time.Duration
	PeakMiB   int
}

// Usage reads it.
func (s *Site) Usage() (u Usage, err error) {
	times, err := (&process.Process{Pid: int32(s.server.Process.Pid)}).Times()
	if err != nil {
		return u, err
	}
	u.Processor = time.Duration((times.User + times.System) * float64(time.Second))
	u.PeakMiB, err = PeakMiB(s.server.Process.Pid)
	return u, err
}

// PeakMiB is the most memory that a process has held.
func PeakMiB(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	var kib int
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kib)
	return kib >> 10, err
}
