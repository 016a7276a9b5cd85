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
	"syscall"
	"testing"
	"time"
)

// Xen is one or two real Xen hosts, by way of scripts/xen-host. They are numbered from 1.
type Xen struct {
	bed  *Bed
	uris []string
}

// xenKeeper is as keeper.
const xenKeeper = `
report=$("$0" up "$1" "$2" 2>&1) || report="$report
failed"
(printf %s "$report")
exec >&- 2>&-
read -r _
"$0" down "$1"
rmdir "$1"`

// UpXen starts Xen hosts that last until the test ends or its process dies. The first use builds their disk.
func UpXen(t testing.TB, hosts int) *Xen {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "xen")
	if err != nil {
		t.Fatal(err)
	}
	x := &Xen{bed: &Bed{Dir: dir, t: t}}
	cmd := x.bed.command(context.Background(), "sh", "-c", xenKeeper, filepath.Join(filepath.Dir(script), "xen-host"), dir, strconv.Itoa(hosts))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // outlive a Ctrl-C
	lifeline, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = lifeline.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("bring down the Xen hosts in %s: %v", dir, err)
		}
	})
	report, _ := io.ReadAll(stdout)
	for line := range strings.Lines(string(report)) {
		if strings.HasPrefix(line, "xen+tcp://") {
			x.uris = append(x.uris, strings.TrimSpace(line))
		}
	}
	if len(x.uris) != hosts || bytes.HasSuffix(report, []byte("failed")) {
		t.Fatalf("bring up %d Xen hosts: %s", hosts, report)
	}
	return x
}

// URI returns the address of host i.
func (x *Xen) URI(i int) string { return x.uris[i-1] }

// Store returns this machine's folder for the pool shared.
func (x *Xen) Store() string { return filepath.Join(x.bed.Dir, "shared") }

// Guest returns the tiny guest's folder.
func (x *Xen) Guest() string {
	x.bed.t.Helper()
	return x.bed.Guest()
}

// Virsh runs virsh -q on host i and returns its trimmed output.
func (x *Xen) Virsh(i int, args ...string) string {
	x.bed.t.Helper()
	out, err := x.TryVirsh(i, args...)
	if err != nil {
		x.bed.t.Fatal(err)
	}
	return out
}

// TryVirsh is Virsh for a command that may fail.
func (x *Xen) TryVirsh(i int, args ...string) (string, error) {
	return x.bed.run("virsh", append([]string{"-q", "-c", x.URI(i)}, args...)...)
}

// InGuest is as Bed.InGuest, but needs the daemon, and takes the console from whoever has it.
func (x *Xen) InGuest(i int, domain, command string) string {
	x.bed.t.Helper()
	out, err := x.inGuest(i, domain, command)
	if err != nil && !errors.Is(err, ErrCommandFailed) {
		x.bed.t.Fatalf("run %q in %s on x%d: %v", command, domain, i, err)
	}
	return out
}

func (x *Xen) inGuest(i int, domain, command string) (string, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	_ = syscall.SetNonblock(pair[0], true) // for deadlines
	ours, theirs := os.NewFile(uintptr(pair[0]), "console"), os.NewFile(uintptr(pair[1]), "virsh")
	defer ours.Close()
	// virsh insists on a terminal, which script gives it.
	virsh := fmt.Sprintf("exec virsh -q -c %s console --force %s", x.URI(i), domain)
	cmd := exec.Command("script", "--quiet", "--echo", "never", "--command", virsh, os.DevNull)
	cmd.Stdin, cmd.Stdout = theirs, theirs
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return "", err
	}
	defer func() {
		// virsh ends with its terminal.
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	// The shell's retries send Ctrl-C, which would end a virsh that has not yet taken the terminal.
	for deadline, seen := time.Now().Add(patience), make([]byte, 4096); time.Now().Before(deadline); {
		_, _ = ours.WriteString("\n")
		_ = ours.SetReadDeadline(time.Now().Add(time.Second))
		n, err := ours.Read(seen)
		if bytes.ContainsRune(seen[:n], '#') {
			return shell{ours, deadline}.run(command)
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return "", fmt.Errorf("the console closed: %w", err)
		}
	}
	return "", errors.New("the console showed no prompt")
}
