//go:build slow

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// commandsIn returns the shell blocks of a page of the manual, from one heading up to another.
func commandsIn(t *testing.T, page, from, until string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	must(t, err)
	_, rest, begun := strings.Cut(string(text), "\n## "+from+"\n")
	part, _, ended := strings.Cut(rest, "\n## "+until+"\n")
	if !begun || !ended {
		t.Fatalf("%s has nothing between %q and %q", page, from, until)
	}
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(part, -1) {
		script.WriteString(block[1])
	}
	return script.String()
}

// follow runs commands of the manual in the site's folder, with pairs of old and new text replaced. Each must succeed.
func (s *site) follow(script string, edits ...string) {
	s.t.Helper()
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(script, edits[i]) {
			s.t.Fatalf("the commands lack %q:\n%s", edits[i], script)
		}
	}
	// A host gets long enough to answer on a busy machine.
	prelude := fmt.Sprintf("vclab() { %s --deadline=1m \"$@\"; }; set -ex\n", binary)
	cmd := exec.Command("bash", "-c", prelude+strings.NewReplacer(edits...).Replace(script))
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "VCLAB_CONFIG=")
	launch(s.t, cmd).exits(0)
}

// The tiny guest stands in for Debian, and a testbed host for the local one.
func TestTutorialRunsFromAnEmptySiteToTheEndOfTerm(t *testing.T) {
	s := newSite(t, 1)
	s.useAgent(filepath.Join(guest, "base.qcow2"))
	standIns := []string{
		`uri = "qemu:///system"`, strings.Join(s.tables["hosts.h1"], "\n"),
		`source = "debian-12-genericcloud-amd64.qcow2"` + "\n" + `ready  = "agent"`, strings.Join(s.tables["images.tiny"], "\n"),
	}
	s.follow(commandsIn(t, "tutorial.md", "Describe the site", "Teach a class"), standIns...)
	s.wantMachines("os101/ada/main saved", "os101/bob/main saved")

	s.follow(commandsIn(t, "tutorial.md", "Teach a class", "End the term"))
	work, err := os.ReadFile(filepath.Join(s.dir, "marking/ada/answer.txt"))
	must(t, err)
	equal(t, "what was collected", string(work), "ada\n")
	equal(t, "machines, the trash included", len(s.machines()), 3)

	s.follow(commandsIn(t, "tutorial.md", "End the term", "Next"))
	equal(t, "machines", len(s.machines()), 0)
	archives, err := filepath.Glob(filepath.Join(s.dir, "archive/os101/*/*/main.qcow2"))
	must(t, err)
	equal(t, "archives", len(archives), 3)
}

// A folder stands in for the controller's root.
func TestOldBackupOfTheControllerIsRestoredAsTheManualSays(t *testing.T) {
	s := newSite(t, 1)
	root, backups := s.dir, t.TempDir()
	s.dir = filepath.Join(root, "etc/vclab")
	state := filepath.Join(root, "var/lib/vclab/state")
	must(t, errors.Join(os.MkdirAll(s.dir, 0o700), os.MkdirAll(state, 0o700), os.Symlink(state, filepath.Join(s.dir, "vclab-state"))))
	follow := func(from, until string) {
		t.Helper()
		s.follow(strings.NewReplacer(
			"sudo -u vclab ", "", "sudo ", "", "-C / ", "-C "+root+" ", "/var/lib/vclab", root+"/var/lib/vclab", "/mnt/backup", backups,
			"DATE", time.Now().Format(time.DateOnly),
		).Replace(commandsIn(t, "backup.md", from, until)))
	}
	s.setLab("intro", "seats = 1")
	s.vclab("apply")
	s.vclab("image", "capture", "intro/1", "--generalised")
	s.vclab("access", "intro/1", "--links")
	kept := func() string {
		return s.vclab("access", "--list", "--json").Stdout.String() + s.vclab("access", "intro/1").Stdout.String()
	}
	before := kept()
	follow("Back up", "Restore")

	s.setLab("intro", "seats = 2")
	s.vclab("apply")
	passwords := s.vclab("access", "intro").Stdout.String()
	must(t, errors.Join(os.RemoveAll(s.dir), os.RemoveAll(state), os.MkdirAll(s.dir, 0o700), os.Mkdir(state, 0o700)))
	s.changesNothing(func() {
		follow("Restore", "After a restore")
		equal(t, "the link and the password", kept(), before)
		s.start("apply").exits(3).says("vclab recover")
	})

	s.write()
	follow("After a restore", "With no backup")
	equal(t, "the passwords", s.vclab("access", "intro").Stdout.String(), passwords)
	s.changesNothing(func() { s.vclab("apply") })
	s.wantMachines("intro/1/main running", "intro/2/main running")
	captured, err := filepath.Glob(filepath.Join(state, "images/*.qcow2"))
	must(t, err)
	equal(t, "captured images", len(captured), 1)
}
