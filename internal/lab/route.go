package lab

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"vclab/inventory"
)

// Route chooses how a pod travels between two hosts. Nothing of a guest's crosses
// a network in clear unless both have a migration_address. The error has the remedy.
func Route(from, to Host) (inventory.Route, error) {
	trusted := from.MigrationAddress != "" && to.MigrationAddress != ""
	for _, h := range []Host{from, to} {
		// Seeds, and the disks of stopped machines, go through libvirt's own connections.
		if h.inClear() && !trusted {
			return inventory.Route{}, fmt.Errorf("disks would cross %s's +tcp uri in clear: use +ssh or +tls, or give %s and %s a migration_address",
				h.Name, from.Name, to.Name)
		}
	}
	both := func(can func(Host) bool) bool { return can(from) && can(to) }
	switch {
	case from.MigrationTLS && to.MigrationTLS && trusted:
		return inventory.Route{Way: inventory.OverTLS, Address: to.MigrationAddress}, nil
	case from.MigrationTLS && to.MigrationTLS:
		return inventory.Route{Way: inventory.OverTLS}, nil
	case trusted:
		return inventory.Route{Way: inventory.Direct, Address: to.MigrationAddress}, nil
	case both(func(h Host) bool { return h.hasLogin() || h.local() }) && (from.hasLogin() || to.hasLogin()):
		return inventory.Route{Way: inventory.OverSSH}, nil
	case both(Host.hasCertificates):
		return inventory.Route{Way: inventory.OverTLS}, nil
	}
	return inventory.Route{}, fmt.Errorf("no private way from %s to %s: give both hosts ssh, migration_tls or migration_address", from.Name, to.Name)
}

// transport returns how the host's URI reaches libvirt, and the name of the machine that it reaches.
func (h Host) transport() (transport, machine string) {
	u, err := url.Parse(h.URI)
	if err != nil {
		return "", ""
	}
	switch _, transport, named := strings.Cut(u.Scheme, "+"); {
	case named:
		return transport, u.Hostname()
	case u.Hostname() != "":
		return "tls", u.Hostname() // as in libvirt
	}
	return "unix", ""
}

func (h Host) over(transport string) bool {
	t, _ := h.transport()
	return t == transport
}

func (h Host) local() bool           { return h.over("unix") }
func (h Host) hasLogin() bool        { return h.SSH != "" || h.over("ssh") }
func (h Host) hasCertificates() bool { return h.MigrationTLS || h.over("tls") }

// inClear is whether libvirt's own connection crosses a network unencrypted.
func (h Host) inClear() bool {
	transport, machine := h.transport()
	address, _ := netip.ParseAddr(machine)
	return transport == "tcp" && !address.IsLoopback() && !strings.EqualFold(machine, "localhost")
}
