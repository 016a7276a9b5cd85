package hypervisor

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// endpoint is a libvirt URI, split into the way there and what to ask for on arrival.
type endpoint struct {
	transport        string // "unix", "tcp", "tls" or "ssh"
	driver           string
	user, host, port string
	session          bool
	name             string // the URI as the daemon knows itself
	options          url.Values
}

// CheckURI says what is wrong with a libvirt URI, without connecting.
func CheckURI(uri string) error {
	_, err := parseURI(uri)
	return err
}

func parseURI(uri string) (endpoint, error) {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme == "" || u.Opaque != "" {
		return endpoint{}, fmt.Errorf("%q is not a libvirt URI such as qemu:///system or qemu+ssh://user@host/system", uri)
	}
	e := endpoint{user: u.User.Username(), host: u.Hostname(), port: u.Port(), session: u.Path == "/session", options: u.Query()}
	e.driver, e.transport, _ = strings.Cut(u.Scheme, "+")
	e.name = cmp.Or(e.options.Get("name"), e.driver+"://"+u.Path)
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
		if e.host == "" || e.host[0] == '-' {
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
	modular, monolithic := filepath.Join(dir, "virt"+e.driver+"d-sock"), filepath.Join(dir, "libvirt-sock")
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
