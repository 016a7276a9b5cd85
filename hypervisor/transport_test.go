package hypervisor_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"vclab/hypervisor"
)

// relay joins each connection to a daemon's socket, after a greeting.
func relay(t *testing.T, l net.Listener, socket string, greeting []byte) string {
	var wg sync.WaitGroup
	t.Cleanup(func() { _ = l.Close(); wg.Wait() })
	wg.Go(func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			wg.Go(func() {
				defer client.Close()
				daemon, err := net.Dial("unix", socket)
				if err != nil {
					return
				}
				_, _ = client.Write(greeting)
				wg.Go(func() { _, _ = io.Copy(daemon, client); _ = daemon.Close() })
				_, _ = io.Copy(client, daemon)
			})
		}
	})
	return l.Addr().String()
}

func loopback(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return l
}

// pki writes one self-signed certificate that serves as CA, server and client.
func pki(t *testing.T) (dir string, config *tls.Config) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	dir = t.TempDir()
	for name, block := range map[string]*pem.Block{
		"cacert.pem": {Type: "CERTIFICATE", Bytes: cert}, "clientcert.pem": {Type: "CERTIFICATE", Bytes: cert},
		"clientkey.pem": {Type: "PRIVATE KEY", Bytes: secret},
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
	return dir, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}}, ClientAuth: tls.RequireAnyClientCert}
}

// sshURI has a script take the place of ssh. It has no settings to show, so its logins are not shared.
func sshURI(t *testing.T, script string) string {
	file := filepath.Join(t.TempDir(), "ssh")
	must(t, os.WriteFile(file, []byte("#!/bin/sh\ncase \"$*\" in *' -G '*) exit; esac\n"+script+"\n"), 0o700))
	return "qemu+ssh://h1/system?command=" + url.QueryEscape(file)
}

func TestEveryTransportCarriesCallsAndStreams(t *testing.T) {
	bed, _ := realHost(t)
	_, socket, _ := strings.Cut(bed.URI(1), "socket=")
	dir, config := pki(t)
	logins := filepath.Join(t.TempDir(), "logins")
	for name, uri := range map[string]string{
		"tcp": "qemu+tcp://" + relay(t, loopback(t), socket, nil) + "/system",
		"tls": "qemu://" + relay(t, tls.NewListener(loopback(t), config), socket, []byte{1}) + "/system?pkipath=" + dir,
		"ssh": sshURI(t, fmt.Sprintf(`echo >>%s; for remote; do :; done; TESTBED_DIR=%s exec ../scripts/testbed exec 1 sh -c "$remote"`, logins, bed.Dir)),
	} {
		h := open(t, uri, 30*time.Second)
		must(t, h.Stage(t.Context(), content(name, []byte(strings.Repeat(name, 1<<20))), nil))
		for range 10 {
			if _, marked := volume(t, h, name+".ok"); !marked {
				t.Errorf("%s left no mark", name)
			}
		}
	}
	if lines, _ := os.ReadFile(logins); len(lines) != 2 {
		t.Errorf("%d logins, want one, and another for the download", len(lines))
	}
}

