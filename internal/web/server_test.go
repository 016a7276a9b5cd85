package web

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"vclab/internal/lab"
)

func TestListenRefusesToServeANetworkInClear(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0"} {
		if _, err := Listen(lab.Serve{Listen: address}, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "tls_cert") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestRequestInClearThatPassesTheProxyIsRefused(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, behindProxy+"proxy = [\"192.0.2.1/32\"]\n")
	handler := s.Server.screen(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for peer, want := range map[string]int{"192.0.2.1:1": http.StatusOK, "[::ffff:192.0.2.1]:1": http.StatusOK, "192.0.2.2:1": http.StatusForbidden} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://labs.example.edu/signin", nil)
		r.RemoteAddr = peer
		if handler.ServeHTTP(w, r); w.Code != want {
			t.Errorf("from %s: %d", peer, w.Code)
		}
	}
}

// renew writes a new certificate with its key, and returns a transport that trusts only it.
func renew(t *testing.T, file string) *http.Transport {
	public, private, err1 := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err2 := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err3 := x509.MarshalPKCS8PrivateKey(private)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err1, err2, err3, os.WriteFile(file, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(both)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
}

func TestTLSFollowsARenewedCertificate(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "site.pem")
	first := renew(t, file)
	s := guardedSite(t, fmt.Sprintf("[serve]\ntls_cert = %q\ntls_key = %[1]q\n", file))
	c := s.stranger()
	c.Transport = first
	h := s.postLink(c, s.link(seatOwner)).header
	if cookie := h.Get("Set-Cookie"); !strings.HasPrefix(cookie, "__Host-") || !strings.Contains(cookie, "Secure") || h.Get("Strict-Transport-Security") == "" {
		t.Errorf("the headers are %v", h)
	}

	s.must(os.WriteFile(file, []byte("half written"), 0o600))
	time.Sleep(1100 * time.Millisecond)
	s.expectStatus(http.StatusOK, c, "GET /api/me")
	if !strings.Contains(s.log.String(), "going on with the certificate") {
		t.Error("a broken certificate is not logged")
	}

	c.Transport = renew(t, file)
	time.Sleep(1100 * time.Millisecond)
	s.expectStatus(http.StatusOK, c, "GET /api/me")
}
