package hypervisor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// pki is where a TLS client's files are.
type pki struct{ ca, revoked, cert, key string }

func pkiIn(dir string) pki {
	in := func(name string) string { return filepath.Join(dir, name) }
	return pki{in("cacert.pem"), in("cacrl.pem"), in("clientcert.pem"), in("clientkey.pem")}
}

// findPKI searches as libvirt does: pkipath alone, or else the user's files
// before the system's. Root has none of its own.
func (e endpoint) findPKI() pki {
	if dir := e.options.Get("pkipath"); dir != "" {
		return pkiIn(dir)
	}
	system := pki{"/etc/pki/CA/cacert.pem", "/etc/pki/CA/cacrl.pem", "/etc/pki/libvirt/clientcert.pem", "/etc/pki/libvirt/private/clientkey.pem"}
	home, err := os.UserHomeDir()
	if err != nil || os.Geteuid() == 0 {
		return system
	}
	return pkiIn(filepath.Join(home, ".pki", "libvirt")).or(system)
}

func (p pki) or(fallback pki) pki {
	if !fileExists(p.ca) {
		p.ca = fallback.ca
	}
	if !fileExists(p.revoked) {
		p.revoked = fallback.revoked
	}
	if !fileExists(p.cert) || !fileExists(p.key) {
		p.cert, p.key = fallback.cert, fallback.key
	}
	return p
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// abruptTLS closes without TLS's farewell, which would wait for a frozen peer.
type abruptTLS struct{ *tls.Conn }

func (c abruptTLS) Close() error { return c.NetConn().Close() }

func (e endpoint) dialTLS(ctx context.Context) (io.ReadWriteCloser, error) {
	files := e.findPKI()
	config, err := e.tlsConfig(files)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s (%w): install the TLS client files there, or name their folder with ?pkipath=", missing.Path, missing.Err)
	} else if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(e.host, cmp.Or(e.port, "16514"))
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, unreachable(address, "tls", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	c := tls.Client(raw, config)
	// The daemon sends a 1 once it has accepted our certificate, and otherwise hangs up.
	verdict := make([]byte, 1)
	if err = c.HandshakeContext(ctx); err == nil {
		_, _ = io.ReadFull(c, verdict)
	}
	if stop() && verdict[0] == 1 {
		return abruptTLS{c}, nil
	}
	_ = raw.Close()
	switch said, ours := errors.AsType[*refusal](err); {
	case ours:
		return nil, said
	case ctx.Err() != nil:
		return nil, unreachable(address, "tls", ctx.Err())
	case err != nil:
		return nil, fmt.Errorf("TLS with %s failed (%w): check the port, and both certificates and their CA", address, err)
	default:
		return nil, fmt.Errorf("%s refused the client certificate %s: have the host's CA issue it, and check tls_allowed_dn_list in the daemon's configuration", address, files.cert)
	}
}

func (e endpoint) tlsConfig(files pki) (*tls.Config, error) {
	own, err := tls.LoadX509KeyPair(files.cert, files.key)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s with %s (%w): install a certificate and its own key", files.cert, files.key, err)
	}
	// The daemon would hang up without saying why.
	if !e.flag("no_sanity") {
		if err := inDate(own.Leaf, "the client certificate "+files.cert); err != nil {
			return nil, err
		}
	}
	config := &tls.Config{
		ServerName:           e.host,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil },
		// VerifyConnection takes over: Go's own check knows neither revocation lists nor common names.
		InsecureSkipVerify: true,
	}
	if e.flag("no_verify") {
		return config, nil
	}
	authorities, err := os.ReadFile(files.ca)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no certificate: copy the CA's there, in PEM form", files.ca)
	}
	revoked, err := readRevoked(files.revoked)
	config.VerifyConnection = func(s tls.ConnectionState) error {
		if err := e.checkServer(s.PeerCertificates, roots, revoked, files); err != nil {
			return &refusal{printable(err.Error())}
		}
		return nil
	}
	return config, err
}

func (e endpoint) checkServer(chain []*x509.Certificate, roots *x509.CertPool, revoked []*x509.RevocationList, files pki) error {
	leaf, what := chain[0], "the certificate of "+e.host
	if err := inDate(leaf, what); err != nil {
		return err
	}
	between := x509.NewCertPool()
	for _, c := range chain[1:] {
		between.AddCert(c)
	}
	trusted, err := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: between})
	if err != nil {
		return fmt.Errorf("%s is not vouched for by %s (%w): check both certificates and their CA", what, files.ca, err)
	}
	for _, c := range trusted[0] {
		if isRevoked(c, revoked) {
			return fmt.Errorf("%s is revoked in %s: issue a new one", what, files.revoked)
		}
	}
	// Like GnuTLS, take the common name of a certificate that has no other.
	unnamed := len(leaf.DNSNames)+len(leaf.IPAddresses) == 0
	if err := leaf.VerifyHostname(e.host); err != nil && (!unnamed || !strings.EqualFold(leaf.Subject.CommonName, e.host)) {
		return fmt.Errorf("%s is for another name (%w): use that name in the uri, or issue a new certificate", what, err)
	}
	return nil
}

func inDate(c *x509.Certificate, what string) error {
	const layout = "2006-01-02 15:04 MST"
	switch now := time.Now(); {
	case now.After(c.NotAfter):
		return fmt.Errorf("%s expired on %s: renew it", what, c.NotAfter.Format(layout))
	case now.Before(c.NotBefore):
		return fmt.Errorf("%s is not valid until %s: check this machine's clock", what, c.NotBefore.Format(layout))
	default:
		return nil
	}
}

// readRevoked reads a file of revocation lists, which need not exist.
func readRevoked(path string) (lists []*x509.RevocationList, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("cannot use %s (%w): replace it with the CA's revocation list, of version 2", path, err)
		}
		lists = append(lists, list)
	}
	if err == nil && lists == nil {
		err = fmt.Errorf("%s holds no revocation list: replace it with the CA's, in PEM form", path)
	}
	return lists, err
}

func isRevoked(c *x509.Certificate, lists []*x509.RevocationList) bool {
	return slices.ContainsFunc(lists, func(list *x509.RevocationList) bool {
		return slices.Equal(list.RawIssuer, c.RawIssuer) && slices.ContainsFunc(list.RevokedCertificateEntries,
			func(entry x509.RevocationListEntry) bool { return entry.SerialNumber.Cmp(c.SerialNumber) == 0 })
	})
}
