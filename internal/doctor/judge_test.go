package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"vclab/hypervisor"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/placement"
)

var uplink = netip.MustParsePrefix("100.64.0.0/18")

// healthy has three hosts, each with the site's uplink running.
func healthy() Evidence {
	e := Evidence{Site: lab.Site{Name: "cs", Uplink: lab.Uplink{Subnet: uplink}}, Knocks: map[Pair]Knock{}}
	own := reconcile.UplinkSwitch("cs", uplink)
	for _, name := range []string{"a", "b", "c"} {
		e.Hosts = append(e.Hosts, Host{
			Host: lab.Host{Name: name, URI: "qemu+ssh://" + name + "/system", Pool: "default", Accel: "kvm"},
			Seen: inventory.Host{Answered: true, Pool: inventory.Pool{Available: 100 * inventory.GiB}, Facts: &inventory.Facts{
				Libvirt: "10.0.0", Accels: []string{"kvm", "tcg"}, Networks: true,
				CPUModels: []string{"EPYC", "qemu64"}, MachineTypes: []string{"pc-i440fx-7.2"},
			}},
			Addresses: []netip.Addr{reconcile.Gateway(uplink)},
			Subnets:   []hypervisor.Subnet{{Network: own.Name, Bridge: own.Bridge, Prefix: uplink}},
			Inside:    &Inside{Routes: []Route{{uplink, own.Bridge}, {netip.MustParsePrefix("0.0.0.0/1"), "tun0"}}},
		})
	}
	return e
}