func TestUnreachableHostGivesCauseAndFix(t *testing.T) {
	closed := loopback(t)
	must(t, closed.Close())
	deaf := loopback(t)
	defer deaf.Close()
	dir, _ := pki(t)
	_, stranger := pki(t)
	for uri, want := range map[string][]string{
		"qemu:///system?socket=" + dir + "/none":                     {"has a socket at", "systemctl start"},
		"qemu+tcp://" + closed.Addr().String() + "/system":           {"nothing listens", "libvirtd-tcp.socket"},
		"qemu+tcp://" + deaf.Addr().String() + "/system":             {"no reply within 1s"},
		"qemu://" + deaf.Addr().String() + "/system?pkipath=" + dir:  {"timed out"},
		"qemu://" + closed.Addr().String() + "/system?pkipath=/none": {"/none/clientcert.pem", "pkipath"},
		"qemu+ssh://h1/system?command=" + dir + "/none":              {"install OpenSSH"},

		sshURI(t, `printf 'Warning\r\nHost key verification failed.\r\n' >&2; exit 255`): {"Host key verification failed", "record it"},
		sshURI(t, `echo 'ann@h1: Permission denied (publickey).' >&2; exit 255`):         {"Permission denied", "ssh-copy-id"},
		sshURI(t, `echo 'Welcome to h1'; exec sleep 60`):                                 {"Welcome to h1", "login prints nothing"},
		sshURI(t, `exec sleep 60`): {"no reply within 1s"},
	} {
		began := time.Now()
		_, err := open(t, uri, time.Second).Observe(t.Context(), hypervisor.Query{})
		wantIs(t, uri, err, hypervisor.ErrSilent)
		wantError(t, uri, err, want...)
		if took := time.Since(began); took > 2*time.Second || strings.Contains(fmt.Sprint(err), "dial ") {
			t.Errorf("%s gave %v after %s", uri, err, took)
		}
	}

	bed, _ := realHost(t)
	_, socket, _ := strings.Cut(bed.URI(1), "socket=")
	uri := "qemu://" + relay(t, tls.NewListener(loopback(t), stranger), socket, []byte{1}) + "/system?pkipath=" + dir
	_, err := open(t, uri, 30*time.Second).Observe(t.Context(), hypervisor.Query{})
	wantError(t, "a stranger's certificate", err, "unknown authority", "check both certificates")
}

func TestSSHCannotWaitAtTheTerminal(t *testing.T) {
	out, err := open(t, sshURI(t, `echo $(($(ps -o sid= -p $$) - $$))`), 30*time.Second).Run(t.Context(), "true")
	if out != "0\n" || err != nil {
		t.Errorf("ssh shares our session: %q, %v", out, err)
	}
}

func TestARefusedLoginIsNotARefusedKnock(t *testing.T) {
	for said, tried := range map[string]bool{
		"channel 0: open failed: connect failed: Connection refused":       true,
		"ssh: connect to host h1 port 22: Connection refused":              false,
		"channel 0: open failed: administratively prohibited: open failed": false,
	} {
		err := open(t, sshURI(t, "echo '"+said+"' >&2; exit 255"), 30*time.Second).Knock(t.Context(), "h2:49215")
		if err == nil || errors.Is(err, hypervisor.ErrNoKnock) == tried {
			t.Errorf("%s gave %v", said, err)
		}
	}
}

func TestABannerIsNoFailure(t *testing.T) {
	stream, err := open(t, sshURI(t, `echo 'Authorised use only' >&2; echo data`), 30*time.Second).Reach(t.Context(), "guest:22")
	must(t, err)
	defer stream.Close()
	if out, err := io.ReadAll(stream); string(out) != "data\n" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestATalkativeLoginDoesNotHideThatBridgesAreUnfiltered(t *testing.T) {
	uri := sshURI(t, `d=${0%/*}; echo 'echo 0' >"$d/cat"; chmod +x "$d/cat"; echo Welcome; for remote; do :; done; PATH=$d:$PATH sh -c "$remote"`)
	wantError(t, "AdmitSSH", open(t, uri, 30*time.Second).AdmitSSH(t.Context(), uplinkCard(2)), "br_netfilter is turned off")
}

func TestAddressesLeaveOutLoopback(t *testing.T) {
	addresses, err := open(t, "qemu:///system?socket=/none", 0).Addresses(t.Context())
	must(t, err)
	assigned, err := net.InterfaceAddrs()
	must(t, err)
	for _, a := range assigned {
		ip := a.(*net.IPNet).IP
		listed := slices.Contains(strings.Fields(strings.Trim(fmt.Sprint(addresses), "[]")), ip.String())
		if want := ip.To4() != nil && !ip.IsLoopback(); listed != want {
			t.Errorf("%s listed: %t, want %t", ip, listed, want)
		}
	}
}
