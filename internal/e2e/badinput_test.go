package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// saysOnly requires one message of so many lines, on stderr, with each of the phrases.
func (p *process) saysOnly(lines int, phrases ...string) {
	p.t.Helper()
	if p.says(phrases...); p.Stdout.String() != "" || strings.Count(p.Stderr.String(), "\n") != lines {
		p.t.Errorf("want just %d lines, on stderr: %s", lines, p)
	}
}

func TestBadInputGivesOneMessageAndHarmsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.setLab("intro", "seats = 1")
	s.vclab("apply")
	d, good := s.machine("intro/1/main"), maps.Clone(s.tables)
	s.scribble(d, "essay")
	base := filepath.Join(guest, "base.qcow2")

	// Where it can, the bad file also swaps the seat, so that acting on any of it would show.
	for _, c := range []struct {
		name        string
		spoil       func()
		code, lines int
		says        []string
	}{
		{"MisspeltKey", func() { s.setLab("intro", `seats = ["other"]`, `cpsu = 2`) },
			3, 1, []string{"lab.toml:", "labs.intro.cpsu", `did you mean "cpus"`}},
		{"MissingImage", func() {
			s.setLab("intro", `seats = ["other"]`)
			s.setImage(source("absent.qcow2"))
		}, 3, 1, []string{"lab.toml:", "images.tiny.source", "absent.qcow2"}},
		{"WrongChecksum", func() {
			s.setLab("intro", `seats = ["other"]`)
			s.setImage(source(base), fmt.Sprintf("sha256 = %q", strings.Repeat("0", 64)))
		}, 3, 1, []string{"lab.toml:", "images.tiny", checksum(t, base)}},
		{"UnreachableHost", func() {
			s.set("hosts.h3", fmt.Sprintf(`uri = "qemu+unix:///system?socket=%s/absent"`, s.bed.Dir))
		}, 3, 1, []string{"host h3", "/absent"}},
		{"PodTooBigForAnyHost", func() { s.set("labs.huge", `image = "tiny"`, `memory = "4TiB"`, "seats = 30") },
			3, 6, []string{"huge/1", "fits on no host", "h1  memory: needs 4 TiB", "h2  memory: needs 4 TiB", "fix:"}},
		{"BrokenSyntax", func() { s.setLab("intro", `seats = ["other`) },
			1, 2, []string{"lab.toml:", "last lab.toml that was accepted"}},
		{"HostWithPodsRemoved", func() { s.unset(fmt.Sprintf("hosts.h%d", d.Host)) },
			1, 2, []string{"holds the disks of intro/1"}},
	} {
		s.step(c.name, func(*testing.T) {
			s.changesNothing(func() {
				c.spoil()
				s.start("apply").exits(c.code).saysOnly(c.lines, c.says...)
				s.tables = maps.Clone(good)
				s.write()
				s.vclab("apply")
				s.vclab("plan", "--check")
			})
		})
	}

	s.step("LostStateFolderCreatesNothing", func(t *testing.T) {
		state, backup := filepath.Join(s.dir, "vclab-state"), filepath.Join(s.dir, "backup")
		s.changesNothing(func() {
			must(t, os.Rename(state, backup))
			s.start("apply").exits(3).saysOnly(2, "state folder", "nothing will be changed")
			s.start("start", "intro").exits(3)
			s.purgeAll()
			must(t, os.RemoveAll(state))
			must(t, os.Rename(backup, state))
			s.vclab("apply").says("Nothing to do.")
		})
	})

	s.step("OtherLabsGoOnBesideAnInvalidOne", func(*testing.T) {
		s.setLab("intro", "seats = 1", "cpsu = 2")
		s.setLab("sound", "seats = 1")
		s.start("apply").exits(3).says("labs.intro.cpsu")
		s.wantMachines("intro/1/main running", "sound/1/main running")
		s.wantNotes(d, "essay", "essay")
	})
}
