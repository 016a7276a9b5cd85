package hypervisor

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vclab/internal/libvirtconf"
)

// endpoint is a libvirt URI, split into the way there and what to ask for on arrival.
type endpoint struct {
	transport        string // "unix", "tcp", "tls" or "ssh"
	driver           string
	user, host, port string
	session          bool
	name             string // the URI as the daemon knows itself
	options          url.Values
	masters          *masters // shared by all of a Host's endpoints
}

// CheckURI says what is wrong with a libvirt URI, without connecting.
func CheckURI(uri string) error {
	_, err := parseURI(uri)
	return err
}

func parseURI(uri string) (endpoint, error) { return parseWith(libvirtconf.Read(), uri) }

func parseWith(conf libvirtconf.Conf, uri string) (endpoint, error) {
	u, err := url.Parse(conf.Expand(uri))
	if err != nil || u.Scheme == "" || u.Opaque != "" {
		return endpoint{}, fmt.Errorf("%q is not a libvirt URI such as qemu:///system or qemu+ssh://user@host/system", uri)
	}
	e := endpoint{user: u.User.Username(), host: u.Hostname(), port: u.Port(), session: u.Path == "/session"}
	e.driver, e.transport, _ = strings.Cut(u.Scheme, "+")
	var theirs string
	e.options, theirs = splitQuery(u.RawQuery)
	e.name = cmp.Or(e.options.Get("name"), e.driver+"://"+u.Path+theirs)
	for _, name := range []string{"mode", "proxy"} {
		if values := conf.Values("remote_" + name); len(values) > 0 && !e.options.Has(name) {
			e.options.Set(name, values[0])
		}
		if v := e.options.Get(name); v != "" && !slices.Contains(choices[name], v) {
			return endpoint{}, fmt.Errorf("%q has the %s %q: use one of %s", uri, name, v, strings.Join(choices[name], ", "))
		}
	}
	if e.transport == "" {
		e.transport = "unix"
		if e.host != "" {
			e.transport = "tls" // as in libvirt
		}
	}
	switch e.transport {
	case "unix":
		if e.host != "" {
			return endpoint{}, fmt.Errorf("%q names a host, which a local socket cannot reach: use %s+ssh", uri, e.driver)
		}
	case "tcp", "tls", "ssh":
		if e.host = cmp.Or(e.host, "localhost"); e.host[0] == '-' {
			return endpoint{}, fmt.Errorf("%q needs a host name, as in %s://host/system", uri, u.Scheme)
		}
	default:
		return endpoint{}, fmt.Errorf("%q uses the transport %s, which vclab lacks: use ssh, tls, tcp or unix", uri, e.transport)
	}
	if e.driver == "qemu" && u.Path != "/system" && !e.session {
		return endpoint{}, fmt.Errorf("%q must end in /system or /session, as in qemu:///system", uri)
	}
	return e, nil
}

var (
	// clientOptions are the parameters that libvirt's client keeps to itself.
	clientOptions = strings.Fields(`name command socket auth authfile sshauth netcat keyfile pkipath known_hosts
		known_hosts_verify tls_priority mode proxy no_sanity no_verify no_tty`)
	choices = map[string][]string{"mode": {"auto", "direct", "legacy"}, "proxy": {"auto", "native", "netcat"}}
)

// splitQuery parts the client's options from the query that the daemon gets. Unlike
// a web form's, these names have no case, a semicolon separates too, and + is itself.
func splitQuery(query string) (ours url.Values, theirs string) {
	ours = url.Values{}
	separator := "&"
	if !strings.Contains(query, separator) {
		separator = ";"
	}
	var passed []string
	for pair := range strings.SplitSeq(query, separator) {
		name, value, _ := strings.Cut(pair, "=")
		if plain, err := url.PathUnescape(value); err == nil {
			value = plain
		}
		if name = strings.ToLower(name); slices.Contains(clientOptions, name) {
			ours.Set(name, value)
		} else if name != "" {
			passed = append(passed, pair)
		}
	}
	if passed != nil {
		theirs = "?" + strings.Join(passed, "&")
	}
	return ours, theirs
}

// sockets lists where a local daemon may listen, the modular one first.
func (e endpoint) sockets() []string {
	if path := e.options.Get("socket"); path != "" {
		return []string{path}
	}
	dir := "/var/run/libvirt"
	if e.session {
		cache, _ := os.UserCacheDir() // without a home, the dial fails and names the path
		dir = filepath.Join(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), cache), "libvirt")
	}
	return e.byMode(filepath.Join(dir, "virt"+e.driver+"d-sock"), filepath.Join(dir, "libvirt-sock"))
}

// byMode lists those of the two that the URI allows.
func (e endpoint) byMode(modular, monolithic string) []string {
	switch e.options.Get("mode") {
	case "direct":
		return []string{modular}
	case "legacy":
		return []string{monolithic}
	default:
		return []string{modular, monolithic}
	}
}

// flag reads a yes-or-no option, which libvirt spells as a number.
func (e endpoint) flag(name string) bool {
	v := e.options.Get(name)
	return v != "" && v != "0"
}
