package lab

import (
	"testing"

	"vclab/inventory"
)

func TestNoRouteIsInClearUnlessBothHostsSaySo(t *testing.T) {
	var (
		local    = Host{URI: "qemu:///system"}
		socket   = Host{URI: "qemu+unix:///system?socket=/run/b"}
		ssh      = Host{URI: "qemu+ssh://vclab@kvm/system"}
		tls      = Host{URI: "qemu+tls://kvm/system"}
		bare     = Host{URI: "qemu://kvm/system"}
		tcp      = Host{URI: "qemu+tcp://kvm/system"}
		loopback = Host{URI: "qemu+tcp://127.0.0.1:16510/system"}
	)
	at := func(h Host, address string) Host { h.MigrationAddress = address; return h }
	certified := func(h Host) Host { h.MigrationTLS = true; return h }
	login := func(h Host) Host { h.SSH = "kvm"; return h }
	const none, inClear = "give both hosts ssh, migration_tls or migration_address", "+tcp uri in clear"
	for name, c := range map[string]struct {
		from, to     Host
		way          inventory.Way
		address, err string
	}{
		"certificates come first":     {from: certified(at(ssh, "x")), to: certified(at(ssh, "y")), way: inventory.OverTLS, address: "y"},
		"certificates, one address":   {from: certified(ssh), to: certified(at(ssh, "y")), way: inventory.OverTLS},
		"addresses come before ssh":   {from: certified(at(ssh, "x")), to: at(ssh, "y"), way: inventory.Direct, address: "y"},
		"one address is not enough":   {from: ssh, to: at(ssh, "y"), way: inventory.OverSSH},
		"from the controller":         {from: local, to: ssh, way: inventory.OverSSH},
		"to the controller":           {from: login(tls), to: socket, way: inventory.OverSSH},
		"ssh comes before a TLS uri":  {from: login(tls), to: login(tls), way: inventory.OverSSH},
		"TLS uris":                    {from: tls, to: bare, way: inventory.OverTLS},
		"a TLS uri and certificates":  {from: certified(local), to: at(tls, "y"), way: inventory.OverTLS},
		"tcp on a trusted network":    {from: at(tcp, "x"), to: at(tcp, "y"), way: inventory.Direct, address: "y"},
		"tcp on loopback":             {from: login(loopback), to: login(Host{URI: "qemu+tcp://[::1]/system"}), way: inventory.OverSSH},
		"tcp to localhost":            {from: local, to: login(Host{URI: "qemu+tcp://localhost/system"}), way: inventory.OverSSH},
		"two sockets":                 {from: local, to: socket, err: none},
		"ssh and TLS":                 {from: ssh, to: tls, err: none},
		"loopback is not local":       {from: loopback, to: ssh, err: none},
		"tcp despite a login":         {from: ssh, to: login(tcp), err: inClear},
		"tcp despite certificates":    {from: certified(tcp), to: certified(ssh), err: inClear},
		"tcp despite its own address": {from: at(tcp, "x"), to: ssh, err: inClear},
	} {
		t.Run(name, func(t *testing.T) {
			route, err := Route(c.from, c.to)
			same(t, route, inventory.Route{Way: c.way, Address: c.address})
			if c.err != "" || err != nil {
				oneLine(t, err, c.err)
			}
		})
	}
}
