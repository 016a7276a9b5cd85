package hypervisor_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"vclab/hypervisor"
	"vclab/internal/seed"
	"vclab/internal/testbed"
)

const outside = "203.0.113.1" // the testbed's stand-in for the internet

// One pod has the machines a1 and a2, on the uplink and on lan. Another seat has b.
func TestSeatReachesOnlyItsPodAndTheInternet(t *testing.T) {
	t.Parallel()
	bed, h := realHost(t)
	stageGuest(t, h, bed.Guest())
	a1, a2, b := uplinkCard(11), uplinkCard(12), uplinkCard(21)
	a1.Peers = []hypervisor.Peer{{MAC: a2.MAC, Address: a2.Address}}
	a2.Peers = []hypervisor.Peer{{MAC: a1.MAC, Address: a1.Address}}
	var boots []hypervisor.Boot
	for _, m := range []hypervisor.Machine{tiny("a1", a1, lanCard(11)), tiny("a2", a2, lanCard(12)), tiny("b", b)} {
		// Without a seed the guests would wait for DHCP on lan.
		cards := []seed.NIC{{MAC: m.NICs[0].MAC, DHCP: true}}
		if len(m.NICs) > 1 {
			host := m.NICs[0].Address.As4()[3]
			cards = append(cards, seed.NIC{MAC: m.NICs[1].MAC, Address: netip.MustParsePrefix(fmt.Sprintf("192.168.5.%d/24", host))})
		}
		iso, err := seed.ISO(seed.Config{InstanceID: m.UUID, Hostname: m.Domain, User: "student", Password: "secret", NICs: cards})
		must(t, err)
		m.Seed = m.Domain + ".seed"
		must(t, h.PutSeed(t.Context(), m.Seed, iso))
		create(t, h, m)
		boots = append(boots, start(t, h, m, hypervisor.Probe{Lease: true}))
	}
	for _, boot := range boots {
		awaitReady(t, boot)
	}
	g := guests{t, bed}
	g.run("a2", "ip addr add 172.20.0.12/24 dev eth1")
	if out := g.run("b", "ip -4 addr show eth0"); !strings.Contains(out, " 10.200.0.21/16") {
		t.Errorf("DHCP gave b %s", out)
	}
	if out := g.run("b", "nslookup -type=a h1 10.200.0.1"); !strings.Contains(out, "10.77.0.1") {
		t.Errorf("DNS gave b %s", out)
	}

	// What arrives is counted too, since a ping needs only one direction to be blocked.
	hostEchoes, echoes := g.echoes("host"), g.echoes("a1")+g.echoes("b")
	g.reach("a1", outside+" 10.200.0.12 192.168.5.12", "10.200.0.21 10.200.0.1 10.77.0.1 10.77.0.254")
	g.reach("b", outside, "10.200.0.11 10.200.0.1 10.77.0.1")

	g.run("b", "ip route add 10.200.0.11 via 10.200.0.1")
	g.run("a1", "arp -i eth0 -s 10.200.0.21 "+b.MAC)
	g.reach("b", "", "10.200.0.11")
	g.reach("a1", "", "10.200.0.21")

	// On lan, any address will do among the guests, and none of the host's MACs leads to it.
	g.run("a1", "ip addr add 172.20.0.11/24 dev eth1; ip route add 10.77.0.1 dev eth1")
	g.reach("a1", "172.20.0.12", "10.77.0.1")
	for _, mac := range []string{lan.MAC, "fe" + lanCard(11).MAC[2:], "ff:ff:ff:ff:ff:ff"} {
		g.run("a1", "arp -i eth1 -s 10.77.0.1 "+mac)
		g.reach("a1", "", "10.77.0.1")
	}

	// A changed filter applies at once, and Allow opens no other seat.
	b.Allow, b.Deny = []netip.Prefix{netip.MustParsePrefix("10.77.0.254/32"), netip.MustParsePrefix("10.200.0.8/29")}, []netip.Prefix{netip.MustParsePrefix(outside + "/32")}
	must(t, h.Connect(t.Context(), []hypervisor.NIC{b}))
	g.reach("b", "10.77.0.254", outside+" 10.200.0.11 10.77.0.1")

	// b takes a2's address, and then its MAC too.
	g.run("b", "ip addr flush dev eth0; ip addr add 10.200.0.12/16 dev eth0; ip route add default via 10.200.0.1; "+
		"arp -s 10.200.0.1 "+uplink.MAC+"; arp -s 10.200.0.11 "+a1.MAC)
	g.reach("b", "", "10.200.0.11 10.77.0.254")
	g.run("b", "ip link set eth0 address "+a2.MAC+"; arp -s 10.200.0.1 "+uplink.MAC+"; arp -s 10.200.0.11 "+a1.MAC)
	g.reach("b", "", "10.200.0.11 10.77.0.254")
	g.reach("a2", outside, "")

	if got := g.echoes("host"); got != hostEchoes {
		t.Errorf("pings reached the host: its count went from %s to %s", hostEchoes, got)
	}
	if got := g.echoes("a1") + g.echoes("b"); got != echoes {
		t.Errorf("pings reached another seat: the counts went from %s to %s", echoes, got)
	}
}

type guests struct {
	t   *testing.T
	bed *testbed.Bed
}

func (g guests) run(domain, command string) string {
	g.t.Helper()
	out, err := g.bed.TryInGuest(1, domain, command)
	must(g.t, err)
	return out
}

// reach pings two lists of addresses at once.
func (g guests) reach(domain, open, closed string) {
	g.t.Helper()
	const pings = "for a in %s; do (ping -c1 -W%d $a >/dev/null 2>&1 && echo $a) & done; "
	answered := map[string]bool{}
	for _, address := range strings.Fields(g.run(domain, fmt.Sprintf(pings, open, 10)+fmt.Sprintf(pings, closed, 1)+"wait")) {
		answered[address] = true
	}
	for list, want := range map[string]bool{open: true, closed: false} {
		for _, address := range strings.Fields(list) {
			if answered[address] != want {
				g.t.Errorf("%s reaches %s: %t, want %t", domain, address, !want, want)
			}
		}
	}
}

// echoes is how many pings a guest, or the host, has received.
func (g guests) echoes(who string) string {
	g.t.Helper()
	const count = `awk '/^Icmp:/ { if (n) print "[" $n "]"; else for (i = 1; i <= NF; i++) if ($i == "InEchos") n = i }' /proc/net/snmp`
	var out string
	if who == "host" {
		out = g.bed.Do("exec", "1", "sh", "-c", count)
	} else {
		out = g.run(who, count)
	}
	if out == "" {
		g.t.Fatalf("%s does not count pings", who)
	}
	return out
}
