//go:build slow

package hypervisor_test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/internal/testbed"
	"vclab/inventory"
)

func openXen(t *testing.T, uri string) *hypervisor.Host {
	h := hypervisor.New(hypervisor.Config{Name: "h1", URI: uri, Pool: "default", Accel: "xen", Site: site, Deadline: time.Minute})
	t.Cleanup(h.Close)
	return h
}

// cable stands between a test and a host that has no faults of its own to offer.
type cable struct {
	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// lay returns a URI that leads to uri through the cable.
func (c *cable) lay(t *testing.T, uri string) string {
	far, err := url.Parse(uri)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var wg sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); c.setCut(true); wg.Wait() })
	wg.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.mu.Lock()
			if host, err := net.Dial("tcp", far.Host); err == nil {
				c.conns = append(c.conns, near, host)
				wg.Go(func() { _, _ = io.Copy(host, near); _ = host.Close() })
				wg.Go(func() { _, _ = io.Copy(near, host); _ = near.Close() })
			}
			if c.cut {
				_ = near.Close()
			}
			c.mu.Unlock()
		}
	})
	return "xen+tcp://" + listener.Addr().String() + "/system"
}

func (c *cable) setCut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = cut
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

func TestXenConforms(t *testing.T) {
	xen, link := testbed.UpXen(t, 1), new(cable)
	h := openXen(t, link.lay(t, xen.URI(1)))
	stageGuest(t, h, xen.Guest())
	conform(t, subject{
		Host:   h,
		traits: &traits{hostname: "x1", accel: "xen", machineType: "xen"},
		addForeign: func(name, uuid string) {
			file := filepath.Join(t.TempDir(), "domain.xml")
			must(t, os.WriteFile(file, fmt.Appendf(nil, `<domain type="xen"><name>%s</name><uuid>%s</uuid>
				<memory unit="MiB">64</memory><vcpu>2</vcpu><os><type>xen</type><kernel>/none</kernel></os></domain>`, name, uuid), 0o600))
			xen.Virsh(1, "define", file)
		},
		pullPlug: func(domain string) { xen.Virsh(1, "destroy", domain) },
		pause:    func(domain string) { xen.Virsh(1, "suspend", domain) },
		ignoreShutdown: func(domain string, ignore bool) {
			xen.InGuest(1, domain, map[bool]string{true: "touch", false: "rm"}[ignore]+" /ignore-power-button")
		},
		setSilent: link.setCut,
		parts: func(domain string) int {
			weight, err := strconv.Atoi(regexp.MustCompile(`weight\s*: (\d+)`).FindStringSubmatch(xen.Virsh(1, "schedinfo", domain))[1])
			must(t, err)
			return 256 / weight
		},
	})
}

func TestXenHost(t *testing.T) {
	xen := testbed.UpXen(t, 1)
	h := openXen(t, xen.URI(1))
	stageGuest(t, h, xen.Guest())

	t.Run("DomainZeroIsTheHostsOwn", func(t *testing.T) {
		seen := observe(t, h, hypervisor.Query{Facts: true})
		// The host has 2 GiB, and Domain-0 768 MiB of them.
		if f := seen.Facts; len(seen.Domains) > 0 || f.Memory > 1280*inventory.MiB || f.Memory < 1200*inventory.MiB {
			t.Errorf("got %+v and %+v", f, seen.Domains)
		}
	})

	t.Run("LibxlTakesAnHVMDefinitionOnlyIfTheFactsSaySo", func(t *testing.T) {
		m := tiny("stock")
		m.Kernel, m.Initrd = "", ""
		can := observe(t, h, hypervisor.Query{Facts: true}).Facts.Can(inventory.BootDisk)
		if err := h.Define(t.Context(), m); can != (err == nil) {
			t.Errorf("can boot a disk: %t, but Define gave %v", can, err)
		}
	})

	m := tiny("bridged", hypervisor.NIC{MAC: "52:54:00:00:03:01", Bridge: "br0"})
	m.Seed, m.Data = "seed", []hypervisor.Overlay{{Volume: "data.qcow2", Size: 32 * inventory.MiB}}
	must(t, h.PutSeed(t.Context(), m.Seed, make([]byte, 1<<16)))
	must(t, h.CreateDisk(t.Context(), m.Data[0]))
	create(t, h, m)
	// A save this early fails, and leaves a file that must not spoil the next boot.
	start(t, h, m, readyText).Close()
	_, _ = xen.TryVirsh(1, "managedsave", m.Domain)
	must(t, h.PowerOff(t.Context(), m.UUID))
	awaitReady(t, start(t, h, m, readyText))

	t.Run("GuestHasItsDisks", func(t *testing.T) {
		got := xen.InGuest(1, m.Domain, "cd /sys/block; echo $(cat xvda/size xvdb/ro xvdc/size)")
		if want := "131072 1 65536"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})

	t.Run("GuestIsOnTheNamedBridge", func(t *testing.T) {
		if out := xen.InGuest(1, m.Domain, "ip addr add 10.78.0.50/24 dev eth0; ping -c1 -w30 10.78.0.1"); !strings.Contains(out, "1 packets received") {
			t.Error(out)
		}
		if use, err := h.Use(t.Context(), m.UUID); err != nil || use.Sent == 0 || use.CPU == 0 || use.Memory < m.Memory-inventory.MiB {
			t.Errorf("it used %+v, %v", use, err)
		}
	})

	t.Run("MemoryAndConsoleOutlastASave", func(t *testing.T) {
		xen.InGuest(1, m.Domain, "echo kept >/note")
		must(t, h.Pause(t.Context(), m.UUID))
		must(t, h.Save(t.Context(), m.UUID))
		_, err := h.Resume(t.Context(), m.UUID)
		must(t, err)
		console, err := h.Console(t.Context(), m.UUID, false)
		must(t, err)
		defer console.Close()
		defer time.AfterFunc(time.Minute, func() { _ = console.Close() }).Stop()
		_, err = io.WriteString(console, "\ncat /note; poweroff -f\n")
		must(t, err)
		if shown, err := io.ReadAll(console); err != nil || !strings.Contains(string(shown), "kept") {
			t.Errorf("the console showed %q, %v", shown, err)
		}
	})
}
