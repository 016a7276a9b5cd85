package control

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/netip"
	"os"
	"slices"

	"vclab/hypervisor"
	"vclab/internal/image"
	"vclab/internal/reconcile"
	"vclab/internal/seed"
)

// This file turns the ledger's records into what a hypervisor is told.

func poolFile(site string, f image.File) hypervisor.File {
	volume, mark := reconcile.FileVolume(site, f)
	return hypervisor.File{
		Volume: volume, Mark: mark, Size: f.Size, SHA256: f.SHA256,
		Open: func() (io.ReadCloser, error) { return os.Open(f.Path) },
	}
}

func fileVolume(site string, f image.File) string {
	if f.SHA256 == "" {
		return ""
	}
	return poolFile(site, f).Volume
}

func overlay(site string, m *reconcile.Machine) hypervisor.Overlay {
	return diskOf(site, reconcile.Remnant{Disk: m.Disk, Size: m.Hardware.Size.Disk, Image: m.Image})
}

func diskOf(site string, r reconcile.Remnant) hypervisor.Overlay {
	return hypervisor.Overlay{Volume: r.Disk, Size: r.Size, Base: fileVolume(site, r.Image.Disk), BaseFormat: r.Image.Format}
}

func network(s reconcile.Switch, subnet netip.Prefix) hypervisor.Network {
	return hypervisor.Network{Name: s.Name, UUID: s.UUID, Bridge: s.Bridge, MAC: s.MAC, Subnet: subnet}
}

func uplink(site string, subnet netip.Prefix) hypervisor.Network {
	n := network(reconcile.UplinkSwitch(site, subnet), subnet)
	n.Gateway = reconcile.Gateway(subnet)
	return n
}

// cards describes some of a pod's cards. hosts are the addresses of the site's hosts.
func cards(site string, p *reconcile.Pod, nics []reconcile.NIC, hosts []netip.Addr) []hypervisor.NIC {
	described := make([]hypervisor.NIC, len(nics))
	for i, n := range nics {
		card := hypervisor.NIC{MAC: n.MAC, Bridge: n.Bridge}
		switch subnet := n.Address.Masked(); {
		case n.Uplink():
			card.Network, card.Filter, card.Address = uplink(site, subnet), n.Filter(), n.Address.Addr()
			card.Allow, card.Deny, card.Hosts = p.Allow, p.Deny, hosts
			for _, peer := range p.NICs() {
				if peer.Uplink() && peer.MAC != n.MAC {
					card.Peers = append(card.Peers, hypervisor.Peer{MAC: peer.MAC, Address: peer.Address.Addr()})
				}
			}
		case n.Bridge == "":
			card.Network, card.Filter = network(p.Switch(site, n), subnet), n.Filter()
		}
		described[i] = card
	}
	return described
}

// UplinkCard describes the card of a machine that has an address on the uplink, but for the hosts that it may not reach.
func UplinkCard(site string, p *reconcile.Pod, m *reconcile.Machine) hypervisor.NIC {
	return cards(site, p, m.Hardware.NICs, nil)[slices.IndexFunc(m.Hardware.NICs, reconcile.NIC.Uplink)]
}

// expectations are uplink cards by host and subnet.
type expectations map[string]map[netip.Prefix][]hypervisor.Peer

// uplinkCards lists the cards of live pods.
func uplinkCards(pods []reconcile.Pod) expectations {
	byHost := expectations{}
	for i := range pods {
		p := &pods[i]
		if byHost[p.Host] == nil {
			byHost[p.Host] = map[netip.Prefix][]hypervisor.Peer{}
		}
		for _, n := range p.NICs() {
			if subnet := n.Address.Masked(); n.Uplink() && p.Live() {
				byHost[p.Host][subnet] = append(byHost[p.Host][subnet], hypervisor.Peer{MAC: n.MAC, Address: n.Address.Addr()})
			}
		}
	}
	return byHost
}

func definition(site string, p *reconcile.Pod, m *reconcile.Machine) hypervisor.Machine {
	described := hypervisor.Machine{
		Domain: m.Domain, UUID: m.UUID, Stamp: p.Stamp(site, m),
		CPUs: m.Hardware.Size.CPUs, Memory: m.Hardware.Size.Memory, MachineType: m.MachineType, CPUModel: m.CPUModel,
		Disk: overlay(site, m), Seed: m.Seed,
		Kernel: fileVolume(site, m.Image.Kernel), Initrd: fileVolume(site, m.Image.Initrd), Cmdline: m.Image.Cmdline,
		NICs:    cards(site, p, m.Hardware.NICs, nil),
		Devices: m.Hardware.Devices, ISO: fileVolume(site, m.Hardware.ISO), Screen: m.Hardware.Screen,
	}
	if described.UEFI {
		described.NVRAM = m.NVRAM()
	}
	for _, d := range m.Hardware.Data {
		slot := blank(d)
		if d.Detached {
			slot = hypervisor.Overlay{} // so that the later disks keep their names in the guest
		}
		described.Data = append(described.Data, slot)
	}
	return described
}

func blank(d reconcile.DataDisk) hypervisor.Overlay {
	return hypervisor.Overlay{Volume: d.Volume, Size: d.Size}
}

func seedConfig(p *reconcile.Pod, m *reconcile.Machine, userData string) seed.Config {
	// A recovered pod may have lost its password. Its guest is set up already, and keeps the real one.
	c := seed.Config{InstanceID: m.Instance, Hostname: m.Hostname, User: p.User, Password: cmp.Or(p.Password, rand.Text()), UserData: userData}
	for _, n := range m.Hardware.NICs {
		card := seed.NIC{MAC: n.MAC, DHCP: n.Uplink() || n.Bridge != "" && !n.Address.IsValid()}
		if !card.DHCP {
			card.Address = n.Address
		}
		c.NICs = append(c.NICs, card)
	}
	return c
}

func probe(m *reconcile.Machine) hypervisor.Probe {
	return hypervisor.Probe{Console: m.Ready.Console, Agent: m.Ready.Agent, Lease: m.Ready.Lease}
}
