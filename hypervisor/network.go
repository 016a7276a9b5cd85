package hypervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

func (n Network) uplink() bool { return n.Gateway.IsValid() }

func networkDefinition(n Network) *libvirtxml.Network {
	def := &libvirtxml.Network{
		Name:   n.Name,
		UUID:   n.UUID,
		Bridge: &libvirtxml.NetworkBridge{Name: n.Bridge, STP: "off", Delay: "0"},
		MAC:    &libvirtxml.NetworkMAC{Address: n.MAC},
	}
	if n.uplink() {
		def.Forward = &libvirtxml.NetworkForward{Mode: "nat"}
		// With no range, DHCP serves only the fixed addresses that Connect adds.
		def.IPs = []libvirtxml.NetworkIP{{Address: n.Gateway.String(), Prefix: uint(max(n.Subnet.Bits(), 0))}}
	}
	return def
}

// Connect makes sure of all that the cards need: running networks, fixed
// addresses and filters. A changed filter applies to a running machine at once.
func (h *Host) Connect(ctx context.Context, nics []NIC) error {
	return h.onNetworks(ctx, nics, func(c *conn, nic NIC) error {
		if err := c.ensureNetwork(nic); err != nil {
			return fmt.Errorf("set up network %s: %w", nic.Network.Name, err)
		}
		return nil
	}, (*conn).ensureFilter)
}

// Disconnect removes the cards' filters and fixed addresses.
func (h *Host) Disconnect(ctx context.Context, nics []NIC) error {
	return h.onNetworks(ctx, nics, (*conn).releaseAddress, (*conn).removeFilter)
}

// onNetworks takes two steps for each card on a network of ours, the first under that network's lock.
func (h *Host) onNetworks(ctx context.Context, nics []NIC, network, filter func(*conn, NIC) error) error {
	nics = slices.DeleteFunc(slices.Clone(nics), func(nic NIC) bool { return nic.Network.Name == "" })
	if len(nics) == 0 {
		return nil
	}
	return h.work(ctx, func(c *conn) error {
		for _, nic := range nics {
			if err := h.locks.with(ctx, "network "+nic.Network.Name, func() error { return network(c, nic) }); err != nil {
				return err
			}
			if nic.Filter == "" {
				continue
			}
			if err := filter(c, nic); err != nil {
				return fmt.Errorf("filter %s: %w", nic.Filter, err)
			}
		}
		return nil
	})
}

// network is a network of ours as the host has it.
type network struct {
	*conn
	ref    libvirt.Network
	active bool
}

// findNetwork returns nil if n is not there, and an ErrNotOurs if another has its name.
func (c *conn) findNetwork(n Network) (*network, error) {
	ref, err := c.NetworkLookupByName(n.Name)
	if err != nil {
		return nil, ignore(err, libvirt.ErrNoNetwork)
	}
	if !strings.EqualFold(uuidString(ref.UUID), n.UUID) {
		return nil, fmt.Errorf("the network of that name was %w: rename or remove it", ErrNotOurs)
	}
	active, err := c.NetworkIsActive(ref)
	return &network{c, ref, active == 1}, err
}

func (c *conn) ensureNetwork(nic NIC) error {
	want := nic.Network
	n, err := c.findNetwork(want)
	if err != nil {
		return err
	}
	if n == nil {
		def := networkDefinition(want)
		if want.uplink() && len(nic.Expected) > 0 {
			dhcp := &libvirtxml.NetworkDHCP{}
			for _, card := range nic.Expected {
				dhcp.Hosts = append(dhcp.Hosts, libvirtxml.NetworkDHCPHost{MAC: card.MAC, IP: card.Address.String()})
			}
			def.IPs[0].DHCP = dhcp
		}
		n = &network{conn: c}
		if err := n.define(def); err != nil {
			return err
		}
	}
	// Before the start, since a first address would restart the DHCP server.
	if want.uplink() {
		if err := n.reserveAddress(nic); err != nil {
			return err
		}
	}
	if n.active {
		return nil
	}
	if want.uplink() {
		if err := c.NetworkSetAutostart(n.ref, 1); err != nil {
			return err
		}
	}
	return n.start(want.Bridge)
}

// spareEndings replace the last character of a bridge's name, which is otherwise a hexadecimal digit.
const spareEndings = "wxyz"

