//go:build slow

package hypervisor_test

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"vclab/hypervisor"
)

// The status file is put as a daemon leaves it that dies just before it has a QEMU. Each call then waits for 30 s.
func TestStartThatADeadDaemonLeftStuckIsNamedWithItsCure(t *testing.T) {
	t.Parallel()
	bed, h := realHost(t)
	stageGuest(t, h, bed.Guest())
	m := tiny("stuck")
	create(t, h, m)
	awaitReady(t, start(t, h, m, hypervisor.Probe{Console: "READY"}))
	note := "/run/libvirt/qemu/" + m.Domain + ".xml"
	text, err := os.ReadFile(bed.HostFile(1, note))
	must(t, err)
	must(t, h.Save(t.Context(), m.UUID))
	bed.Do("kill", "1")
	const stuck = "<domstatus state='paused' reason='starting up' pid='0'><job type='none' async='start' flags='0x0'/>"
	must(t, os.WriteFile(bed.HostFile(1, note), regexp.MustCompile("<domstatus .*>").ReplaceAll(text, []byte(stuck)), 0o600))
	bed.Do("restart", "1")

	if _, err := h.Resume(t.Context(), m.UUID); !errors.Is(err, hypervisor.ErrStuck) || !strings.Contains(err.Error(), note) {
		t.Fatalf("got %v", err)
	}
	must(t, os.Remove(bed.HostFile(1, note)))
	bed.Do("restart", "1")
	_, err = h.Resume(t.Context(), m.UUID)
	must(t, err)
	if got := bed.Virsh(1, "domstate", "--reason", m.Domain); !strings.Contains(got, "running (restored)") {
		t.Errorf("after the cure it is %s", got)
	}
}
