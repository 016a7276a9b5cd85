package lab

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"vclab/inventory"
)

// base has 4 lines, and with intro 8.
const (
	base  = "[hosts.h]\nuri = \"qemu:///system\"\n[images.debian]\nsource = \"d.qcow2\"\n"
	intro = base + "[labs.intro]\nimage = \"debian\"\nmemory = \"2GiB\"\nseats = 3\n"
)

var (
	strategies = []string{"spread", "pack"}
	addresses  = cmpopts.EquateComparable(netip.Prefix{}, netip.Addr{})
)

// enter moves to a new folder that holds an image.
func enter(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	write(t, "d.qcow2", "")
	return dir
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, text string) (Spec, error) {
	t.Helper()
	write(t, "lab.toml", text)
	return Load("lab.toml", strategies)
}

func valid(t testing.TB, text string) Spec {
	t.Helper()
	spec, err := load(t, text)
	if err != nil || len(spec.Invalid) > 0 {
		t.Fatalf("refused: %v %v", err, spec.Invalid)
	}
	return spec
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, addresses); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func repoFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheLeastFileGetsEveryDefault(t *testing.T) {
	dir := enter(t)
	same(t, valid(t, intro), Spec{
		Site: Site{
			Name: "default", StateDir: filepath.Join(dir, "vclab-state"),
			Uplink: Uplink{Subnet: netip.MustParsePrefix("100.77.192.0/18")},
			Hosts:  []Host{{Name: "h", URI: "qemu:///system", Pool: "default", Accel: "kvm", Limits: inventory.Limits{CPUOvercommit: 4}}},
		},
		Labs: []Lab{{
			Name: "intro", Seats: []string{"1", "2", "3"}, Placement: "spread", User: "student", ShutdownTimeout: time.Minute,
			Machines: []Machine{{
				Name: "main", CPUs: 1, Memory: 2 * inventory.GiB, NICs: []NIC{{Network: "uplink"}},
				Image: Image{
					Name:  "debian",
					Disk:  Source{Location: filepath.Join(dir, "d.qcow2"), Place: "lab.toml:4: images.debian.source"},
					Ready: Ready{Console: "login:", Agent: true, Timeout: 10 * time.Minute},
				},
			}},
		}},
	})
}

