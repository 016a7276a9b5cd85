package lab

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"vclab/internal/roster"
)

// Serve is the [serve] table. Its tags are a stored format.
type Serve struct {
	// Listen is HOST:PORT, or empty for DefaultListen.
	Listen string `json:"listen,omitempty"`
	// URL is where people reach it, with no path. If it is empty, that is Listen.
	URL    string   `json:"url,omitempty"`
	Admins []string `json:"admins,omitempty"`
	// TLSCert and TLSKey are absolute paths. It has both or neither.
	TLSCert string `json:"tls_cert,omitempty"`
	TLSKey  string `json:"tls_key,omitempty"`
	// Proxy has the addresses that a reverse proxy connects from. Only it is believed about the client, and about UserHeader.
	Proxy      []netip.Prefix `json:"proxy,omitempty"`
	UserHeader string         `json:"user_header,omitempty"`
	// Domain is what may follow the @ of a campus sign-on's name, and is not part of the id.
	Domain string `json:"domain,omitempty"`
	OIDC   OIDC   `json:"oidc,omitzero"`
	// NoVNC and Xterm are the folders of those programs, if they are not where Debian has them.
	NoVNC string `json:"novnc,omitempty"`
	Xterm string `json:"xterm,omitempty"`
}

// DefaultListen is where serve listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:8470"

// Origin returns where people reach it, with no path.
func (s Serve) Origin() string {
	host, port, _ := net.SplitHostPort(cmp.Or(s.Listen, DefaultListen))
	if address, err := netip.ParseAddr(host); host == "" || err == nil && address.IsUnspecified() {
		host = "localhost"
	}
	scheme := "http://"
	if s.TLSCert != "" {
		scheme = "https://"
	}
	return cmp.Or(s.URL, scheme+net.JoinHostPort(host, port))
}

// IsProxy is whether an address is the reverse proxy's.
func (s Serve) IsProxy(address netip.Addr) bool {
	return slices.ContainsFunc(s.Proxy, func(p netip.Prefix) bool { return p.Contains(address) })
}

// PersonID returns the id for which a campus sign-on's name stands. An address outside Domain stands for none,
// and nor does a name that would become an id only by tidying, as the Kelvin sign would become a k.
func (s Serve) PersonID(name string) (string, bool) {
	name = strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, name)
	local, domain, isAddress := strings.Cut(name, "@")
	id, err := ParseSeat(local)
	return id, err == nil && id == local && (!isAddress || domain != "" && domain == s.Domain)
}

// OIDC is the [serve.oidc] table.
type OIDC struct {
	Issuer   string `json:"issuer"`
	ClientID string `json:"client_id"`
	// SecretFile is an absolute path, or empty for a public client.
	SecretFile string `json:"secret_file,omitempty"`
	// Claim names the one that holds a person's id.
	Claim string `json:"claim"`
}

var headerName = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

func readServe(v value, dir string) Serve {
	t := v.table("listen", "url", "admins", "tls_cert", "tls_key", "proxy", "user_header", "domain", "oidc", "novnc", "xterm")
	s := Serve{
		URL: readOrigin(t.get("url")), Admins: readPeople(t.get("admins")), Proxy: t.get("proxy").prefixes(),
		TLSCert: readPath(t.get("tls_cert"), dir), TLSKey: readPath(t.get("tls_key"), dir),
		NoVNC: readPath(t.get("novnc"), dir), Xterm: readPath(t.get("xterm"), dir), OIDC: readOIDC(t.get("oidc"), dir),
	}
	domain, _ := t.get("domain").text()
	s.Domain = strings.ToLower(strings.TrimPrefix(domain, "@"))
	var ok bool
	if s.Listen, ok = t.get("listen").text(); ok {
		if _, _, err := net.SplitHostPort(s.Listen); err != nil {
			t.get("listen").failf(`must be an address and a port, such as %q or ":443"`, DefaultListen)
		}
	}
	if s.UserHeader, ok = t.get("user_header").text(); ok && !headerName.MatchString(s.UserHeader) {
		t.get("user_header").fail(`must be a header's name, such as "X-Remote-User"`)
	}
	for _, pair := range [][2]string{{"tls_cert", "tls_key"}, {"tls_key", "tls_cert"}, {"user_header", "proxy"}, {"proxy", "url"}, {"oidc", "url"}} {
		if key, needs := t.get(pair[0]), t.get(pair[1]); key.present() && needs.missing() {
			key.failf("needs %q as well", needs.name())
		}
	}
	if slices.ContainsFunc(s.Proxy, func(p netip.Prefix) bool { return p.Bits() == 0 }) {
		t.get("proxy").fail("would believe anybody; give the proxy's own address")
	}
	return s
}

