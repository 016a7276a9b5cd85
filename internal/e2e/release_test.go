//go:build slow

package e2e

import (
	"os/exec"
	"testing"
)

func TestReleaseInstallsAndRunsTheDemoOnACleanDebian(t *testing.T) {
	dist := t.TempDir()
	for _, script := range []string{"../../scripts/release", "../../scripts/release.d/check"} {
		cmd := exec.CommandContext(t.Context(), script, dist)
		cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
		if err := cmd.Run(); err != nil {
			t.Fatalf("%s: %v", script, err)
		}
	}
}
