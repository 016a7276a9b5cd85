package hypervisor

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// Addresses returns the host's own IPv4 addresses, sorted and without loopback.
// Of a remote host, only those in DNS can be known.
func (h *Host) Addresses(ctx context.Context) ([]netip.Addr, error) {
	if h.badURI != nil {
		return nil, h.badURI
	}
	if h.endpoint.host == "" {
		return localAddresses()
	}
	h.mu.Lock()
	known := h.addresses
	h.mu.Unlock()
	if known != nil {
		return slices.Clone(known), nil
	}
	var own string
	if err := h.read(ctx, func(c *conn) (err error) { own, err = h.ownName(c); return err }); err != nil {
		return nil, err
	}
	// Either name may be unknown to DNS: the first can be an alias in ssh's configuration.
	names := []string{h.endpoint.host, own}
	found := make([][]netip.Addr, len(names))
	lookups, cancel := context.WithTimeout(ctx, h.config.Deadline)
	defer cancel()
	_ = pipeline(len(names), func(i int) (err error) {
		found[i], err = net.DefaultResolver.LookupNetIP(lookups, "ip4", names[i])
		return err
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	known = reachable(slices.Concat(found...))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.addresses = known
	return slices.Clone(known), nil
}

func localAddresses() ([]netip.Addr, error) {
	assigned, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("list this machine's addresses: %w", err)
	}
	var all []netip.Addr
	for _, a := range assigned {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			all = append(all, prefix.Addr())
		}
	}
	return reachable(all), nil
}

// reachable never returns nil, which would mean "not looked up yet".
func reachable(all []netip.Addr) []netip.Addr {
	kept := []netip.Addr{}
	for _, a := range all {
		if a = a.Unmap(); a.Is4() && !a.IsLoopback() {
			kept = append(kept, a)
		}
	}
	slices.SortFunc(kept, netip.Addr.Compare)
	return slices.Compact(kept)
}
