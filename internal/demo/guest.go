package demo

import (
	"context"
	_ "embed" // an installed binary has no checkout to find guest.sh in
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

//go:embed guest.sh
var guestScript []byte

// buildGuest returns the cached folder of the tiny guest, building it on first use.
func buildGuest(ctx context.Context, scratch string, progress io.Writer) (string, error) {
	script := filepath.Join(scratch, "guest.sh")
	if err := os.WriteFile(script, guestScript, 0o600); err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "bash", script)
	cmd.Dir = scratch
	cmd.Stderr = io.MultiWriter(progress, &stderr)
	// The whole group gets the signal, so that a download stops too and the script tidies up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.Output()
	if err != nil {
		text := strings.TrimSpace(stderr.String())
		return "", fmt.Errorf("run the guest builder: %w: %s", err, text[strings.LastIndex(text, "\n")+1:])
	}
	return strings.TrimSpace(string(out)), nil
}
