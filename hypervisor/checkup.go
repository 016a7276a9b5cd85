package hypervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// Login returns an error unless Reach and Run have a way to the host, and says whether that is this machine itself.
func (h *Host) Login() (local bool, err error) {
	if h.badURI != nil {
		return false, h.badURI
	}
	e, err := h.login()
	return e.transport == "unix", err
}

// ErrNoKnock means that the host's login did not get as far as connecting, so nothing is known of the address.
var ErrNoKnock = errors.New("the login could not try it")

// Knock connects from the host to an address, and waits for a first byte until ctx ends.
// Unlike Reach it shares no login, since only the ssh that logged in hears why a connection failed.
func (h *Host) Knock(ctx context.Context, address string) error {
	login, err := h.login()
	if err != nil {
		return err
	}
	var stream io.ReadCloser
	if login.transport == "ssh" {
		stream, err = login.runSSH("", slices.Concat(tellWhy, []string{"-o", "ControlPath=none", "-W", address})...)
	} else {
		stream, err = login.dialFrom(ctx, address)
	}
	if err != nil {
		return err
	}
	hangUp := sync.OnceFunc(func() { _ = stream.Close() })
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	_, err = stream.Read(make([]byte, 1))
	if said, ok := errors.AsType[*refusal](err); ok && !strings.Contains(said.reason, "open failed: connect failed") {
		err = fmt.Errorf("%w: %w", ErrNoKnock, err)
	}
	return cmp.Or(ctx.Err(), err)
}

// Subnet is a range of IPv4 addresses that one of libvirt's networks serves.
type Subnet struct {
	Network, Bridge string
	Prefix          netip.Prefix
}

// Subnets lists those of all the host's networks, running or not.
func (h *Host) Subnets(ctx context.Context) (subnets []Subnet, err error) {
	err = h.await(ctx, func(c *conn) error {
		refs, _, err := c.ConnectListAllNetworks(1, 0)
		if err != nil {
			return err
		}
		texts := make([]string, len(refs))
		if err := pipeline(len(refs), func(i int) (err error) {
			texts[i], err = c.NetworkGetXMLDesc(refs[i], 0)
			return ignore(err, libvirt.ErrNoNetwork)
		}); err != nil {
			return err
		}
		for _, text := range texts {
			var def libvirtxml.Network
			if def.Unmarshal(text) != nil || def.Bridge == nil {
				continue
			}
			for _, ip := range def.IPs {
				if p, ok := servedPrefix(ip); ok {
					subnets = append(subnets, Subnet{def.Name, def.Bridge.Name, p})
				}
			}
		}
		return nil
	})
	return subnets, err
}

func servedPrefix(ip libvirtxml.NetworkIP) (netip.Prefix, bool) {
	address, err := netip.ParseAddr(ip.Address)
	if err != nil || !address.Is4() {
		return netip.Prefix{}, false
	}
	bits := int(ip.Prefix)
	if mask := net.ParseIP(ip.Netmask).To4(); mask != nil {
		bits, _ = net.IPMask(mask).Size()
	}
	if bits == 0 {
		bits, _ = net.IP(address.AsSlice()).DefaultMask().Size() // as libvirt does
	}
	p, err := address.Prefix(bits)
	return p, err == nil
}