// start gets round a bridge that a daemon left when it died in an earlier start. libvirt
// neither adopts nor removes such a bridge, so it stays until the host reboots.
func (n *network) start(bridge string) error {
	stem := bridge[:len(bridge)-1]
	for try := 0; ; try++ {
		err := n.NetworkCreate(n.ref)
		if err == nil {
			return nil
		}
		_, ending, _ := strings.Cut(err.Error(), " "+stem)
		// One that had got its address holds the subnet too, and another name is then no help.
		hasName, hasSubnet := strings.Contains(ending, "File exists"), strings.Contains(err.Error(), "already in use by interface")
		switch {
		case ending == "" || !hasName && !hasSubnet:
			return err
		case hasSubnet || try == len(spareEndings):
			return fmt.Errorf("a start that was cut short has left a bridge behind: remove it on the host with `ip link delete %s`", stem+ending[:1])
		}
		if err := n.setBridge(stem + spareEndings[try:try+1]); err != nil {
			return err
		}
	}
}

func (n *network) definition() (def libvirtxml.Network, err error) {
	text, err := n.NetworkGetXMLDesc(n.ref, 0)
	if err == nil {
		err = def.Unmarshal(text)
	}
	return def, err
}

func (n *network) setBridge(name string) error {
	def, err := n.definition()
	if err != nil {
		return err
	}
	def.Bridge.Name = name
	return n.define(&def)
}

func (n *network) define(def *libvirtxml.Network) error {
	text, err := def.Marshal()
	if err == nil {
		n.ref, err = n.NetworkDefineXML(text)
	}
	return err
}

// addressing returns the network's gateway and fixed addresses.
func (n *network) addressing() (gateway string, fixed []libvirtxml.NetworkDHCPHost, err error) {
	def, err := n.definition()
	if err != nil || len(def.IPs) == 0 {
		return "", nil, err
	}
	if dhcp := def.IPs[0].DHCP; dhcp != nil {
		fixed = dhcp.Hosts
	}
	return def.IPs[0].Address, fixed, nil
}

func (n *network) reserveAddress(nic NIC) error {
	gateway, fixed, err := n.addressing()
	if err != nil {
		return err
	}
	if gateway != nic.Network.Gateway.String() {
		return fmt.Errorf("its gateway is %s, not %s: stop its machines, then remove it with `virsh 'net-destroy %[3]s; net-undefine %[3]s'`",
			gateway, nic.Network.Gateway, n.ref.Name)
	}
	want := libvirtxml.NetworkDHCPHost{MAC: nic.MAC, IP: nic.Address.String()}
	for _, entry := range fixed {
		switch sameMAC, sameIP := strings.EqualFold(entry.MAC, want.MAC), entry.IP == want.IP; {
		case sameMAC && sameIP:
			return nil
		case sameMAC || sameIP:
			if err := n.update(libvirt.NetworkUpdateCommandDelete, entry); err != nil {
				return err
			}
		}
	}
	return n.update(libvirt.NetworkUpdateCommandAddLast, want)
}

func (c *conn) releaseAddress(nic NIC) error {
	if !nic.Network.uplink() || nic.KeepAddress {
		return nil
	}
	n, err := c.findNetwork(nic.Network)
	if n == nil || err != nil {
		return unlessForeign(err)
	}
	_, fixed, err := n.addressing()
	if err != nil {
		return err
	}
	for _, entry := range fixed {
		if strings.EqualFold(entry.MAC, nic.MAC) {
			return n.update(libvirt.NetworkUpdateCommandDelete, entry)
		}
	}
	return nil
}

func (n *network) update(command libvirt.NetworkUpdateCommand, entry libvirtxml.NetworkDHCPHost) error {
	text, err := entry.Marshal()
	if err != nil {
		return err
	}
	flags := libvirt.NetworkUpdateAffectConfig
	if n.active {
		flags |= libvirt.NetworkUpdateAffectLive
	}
	return n.NetworkUpdateCompat(n.ref, command, libvirt.NetworkSectionIPDhcpHost, -1, text, flags)
}

// RemoveNetwork stops and removes a network, if it has that name and UUID.
func (h *Host) RemoveNetwork(ctx context.Context, want Network) error {
	return h.work(ctx, func(c *conn) error {
		return h.locks.with(ctx, "network "+want.Name, func() error {
			n, err := c.findNetwork(want)
			if n == nil || err != nil {
				return unlessForeign(err)
			}
			if n.active {
				if err := c.NetworkDestroy(n.ref); err != nil {
					return err
				}
			}
			return ignore(c.NetworkUndefine(n.ref), libvirt.ErrNoNetwork)
		})
	})
}
