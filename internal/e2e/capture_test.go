//go:build slow

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
	agent "vclab/internal/guest"
)

// inGuest runs a script through a machine's agent.
func (s *site) inGuest(target, script string) string {
	s.t.Helper()
	h := hypervisor.New(hypervisor.Config{Name: "h1", URI: s.bed.URI(1), Accel: "tcg", Site: "default", Deadline: time.Minute})
	defer h.Close()
	id := strings.TrimSpace(s.virsh(1, "domuuid", s.machine(target).Name))
	r, err := agent.New(h, id).Exec(s.t.Context(), agent.Command{Line: script, Timeout: 10 * time.Minute})
	if must(s.t, err); !r.OK() {
		s.t.Fatalf("%s: %s%s", script, r.Stdout, r.Stderr)
	}
	return strings.TrimSpace(string(r.Stdout))
}

func (s *site) password(target string) string {
	s.t.Helper()
	rows := strings.Split(strings.TrimSpace(s.vclab("access", target, "--csv").Stdout.String()), "\n")
	for i, name := range strings.Split(rows[0], ",") {
		if name == "password" {
			return strings.Split(rows[1], ",")[i]
		}
	}
	s.t.Fatalf("no password in %q", rows)
	return ""
}

func TestCapturedMachineReachesStudentsWithoutItsSecrets(t *testing.T) {
	s := newSite(t, 1)
	s.useBootSector()
	s.set("images.debian", source(debianImage(t)), `ready_timeout = "10m"`)
	s.set("labs.staff", `image = "debian"`, `memory = "512MiB"`, "seats = 1")
	s.setLab("intro", "seats = 1")
	s.vclab("apply")
	const (
		teacher, student = "staff/1/main", "intro/1/main"
		settled          = "until [ -e /run/cloud-init/result.json ]; do sleep 1; done; "
		identity         = "cat /etc/machine-id; cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub; grep ^student: /etc/shadow | cut -d: -f2; cat /proc/sys/kernel/random/boot_id"
	)
	password := s.password("staff/1")
	// The password is also left in a block that is free, between two that are not.
	before := s.inGuest(teacher, settled+"cd /opt; echo week4 >notes; sync; echo "+password+" | tee /root/.bash_history >gone; sync; echo x >after; sync; rm gone; "+identity)

	s.step("TheImageHasNoSecret", func(t *testing.T) {
		began := time.Now()
		file := decode[struct{ File string }](s.vclab("image", "capture", "staff/1", "--json")).File
		t.Logf("the capture took %s", time.Since(began))
		equal(t, "the teacher's machine", s.inGuest(teacher, identity), before)
		s.vclab("stop", "--force", "staff")
		must(t, exec.Command("qemu-img", "check", file).Run())
		data, err := os.ReadFile(file)
		must(t, err)
		for _, secret := range append(strings.Fields(before)[1:3], password) {
			if bytes.Contains(data, []byte(secret)) {
				t.Errorf("the image holds %s", secret)
			}
		}
		equal(t, "working copies", append(s.files(1, poolDir+"*.capture.*"), s.files(1, poolDir+"*.copy")...), nil)
		equal(t, "domains", len(s.domainNames(1)), 2)
	})

	s.step("AResetStudentHasTheFileAndAnIdentityOfTheirOwn", func(t *testing.T) {
		s.set("labs.intro", `image = "debian"`, `memory = "512MiB"`, "seats = 1")
		s.vclab("reset", "intro", "--force")
		equal(t, "the teacher's file", s.inGuest(student, settled+"cat /opt/notes"), "week4")
		own := strings.Fields(s.inGuest(student, identity))
		for _, part := range own {
			if strings.Contains(before, part) {
				t.Errorf("the student has the teacher's %s", part)
			}
		}
		equal(t, "parts of its identity", len(own), 4)
		s.set("hosts.h1", "uri = \""+s.bed.Do("ssh", "1")+"\"", `accel = "tcg"`)
		launch(t, s.plainCommand("ssh", "--deadline=1m", "intro/1", "--", "true")).exits(0)
	})
}
