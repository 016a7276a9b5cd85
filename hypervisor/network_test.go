package hypervisor_test

import (
	"strings"
	"testing"

	"vclab/hypervisor"
)

// The bridges are made as a daemon leaves them that dies early, or late, in a network's start.
func TestBridgeThatADeadDaemonLeftIsGotRoundOrNamed(t *testing.T) {
	t.Parallel()
	bed, h := realHost(t)
	ip := func(command string) { bed.Do(append([]string{"exec", "1", "ip"}, strings.Fields(command)...)...) }
	for _, bridge := range []string{lan.Bridge, "vcl-law", uplink.Bridge} {
		ip("link add " + bridge + " type bridge")
	}
	ip("address add 10.200.0.1/16 dev " + uplink.Bridge)
	ip("link set " + uplink.Bridge + " up")

	cards := []hypervisor.NIC{lanCard(11), uplinkCard(11)}
	if err := h.Connect(t.Context(), cards); err == nil || !strings.Contains(err.Error(), "`ip link delete "+uplink.Bridge+"`") {
		t.Fatalf("with the uplink's subnet on a dead bridge, got %v", err)
	}
	ip("link set " + uplink.Bridge + " down")
	must(t, h.Connect(t.Context(), cards))
	for network, want := range map[string][]string{
		lan.Name:    {"'vcl-lax'", lan.MAC},
		uplink.Name: {"'vcl-uw'", uplink.MAC, "'10.200.0.11'"},
	} {
		definition := bed.Virsh(1, "net-dumpxml", network)
		for _, text := range want {
			if !strings.Contains(definition, text) {
				t.Errorf("%s lacks %s:\n%s", network, text, definition)
			}
		}
	}
	if running := strings.Fields(bed.Virsh(1, "net-list", "--name")); len(running) != 2 {
		t.Errorf("the networks that run are %v", running)
	}
}
