package hypervisor_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/testbed"
	"vclab/inventory"
)

const site = "test"

var (
	readyText = hypervisor.Probe{Console: "READY"}
	uplink    = hypervisor.Network{
		Name: "uplink", UUID: idOf("uplink"), Bridge: "vcl-up", MAC: "52:54:01:00:00:01",
		Subnet: netip.MustParsePrefix("10.200.0.0/16"), Gateway: netip.MustParseAddr("10.200.0.1"),
	}
	lan = hypervisor.Network{
		Name: "lan", UUID: idOf("lan"), Bridge: "vcl-lan", MAC: "52:54:01:00:00:02", Subnet: netip.MustParsePrefix("192.168.5.0/24"),
	}
)

func idOf(name string) string { return uuid.NewSHA1(uuid.NameSpaceDNS, []byte(name)).String() }

func uplinkCard(n byte) hypervisor.NIC {
	return hypervisor.NIC{
		MAC: fmt.Sprintf("52:54:00:00:01:%02x", n), Network: uplink, Filter: fmt.Sprint("up-", n),
		Address: netip.AddrFrom4([4]byte{10, 200, 0, n}),
	}
}

func lanCard(n byte) hypervisor.NIC {
	return hypervisor.NIC{MAC: fmt.Sprintf("52:54:00:00:02:%02x", n), Network: lan, Filter: fmt.Sprint("lan-", n)}
}

func open(t *testing.T, uri string, deadline time.Duration) *hypervisor.Host {
	h := hypervisor.New(hypervisor.Config{Name: "h1", URI: uri, Pool: "default", Accel: "tcg", Site: site, Deadline: deadline})
	t.Cleanup(h.Close)
	return h
}

// realHost has a deadline that a busy test machine will not miss.
func realHost(t *testing.T) (*testbed.Bed, *hypervisor.Host) {
	bed := testbed.Up(t, 1)
	return bed, open(t, bed.URI(1), 30*time.Second)
}

func content(volume string, data []byte) hypervisor.File {
	return hypervisor.File{
		Volume: volume, Mark: volume + ".ok", Size: inventory.Bytes(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

func stageGuest(t *testing.T, h control.Host, dir string) {
	t.Helper()
	for _, name := range []string{"vmlinuz", "initrd.gz", "base.qcow2"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		must(t, h.Stage(t.Context(), content(name, data), nil))
	}
}

func tiny(name string, nics ...hypervisor.NIC) hypervisor.Machine {
	id := idOf(name)
	return hypervisor.Machine{
		Domain: name, UUID: id, CPUs: 1, Memory: 128 * inventory.MiB, CPUModel: "Nehalem", NICs: nics,
		Stamp:  inventory.Stamp{Version: inventory.StampVersion, Site: site, UUID: id, Lab: "lab", Seat: name, Machine: "main", Revision: 2},
		Disk:   hypervisor.Overlay{Volume: name + ".qcow2", Size: 64 * inventory.MiB, Base: "base.qcow2", BaseFormat: "qcow2"},
		Kernel: "vmlinuz", Initrd: "initrd.gz", Cmdline: "console=ttyS0 quiet panic=-1",
	}
}

func create(t *testing.T, h control.Host, m hypervisor.Machine) {
	t.Helper()
	must(t, h.CreateDisk(t.Context(), m.Disk))
	must(t, h.Connect(t.Context(), m.NICs))
	must(t, h.Define(t.Context(), m))
}

func start(t *testing.T, h control.Host, m hypervisor.Machine, p hypervisor.Probe) hypervisor.Boot {
	t.Helper()
	b, err := h.Start(t.Context(), m.UUID, p)
	must(t, err)
	t.Cleanup(b.Close)
	must(t, b.Go(t.Context()))
	return b
}

func awaitReady(t *testing.T, b hypervisor.Boot) {
	t.Helper()
	defer b.Close()
	must(t, b.Wait(within(t, time.Minute)))
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func observe(t *testing.T, h control.Host, q hypervisor.Query) inventory.Host {
	t.Helper()
	seen, err := h.Observe(t.Context(), q)
	must(t, err)
	return seen
}

// domain returns the zero Domain if there is none of that name.
func domain(t *testing.T, h control.Host, name string) inventory.Domain {
	t.Helper()
	all := observe(t, h, hypervisor.Query{Facts: true}).Domains
	if i := slices.IndexFunc(all, func(d inventory.Domain) bool { return d.Name == name }); i >= 0 {
		return all[i]
	}
	return inventory.Domain{}
}

func volume(t *testing.T, h control.Host, name string) (inventory.Volume, bool) {
	t.Helper()
	all := observe(t, h, hypervisor.Query{Facts: true}).Pool.Volumes
	if i := slices.IndexFunc(all, func(v inventory.Volume) bool { return v.Name == name }); i >= 0 {
		return all[i], true
	}
	return inventory.Volume{}, false
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t *testing.T, what string, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("%s gave %v, want %v", what, err, target)
	}
}

// wantError wants one line that has all the parts.
func wantError(t *testing.T, what string, err error, parts ...string) {
	t.Helper()
	if err == nil || strings.Contains(err.Error(), "\n") ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("%s gave %v, want an error of one line with %q", what, err, parts)
	}
}

func wantNotReady(t *testing.T, err error, stopped bool) (stage string) {
	t.Helper()
	notReady, ok := errors.AsType[*hypervisor.NotReady](err)
	if !ok || notReady.Stopped != stopped {
		t.Fatalf("got %#v, want NotReady with Stopped %t", err, stopped)
	}
	return notReady.Stage
}