func TestEachCauseIsOneFinding(t *testing.T) {
	part := netip.MustParsePrefix("100.64.3.0/24")
	direct := func(e *Evidence) { e.Hosts[0].MigrationAddress, e.Hosts[1].MigrationAddress = "10.9.0.1", "10.9.0.2" }
	for name, c := range map[string]struct {
		spoil func(e *Evidence, a *Host)
		want  string
	}{
		"healthy":     {func(*Evidence, *Host) {}, ""},
		"silent":      {func(_ *Evidence, a *Host) { a.Seen = inventory.Host{Problem: "no reply"} }, "reach: a"},
		"asleep":      {func(_ *Evidence, a *Host) { a.Away = "it is asleep" }, "reach? a"},
		"old":         {func(_ *Evidence, a *Host) { a.Seen.Facts.Libvirt = "6.0.0" }, "version: a"},
		"untested":    {func(_ *Evidence, a *Host) { a.Seen.Facts.Libvirt = "6.10.0" }, "version? a"},
		"no KVM":      {func(_ *Evidence, a *Host) { a.Seen.Facts.Accels = []string{"tcg"} }, "accel: a"},
		"full":        {func(_ *Evidence, a *Host) { a.Seen.Pool.Available = inventory.MiB }, "space: a"},
		"overbooked":  {func(_ *Evidence, a *Host) { a.Usage.Promised.Disk = inventory.GiB }, "space: a"},
		"slow clock":  {func(_ *Evidence, a *Host) { a.Inside.Skew = -time.Minute }, "clock: a"},
		"unfiltered":  {func(_ *Evidence, a *Host) { a.Inside.BridgesUnfiltered = true }, "login: a"},
		"low ports":   {func(_ *Evidence, a *Host) { a.Inside.Ports = [2]int{1024, 65535} }, "login: a"},
		"bad login":   {func(_ *Evidence, a *Host) { a.Inside, a.LoginFailure = nil, "denied" }, "login: a"},
		"other CPU":   {func(_ *Evidence, a *Host) { a.Seen.Facts.CPUModels = []string{"Nehalem"} }, "cpu: a, b, c"},
		"other QEMU":  {func(_ *Evidence, a *Host) { a.Seen.Facts.MachineTypes = []string{"pc-q35-rhel9.4.0"} }, "machine: a, b, c"},
		"other kind":  {func(_ *Evidence, a *Host) { a.Accel, a.Seen.Facts.CPUModels = "tcg", []string{"Nehalem"} }, ""},
		"route":       {func(_ *Evidence, a *Host) { a.Inside.Routes = []Route{{part, "eth1"}} }, "subnet: a"},
		"address":     {func(_ *Evidence, a *Host) { a.Addresses = []netip.Addr{part.Addr().Next()} }, "subnet: a"},
		"network":     {func(_ *Evidence, a *Host) { a.Subnets[0] = hypervisor.Subnet{Bridge: "virbr1", Prefix: part} }, "subnet: a"},
		"no way":      {func(_ *Evidence, a *Host) { a.URI, a.Inside = "qemu+tls://a/system", nil }, "move: a to b, a to c, b to a, c to a; login? a"},
		"closed port": {func(e *Evidence, _ *Host) { direct(e); e.Knocks[Pair{"a", "b"}] = Knock{Failure: "no reply"} }, "move: a to b; move? b to a"},
		"no knock":    {func(e *Evidence, _ *Host) { direct(e); e.Knocks[Pair{"a", "b"}] = Knock{"denied", true} }, "move? a to b; move? b to a"},
		"no filters":  {func(_ *Evidence, a *Host) { a.Seen.Facts.Networks, a.NoNetworks = false, "no driver" }, "network: a"},
		"spare name":  {func(_ *Evidence, a *Host) { a.Subnets[0].Bridge, a.Inside.Routes[0].Device = "vclw", "vclw" }, ""},
		"bridge":      {func(_ *Evidence, a *Host) { a.Bridges, a.Inside.Devices = []string{"br0"}, []string{"br0"} }, ""},
		"no bridge":   {func(_ *Evidence, a *Host) { a.Bridges, a.Inside.Devices = []string{"br0"}, []string{"lo"} }, "network: a"},
		"big lab": {func(e *Evidence, _ *Host) {
			for _, id := range []string{"1", "2"} {
				e.Holds = append(e.Holds, reconcile.Hold{Target: reconcile.Target{Lab: "big", Seat: id}, Refusal: placement.Refusal{{Host: "a"}}})
			}
		}, "fit: big"},
	} {
		e := healthy()
		c.spoil(&e, &e.Hosts[0])
		var got []string
		tell := func(findings []Finding, mark string) {
			for _, f := range findings {
				if got = append(got, f.Check+mark+strings.Join(f.Subjects, ", ")); f.Problem == "" || f.Fix == "" {
					t.Errorf("%s: incomplete: %+v", name, f)
				}
			}
		}
		r := Judge(e)
		tell(r.Findings, ": ")
		tell(r.Unchecked, "? ")
		if diff := cmp.Diff(c.want, strings.Join(got, "; ")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestASlowLoginIsNotTakenForSkew(t *testing.T) {
	for clock, want := range map[int]time.Duration{1000: 0, 1020: 0, 1090: time.Minute, 939: -time.Minute} {
		out := fmt.Sprintf("Welcome\ntime %d\nbridges \nports 32768\t60999\nroute default via 10.0.0.1 dev eth0\nroute local 10.0.0.7 dev eth0 table local\n", clock)
		in, err := parseInside(out, time.Unix(1000, 0), time.Unix(1030, 0))
		if err != nil || in.Skew != want || in.BridgesUnfiltered || in.Ports[1] != 60999 || fmt.Sprint(in.Routes) != "[{10.0.0.7/32 eth0}]" {
			t.Errorf("at %d: got %+v, %v", clock, in, err)
		}
	}
}

func TestTheHostIsExaminedInOneLine(t *testing.T) {
	out, err := exec.Command("sh", "-c", "printf Welcome; "+insideScript).Output()
	if err != nil || strings.Contains(insideScript, "\n") {
		t.Fatalf("%q: %v", insideScript, err)
	}
	if in, err := parseInside(string(out), time.Now(), time.Now()); err != nil || !slices.Contains(in.Devices, "lo") {
		t.Errorf("got %+v, %v", in, err)
	}
}

func TestOnlyTheDestinationsRefusalIsAnOpenPort(t *testing.T) {
	untried := func(said string) error { return fmt.Errorf("%w: %s", hypervisor.ErrNoKnock, said) }
	for err, want := range map[error]Knock{
		syscall.ECONNREFUSED:                   {},
		syscall.EHOSTUNREACH:                   {Failure: "no route to host"},
		context.DeadlineExceeded:               {Failure: "no reply within 1s"},
		untried("Connection refused"):          {"the login could not try it: Connection refused", true},
		untried("administratively prohibited"): {forwardingForbidden, true},
	} {
		if got := readKnock(err, time.Second); got != want {
			t.Errorf("%v: got %+v, want %+v", err, got, want)
		}
	}
}

func TestAMoveThatWasMadeIsNoLongerUnchecked(t *testing.T) {
	var r Report
	for _, pair := range []string{"a to b", "a to c"} {
		r.skip("move", pair, "no login", "give one")
	}
	for _, c := range [][2]string{{"a to b", "[{move [a to c] no login give one}]"}, {"a to c", "[]"}} {
		if r.Include(Proof{Passed: []Pass{{"move", c[0]}}}); fmt.Sprint(r.Unchecked) != c[1] {
			t.Errorf("after %s: %v", c[0], r.Unchecked)
		}
	}
}

func TestTheTrialsSubnetIsNobodyElses(t *testing.T) {
	e := healthy()
	vpn := netip.MustParsePrefix("100.64.0.0/10")
	e.Hosts[2].Inside.Routes = []Route{{vpn, "tailscale0"}}
	if got, ok := freeSubnet(e); !ok || got.Overlaps(vpn) {
		t.Errorf("got %s", got)
	}
}
