package hypervisor_test

import (
	"bufio"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"vclab/hypervisor"
	"vclab/internal/testbed"
	"vclab/inventory"
)

// swap replaces a file until the test ends.
func swap(t *testing.T, path string, change func(old string) string) {
	old, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(change(string(old))), 0o600))
	t.Cleanup(func() { must(t, os.WriteFile(path, old, 0o600)) })
}

func wantRefused(t *testing.T, uri string, parts ...string) {
	t.Helper()
	_, err := open(t, uri, 30*time.Second).Observe(t.Context(), hypervisor.Query{})
	wantIs(t, uri, err, hypervisor.ErrSilent)
	wantError(t, uri, err, parts...)
	t.Log(err)
}

func TestRealSSHD(t *testing.T) {
	bed := testbed.Up(t, 1)
	uri, files := bed.Do("ssh", "1"), filepath.Join(bed.Dir, "ssh")
	count := func(words string) int {
		log, err := os.ReadFile(filepath.Join(bed.Dir, "h1", "init.log"))
		must(t, err)
		return strings.Count(string(log), words)
	}
	logins := func() int { return count("Accepted publickey") }

	t.Run("OneLoginServesEverythingAndLeavesNothing", func(t *testing.T) {
		t.Setenv("TMPDIR", files)
		h := open(t, uri, 30*time.Second)
		var g errgroup.Group
		for range 6 {
			g.Go(func() error { _, err := h.Observe(t.Context(), hypervisor.Query{}); return err })
		}
		must(t, g.Wait())
		if name, err := h.Run(t.Context(), "hostname"); name != "h1\n" || err != nil {
			t.Errorf("the host's name is %q, %v", name, err)
		}
		_, err := h.Run(t.Context(), "echo oh no >&2; exit 3")
		wantError(t, "a failing script", err, "exit status 3", "oh no")
		stream, err := h.Reach(t.Context(), "10.77.0.1:22")
		must(t, err)
		if greeting, err := bufio.NewReader(stream).ReadString('\n'); !strings.HasPrefix(greeting, "SSH-") {
			t.Errorf("the host's own sshd said %q, %v", greeting, err)
		}
		must(t, stream.Close())
		if n := logins(); n != 1 {
			t.Errorf("%d logins, want 1", n)
		}
		h.Close()
		if left, _ := filepath.Glob(filepath.Join(files, "vclab*")); left != nil {
			t.Errorf("%v is left", left)
		}
	})

	t.Run("MoreConnectionsThanMaxSessionsTakeASecondLogin", func(t *testing.T) {
		before, h := logins(), open(t, uri, 30*time.Second)
		var g errgroup.Group
		for i := range 14 {
			g.Go(func() error {
				_, err := h.Run(t.Context(), fmt.Sprintf(`touch /run/in.%d; until set -- /run/in.*; [ $# = 14 ]; do sleep 0.1; done`, i))
				return err
			})
		}
		must(t, g.Wait())
		if n := logins() - before; n != 2 {
			t.Errorf("%d logins, want 2", n)
		}
	})

	t.Run("UsersOwnMasterIsUsedAndKept", func(t *testing.T) {
		swap(t, filepath.Join(files, "config"), func(old string) string { return old + "ControlPath " + files + "/own-%h\n" })
		master := exec.Command(filepath.Join(files, "ssh"), "-M", "root@h1", "echo; cat")
		input, err := master.StdinPipe()
		must(t, err)
		output, err := master.StdoutPipe()
		must(t, err)
		must(t, master.Start())
		_, err = output.Read(make([]byte, 1))
		must(t, err)
		before, h := logins(), open(t, uri, 30*time.Second)
		observe(t, h, hypervisor.Query{})
		h.Close()
		if n := logins() - before; n != 0 {
			t.Errorf("%d logins, want none", n)
		}
		must(t, input.Close())
		must(t, master.Wait())
	})

	t.Run("JumpHostAndProxyOptionsAreHonoured", func(t *testing.T) {
		swap(t, filepath.Join(files, "config"), func(old string) string {
			return "Host inner\nHostName 10.77.0.1\nProxyJump root@h1\nRemoteCommand false\nHost *\n" + old
		})
		observe(t, open(t, strings.Replace(uri, "@h1", "@inner", 1)+"&proxy=native&mode=legacy", 30*time.Second), hypervisor.Query{})
	})

	t.Run("AFailedForwardGivesItsOwnReasonHoweverQuietSSHIs", func(t *testing.T) {
		swap(t, filepath.Join(files, "config"), func(old string) string { return old + "LogLevel ERROR\n" })
		h := open(t, uri, 30*time.Second)
		for address, want := range map[string]string{"127.0.0.1:9": "Connection refused", "224.0.0.1:9": "can reach that address"} {
			stream, err := h.Reach(t.Context(), address)
			must(t, err)
			_, err = stream.Read(make([]byte, 1))
			if wantError(t, address, err, want); strings.Contains(fmt.Sprint(err), "AllowTcpForwarding") {
				t.Errorf("%s gave %v", address, err)
			}
			must(t, stream.Close())
		}
	})

	t.Run("LargeImageIsCheckedAsItGoes", func(t *testing.T) {
		data := make([]byte, 32<<20)
		_, _ = rand.Read(data)
		h := open(t, uri, 30*time.Second)
		must(t, h.Stage(t.Context(), content("sound", data), nil))
		// A disk that loses the first bytes, well before the check comes to them.
		err := h.Stage(t.Context(), content("spoilt", data), func(sent inventory.Bytes) {
			if sent != 16*inventory.MiB {
				return
			}
			file, err := os.OpenFile(filepath.Join(bed.Dir, "h1/lib/images/spoilt"), os.O_RDWR, 0)
			must(t, err)
			defer file.Close()
			for first := make([]byte, 16); string(first) != string(data[:16]); time.Sleep(time.Millisecond) {
				_, _ = file.ReadAt(first, 0)
			}
			_, _ = file.WriteAt(make([]byte, 16), 0)
		})
		wantError(t, "a spoilt copy", err, "differs from what was sent")
	})

	other := filepath.Join(t.TempDir(), "key")
	must(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", other).Run())
	otherKey, err := os.ReadFile(other + ".pub")
	must(t, err)
	t.Run("WrongHostKey", func(t *testing.T) {
		swap(t, filepath.Join(files, "known_hosts"), func(string) string { return "h1 " + string(otherKey) })
		wantRefused(t, uri, "host key of h1 is not the one recorded", "known_hosts:1", "remove that line")
	})
	t.Run("UnknownHostKey", func(t *testing.T) {
		swap(t, filepath.Join(files, "known_hosts"), func(string) string { return "" })
		wantRefused(t, uri, "Host key verification failed", "`ssh root@h1` once")
	})
	t.Run("RefusedLogin", func(t *testing.T) {
		swap(t, filepath.Join(files, "id.pub"), func(string) string { return string(otherKey) })
		wantRefused(t, uri, "Permission denied", "ssh-copy-id root@h1")
	})
	t.Run("MissingPool", func(t *testing.T) {
		bed.Virsh(1, "pool-destroy", "default")
		h := open(t, uri, 30*time.Second)
		_, err := h.Observe(t.Context(), hypervisor.Query{Marker: "marker"})
		wantError(t, "a stopped pool", err, "not active", "pool-start default")
		bed.Virsh(1, "pool-undefine", "default")
		_, err = h.Observe(t.Context(), hypervisor.Query{})
		wantError(t, "no pool", err, `no storage pool "default"`, "pool-define-as")
	})
}

func TestRealTLS(t *testing.T) {
	bed := testbed.Up(t, 1)
	uri := bed.Do("listen", "1", "tls")
	client, server := filepath.Join(bed.Dir, "client/clientcert.pem"), filepath.Join(bed.Dir, "h1/etc/pki/server-cert.pem")
	ca, err := tls.LoadX509KeyPair(filepath.Join(bed.Dir, "ca/ca-cert.pem"), filepath.Join(bed.Dir, "ca/ca-key.pem"))
	must(t, err)
	reissue := func(t *testing.T, path string, change func(*x509.Certificate)) {
		swap(t, path, func(old string) string {
			block, _ := pem.Decode([]byte(old))
			c, err := x509.ParseCertificate(block.Bytes)
			must(t, err)
			change(c)
			block.Bytes, err = x509.CreateCertificate(rand.Reader, c, ca.Leaf, c.PublicKey, ca.PrivateKey)
			must(t, err)
			return string(pem.EncodeToMemory(block))
		})
	}
	expire := func(c *x509.Certificate) {
		c.NotBefore, c.NotAfter = time.Now().Add(-2*time.Hour), time.Now().Add(-time.Hour)
	}
	observe(t, open(t, uri, 30*time.Second), hypervisor.Query{})

	t.Run("ExpiredClient", func(t *testing.T) {
		reissue(t, client, expire)
		wantRefused(t, uri, "clientcert.pem expired on", "renew it")
		wantRefused(t, uri+"&no_sanity=1", "refused the client certificate", "tls_allowed_dn_list")
	})

	// The daemon would not start with these, but meets them as time passes.
	swap(t, filepath.Join(bed.Dir, "h1/etc/libvirtd.conf"), func(old string) string { return old + "tls_no_sanity_certificate = 1\n" })
	t.Run("ExpiredServer", func(t *testing.T) {
		reissue(t, server, expire)
		bed.Do("restart", "1")
		wantRefused(t, uri, "certificate of 127.77.0.1 expired on", "renew it")
		observe(t, open(t, uri+"&no_verify=1", 30*time.Second), hypervisor.Query{})
	})
	t.Run("ServerOfAnotherName", func(t *testing.T) {
		reissue(t, server, func(c *x509.Certificate) { c.IPAddresses = nil })
		bed.Do("restart", "1")
		wantRefused(t, uri, "is for another name")
	})
}
