package seed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
)

// All of a seed's documents are JSON. That is YAML in which a password such as
// "no" or a MAC of only digits stays text, and it is easy for a guest without
// cloud-init to read.
func jsonLine[T instance | network | cloudConfig | account](document T) ([]byte, error) {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	err := e.Encode(document)
	return b.Bytes(), err
}

type instance struct {
	ID       string `json:"instance-id"`
	Hostname string `json:"local-hostname"`
}

func metaData(c Config) ([]byte, error) { return jsonLine(instance{c.InstanceID, c.Hostname}) }

type network struct {
	Version   int                 `json:"version"`
	Ethernets map[string]ethernet `json:"ethernets"`
}

type ethernet struct {
	Match struct {
		MAC string `json:"macaddress"`
	} `json:"match"`
	DHCP      bool           `json:"dhcp4,omitempty"`
	Addresses []netip.Prefix `json:"addresses,omitempty"`
}

func networkConfig(nics []NIC) ([]byte, error) {
	n := network{Version: 2, Ethernets: map[string]ethernet{}}
	for i, nic := range nics {
		mac, err := net.ParseMAC(nic.MAC)
		if err != nil {
			return nil, fmt.Errorf("card %d: %w", i, err)
		}
		e := ethernet{DHCP: nic.DHCP}
		e.Match.MAC = mac.String()
		if nic.Address.IsValid() {
			e.Addresses = []netip.Prefix{nic.Address}
		}
		// A guest waits at boot for every card that is listed.
		if e.DHCP || e.Addresses != nil {
			n.Ethernets[fmt.Sprintf("nic%d", i)] = e
		}
	}
	return jsonLine(n)
}
