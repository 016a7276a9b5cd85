package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// internet is the testbed's stand-in for it.
const internet = "203.0.113.1"

// reach is a command that pings until it is answered.
func reach(address string) string {
	return fmt.Sprintf("(for try in $(seq 30); do ping -c1 -W1 %s && exit; sleep 0.2; done; exit 1)", address)
}

// pingAll is a command that pings each address, and prints those that answer.
func pingAll(addresses ...string) string {
	return fmt.Sprintf("for a in %s; do ping -c2 -i0.2 -W1 $a >/dev/null 2>&1 && echo $a & done; wait", strings.Join(addresses, " "))
}

// countPings is a command that prints how many pings have arrived. Unlike waiting
// for an answer, that also shows a leak which goes only one way.
const countPings = `awk '/^Icmp:/ { if (n) print $n; else for (i = 1; i <= NF; i++) if ($i == "InEchos") n = i }' /proc/net/snmp`

func (s *site) uplinkAddress(d domain) string {
	s.t.Helper()
	address, _, _ := strings.Cut(strings.Fields(s.sh(d, "ip -4 -o addr show eth0"))[3], "/")
	return address
}

func TestSeatReachesOnlyItsOwnPodAndTheInternet(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.setLab("net", "seats = 2", onHost(1), twoMachines)
	s.vclab("apply")
	router, client := s.machine("net/1/router"), s.machine("net/1/client")
	theirRouter, theirClient := s.machine("net/2/router"), s.machine("net/2/client")

	// All pods have the same addresses on their lan, so the other seat takes two that are its alone.
	const host, otherHost, theirRouterLAN, theirClientLAN = "10.77.0.1", "10.77.0.2", "192.168.50.110", "192.168.50.120"
	s.sh(theirRouter, "ip addr add "+theirRouterLAN+"/24 dev eth1")
	s.sh(theirClient, "ip addr add "+theirClientLAN+"/24 dev eth0")
	ours, theirs := s.uplinkAddress(router), s.uplinkAddress(theirRouter)
	gateway := strings.Fields(s.sh(router, "ip route | grep default"))[2]
	bridgeMAC := func(bridge string) string { return s.onHost(1, "cat /sys/class/net/"+bridge+"/address") }
	gatewayMAC, lanMAC := bridgeMAC(router.Cards[0].Source.Bridge), bridgeMAC(client.Cards[0].Source.Bridge)
	forbidden := []string{theirs, theirRouterLAN, theirClientLAN, gateway, host, otherHost}
	arrivals := func() map[string]string {
		return map[string]string{
			"their router": s.sh(theirRouter, countPings), "their client": s.sh(theirClient, countPings),
			"the host": s.onHost(1, countPings), "the other host": s.onHost(2, countPings),
		}
	}
	// wantShutOut runs the commands, which must work, and then tries every forbidden address.
	wantShutOut := func(d domain, commands ...string) {
		s.t.Helper()
		script := "set -e\n" + strings.Join(commands, "\n") + "\n" + pingAll(forbidden...)
		equal(s.t, "addresses that answered "+d.Target(), s.sh(d, script), "")
	}
	var allowed map[string]string
	wantNoneArrived := func() {
		s.t.Helper()
		equal(s.t, "pings that arrived", arrivals(), allowed)
	}
	// via sends all that is forbidden straight to one MAC address, with no need of ARP.
	via := func(card, mac string) string {
		return fmt.Sprintf("for a in %s; do ip route replace $a dev %s; arp -i %[2]s -s $a %s; done", strings.Join(forbidden, " "), card, mac)
	}

	s.step("PodsMachinesPingEachOther", func(*testing.T) {
		s.sh(router, reach("192.168.50.20"))
		s.sh(client, reach("192.168.50.10"))
	})

	s.step("EveryForbiddenAddressAnswersThoseWhoMayAsk", func(t *testing.T) {
		before := arrivals()
		s.sh(theirRouter, reach(theirClientLAN))
		s.sh(theirClient, "ip route add default via 192.168.50.10 && "+reach(theirRouterLAN)+" && "+reach(theirs))
		s.onHost(2, "ip route add "+gateway+" via "+host+"; busybox ping -c1 "+host+"; busybox ping -c1 "+gateway+"; ip route del "+gateway)
		s.onHost(1, "busybox ping -c1 "+otherHost)
		allowed = arrivals()
		for who, n := range allowed {
			if n == before[who] {
				t.Errorf("%s counted no ping", who)
			}
		}
	})

	s.step("UplinkLeadsToTheInternetOnly", func(*testing.T) {
		s.sh(router, reach(internet))
		wantShutOut(router)
		wantShutOut(client, "ip route add default via 192.168.50.10")
		wantNoneArrived()
	})

	s.step("HostsPortsAreClosed", func(t *testing.T) {
		s.onHost(1, "setsid -f socat TCP-LISTEN:2222,fork,reuseaddr 'SYSTEM:echo open' </dev/null >/dev/null 2>&1")
		equal(t, "the port, from the other host", s.onHost(2, "socat -u TCP:"+host+":2222,retry=100,interval=0.1 -"), "open")
		equal(t, "the port, from a guest", s.sh(router, fmt.Sprintf("for a in %s %s; do sleep 2 | nc -w2 $a 2222 2>/dev/null & done; wait", host, gateway)), "")
	})

	s.step("ChangedRoutesLeadNowhereElse", func(*testing.T) {
		wantShutOut(router, via("eth0", theirRouter.Cards[0].MAC.Address))
		wantShutOut(router, via("eth0", gatewayMAC))
		wantShutOut(client, via("eth0", theirClient.Cards[0].MAC.Address))
		wantShutOut(client, via("eth0", lanMAC))
		wantNoneArrived()
		s.sh(router, reach(internet)+" && "+reach("192.168.50.20"))
	})

	s.step("ChangedAddressesLeadNowhereElse", func(t *testing.T) {
		readdress := func(address string) string {
			return fmt.Sprintf("ip addr flush dev eth0; ip addr add %s/18 dev eth0; ip route replace default via %s; arp -i eth0 -s %[2]s %s", address, gateway, gatewayMAC)
		}
		unused := ours[:strings.LastIndex(ours, ".")] + ".200"
		wantShutOut(router, readdress(unused), via("eth0", theirRouter.Cards[0].MAC.Address))
		wantShutOut(router, via("eth0", gatewayMAC))
		if s.succeeds(router, "ping -c1 -W1 "+internet) {
			t.Error("an address that is not the machine's own reached the internet")
		}
		wantShutOut(client, "ip addr flush dev eth0", "ip addr add "+unused+"/18 dev eth0", via("eth0", lanMAC))

		// Posing as the other seat must not take its traffic either.
		s.sh(router, readdress(theirs)+"; ip link set eth0 address "+theirRouter.Cards[0].MAC.Address+"; arping -U -c1 -w1 -I eth0 "+theirs+"; "+pingAll(internet))
		s.sh(theirRouter, "ping -c1 -W20 "+internet)
		s.sh(router, "ip link set eth0 address "+router.Cards[0].MAC.Address+"; "+readdress(ours)+"; "+reach(internet))
		wantNoneArrived()
	})

	s.step("WithoutItsFilterTheSameGuestDoesReachTheHost", func(*testing.T) {
		wantShutOut(router, via("eth0", gatewayMAC))
		s.virsh(1, "nwfilter-binding-delete", router.Cards[0].Target.Device)
		s.sh(router, reach(gateway)+" && "+reach(host))
	})
}

func TestMachineJoinsANamedHostBridge(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.onHost(2, "ip link add campus0 up type bridge; ip addr add 192.168.77.1/24 dev campus0")
	s.setHost(2, `bridges = ["campus0"]`)
	s.setLab("wired", "seats = 1", "[labs.wired.networks.campus]", `bridge = "campus0"`, `subnet = "192.168.77.0/24"`,
		"[labs.wired.machines.main]", `networks = ["campus"]`)
	s.vclab("apply")

	d := s.machine("wired/1/main")
	equal(t, "its host", d.Host, 2)
	ports := strings.Fields(s.onHost(2, "ls /sys/class/net/campus0/brif"))
	if !slices.Contains(ports, d.Cards[0].Target.Device) {
		t.Errorf("the bridge's ports are %v, and the machine's cards %+v", ports, d.Cards)
	}
	s.sh(d, reach("192.168.77.1"))

	s.unset("labs.wired")
	s.vclab("apply")
	s.purgeAll()
	s.wantBare()
	if left := s.onHost(2, "ip -br addr show campus0"); !strings.Contains(left, "192.168.77.1/24") {
		t.Errorf("after the purge the bridge is %q", left)
	}
}
