package reconcile

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"vclab/internal/lab"
	"vclab/inventory"
)

// newPod returns a seat's pod, as yet without a host or addresses.
func (pl *planner) newPod(l *Lab, seat string) Pod {
	id := pl.newID(l.Name, seat)
	p := Pod{
		ID: id, Lab: l.Name, Seat: seat, Created: pl.Now, User: l.User, Password: derivePassword(pl.Secret, id),
		Disposable: l.Disposable, Allow: l.Allow, Deny: pl.Site.Uplink.Deny, Hosts: pl.fleet,
	}
	for _, spec := range l.Machines {
		p.Machines = append(p.Machines, pl.newMachine(l, &p, spec))
	}
	return p
}

func (pl *planner) newID(parts ...string) string {
	return deriveID(pl.Secret, append(parts, pl.Now.UTC().Format(time.RFC3339Nano))...)
}

func (pl *planner) newMachine(l *Lab, p *Pod, spec lab.Machine) Machine {
	m := Machine{ID: pl.newID(p.ID, spec.Name), Name: spec.Name, Since: pl.Now, Image: l.image(spec.Image.Name), Ready: spec.Image.Ready}
	m.name(pl.site, p, len(l.Machines) == 1)
	m.Hardware = pl.hardware(l, spec, &m)
	return m
}

// hardware returns what the spec asks of a machine. Cards keep the addresses that
// still suit; one that needs a new address carries just its subnet until address is called.
func (v *view) hardware(l *Lab, spec lab.Machine, m *Machine) Hardware {
	h := Hardware{Size: inventory.Resources{
		CPUs: spec.CPUs, Memory: spec.Memory, Bandwidth: spec.Bandwidth,
		// A disk never shrinks: that would cut off the end of a file system.
		Disk: max(spec.Disk, m.Image.VirtualSize, m.Hardware.Size.Disk),
	}}
	h.Devices, h.Data, h.Variables, h.Screen = spec.Devices, m.dataDisks(spec.Data), m.Hardware.Variables, m.Hardware.Screen
	if ending := variablesEnding(spec.Devices); spec.Devices.UEFI && !slices.Contains(h.Variables, ending) {
		h.Variables = append(slices.Clone(h.Variables), ending)
	}
	if spec.ISO.Name != "" {
		h.ISO = l.image(spec.ISO.Name).Disk
	}
	for _, want := range spec.NICs {
		n := NIC{Network: want.Network, Address: v.Site.Uplink.Subnet}
		if i := slices.IndexFunc(l.Networks, func(o lab.Network) bool { return o.Name == want.Network }); i >= 0 {
			n.Bridge, n.Address = l.Networks[i].Bridge, l.Networks[i].Subnet
		}
		var old NIC
		if i := slices.IndexFunc(m.Hardware.NICs, func(o NIC) bool { return o.Network == n.Network }); i >= 0 {
			old = m.Hardware.NICs[i]
		}
		if n.MAC = old.MAC; n.MAC == "" && !n.Uplink() {
			n.MAC = deriveMAC(v.site, "card", m.ID, n.Network)
		}
		switch {
		case want.Address.IsValid():
			n.Address = netip.PrefixFrom(want.Address, n.Address.Bits())
		case old.Address.Masked() == n.Address && !chosen(l, n.Network, old.Address.Addr()):
			n.Address = old.Address
		}
		h.NICs = append(h.NICs, n)
	}
	return h
}

// chosen is whether lab.toml gives that address to one of the lab's machines.
func chosen(l *Lab, network string, a netip.Addr) bool {
	return a.IsValid() && slices.ContainsFunc(l.Machines, func(m lab.Machine) bool {
		return slices.Contains(m.NICs, lab.NIC{Network: network, Address: a})
	})
}

// pinning is what decides a new machine's type and processor.
type pinning struct {
	accel, types, models string
	modern               bool
}

