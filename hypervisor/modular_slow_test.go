//go:build slow

package hypervisor_test

import (
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/internal/testbed"
)

func TestModularDaemonsConform(t *testing.T) {
	for name, offer := range map[string][]string{"Socket": {"uri", "1"}, "SSH": {"ssh", "1"}, "TLS": {"listen", "1", "tls"}} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.Up(t, 1, "--modular", "1")
			conformOn(t, bed, open(t, bed.Do(offer...), 30*time.Second))
		})
	}
}

// virtqemud keeps, for each client, a connection to each other daemon, and never renews it.
func TestModularDaemonsComeAndGoOneByOne(t *testing.T) {
	bed := testbed.Up(t, 1, "--modular", "1")
	tls := bed.Do("listen", "1", "tls")
	for name, uri := range map[string]string{"Socket": bed.URI(1), "TLS": tls} {
		t.Run(name+"/Storage", func(t *testing.T) {
			h := open(t, uri, 30*time.Second)
			observe(t, h, hypervisor.Query{})
			bed.Do("kill", "1", "virtstoraged")
			_, err := h.Observe(t.Context(), hypervisor.Query{})
			wantIs(t, "a lost virtstoraged", err, hypervisor.ErrSilent)
			_, err = h.Observe(t.Context(), hypervisor.Query{})
			wantError(t, "no virtstoraged", err, "systemctl enable --now virtstoraged.socket")
			bed.Do("restart", "1", "virtstoraged")
			observe(t, h, hypervisor.Query{})
		})
		t.Run(name+"/Filters", func(t *testing.T) {
			h := open(t, uri, 30*time.Second)
			bed.Do("kill", "1", "virtnwfilterd")
			if observe(t, h, hypervisor.Query{Facts: true}).Facts.Networks {
				t.Error("a host without filters offers networks")
			}
			wantError(t, "no virtnwfilterd", h.CheckNetworks(t.Context()), "virtnwfilterd.socket")
			bed.Do("restart", "1", "virtnwfilterd")
			if !observe(t, h, hypervisor.Query{Facts: true}).Facts.Networks {
				t.Error("the host still offers no networks")
			}
			must(t, h.Connect(t.Context(), []hypervisor.NIC{uplinkCard(2)}))
			bed.Do("restart", "1", "virtnwfilterd")
			err := h.Connect(t.Context(), []hypervisor.NIC{uplinkCard(3)})
			wantIs(t, "a new virtnwfilterd", err, hypervisor.ErrSilent)
			must(t, h.Connect(t.Context(), []hypervisor.NIC{uplinkCard(3)}))
		})
	}
}
