// Package e2e runs the vclab binary against real libvirt hosts. What it did is judged
// with virsh and from inside the guests, never by its own account.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"vclab/internal/testbed"
)

var (
	// binary is vclab, built once, outside the checkout and where any user can run it.
	binary string
	// guest is the tiny guest's folder.
	guest string
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("/tmp", "e2e")
	if err == nil {
		defer os.RemoveAll(dir)
		err = build(dir)
	}
	if err == nil {
		// The tests spend much of their time waiting. A -parallel flag, parsed later, still wins.
		err = flag.Set("test.parallel", strconv.Itoa(min(runtime.NumCPU()+1, 6)))
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func build(dir string) (err error) {
	if binary, err = testbed.Build(dir); err != nil {
		return err
	}
	cmd := exec.Command("../../scripts/testbed", "guest")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("build the tiny guest: %w", err)
	}
	guest = strings.TrimSpace(string(out))
	if err := os.Chmod(binary, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// patience bounds every wait. It is long because emulated guests may share few processors.
const patience = 5 * time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out before %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