func TestEveryKeyIsRead(t *testing.T) {
	dir := enter(t)
	write(t, "init.sh", "\ufeff#!/bin/sh\r\ntrue\r\n")
	sum := strings.Repeat("ab", 32)
	got := valid(t, `site = "cs"
timezone = "Europe/London"
state_dir = "state"
uplink = { subnet = "10.8.0.0/16", deny = "192.0.2.7" }
[images.tiny]
source = "https://example.edu/t.qcow2"
sha256 = "`+strings.ToUpper(sum)+`"
kernel = "d.qcow2"
kernel_sha256 = "sha256:`+sum+`"
initrd = "d.qcow2"
cmdline = "console=ttyS0"
ready = ["console:READY", "lease"]
ready_timeout = "90s"
[hosts."kvm1.cs"]
uri = "qemu+ssh://kvm1/system"
pool = "fast"
accel = "TCG"
labels = { room = 12, gpu = true }
bridges = ["br0"]
cpu_overcommit = 1.5
ignore_stopped = true
capacity = { cpus = 8, memory = "200G", disk = "1T", bandwidth = "10Gbit" }
reserve = { cpus = 1, memory = 0, disk = "1G", bandwidth = "1Gbit" }
[labs.net]
seats = [" Ada ", 7, "E\u0301VA"]
placement = "pack"
require.room = "12"
user = "learner"
user_data = "init.sh"
allow = ["10.1.0.0/24"]
shutdown_timeout = "2 min"
image = "tiny"
memory = "1.1G"
disk = "20G"
networks = { lan = {}, raw = { subnet = "none" }, campus = { bridge = "br0" }, dmz = { subnet = "10.0.0.0/30" } }
[labs.net.machines.router]
cpus = 2
memory = "64M"
bandwidth = "100Mbit"
networks = ["raw", "dmz", "campus"]
addresses = { dmz = "10.0.0.2/30" }
[labs.net.machines.client]
`)
	prefix, file := netip.MustParsePrefix, filepath.Join(dir, "d.qcow2")
	tiny := Image{
		Name: "tiny", Cmdline: "console=ttyS0", Ready: Ready{Console: "READY", Lease: true, Timeout: 90 * time.Second},
		Disk:   Source{"https://example.edu/t.qcow2", sum, "lab.toml:6: images.tiny.source"},
		Kernel: Source{file, sum, "lab.toml:8: images.tiny.kernel"},
		Initrd: Source{file, "", "lab.toml:10: images.tiny.initrd"},
	}
	same(t, got.Site, Site{
		Name: "cs", Timezone: "Europe/London", StateDir: filepath.Join(dir, "state"),
		Uplink: Uplink{Subnet: prefix("10.8.0.0/16"), Deny: []netip.Prefix{prefix("192.0.2.7/32")}},
		Hosts: []Host{{
			Name: "kvm1.cs", URI: "qemu+ssh://kvm1/system", Pool: "fast", Accel: "tcg",
			Labels: map[string]string{"room": "12", "gpu": "true"}, Bridges: []string{"br0"},
			Limits: inventory.Limits{
				CPUOvercommit: 1.5, IgnoreStopped: true,
				Capacity: inventory.Resources{CPUs: 8, Memory: 200 * inventory.GiB, Disk: inventory.TiB, Bandwidth: 10e9},
				Reserve:  inventory.Reserve{CPUs: 1, Memory: new(inventory.Bytes(0)), Disk: new(inventory.GiB), Bandwidth: 1e9},
			},
		}},
	})
	same(t, got.Labs, []Lab{{
		Name: "net", Seats: []string{"ada", "7", "éva"}, Placement: "pack", Require: map[string]string{"room": "12"},
		User: "learner", UserData: "#!/bin/sh\ntrue\n", Allow: []netip.Prefix{prefix("10.1.0.0/24")}, ShutdownTimeout: 2 * time.Minute,
		Networks: []Network{
			{Name: "campus", Bridge: "br0"}, {Name: "dmz", Subnet: prefix("10.0.0.0/30")},
			{Name: "lan", Subnet: prefix("192.168.184.0/24")}, {Name: "raw"},
		},
		Machines: []Machine{
			{Name: "client", Image: tiny, CPUs: 1, Memory: 1127 * inventory.MiB, Disk: 20 * inventory.GiB, NICs: []NIC{{Network: "uplink"}}},
			{Name: "router", Image: tiny, CPUs: 2, Memory: 64 * inventory.MiB, Disk: 20 * inventory.GiB, Bandwidth: 100e6, NICs: []NIC{
				{Network: "raw"}, {Network: "dmz", Address: netip.MustParseAddr("10.0.0.2")}, {Network: "campus"},
			}},
		},
	}})
}

func TestNetworksOfTheLabItself(t *testing.T) {
	enter(t)
	for text, want := range map[string][]NIC{
		"networks = []":                        nil,
		"networks = []\nmachines.a = {}":       nil,
		`networks = "uplink"`:                  {{Network: "uplink"}},
		"[labs.intro.networks.lan]":            {{Network: "uplink"}, {Network: "lan"}},
		"networks.lan = {}\nmachines.one = {}": {{Network: "uplink"}},
	} {
		same(t, valid(t, intro+text).Labs[0].Machines[0].NICs, want)
	}
}

func TestUserDataIsKeptAsWritten(t *testing.T) {
	enter(t)
	const mime = "Content-Type: multipart/mixed; boundary=x\n\n--x\n\n#!/bin/sh\n--x--\n"
	for written, want := range map[string]string{
		"\n\n  #cloud-config\n  runcmd:\n    - ls\n  ": "#cloud-config\nruncmd:\n  - ls\n",
		"#cloud-config":                       "#cloud-config",
		"## template: jinja\n{% if x %}\n":    "## template: jinja\n{% if x %}\n",
		"#cloud-config-archive\n- content: x": "#cloud-config-archive\n- content: x",
		mime:                                  mime,
	} {
		same(t, valid(t, intro+"user_data = '''"+written+"'''").Labs[0].UserData, want)
	}
}

