package hypervisortest

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"vclab/hypervisor"
)

// Networks returns the host's networks, sorted by name.
func (h *Host) Networks() []hypervisor.Network {
	h.mu.Lock()
	defer h.mu.Unlock()
	return sorted(h.networks)
}

// Filters returns the card that each filter was last made for, sorted by the filter's name.
func (h *Host) Filters() []hypervisor.NIC {
	h.mu.Lock()
	defer h.mu.Unlock()
	return sorted(h.filters)
}

// FixedAddresses returns what DHCP would give to each MAC.
func (h *Host) FixedAddresses() map[string]netip.Addr {
	h.mu.Lock()
	defer h.mu.Unlock()
	byMAC := map[string]netip.Addr{}
	for mac, nic := range h.fixed {
		byMAC[mac] = nic.Address
	}
	return byMAC
}

// Connect makes the cards' networks, fixed addresses and filters.
func (h *Host) Connect(ctx context.Context, nics []hypervisor.NIC) error {
	return h.call(ctx, "Connect", func() error {
		for _, nic := range nics {
			if nic.Network.Name == "" {
				continue
			}
			if err := h.ensureNetwork(nic.Network); err != nil {
				return fmt.Errorf("set up network %s: %w", nic.Network.Name, err)
			}
			if nic.Network.Gateway.IsValid() {
				maps.DeleteFunc(h.fixed, func(_ string, old hypervisor.NIC) bool {
					return old.Network.Name == nic.Network.Name && old.Address == nic.Address
				})
				h.fixed[nic.MAC] = nic
			}
			if nic.Filter != "" {
				h.filters[nic.Filter] = nic
			}
		}
		return nil
	})
}

func (h *Host) ensureNetwork(n hypervisor.Network) error {
	switch old, exists := h.networks[n.Name]; {
	case exists && old.UUID != n.UUID:
		return fmt.Errorf("the network of that name was %w", hypervisor.ErrNotOurs)
	case exists && n.Gateway.IsValid() && old.Gateway != n.Gateway:
		return fmt.Errorf("its gateway is %s, not %s", old.Gateway, n.Gateway)
	case exists:
		return nil
	case !h.facts.Networks:
		return fmt.Errorf("networks are %w", hypervisor.ErrUnsupported)
	case len(n.Bridge) > 15:
		return fmt.Errorf("the bridge name %s is too long", n.Bridge)
	}
	for _, other := range h.networks {
		if other.Bridge == n.Bridge || other.UUID == n.UUID {
			return fmt.Errorf("network %s has the same bridge or UUID", other.Name)
		}
	}
	h.networks[n.Name] = n
	return nil
}

// Disconnect removes the cards' filters and fixed addresses. A filter in use stays, with an error.
func (h *Host) Disconnect(ctx context.Context, nics []hypervisor.NIC) error {
	return h.call(ctx, "Disconnect", func() error {
		for _, nic := range nics {
			if h.fixed[nic.MAC].Network.UUID == nic.Network.UUID && !nic.KeepAddress {
				delete(h.fixed, nic.MAC)
			}
			if _, ok := h.filters[nic.Filter]; !ok {
				continue
			}
			for _, d := range h.domains {
				if d.Power.Active() && slices.ContainsFunc(d.live.NICs, func(used hypervisor.NIC) bool { return used.Filter == nic.Filter }) {
					return fmt.Errorf("filter %s is in use", nic.Filter)
				}
			}
			delete(h.filters, nic.Filter)
		}
		return nil
	})
}

// RemoveNetwork removes a network of that name and UUID, even one in use, as libvirt does.
func (h *Host) RemoveNetwork(ctx context.Context, n hypervisor.Network) error {
	return h.call(ctx, "RemoveNetwork", func() error {
		if h.networks[n.Name].UUID == n.UUID {
			delete(h.networks, n.Name)
			maps.DeleteFunc(h.fixed, func(_ string, nic hypervisor.NIC) bool { return nic.Network.Name == n.Name })
		}
		return nil
	})
}
