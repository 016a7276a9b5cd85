package hypervisor

import (
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachFailureOfSSHHasItsOwnFix(t *testing.T) {
	const refused = "channel 0: open failed: connect failed: Connection refused stdio forwarding failed"
	for said, want := range map[string]string{
		"ssh: connect to host h1 port 22: Connection refused":   "start sshd",
		"ssh: connect to host h1 port 22: Connection timed out": "the host is up",
		refused: "something listens",
		refused + " kex_exchange_identification: Connection closed by remote host": "its sshd runs",
		"channel 0: open failed: administratively prohibited: open failed":         "set AllowTcpForwarding",
		"stdio forwarding failed": "something listens at that address, and",
	} {
		if got := (endpoint{host: "h1"}).explainSSH(said); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyWhatAMasterSaidOfUsIsQuoted(t *testing.T) {
	const (
		refused = "channel 2: open failed: connect failed: Connection refused\n"
		forward = "Stdio forwarding request failed: Session open refused by peer"
	)
	for _, c := range []struct{ before, after, own, want, not string }{
		{refused, "", forward, forward, "Connection refused"},
		{"Welcome\n", refused, forward, "Connection refused", "Welcome"},
		{"Welcome\n", refused, "", "EOF", "Connection refused"},
		{"", "Timeout, server h1 not responding.\n" + refused, "", "not responding", "Connection refused"},
	} {
		ended := func(script string) *tunnel {
			process, err := endpoint{}.startTunnel([]string{"sh", "-c", script, c.own})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = process.Close() })
			<-process.exited
			return process
		}
		master, ours := ended("exit 255"), ended(`echo "$0" >&2; exit 255`)
		_, _ = io.WriteString(&master.stderr, c.before)
		ours.master, ours.joined = master, master.stderr.mark()
		_, _ = io.WriteString(&master.stderr, c.after)
		if got := ours.lastWords().Error(); !strings.Contains(got, c.want) || strings.Contains(got, c.not) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestADeadModularDaemonIsNotCalledAMissingLibvirtd(t *testing.T) {
	dir, err := socketFolder()
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	t.Setenv("XDG_RUNTIME_DIR", dir)
	if err := os.Mkdir(filepath.Join(dir, "libvirt"), 0o700); err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(dir, "libvirt", "virtqemud-sock")
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		t.Fatal(err)
	}
	l.SetUnlinkOnClose(false)
	_ = l.Close()
	if _, err := (endpoint{driver: "qemu", session: true}).dialSockets(t.Context()); err == nil || !strings.Contains(err.Error(), socket) {
		t.Errorf("got %v", err)
	}
}

func TestASilentResolverIsNotAWrongName(t *testing.T) {
	for want, failure := range map[string]*net.DNSError{"correct the host name": {IsNotFound: true}, "DNS servers": {IsTimeout: true}} {
		if err := unreachable("h1:16514", "tls", failure); !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALoginThatEndedIsLetGo(t *testing.T) {
	e := endpoint{options: url.Values{"command": {"true"}}, masters: newMasters()}
	process, err := e.runSSH("")
	if err != nil {
		t.Fatal(err)
	}
	<-process.exited
	e.masters.open = []*master{{process: process}}
	if _, err := e.masters.join(t.Context(), e); err != nil {
		t.Fatal(err)
	}
	if _, err := process.stdout.Stat(); err == nil || len(e.masters.open) != 1 {
		t.Errorf("%d logins are kept, and the old one's pipe gives %v", len(e.masters.open), err)
	}
}
