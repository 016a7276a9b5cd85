package lab

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
)

// reserved are the ranges in which no machine can have an address.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("224.0.0.0/3"),
}

// prefix reads an IPv4 range, or an address as a range of one.
func (v value) prefix() (netip.Prefix, bool) {
	s, ok := v.text()
	if !ok {
		return netip.Prefix{}, false
	}
	p, err := parsePrefix(s)
	switch {
	case err != nil || !p.Addr().Is4():
		v.failf(`%s is not an IPv4 address or range; write it like "192.0.2.7" or "10.1.0.0/24"`, quote(s))
	case p != p.Masked():
		v.failf("%s is not the start of its range; did you mean %q?", quote(s), p.Masked())
	default:
		return p, true
	}
	return netip.Prefix{}, false
}

func parsePrefix(s string) (netip.Prefix, error) {
	if a, err := netip.ParseAddr(s); err == nil {
		return a.Prefix(a.BitLen())
	}
	return netip.ParsePrefix(s)
}

func (v value) prefixes() []netip.Prefix {
	var prefixes []netip.Prefix
	items, _ := v.list(maxPrefixes)
	for _, item := range items {
		if p, ok := item.prefix(); ok {
			prefixes = append(prefixes, p)
		}
	}
	return prefixes
}

// subnet reads a range for machines to live in, of /longest or larger.
func (v value) subnet(longest int) (netip.Prefix, bool) {
	p, ok := v.prefix()
	if !ok {
		return p, false
	}
	if p.Bits() < 8 || p.Bits() > longest {
		v.failf("must be from a /8 to a /%d, not a /%d", longest, p.Bits())
		return netip.Prefix{}, false
	}
	for _, r := range reserved {
		if r.Overlaps(p) {
			v.failf("machines cannot have addresses in %s", r)
			return netip.Prefix{}, false
		}
	}
	return p, true
}

// Running machines have addresses in the two default subnets, so the way they
// are derived must never change.

// defaultUplink is one of the 256 /18s of 100.64.0.0/10, so that two sites on
// one host are unlikely to collide.
func defaultUplink(site string) netip.Prefix {
	n := sha256.Sum256([]byte(site))[0]
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64 + n>>2, n << 6, 0}), 18)
}

// defaultSubnet depends on nothing but the network's name.
func defaultSubnet(network string) netip.Prefix {
	sum := sha256.Sum256([]byte(network))
	n := 2 + binary.BigEndian.Uint32(sum[:])%253
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{192, 168, byte(n), 0}), 24)
}

// assignable is whether a is in the subnet, and neither its first address nor its last.
func assignable(a netip.Addr, subnet netip.Prefix) bool {
	return subnet.Contains(a) && a != subnet.Addr() && subnet.Contains(a.Next())
}
