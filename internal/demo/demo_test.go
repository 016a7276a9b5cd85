package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// With this variable set, the test binary starts a site, prints its folder and waits to be killed.
const victimVariable = "VCLAB_TEST_DEMO_VICTIM"

func TestMain(m *testing.M) {
	if os.Getenv(victimVariable) == "" {
		os.Exit(m.Run())
	}
	site, err := Start(context.Background(), 1, io.Discard)
	if err != nil {
		panic(err)
	}
	fmt.Println(filepath.Dir(site.Config))
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = site.Close()
}

func TestSiteBootsGuestAndCloseLeavesNothing(t *testing.T) {
	site, err := Start(t.Context(), 2, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = site.Close() })
	dir := filepath.Dir(site.Config)
	uri, images := site.URIs[1], hostIn(dir, 2).path("images")

	for _, file := range []string{"vmlinuz", "initrd.gz"} {
		virsh(t, uri, "vol-create-as", "default", file, "0")
		virsh(t, uri, "vol-upload", "--pool", "default", file, filepath.Join(site.Guest, file))
	}
	xml := filepath.Join(t.TempDir(), "g.xml")
	err = os.WriteFile(xml, fmt.Appendf(nil, `<domain type='qemu'><name>g</name><memory unit='MiB'>128</memory>
		<os><type>hvm</type><kernel>%[1]s/vmlinuz</kernel><initrd>%[1]s/initrd.gz</initrd><cmdline>console=ttyS0 quiet</cmdline></os>
		<devices><serial type='file'><source path='%[1]s/console'/></serial></devices></domain>`, images), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	virsh(t, uri, "define", xml)
	virsh(t, uri, "start", "g")
	virsh(t, uri, "destroy", "g") // fails if the keeper leaves QEMU a zombie
	virsh(t, uri, "start", "g")
	eventually(t, "the guest prints READY", func() bool {
		console, _ := os.ReadFile(filepath.Join(images, "console"))
		return strings.Contains(string(console), "READY")
	})
	if got := virsh(t, site.URIs[0], "list", "--all", "--name"); got != "" {
		t.Errorf("h1 sees domains %q, want none", got)
	}

	pids := descendantsOf(os.Getpid())
	if len(pids) < 4 {
		t.Fatalf("descendants are %v, want a keeper, two daemons and a QEMU", pids)
	}
	if err := site.Close(); err != nil {
		t.Fatal(err)
	}
	if left := remains(dir, pids); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

// Root and other users take different paths, so root runs the test above as a user too.
func TestSiteWorksWithoutRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		TestSiteBootsGuestAndCloseLeavesNothing(t)
		return
	}
	home, err := os.MkdirTemp("/tmp", "home")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	guest, err := buildGuest(t.Context(), t.TempDir(), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	// A copy of the cache saves downloading the kernel on every run.
	prepare := fmt.Sprintf(`mkdir -p .cache/vclab && cp -r "$0" .cache/vclab && cp "$1" test && chown -R %d .`, nobody)
	self, _ := os.Executable()
	cmd := exec.Command("sh", "-c", prepare, guest, self)
	cmd.Dir = home
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	cmd = exec.Command("./test", "-test.v", "-test.run", "TestSiteBootsGuestAndCloseLeavesNothing")
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestCancelledStartLeavesNothing(t *testing.T) {
	for _, delay := range []time.Duration{0, 20 * time.Millisecond, 100 * time.Millisecond, 300 * time.Millisecond} {
		ctx, cancel := context.WithCancel(t.Context())
		var dir string
		var pids []int
		looked := make(chan struct{})
		time.AfterFunc(delay, func() {
			defer close(looked)
			pids = descendantsOf(os.Getpid())
			dir = siteOf(pids)
			cancel()
		})
		site, err := Start(ctx, 2, io.Discard)
		<-looked
		if err == nil { // a fast machine
			err = errors.Join(context.Canceled, site.Close())
		}
		if !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled after %s: got %v", delay, err)
		}
		if left := remains(dir, append(pids, descendantsOf(os.Getpid())...)); len(left) > 0 {
			t.Errorf("cancelled after %s: left %v", delay, left)
		}
	}
}

func TestKilledCallerLeavesNothing(t *testing.T) {
	victim := exec.Command("/proc/self/exe")
	victim.Env = append(os.Environ(), victimVariable+"=1")
	victim.Stderr = os.Stderr
	_, _ = victim.StdinPipe()
	stdout, _ := victim.StdoutPipe()
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	dir, err := bufio.NewReader(stdout).ReadString('\n')
	pids := descendantsOf(victim.Process.Pid)
	_ = victim.Process.Kill()
	_ = victim.Wait()
	if err != nil || len(pids) < 2 {
		t.Fatalf("the site did not start: %v, processes %v", err, pids)
	}
	eventually(t, "all is gone", func() bool { return len(remains(strings.TrimSpace(dir), pids)) == 0 })
}

func TestMissingProgramsAreNamedTogether(t *testing.T) {
	err := checkPrograms(func(name string) string {
		if name == "virsh" || name == "busybox" {
			return ""
		}
		return name
	})
	const want = "the demo needs virsh, busybox; on Debian, run: sudo apt-get install libvirt-clients busybox-static"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func descendantsOf(parent int) []int {
	var pids []int
	for _, child := range childrenOf(parent) {
		pids = slices.Concat(pids, []int{child}, descendantsOf(child))
	}
	return pids
}

// siteOf finds a site's folder from its daemons' logs, or returns "" if none has started.
func siteOf(pids []int) string {
	for _, pid := range pids {
		if log, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/2", pid)); strings.HasSuffix(log, "/h1.log") {
			return filepath.Dir(log)
		}
	}
	return ""
}

func remains(dir string, pids []int) []string {
	var left []string
	if _, err := os.Stat(dir); err == nil {
		left = append(left, dir)
	}
	for _, pid := range pids {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil && !strings.Contains(string(stat), ") Z ") {
			left = append(left, strings.Join(strings.Fields(string(stat))[:2], " "))
		}
	}
	return left
}

func virsh(t *testing.T, uri string, args ...string) string {
	t.Helper()
	cmd := exec.Command("virsh", append([]string{"-q", "-c", uri}, args...)...)
	cmd.Env = append(os.Environ(), "LIBVIRT_AUTOSTART=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("virsh %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out before %s", what)
		}
	}
}
