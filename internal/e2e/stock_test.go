//go:build slow

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

func debianImage(t *testing.T) string {
	t.Helper()
	cmd := exec.Command("sh", "-c", "../../scripts/install-deps mmdebstrap fdisk e2fsprogs && ../../scripts/debian-image")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(t, err)
	return strings.TrimSpace(string(out))
}

// callFromPort22 stops the guest's sshd, which keeps the session, and calls ports of the host from sshd's own.
const callFromPort22 = `sudo systemctl stop ssh; sudo python3 - %s 2222 40000 <<'PY'; sudo systemctl start ssh
import socket, sys
for port in sys.argv[2:]:
    s = socket.socket()
    s.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    s.bind(("", 22))
    s.settimeout(5)
    if s.connect_ex((sys.argv[1], int(port))) == 0:
        print(port)
    s.close()
PY`

func TestStockImageBootsWithTheLeastLabToml(t *testing.T) {
	s := newSite(t, 1)
	s.unset("images.tiny")
	s.set("hosts.h1", fmt.Sprintf("uri = %q", s.bed.Do("ssh", "1")), `accel = "tcg"`)
	s.set("images.debian", source(debianImage(t)))
	s.set("labs.intro", `image = "debian"`, `memory = "512MiB"`, `disk = "4GiB"`, "seats = 1")
	s.vclab("apply")
	ssh := func(script string) *exec.Cmd {
		return s.plainCommand("ssh", "--deadline=1m", "intro/1", "--", script)
	}
	sh := func(script string) string {
		s.t.Helper()
		cmd := ssh(script)
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		must(s.t, err)
		return strings.TrimSpace(string(out))
	}

	s.step("TheSeatLogsIn", func(t *testing.T) {
		// The guest answers before cloud-init has started sshd.
		for began := time.Now(); ; time.Sleep(5 * time.Second) {
			out, err := ssh("true").CombinedOutput()
			if err == nil {
				break
			}
			if t.Logf("%s", out); time.Since(began) > 2*patience {
				t.Fatal(err)
			}
		}
		equal(t, "who and where", sh(`echo "$USER $(hostname) $(sudo id -u) [$SSH_AUTH_SOCK]"`), "student intro-1 0 []")
		equal(t, "cloud-init", sh("cloud-init status --wait | tail -n 1"), "status: done")
	})

	s.step("TheDiskHasGrown", func(t *testing.T) {
		if mib, _ := strconv.Atoi(sh("df -m --output=size / | tail -n 1")); mib < 3800 {
			t.Errorf("the root file system has %d MiB", mib)
		}
	})

	s.step("InputAndTheExitCodeArePassedOn", func(t *testing.T) {
		cmd := ssh("wc -c; exit 7")
		cmd.Stdin = strings.NewReader(strings.Repeat("x", 1<<20))
		out, _ := cmd.CombinedOutput()
		equal(t, "output", string(out), "1048576\n")
		equal(t, "exit code", cmd.ProcessState.ExitCode(), 7)
	})

	s.step("Port22OpensNoWayIntoTheHost", func(t *testing.T) {
		for _, port := range []string{"2222", "40000"} {
			s.onHost(1, "setsid -f socat TCP-LISTEN:"+port+",fork,reuseaddr 'SYSTEM:echo open' </dev/null >/dev/null 2>&1")
		}
		call := fmt.Sprintf(callFromPort22, strings.Fields(sh("ip route show default"))[2])
		equal(t, "ports reached", sh(call), "")
		s.onHost(1, "echo 0 >/proc/sys/net/bridge/bridge-nf-call-iptables")
		s.start("ssh", "--deadline=1m", "intro/1", "--", "true").exits(1).says("br_netfilter is turned off")
	})

	s.step("AStoppedMachineIsNamed", func(t *testing.T) {
		s.vclab("stop", "--force", "intro")
		if out, _ := ssh("true").CombinedOutput(); !strings.Contains(string(out), "is not running; start it with vclab start intro/1") {
			t.Errorf("got %s", out)
		}
	})
}

func TestSSHSaysWhatIsMissing(t *testing.T) {
	s := newSite(t, 1)
	s.useBootSector()
	s.setLab("online", "seats = 1")
	s.setLab("offline", "seats = 1", "networks = []")
	s.vclab("apply")
	s.start("ssh", "offline/1").exits(1).says("no card on the uplink", "vclab console offline/1")
	s.start("ssh", "online/1").exits(1).says("h1 is not this machine", "set its ssh")
	s.set("hosts.h1", fmt.Sprintf("uri = %q", s.bed.Do("listen", "1", "tls")), `accel = "tcg"`)
	s.start("ssh", "online/1").exits(1).says("there is no login on h1")
	s.vclab("doctor").says("not checked, login: h1", "No findings.")
}
