// Package testbed gives a test real libvirt hosts of its own, by way of scripts/testbed.
// It looks at them with virsh and through the guests' consoles, never with vclab's own code.
// It needs root, and fails the test if anything is missing.
package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is long because emulated guests may share few processors.
const patience = 2 * time.Minute

// script is found at start-up, before any test can change directory.
var script = findScript()

func findScript() string {
	dir, _ := os.Getwd()
	for {
		path := filepath.Join(dir, "scripts", "testbed")
		if _, err := os.Stat(path); err == nil || dir == filepath.Dir(dir) {
			return path
		}
		dir = filepath.Dir(dir)
	}
}

// Bed is a set of running hosts, numbered from 1.
type Bed struct {
	// Dir holds all of the hosts' state, and a lab.toml that describes them.
	Dir string

	t        testing.TB
	keeper   *exec.Cmd
	lifeline io.Closer
	consoles sync.Map // pty path to *sync.Mutex: two readers would steal each other's output
}

// keeper owns the testbed. Its input closes at clean-up, or when the test process dies in any way.
// The report is printed by a subshell so that a broken pipe cannot end the keeper itself.
const keeper = `
report=$("$0" up "$@" 2>&1) && report=up
(printf %s "$report")
exec >&- 2>&-
read -r _
"$0" down && rmdir "$TESTBED_DIR"`

// Up starts hosts that last until the test ends or its process dies. The options are those of the script's up.
func Up(t testing.TB, hosts int, options ...string) *Bed {
	t.Helper()
	b, err := Start(hosts, options...)
	if err != nil {
		t.Fatal(err)
	}
	b.t = t
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

// Start is Up for a program. With no test to fail, it may use only the methods that return an error.
func Start(hosts int, options ...string) (*Bed, error) {
	// t.TempDir is too long for a socket address.
	dir, err := os.MkdirTemp("/tmp", "bed")
	if err != nil {
		return nil, err
	}
	b := &Bed{Dir: dir}
	b.keeper = b.command(context.Background(), "sh", append([]string{"-c", keeper, script, strconv.Itoa(hosts)}, options...)...)
	b.keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // outlive a Ctrl-C
	if b.lifeline, err = b.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := b.keeper.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := b.keeper.Start(); err != nil {
		return nil, err
	}
	if report, _ := io.ReadAll(stdout); string(report) != "up" {
		return nil, errors.Join(fmt.Errorf("bring up %d hosts: %s", hosts, report), b.Close())
	}
	return b, nil
}

// Close ends the hosts that Start made.
func (b *Bed) Close() error {
	_ = b.lifeline.Close()
	if err := b.keeper.Wait(); err != nil {
		_ = os.Remove(b.Dir) // empty if up never began
		if _, statErr := os.Stat(b.Dir); statErr == nil {
			return fmt.Errorf("bring down the testbed in %s: %w", b.Dir, err)
		}
	}
	return nil
}

// URI returns the address of host i for the code under test.
func (b *Bed) URI(i int) string {
	return "qemu+unix:///system?socket=" + b.HostFile(i, "sock")
}

// Guest returns the folder that holds the tiny guest's vmlinuz, initrd.gz and base.qcow2.
func (b *Bed) Guest() string {
	b.t.Helper()
	return b.Do("guest")
}

// Do runs scripts/testbed, as in Do("freeze", "2"), and returns its trimmed output.
func (b *Bed) Do(args ...string) string {
	b.t.Helper()
	out, err := b.TryDo(args...)
	if err != nil {
		b.t.Fatal(err)
	}
	return out
}

// TryDo is Do for a command that may fail.
func (b *Bed) TryDo(args ...string) (string, error) {
	return b.run(script, args...)
}

// Virsh runs virsh -q on host i and returns its trimmed output. It works as if logged in
// on the host, so a partition does not stop it.
func (b *Bed) Virsh(i int, args ...string) string {
	b.t.Helper()
	out, err := b.TryVirsh(i, args...)
	if err != nil {
		b.t.Fatal(err)
	}
	return out
}

// TryVirsh is Virsh for a command that may fail. The error holds virsh's message.
func (b *Bed) TryVirsh(i int, args ...string) (string, error) {
	uri := "qemu+unix:///system?socket=" + b.HostFile(i, "run/libvirt/libvirt-sock")
	return b.run("virsh", append([]string{"-q", "-c", uri}, args...)...)
}

// HostFile is where a host keeps a file, as seen from outside it.
func (b *Bed) HostFile(i int, name string) string {
	return filepath.Join(b.Dir, "h"+strconv.Itoa(i), name)
}

func (b *Bed) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "TESTBED_DIR="+b.Dir, "LC_ALL=C")
	cmd.WaitDelay = time.Second
	return cmd
}

func (b *Bed) run(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := b.command(ctx, program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), err
}
