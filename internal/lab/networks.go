package lab

import (
	"net/netip"
	"slices"
	"strings"
)

// wiring is a lab's networks, while its machines are joined to them.
type wiring struct {
	networks []Network
	tables   []table // of each network
	// partial is set if a fault may have hidden a network or its subnet.
	partial bool
	taken   map[netip.Addr]string // by which machine
}

// readWiring reads a lab's networks key, if it holds definitions and not a list.
func readWiring(v value, uplink netip.Prefix) *wiring {
	w := &wiring{partial: v.excused, taken: map[netip.Addr]string{}}
	if !v.isTable() {
		return w
	}
	before := len(v.faults.found)
	for _, e := range namedTables(v, maxNetworks) {
		if e.name() == UplinkName {
			e.fail("is built in; its settings go in the top-level [uplink] table")
			continue
		}
		t := e.table("bridge", "subnet")
		w.networks = append(w.networks, readNetwork(t))
		w.tables = append(w.tables, t)
	}
	w.checkOverlaps(uplink)
	w.partial = len(v.faults.found) > before
	return w
}

func readNetwork(t table) Network {
	bridge, subnet := t.get("bridge"), t.get("subnet")
	n := Network{Name: shortName.ofKey(t.value), Bridge: bridgeName.read(bridge)}
	written, _ := subnet.raw.(string)
	switch {
	case strings.EqualFold(strings.TrimSpace(written), "none"):
	case bridge.missing() && subnet.missing():
		n.Subnet = defaultSubnet(n.Name)
	default:
		n.Subnet, _ = subnet.subnet(30)
	}
	return n
}

// checkOverlaps refuses a clash even of two defaults. To move one of them aside
// could renumber a network that is in use.
func (w *wiring) checkOverlaps(uplink netip.Prefix) {
	others := []Network{{Name: UplinkName, Subnet: uplink}}
	for i, n := range w.networks {
		if j := slices.IndexFunc(others, func(o Network) bool { return o.Subnet.Overlaps(n.Subnet) }); j >= 0 {
			w.tables[i].get("subnet").failf("%s overlaps %s of network %s; give the newer of the two another subnet",
				n.Subnet, others[j].Subnet, others[j].Name)
		}
		others = append(others, n)
	}
}

// readNICs reads a list of networks. A card whose network is wrong has none.
func (w *wiring) readNICs(v value, fallback []NIC) []NIC {
	if v.missing() {
		return slices.Clone(fallback)
	}
	items, ok := v.list(maxNICs)
	if !ok {
		return []NIC{{}}
	}
	names := []string{UplinkName}
	for _, n := range w.networks {
		names = append(names, n.Name)
	}
	var nics []NIC
	for _, item := range items {
		name, ok := item.word()
		switch {
		case !ok:
		case !slices.Contains(names, name):
			if !w.partial {
				item.failf("the lab has no network named %s%s", quote(name), advice(name, names))
			}
			name = ""
		case slices.Contains(nics, NIC{Network: name}):
			item.failf("network %s is listed twice", name)
		}
		nics = append(nics, NIC{Network: name})
	}
	return nics
}

// readAddresses sets the addresses of m's cards.
func (w *wiring) readAddresses(v value, m Machine) {
	entries := v.entries(maxNICs)
	for _, e := range entries {
		s, ok := e.text()
		if !ok || w.partial || m.miswired() {
			continue
		}
		i := slices.IndexFunc(w.networks, func(n Network) bool { return n.Name == e.name() })
		switch card := m.card(e.name()); {
		case e.name() == UplinkName:
			e.fail("vclab chooses the addresses on the uplink")
		case card < 0:
			e.fail("is not one of this machine's networks")
		default:
			m.NICs[card].Address = w.claim(e, s, w.networks[i], m.Name)
		}
	}
}

func (w *wiring) claim(v value, written string, n Network, machine string) netip.Addr {
	p, err := parsePrefix(written)
	a := p.Addr()
	switch {
	case n.Bridge != "":
		v.fail("cannot be set on a bridge, where every seat would have the same address")
	case !n.Subnet.IsValid():
		v.fail(`cannot be set on a network with subnet = "none"`)
	case err != nil || !a.Is4():
		v.failf("%s is not an IPv4 address", quote(written))
	case !assignable(a, n.Subnet) || !p.IsSingleIP() && p.Bits() != n.Subnet.Bits():
		v.failf("%s is not a usable address in %s; change it, or set the subnet of network %s", written, n.Subnet, n.Name)
	case w.taken[a] != "":
		v.failf("machine %s already has %s", w.taken[a], a)
	default:
		w.taken[a] = machine
	}
	return a
}

// checkRoom refuses a subnet with fewer addresses than machines.
func (w *wiring) checkRoom(machines []Machine, seats int) {
	for i, n := range w.networks {
		if !n.Subnet.IsValid() {
			continue
		}
		joined := 0
		for _, m := range machines {
			if m.card(n.Name) >= 0 {
				joined++
			}
		}
		if n.Bridge != "" {
			joined *= seats
		}
		if room := 1<<(32-n.Subnet.Bits()) - 2; joined > room {
			w.tables[i].get("subnet").failf("%s has room for %d machines, but %d join it", n.Subnet, room, joined)
		}
	}
}
