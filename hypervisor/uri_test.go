package hypervisor

import (
	"os"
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
		"qemu:///system?Socket=/a+b;depth=2":    "qemu:///system?depth=2 by unix /a+b",
		"qemu+TLS:///system?no_tty=1":           "qemu:///system by tls  localhost ",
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
		"qemu:///system?mode=both":   "use one of auto, direct, legacy",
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

func TestClientConfigurationGivesAliasesAndDefaults(t *testing.T) {
	e, err := parseWith(`uri_aliases = ["k=qemu+ssh://kvm1/system?mode=direct"]
remote_mode = "legacy"
remote_proxy = "native"`, "k")
	if got, want := e.remoteScript(), "exec virt-ssh-helper 'qemu:///system?mode=direct'"; err != nil || e.host != "kvm1" || got != want {
		t.Errorf("%s runs %q, %v; want %q", e.host, got, err, want)
	}
}

func TestUsersCertificateIsTakenOnlyWithItsKey(t *testing.T) {
	user, system := pkiIn(t.TempDir()), pkiIn("/system")
	for _, path := range []string{user.ca, user.cert} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := user.or(system), (pki{user.ca, system.revoked, system.cert, system.key}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