// pin fixes the virtual hardware for the machine's life, since saved memory
// restores only on the same. It picks what the other hosts can run too.
func (pl *planner) pin(m *Machine, host string) {
	own := pl.Surveys[host].Facts
	key := pinning{pl.hosts[host].Accel, strings.Join(own.Types(m.Hardware.Devices), " "), strings.Join(own.CPUModels, " "), m.Hardware.Devices.Modern()}
	if same, ok := pl.pinned[key]; ok {
		m.MachineType, m.CPUModel = same.MachineType, same.CPUModel
		return
	}
	var types, models [][]string
	for _, h := range pl.Site.Hosts {
		if f := pl.Surveys[h.Name].Facts; f != nil && h.Accel == key.accel && unfit(h.Accel, f) == "" {
			types, models = append(types, f.Types(m.Hardware.Devices)), append(models, f.CPUModels)
		}
	}
	m.MachineType, m.CPUModel = inventory.Common(own.Types(m.Hardware.Devices), types), inventory.Common(own.CPUModels, models)
	pl.pinned[key] = m
}

// scope is a set of cards whose addresses must differ.
type scope struct {
	pod    string // empty on a network that pods share
	subnet netip.Prefix
}

func scopeOf(p *Pod, n NIC) scope {
	if n.Uplink() || n.Bridge != "" {
		return scope{subnet: n.Address.Masked()}
	}
	return scope{p.ID, n.Address.Masked()}
}

// addressBook knows the addresses in use, those in the trash included.
type addressBook struct {
	taken map[scope]map[netip.Addr]bool
	last  map[scope]netip.Addr
	macs  map[string]bool
}

func (b *addressBook) note(p *Pod) {
	nics := append(p.NICs(), p.Unplugged...)
	for _, s := range p.Strays {
		nics = append(nics, s.NICs...)
	}
	for _, n := range nics {
		s := scopeOf(p, n)
		if b.taken[s] == nil {
			b.taken[s] = map[netip.Addr]bool{}
		}
		b.taken[s][n.Address.Addr()], b.macs[n.MAC] = true, true
	}
}

// take returns the lowest free address. The first is left for a gateway.
func (b *addressBook) take(s scope, reserved func(netip.Addr) bool) (netip.Addr, bool) {
	a, ok := b.last[s]
	if !ok {
		a = Gateway(s.subnet)
	}
	for a = a.Next(); s.subnet.Contains(a.Next()); a = a.Next() {
		if !b.taken[s][a] && !reserved(a) {
			b.last[s], b.taken[s][a] = a, true
			return a, true
		}
	}
	return a, false
}

// uplinkMAC goes with an address rather than with a machine, because dnsmasq
// keeps a purged machine's address from any other MAC until its lease is over.
func (v *view) uplinkMAC(a netip.Addr) string { return deriveMAC(v.Secret, "uplink", a.String()) }

// address gives an address to each of the pod's cards that has only a subnet.
func (pl *planner) address(p *Pod) *Hold {
	if pl.addresses == nil {
		pl.addresses = &addressBook{map[scope]map[netip.Addr]bool{}, map[scope]netip.Addr{}, map[string]bool{}}
		for i := range pl.Pods {
			pl.addresses.note(&pl.Pods[i])
		}
	}
	pl.addresses.note(p)
	for i := range p.Machines {
		for j, n := range p.Machines[i].Hardware.NICs {
			if !n.Address.IsValid() || n.Address != n.Address.Masked() {
				continue
			}
			a, ok := pl.addresses.take(scopeOf(p, n), func(a netip.Addr) bool {
				return chosen(pl.labs[p.Lab], n.Network, a) || n.MAC == "" && pl.addresses.macs[pl.uplinkMAC(a)]
			})
			if !ok {
				return &Hold{
					Target: p.Target(), Reason: fmt.Sprintf("network %s has no free address left in %s", n.Network, n.Address),
					Remedy: "give it a larger subnet, apart from this one; or purge the trash",
				}
			}
			n.Address, n.MAC = netip.PrefixFrom(a, n.Address.Bits()), cmp.Or(n.MAC, pl.uplinkMAC(a))
			p.Machines[i].Hardware.NICs[j] = n
		}
	}
	return nil
}
