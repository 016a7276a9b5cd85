//go:build slow

package e2e

import (
	"fmt"
	"testing"
)

// overlay makes the bridge of docs/hosts.md, given the other host's number.
const overlay = `set -e
ip link add br-lab up type bridge
ip link add vx-lab mtu 1500 up master br-lab type vxlan id 42 dstport 4789
bridge fdb append 00:00:00:00:00:00 dev vx-lab dst 10.77.0.%d`

func TestSeatsOnTwoHostsShareABridgeOverVXLAN(t *testing.T) {
	s := newSite(t, 2)
	for _, i := range s.hosts {
		s.onHost(i, fmt.Sprintf(overlay, other(i)))
		s.setRoutedHost(i, `bridges = ["br-lab"]`)
	}
	s.setLab("wide", "seats = 2", "max_per_host = 1", "[labs.wide.machines.main]", `networks = ["class"]`,
		"[labs.wide.networks.class]", `bridge = "br-lab"`, `subnet = "192.168.60.0/24"`)
	s.vclab("apply")
	one, two := s.machine("wide/1/main"), s.machine("wide/2/main")
	if one.Host == two.Host {
		t.Fatalf("both seats are on h%d", one.Host)
	}
	address := s.uplinkAddress(two)
	s.sh(one, reach(address))
	// Whole frames do not fit the tunnel, which has each guest learn so at the cost of a packet.
	s.sh(one, reach("-s 1472 "+address))

	s.onHost(one.Host, "ip link set vx-lab down")
	equal(t, "addresses that answered without the tunnel", s.sh(one, pingAll(address)), "")
}
