package hypervisor

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"libvirt.org/go/libvirtxml"
)

// The rules here keep seats apart. All are of the kinds that libvirt gives to ebtables,
// which needs neither connection tracking nor br_netfilter. The first match decides,
// and a frame that matches none passes. Each rule costs a process at every start.

type (
	rule  = libvirtxml.NWFilterRule
	field = libvirtxml.NWFilterField
	macs  = libvirtxml.NWFilterRuleCommonMAC
)

const (
	accept, drop       = "accept", "drop"
	fromGuest, toGuest = "out", "in"
)

// groupBit marks the broadcast and multicast MACs. libvirt takes a mask that
// splits a byte only as a parameter, so each card on a pod network passes it in.
const groupBit, groupParameter = "01:00:00:00:00:00", "GROUP"

// notPublic leaves out the documentation ranges, which lead nowhere, so that
// tests can stand in for the internet.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("10.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("224.0.0.0/3"), // multicast, reserved and broadcast
}

var (
	everywhere = netip.MustParsePrefix("0.0.0.0/0")
	broadcast  = netip.MustParsePrefix("255.255.255.255/32")
	multicast  = netip.MustParsePrefix("224.0.0.0/4")
	allHosts   = netip.MustParsePrefix("224.0.0.1/32")
)

func literal(s string) field { return field{Str: strings.ToLower(s)} }

func only(a netip.Addr) netip.Prefix { return netip.PrefixFrom(a, a.BitLen()) }

// packet matches IPv4 from the guest. A zero field matches anything.
type packet struct {
	frame       macs
	from        netip.Addr
	to          netip.Prefix
	protocol    string
	port, until int // destination ports
}

func (p packet) rule(action string) rule {
	ip := &libvirtxml.NWFilterRuleIP{NWFilterRuleCommonMAC: p.frame, Protocol: literal(p.protocol)}
	if p.from.IsValid() {
		ip.SrcIPAddr = literal(p.from.String())
	}
	if p.to.Bits() > 0 {
		ip.DstIPAddr, ip.DstIPMask = literal(p.to.Masked().Addr().String()), literal(strconv.Itoa(p.to.Bits()))
	}
	if p.port != 0 {
		ip.DstPortStart = literal(strconv.Itoa(p.port))
	}
	if p.until != 0 {
		ip.DstPortEnd = literal(strconv.Itoa(p.until))
	}
	return rule{Action: action, Direction: fromGuest, IP: ip}
}

func frameRule(action, direction string, frame macs) rule {
	return rule{Action: action, Direction: direction, MAC: &libvirtxml.NWFilterRuleMAC{NWFilterRuleCommonMAC: frame}}
}

func uplinkRules(nic NIC) []rule {
	gateway, subnet := nic.Network.Gateway, nic.Network.Subnet
	own := macs{SrcMACAddr: literal(nic.MAC)}
	via := func(mac string, to netip.Prefix) packet {
		return packet{frame: macs{SrcMACAddr: own.SrcMACAddr, DstMACAddr: literal(mac)}, from: nic.Address, to: to}
	}
	routed := func(to netip.Prefix) rule { return via(nic.Network.MAC, to).rule(accept) }
	service := func(protocol string, port int) rule {
		p := via(nic.Network.MAC, only(gateway))
		p.protocol, p.port = protocol, port
		return p.rule(accept)
	}
	arp := func(target netip.Addr) rule {
		return rule{Action: accept, Direction: fromGuest, ARP: &libvirtxml.NWFilterRuleARP{
			NWFilterRuleCommonMAC: own,
			ARPSrcMACAddr:         own.SrcMACAddr,
			ARPSrcIPAddr:          literal(nic.Address.String()),
			ARPDstIPAddr:          literal(target.String()),
		}}
	}

	rules := []rule{
		arp(gateway),
		packet{frame: own, from: netip.IPv4Unspecified(), to: broadcast, protocol: "udp", port: 67}.rule(accept),
		service("udp", 67), service("udp", 53), service("tcp", 53),
	}
	for _, peer := range nic.Peers {
		rules = append(rules, arp(peer.Address), via(peer.MAC, only(peer.Address)).rule(accept),
			frameRule(accept, toGuest, macs{SrcMACAddr: literal(peer.MAC)}))
	}
	allow := outermost(nic.Allow)
	if slices.Contains(nic.Allow, only(gateway)) {
		rules = append(rules, routed(only(gateway)))
	}
	// A range is allowed for what else is in it, not for the other seats or the hosts.
	guarded := []netip.Prefix{subnet}
	for _, a := range nic.Hosts {
		if !slices.Contains(nic.Allow, only(a)) {
			guarded = append(guarded, only(a))
		}
	}
	for _, to := range outermost(guarded) {
		if slices.ContainsFunc(allow, to.Overlaps) {
			rules = append(rules, packet{to: to}.rule(drop))
		}
	}
	for _, to := range allow {
		rules = append(rules, routed(to))
	}
	for _, to := range outermost(slices.Concat(notPublic, nic.Deny, guarded)) {
		rules = append(rules, packet{to: to}.rule(drop))
	}
	strangers := frameRule(drop, toGuest, macs{SrcMACAddr: literal(nic.Network.MAC)})
	strangers.MAC.Match = "no"
	return append(rules, routed(everywhere), rule{Action: drop, Direction: fromGuest}, strangers)
}

// podRules let guests do as they like among themselves, but keep the host out.
// Its bridge has no address, yet Linux answers there for all those it has elsewhere.
func podRules(nic NIC) []rule {
	bridge := literal(nic.Network.MAC)
	group := macs{DstMACAddr: literal(groupBit), DstMACMask: field{Str: "$" + groupParameter}}
	// The host's end of each card is an address of the host too. libvirt makes
	// it from the guest's, by setting the first byte to fe.
	taps := macs{DstMACAddr: literal("fe:00:00:00:00:00"), DstMACMask: literal("ff:00:00:00:00:00")}
	rules := []rule{
		frameRule(drop, toGuest, macs{SrcMACAddr: bridge}),
		frameRule(drop, fromGuest, macs{DstMACAddr: bridge}),
		frameRule(drop, fromGuest, taps),
		packet{frame: group, to: allHosts}.rule(drop),
		// Linux takes a frame tagged with VLAN 0 for an untagged one.
		{Action: drop, Direction: fromGuest, VLAN: &libvirtxml.NWFilterRuleVLAN{NWFilterRuleCommonMAC: group, VLANID: literal("0")}},
		{Action: drop, Direction: fromGuest, MAC: &libvirtxml.NWFilterRuleMAC{NWFilterRuleCommonMAC: group, ProtocolID: literal("0x88a8")}},
		packet{to: broadcast, protocol: "udp", port: 67, until: 68}.rule(accept),
		packet{to: multicast}.rule(accept),
	}
	if subnet := nic.Network.Subnet; subnet.IsValid() && subnet.Addr().Is4() {
		rules = append(rules, packet{to: subnet}.rule(accept))
	}
	return append(rules, packet{frame: group}.rule(drop))
}

// outermost returns the IPv4 prefixes that no other one covers, sorted.
func outermost(prefixes []netip.Prefix) []netip.Prefix {
	var sorted, kept []netip.Prefix
	for _, p := range prefixes {
		if p.IsValid() && p.Addr().Is4() {
			sorted = append(sorted, p.Masked())
		}
	}
	slices.SortFunc(sorted, netip.Prefix.Compare)
	for _, p := range sorted {
		if len(kept) == 0 || !kept[len(kept)-1].Overlaps(p) {
			kept = append(kept, p)
		}
	}
	return kept
}
