//go:build slow

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"vclab/internal/testbed"
)

// newSiteOn is newSite for two hosts that were started with options.
func newSiteOn(t *testing.T, options ...string) *site {
	s := &site{t: t, bed: testbed.Up(t, 2, options...), hosts: []int{1, 2}, dir: t.TempDir(), tables: map[string][]string{}}
	s.setImage(source(filepath.Join(guest, "base.qcow2")))
	return s
}

// setRemoteHost is setRoutedHost with another uri.
func (s *site) setRemoteHost(i int, uri string, lines ...string) {
	s.t.Helper()
	s.set("hosts."+hostName(i), append(lines, fmt.Sprintf("uri = %q", uri), `accel = "tcg"`, fmt.Sprintf(`migration_address = "10.77.0.%d"`, i))...)
}

func TestPodMovesBetweenTLSHostsWhoseQEMUIsUnprivileged(t *testing.T) {
	s := newSiteOn(t, "--unprivileged", "1", "--unprivileged", "2")
	for _, i := range s.hosts {
		s.setRemoteHost(i, s.bed.Do("listen", fmt.Sprint(i), "tls"), "migration_tls = true")
	}
	s.setLab("intro", "seats = 1")
	s.vclab("apply")
	d := s.machine("intro/1/main")
	if users := s.onHost(d.Host, "ps -o user:20= -C qemu-system-x86_64"); users != "libvirt-qemu" {
		t.Fatalf("QEMU runs as %q", users)
	}
	s.scribble(d, "kept")

	s.step("SaveAndResume", func(*testing.T) {
		s.vclab("stop", "intro/1", "--save")
		s.vclab("start", "intro/1")
		s.wantNotes(d, "kept", "kept")
	})
	s.step("Live", func(*testing.T) {
		s.vclab("move", "intro/1", hostName(other(d.Host)))
		s.wantAllOn(other(d.Host))
		s.wantNotes(s.machine("intro/1/main"), "kept", "kept")
	})
	s.step("Cold", func(*testing.T) {
		s.vclab("stop", "intro/1")
		s.vclab("move", "intro/1", hostName(d.Host))
		s.vclab("start", "intro/1")
		s.wantAllOn(d.Host)
		s.wantNotes(s.machine("intro/1/main"), "kept", "")
	})
	s.step("Purge", func(t *testing.T) {
		s.unset("labs.intro")
		s.vclab("apply", "--allow-retire", "intro")
		s.purgeAll()
		for _, i := range s.hosts {
			if left := append(s.domainNames(i), s.files(i, "*.qcow2")...); len(left) > 0 {
				t.Errorf("h%d still has %v", i, left)
			}
		}
	})
}

func TestKilledRunLeavesNoSSHBehind(t *testing.T) {
	s := newSite(t, 1)
	s.setRemoteHost(1, s.bed.Do("ssh", "1"))
	s.setLab("intro", "seats = 1")
	s.bed.Do("freeze", "1")
	cmd := s.command("apply")
	cmd.Env = append(cmd.Env, "TMPDIR="+s.bed.Dir)
	run := launch(t, cmd)
	until := func(what string, holds func() bool) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("timed out waiting until " + what)
			}
		}
	}
	sockets := func() []string { found, _ := filepath.Glob(filepath.Join(s.bed.Dir, "vclab*/ssh")); return found }
	until("there is a master", func() bool { return sockets() != nil })
	// Nothing that the host says can end the master now.
	s.bed.Do("partition", "1")
	run.Kill()
	until("ssh has gone", func() bool {
		return sockets() == nil && exec.Command("pgrep", "-f", s.bed.Dir+"/ssh/config").Run() != nil
	})
}

func TestSessionDaemonIsStartedOnDemand(t *testing.T) {
	const nobody = 65534
	home, err := os.MkdirTemp("/tmp", "home")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	must(t, os.Chown(home, nobody, nobody))
	program, err := os.ReadFile(binary)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(home, "vclab"), program, 0o755))
	must(t, os.WriteFile(filepath.Join(home, "lab.toml"), []byte("[hosts.own]\nuri = \"qemu:///session\"\n"), 0o644))
	t.Cleanup(func() {
		var pid int
		text, _ := os.ReadFile(filepath.Join(home, "libvirt/libvirtd.pid"))
		if _, err := fmt.Sscan(string(text), &pid); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	for _, c := range []struct{ autostart, want string }{{"0", "no libvirt daemon"}, {"1", `no storage pool "default"`}} {
		cmd := exec.Command(filepath.Join(home, "vclab"), "plan", "--deadline=1m")
		cmd.Dir, cmd.Env = home, []string{"PATH=/usr/bin:/bin", "HOME=" + home, "XDG_RUNTIME_DIR=" + home, "LIBVIRT_AUTOSTART=" + c.autostart}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), c.want) {
			t.Errorf("with LIBVIRT_AUTOSTART=%s, plan said %q, want %q", c.autostart, out, c.want)
		}
	}
}