func readOIDC(v value, dir string) OIDC {
	if !v.present() {
		return OIDC{}
	}
	t := v.table("issuer", "client_id", "client_secret_file", "claim")
	o := OIDC{SecretFile: readPath(t.get("client_secret_file"), dir)}
	o.Issuer, _ = t.get("issuer").required(`"https://login.example.edu"`).text()
	o.ClientID, _ = t.get("client_id").required(`"vclab"`).word()
	claim, _ := t.get("claim").text()
	o.Claim = cmp.Or(claim, "preferred_username")
	return o
}

func readPath(v value, dir string) string {
	if path, ok := v.text(); ok {
		return resolve(dir, path)
	}
	return ""
}

func readOrigin(v value) string {
	text, ok := v.text()
	if !ok {
		return ""
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		v.fail(`must be like "https://labs.example.edu", with no path`)
		return ""
	}
	return strings.ToLower(u.String())
}

// readPeople reads a list of ids, which may be written as addresses.
func readPeople(v value) (ids []string) {
	items, _ := v.list(MaxSeats)
	for _, item := range items {
		if id, ok := readPerson(item); ok && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func readPerson(v value) (string, bool) {
	written, ok := v.word()
	if !ok {
		return "", false
	}
	if strings.Contains(written, "@") {
		written = roster.ID(written)
	}
	id, err := ParseSeat(written)
	if err != nil {
		v.fail(err.Error())
	}
	return id, err == nil
}

// SelfService is a [labs.LAB.self_service] table: what students may do for themselves. Its tags are a stored format.
type SelfService struct {
	// Lease is how long a start lasts outside a session. With 0, students cannot start a pod then.
	Lease time.Duration `json:"lease"`
	// Longest bounds how far ahead a student may extend a pod, and the length of a booking.
	Longest time.Duration `json:"longest"`
	// Resets is how many a pod may have in 24 hours, and Bookings how many it may hold.
	Resets   int `json:"resets"`
	Bookings int `json:"bookings"`
}

var defaultSelfService = SelfService{Lease: 2 * time.Hour, Longest: 4 * time.Hour, Resets: 3, Bookings: 2}

// Limits returns what the lab's students may do for themselves.
func (l *Lab) Limits() SelfService {
	if l.SelfService == nil {
		return defaultSelfService
	}
	return *l.SelfService
}

func readSelfService(v value) *SelfService {
	if !v.present() {
		return nil
	}
	t, s := v.table("lease", "longest", "resets", "bookings"), defaultSelfService
	const week = 7 * 24 * time.Hour
	if lease, ok := measure(t.get("lease"), ParseDuration, 0, week); ok {
		s.Lease, s.Longest = lease, max(s.Longest, lease)
	}
	if longest, ok := measure(t.get("longest"), ParseDuration, 0, week); ok {
		if s.Longest = longest; t.get("lease").missing() {
			s.Lease = min(s.Lease, longest)
		} else if longest < s.Lease {
			t.get("longest").fail("must be at least as long as lease")
		}
	}
	if v := t.get("resets"); v.present() {
		s.Resets = int(v.integer(0, 100))
	}
	if v := t.get("bookings"); v.present() {
		s.Bookings = int(v.integer(0, 20))
	}
	return &s
}

// Numbered is whether a seat is only a number in its lab's count, and so nobody's id.
func (l *Lab) Numbered(seat string) bool {
	n, err := strconv.Atoi(seat)
	return err == nil && l.Roster == nil && n >= 1 && n <= len(l.Seats) && l.Seats[n-1] == seat
}

// Members returns the ids of the people whose seat it is.
func (l *Lab) Members(seat string) []string {
	if l.Roster != nil && l.Roster.Teams[seat] != nil {
		return l.Roster.Teams[seat]
	}
	return []string{seat}
}
