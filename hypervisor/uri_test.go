package hypervisor

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestURISaysWhereToConnect(t *testing.T) {
	t.Setenv("XDG_RUNTIME_DIR", "/run/user/7")
	for uri, want := range map[string]string{
		"qemu:///system":                        "qemu:///system by unix /var/run/libvirt/virtqemud-sock /var/run/libvirt/libvirt-sock",
		"qemu:///session":                       "qemu:///session by unix /run/user/7/libvirt/virtqemud-sock /run/user/7/libvirt/libvirt-sock",
		"xen:///system?mode=direct":             "xen:///system by unix /var/run/libvirt/virtxend-sock",
		"qemu:///system?mode=legacy":            "qemu:///system by unix /var/run/libvirt/libvirt-sock",
		"qemu+unix:///session?socket=/a%20b/s":  "qemu:///session by unix /a b/s",
		"test:///default?socket=/s":             "test:///default by unix /s",
		"qemu://kvm1/system":                    "qemu:///system by tls  kvm1 ",
		"qemu+tcp://[2001:db8::1]:99/system":    "qemu:///system by tcp  2001:db8::1 99",
		"qemu+ssh://ann@kvm1:22/system?name=x:": "x: by ssh ann kvm1 22",
	} {
		e, err := parseURI(uri)
		where := []string{e.user, e.host, e.port}
		if e.transport == "unix" {
			where = e.sockets()
		}
		if got := e.name + " by " + e.transport + " " + strings.Join(where, " "); err != nil || got != want {
			t.Errorf("%s is %q, %v; want %q", uri, got, err, want)
		}
	}
}

func TestBadURISaysWhatIsWrong(t *testing.T) {
	for uri, want := range map[string]string{
		"":                           "not a libvirt URI",
		"kvm1.example.edu":           "not a libvirt URI",
		"qemu:system":                "not a libvirt URI",
		"qemu://system":              "must end in /system",
		"qemu+ssh:///system":         "needs a host name",
		"qemu+ssh://-oOption/system": "needs a host name",
		"qemu+unix://kvm1/system":    "use qemu+ssh",
		"qemu+libssh2://kvm1/system": "use ssh, tls",
	} {
		if err := CheckURI(uri); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", uri, err, want)
		}
	}
}

func TestSSHPassesOptionsAsText(t *testing.T) {
	e, err := parseURI("qemu+ssh://ann@kvm1:2222/system?keyfile=/my%20key&netcat=echo&socket=/it's%20$HOME")
	if err != nil {
		t.Fatal(err)
	}
	argv := e.sshCommand(e.remoteScript())
	want := []string{"ssh", "-T", "-e", "none", "-o", "BatchMode=yes", "-p", "2222", "-l", "ann", "-i", "/my key", "--", "kvm1"}
	if diff := cmp.Diff(want, argv[:len(argv)-1]); diff != "" {
		t.Error(diff)
	}
	if out, err := exec.Command("sh", "-c", argv[len(argv)-1]).Output(); string(out) != "-U /it's $HOME\n" {
		t.Errorf("the remote command got %q, %v", out, err)
	}
}
