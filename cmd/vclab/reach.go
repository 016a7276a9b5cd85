package main

import (
	"fmt"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/guest"
	"vclab/internal/lab"
)

// homeOf says how to reach a machine's host. One that was declared dead may have left lab.toml before its pods have left the ledger.
func (s *site) homeOf(ledger control.Ledger, h held) (hypervisor.Config, error) {
	host, ok := ledger.Site.Host(h.pod.Host)
	if !ok {
		return hypervisor.Config{}, fmt.Errorf("%s is on %s, which lab.toml no longer has", h.target(), h.pod.Host)
	}
	return s.Config(ledger.Site, host), nil
}

// fleet is a site's hosts by name, each of which connects when it is first used.
type fleet map[string]control.Host

func (s *site) dialAll(spec lab.Site) fleet {
	f := fleet{}
	for _, h := range spec.Hosts {
		f[h.Name] = s.Dial(s.Config(spec, h))
	}
	return f
}

func (f fleet) close() {
	for _, h := range f {
		h.Close()
	}
}

func (f fleet) guest(host, uuid string) (guest.Guest, error) {
	if f[host] == nil {
		return guest.Guest{}, fmt.Errorf("lab.toml did not have its host %s when this run began", host)
	}
	return guest.New(f[host], uuid), nil
}
