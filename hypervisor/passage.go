package hypervisor

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"

	"vclab/inventory"
)

const loopback = "127.0.0.1"

// passage is a Route in libvirt's terms, for one machine.
type passage struct {
	flags libvirt.DomainMigrateFlags
	// address is what the source dials, and bind where the destination listens.
	// libvirt chooses what is empty: its own name, and every address.
	address, bind string
	// certified is the name in the destination's certificate, if that is not address.
	certified string
	// uri and disksURI are where the source sends memory and disk, once the destination listens.
	uri, disksURI string
	relays        []*relay
}

func (l *leg) choosePassage() (passage, error) {
	address := l.Route.Address
	switch l.Route.Way {
	case inventory.Direct:
		if address == "" {
			return passage{}, fmt.Errorf("%s has no address to migrate to: set its migration_address", l.to.config.Name)
		}
		return passage{address: address, bind: address}, nil
	case inventory.OverTLS:
		if address == "" {
			return passage{flags: libvirt.MigrateTLS, address: l.to.endpoint.host}, nil
		}
		name, err := l.to.ownName(l.target.conn)
		return passage{flags: libvirt.MigrateTLS, address: address, bind: address, certified: name}, l.target.failed(err)
	case inventory.OverSSH:
		return passage{address: loopback, bind: loopback}, nil
	default:
		return passage{}, fmt.Errorf("there is no way of migrating called %q", l.Route.Way)
	}
}

// listening is what Prepare is told. It picks the ports.
func (p passage) listening() (params []libvirt.TypedParam) {
	if host := p.address; host != "" {
		if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		params = append(params, textParam(libvirt.MigrateParamURI, "tcp://"+host))
	}
	if p.bind != "" {
		params = append(params, textParam(libvirt.MigrateParamListenAddress, p.bind))
	}
	return params
}

// sending is what Perform is told.
func (p passage) sending() []libvirt.TypedParam {
	params := []libvirt.TypedParam{textParam(libvirt.MigrateParamURI, p.uri)}
	if p.disksURI != "" {
		params = append(params, textParam(libvirt.MigrateParamDisksURI, p.disksURI))
	}
	if p.certified != "" {
		params = append(params, textParam(libvirt.MigrateParamTLSDestination, p.certified))
	}
	return params
}

// openPassage puts a relay in front of each of the destination's two ports, if the route wants them.
// The copy must follow at once, since QEMU drops a client of the disk that is slow to answer its greeting.
func (l *leg) openPassage() error {
	if l.Route.Way != inventory.OverSSH {
		return nil
	}
	var cookie struct {
		NBD struct {
			Port string `xml:"port,attr"`
		} `xml:"nbd"`
	}
	p := &l.passage
	memory, err := openRelay(l.wanted, l.from, l.to, net.JoinHostPort(loopback, p.uri[strings.LastIndexByte(p.uri, ':')+1:]), false)
	if err != nil {
		return err
	}
	p.relays, p.uri = append(p.relays, memory), "tcp://"+memory.entrance
	if l.Shared {
		return nil
	}
	if xml.Unmarshal(bytes.TrimRight(l.cookie, "\x00"), &cookie) != nil || cookie.NBD.Port == "" {
		return fmt.Errorf("%s did not say where it awaits the disk", l.to.config.Name)
	}
	disk, err := openRelay(l.wanted, l.from, l.to, net.JoinHostPort(loopback, cookie.NBD.Port), true)
	if err != nil {
		return err
	}
	p.relays, p.disksURI = append(p.relays, disk), "tcp://"+disk.entrance
	return nil
}

// err is why a relay broke, if one did.
func (p passage) err() (err error) {
	for _, r := range p.relays {
		err = cmp.Or(err, r.err())
	}
	return err
}

func (p passage) close() {
	for _, r := range p.relays {
		r.close()
	}
}

// advise adds the route's likeliest remedy to a failure to listen or to connect.
func (l *leg) advise(err error) error {
	said := strings.ToLower(err.Error())
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(said, w) })
	}
	switch {
	case errors.Is(err, ErrSilent) || l.Route.Way == inventory.OverSSH:
		return err
	case mentions("failed to bind", "create socket", "unable to connect", "connection refused", "no route", "unreachable", "resolution failed"):
		return fmt.Errorf("%w: check that the migration_address of %s is its own, and that %s can reach its ports 49152 to 49215",
			err, l.to.config.Name, l.from.config.Name)
	case l.Route.Way == inventory.OverTLS:
		return fmt.Errorf("%w: check that both hosts have ca-cert.pem, server-cert.pem, server-key.pem, client-cert.pem and "+
			"client-key.pem in /etc/pki/qemu, and that the server's certificate names its host", err)
	default:
		return err
	}
}
