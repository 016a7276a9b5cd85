//go:build slow

package hypervisor

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vclab/internal/testbed"
)

func TestARelayIgnoresWhatTheUsersConfigurationDoesForAShell(t *testing.T) {
	bed := testbed.Up(t, 1)
	h := New(Config{Name: "h1", URI: bed.Do("ssh", "1"), Deadline: 30 * time.Second})
	defer h.Close()
	add := func(file, lines string) {
		old, err := os.ReadFile(filepath.Join(bed.Dir, file))
		if err == nil {
			err = os.WriteFile(filepath.Join(bed.Dir, file), append(old, lines...), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	add("ssh/config", fmt.Sprintf("RemoteCommand tmux attach\nLogLevel QUIET\nExitOnForwardFailure yes\nLocalForward %s 127.0.0.1:9\n", taken.Addr()))
	r, err := openRelay(t.Context(), h, h, "10.77.0.1:22", true)
	if err != nil {
		t.Fatal(err)
	}
	r.close()

	add("h1/sshd_config", "AllowTcpForwarding no\n")
	bed.Do("crash", "1")
	bed.Do("restart", "1")
	if _, err := openRelay(t.Context(), h, h, "10.77.0.1:22", true); err == nil || !strings.Contains(err.Error(), "set AllowTcpForwarding") {
		t.Errorf("got %v", err)
	}
}