func TestTheExampleLoadsWithAndWithoutItsOptions(t *testing.T) {
	example := repoFile(t, "lab.toml.example")
	enter(t)
	write(t, "images/debian-12-genericcloud-amd64.qcow2", "")
	same(t, len(valid(t, example).Labs), 2)
	write(t, "os201.csv", "s1001\n")
	uncommented := regexp.MustCompile(`(?m)^# (\[|\w+ += )`).ReplaceAllString(example, "$1")
	same(t, len(valid(t, uncommented).Site.Hosts), 2)
}

func TestTheReferenceNamesEveryKey(t *testing.T) {
	reference := repoFile(t, "docs/lab-toml.md")
	for _, keys := range [][]string{siteSettings, hostKeys, imageKeys, labKeys} {
		for _, key := range keys {
			if !strings.Contains(reference, "`"+key+"`") {
				t.Errorf("%s is not documented", key)
			}
		}
	}
}

func TestAFileFromWindowsGivesTheSameSpec(t *testing.T) {
	enter(t)
	text := intro + "user_data = '''\n#!/bin/sh\necho é\n'''\n"
	want := valid(t, text)
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	same(t, valid(t, "\ufeff"+crlf), want)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	same(t, valid(t, utf16), want)
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	dir := enter(t)
	t.Setenv("HOME", dir)
	write(t, "sub/lab.toml", "state_dir = '~/s'\n"+strings.Replace(intro, "d.qcow2", "../d.qcow2", 1))
	spec, err := Load("sub/lab.toml", strategies)
	if err != nil || len(spec.Labs) != 1 {
		t.Fatal(err, spec.Invalid)
	}
	same(t, spec.Site.StateDir, filepath.Join(dir, "s"))
	same(t, spec.Labs[0].Machines[0].Image.Disk.Location, filepath.Join(dir, "d.qcow2"))
}

func TestStateDirSurvivesABrokenFile(t *testing.T) {
	dir := enter(t)
	same(t, StateDir("absent.toml"), filepath.Join(dir, "vclab-state"))
	for text, want := range map[string]string{
		"state_dir = 's'\n" + intro:               "s",
		"state_dir = 's' # here\r\n[labs\n":       "s",
		"site = cs\nstate_dir = \"a#b\"\n":        "a#b",
		"state_dir = \"s\n":                       "s",
		"state_dir = s\n":                         "s",
		"state-dir = 's'\n":                       "s",
		"# state_dir = 's'\n[labs\n":              "vclab-state",
		"[labs.x]\nstate_dir = 's'\nmemory = 2 G": "vclab-state",
	} {
		write(t, "lab.toml", text)
		if got := StateDir("lab.toml"); got != filepath.Join(dir, want) {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func manyLabs(n int, memoryKey string) string {
	var b strings.Builder
	b.WriteString(base)
	for i := range n {
		fmt.Fprintf(&b, "[labs.l%d]\nimage = 'debian'\n%s = '2GiB'\nseats = 30\n", i, memoryKey)
	}
	return b.String()
}

// Allocations stand in for time, which is too noisy to assert on.
func TestWorkIsLinearInTheNumberOfLabs(t *testing.T) {
	enter(t)
	for _, key := range []string{"memory", "memroy"} {
		cost := func(n int) int64 {
			write(t, "lab.toml", manyLabs(n, key))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			spec, err := Load("lab.toml", strategies)
			runtime.ReadMemStats(&after)
			if err != nil || len(spec.Labs)+len(spec.Invalid) != n {
				t.Fatal(err)
			}
			return int64(after.TotalAlloc - before.TotalAlloc)
		}
		if small, large := cost(200), cost(2000); large > 15*small {
			t.Errorf("%s: 200 labs allocate %d bytes, and 2000 allocate %d", key, small, large)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	enter(b)
	for _, n := range []int{1, 30, 300} {
		b.Run(fmt.Sprint(n, "labs"), func(b *testing.B) {
			valid(b, manyLabs(n, "memory"))
			for b.Loop() {
				if _, err := Load("lab.toml", strategies); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
