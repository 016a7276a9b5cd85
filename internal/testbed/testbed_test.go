package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestGuestHasSeedNetworksAndPowerButton(t *testing.T) {
	b := Up(t, 1)
	b.Virsh(1, "net-create", writeFile(t, "nat.xml", `<network><name>nat</name><forward mode='nat'/>
		<bridge name='nat0' delay='0' stp='off'/>
		<ip address='192.168.50.1' prefix='24'><dhcp><range start='192.168.50.9' end='192.168.50.9'/></dhcp></ip></network>`))
	b.Virsh(1, "net-create", writeFile(t, "lan.xml", `<network><name>lan</name><bridge name='lan0' stp='off'/></network>`))
	b.Virsh(1, "nwfilter-define", writeFile(t, "filter.xml", `<filter name='no-switch' chain='root'>
		<rule action='drop' direction='out'><ip dstipaddr='10.77.0.254'/></rule></filter>`))
	defineGuest(t, b, "g", `
		<disk type='file'><source file='`+writeSeed(t)+`'/><target dev='vdb' bus='virtio'/><readonly/></disk>
		<interface type='network'><mac address='52:54:00:00:00:01'/><source network='lan'/><model type='virtio'/></interface>
		<interface type='network'><mac address='52:54:00:00:00:02'/><source network='nat'/><model type='virtio'/>
			<filterref filter='no-switch'/></interface>`)
	b.Virsh(1, "start", "g")

	long := strings.Repeat("x", 3000)
	for _, c := range []struct{ command, want string }{
		{"hostname", "seeded"},
		{"ls /dev/vd*", "/dev/vda\n/dev/vdb"},
		{"ip -4 -o addr | awk '/eth/ {print $2, $4}'", "eth0 192.168.100.10/24\neth1 192.168.50.9/24"},
		{"ping -c1 -W5 203.0.113.1 >/dev/null && echo through NAT", "through NAT"},
		{"ping -c1 -W1 10.77.0.254 >/dev/null || echo filtered", "filtered"},
		{"echo \"it's\"\necho " + long + " >&2; exit 3", "it's\n" + long},
	} {
		if got := b.InGuest(1, "g", c.command); got != c.want {
			t.Errorf("%.60s printed %q, want %q", c.command, got, c.want)
		}
	}
	if _, err := b.TryInGuest(1, "g", "false"); !errors.Is(err, ErrCommandFailed) {
		t.Errorf("false gave %v, want ErrCommandFailed", err)
	}

	b.InGuest(1, "g", "touch /ignore-power-button")
	b.Virsh(1, "shutdown", "g")
	if got := b.InGuest(1, "g", "sleep 1; rm /ignore-power-button; echo on"); got != "on" {
		t.Errorf("a guest told to ignore the button printed %q", got)
	}
	b.Virsh(1, "shutdown", "g")
	eventually(t, "the guest powers off", func() bool { return b.Virsh(1, "domstate", "g") == "shut off" })
}

func TestFaultsHitOneHostAndCanBeUndone(t *testing.T) {
	b := Up(t, 2)
	defineGuest(t, b, "g", "")
	b.Virsh(1, "start", "g")
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	boot := b.InGuest(1, "g", bootID)

	for _, c := range []struct {
		command, state string
		reply          reply
		linked         bool
	}{
		{"freeze", "frozen", silent, true},
		{"thaw", "up", answers, true},
		{"kill", "killed", refuses, true},
		{"restart", "up", answers, true},
		{"partition", "partitioned", silent, false},
		{"restart", "partitioned", silent, false},
		{"heal", "up", answers, true},
	} {
		b.Do(c.command, "1")
		if got := strings.Fields(b.Do("status"))[1]; got != c.state {
			t.Errorf("after %s, status says %s, want %s", c.command, got, c.state)
		}
		if got := probe(b.URI(1), c.reply); got != c.reply {
			t.Errorf("after %s, h1 %s, want that it %s", c.command, got, c.reply)
		}
		if got := probe(b.URI(2), answers); got != answers {
			t.Errorf("after %s of h1, h2 %s", c.command, got)
		}
		if _, err := b.TryDo("exec", "2", "busybox", "ping", "-c1", "-W2", "h1"); (err == nil) != c.linked {
			t.Errorf("after %s, ping from h2 to h1 gave %v", c.command, err)
		}
		if got := b.InGuest(1, "g", bootID); got != boot {
			t.Errorf("after %s, the guest's boot id is %q, want %q", c.command, got, boot)
		}
	}

	b.Do("crash", "1")
	if got := probe(b.URI(1), refuses); got != refuses {
		t.Errorf("after crash, h1 %s", got)
	}
	b.Do("restart", "1")
	if got := b.Virsh(1, "domstate", "g"); got != "shut off" {
		t.Errorf("after crash and restart, the guest is %s", got)
	}
	b.Virsh(1, "vol-info", "--pool", "default", "g.qcow2")
	b.Do("exec", "2", "busybox", "ping", "-c1", "-W5", "h1")
}

// reply is how a URI treats a caller.
type reply string

const (
	answers reply = "answers"
	refuses reply = "refuses"
	silent  reply = "is silent"
)

// probe waits only briefly where silence is expected.
func probe(uri string, expected reply) reply {
	wait := patience
	if expected == silent {
		wait = time.Second
	}
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	switch err := exec.CommandContext(ctx, "virsh", "-c", uri, "hostname").Run(); {
	case err == nil:
		return answers
	case ctx.Err() != nil:
		return silent
	default:
		return refuses
	}
}

func defineGuest(t *testing.T, b *Bed, name, devices string) {
	t.Helper()
	b.Virsh(1, "vol-create-as", "default", name+".qcow2", "64M", "--format", "qcow2")
	b.Virsh(1, "define", writeFile(t, "domain.xml", fmt.Sprintf(`<domain type='qemu'>
		<name>%[1]s</name><memory unit='MiB'>128</memory><features><acpi/></features>
		<os><type>hvm</type><kernel>%[2]s/vmlinuz</kernel><initrd>%[2]s/initrd.gz</initrd>
			<cmdline>console=ttyS0 quiet panic=-1</cmdline></os>
		<devices><serial type='pty'/>
			<disk type='volume'><driver type='qcow2'/><source pool='default' volume='%[1]s.qcow2'/><target dev='vda' bus='virtio'/></disk>
			%[3]s</devices></domain>`, name, b.Guest(), devices)))
}

func writeSeed(t *testing.T) string {
	t.Helper()
	iso := filepath.Join(t.TempDir(), "seed.iso")
	out, err := exec.Command("genisoimage", "-quiet", "-rock", "-volid", "cidata", "-output", iso,
		writeFile(t, "meta-data", `{"instance-id":"i","local-hostname":"seeded"}`),
		writeFile(t, "network-config", `{"version":2,"ethernets":{`+
			`"nic0":{"match":{"macaddress":"52:54:00:00:00:02"},"dhcp4":true},`+
			`"nic1":{"match":{"macaddress":"52:54:00:00:00:01"},"addresses":["192.168.100.10/24"]}}}`),
	).CombinedOutput()
	if err != nil {
		t.Fatalf("genisoimage: %v: %s", err, out)
	}
	return iso
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out before %s", what)
		}
	}
}
