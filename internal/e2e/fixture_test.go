//go:build slow

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var keepFixtures = flag.Bool("keep-fixtures", false, "add a fixture for each stored format whose version has none")

// sql runs the sqlite3 program on the site's state file.
func (s *site) sql(commands ...string) string {
	s.t.Helper()
	out, err := exec.Command("sqlite3", append([]string{filepath.Join(s.dir, "vclab-state/state.db")}, commands...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("sqlite3 %q: %v: %s", commands, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s *site) emptyTables() (empty []string) {
	for table := range strings.FieldsSeq(s.sql("SELECT name FROM sqlite_schema WHERE type = 'table'")) {
		if s.sql("SELECT count(*) FROM "+table) == "0" {
			empty = append(empty, table)
		}
	}
	return empty
}

// Real use leaves what the tests of later releases must open. A new table fails this until something here fills it.
func TestFixturesHaveEveryTableFilled(t *testing.T) {
	s := newSite(t, 3)
	s.top = inUTC
	s.useBootSector()
	script, err := filepath.Abs("../../scripts/testbed")
	must(t, err)
	s.setHost(3, "draining = true")
	s.setLab("intro", `seats = ["ada", "bob", "cyd"]`, `data_disks = { work = { size = "8MiB", keep = true } }`, `shutdown_timeout = "1s"`)
	s.setLab("net", "seats = 1", twoMachines)
	s.fillFirstHost()
	s.vclab("move", "intro/ada", "h2")
	s.vclab("snapshot", "create", "intro/ada", "week1")
	stamp := s.stamp(s.machine("intro/ada/main"))
	s.vclab("reset", "intro/bob", "--force")
	s.vclab("stop", "intro/bob", "--save", "--for", "7d")
	s.vclab("image", "capture", "intro/cyd", "--generalised")
	archive := decode[exported](s.vclab("export", "intro/ada", "backup", "--json")).Archives[0].Path
	s.vclab("access", "intro", "--links")
	s.vclab("access", "--admin", "--token")
	s.vclab("access", "intro/cyd", "--revoke")

	s.setLab("intro", `seats = ["ada", "bob"]`, `data_disks = { work = { size = "8MiB", keep = true } }`, `shutdown_timeout = "1s"`)
	s.setLab("render", "seats = 1", "networks = []", `start = "batch"`, `work = "2s"`)
	s.setLab("class", "seats = 1", "networks = []", timetable("class", periodIn(20*time.Second, time.Hour), periodIn(7*24*time.Hour, time.Hour)))
	s.setLab("huge", "seats = 1", "cpus = 1000")
	s.start("apply", "--stay", "30s").exits(3)
	// The commands name no checkout, since they are kept in the fixture.
	must(t, os.Symlink(script, filepath.Join(s.dir, "testbed")))
	command := func(verb string) string { return fmt.Sprintf("TESTBED_DIR=%s ./testbed %s 3", s.bed.Dir, verb) }
	s.setHost(3, "draining = true", fmt.Sprintf("sleep = %q", command("crash")), fmt.Sprintf("wake = %q", command("restart")))
	eventually(t, "every table had a row", func() bool {
		s.start("apply", "--quiet").exits(3)
		empty := s.emptyTables()
		t.Log("empty:", empty)
		time.Sleep(2 * time.Second)
		return len(empty) == 0
	})

	formats := decode[struct {
		State    int `json:"state_format"`
		Metadata int `json:"metadata_format"`
		Archive  int `json:"archive_format"`
	}](s.vclab("version", "--json"))
	equal(t, "the state file's version", s.sql("PRAGMA user_version"), fmt.Sprint(formats.State))
	dump := strings.ReplaceAll(s.sql(".dump"), s.sql("SELECT secret FROM controller"), "NOTASECRET")
	dump = regexp.MustCompile(`"password":"[^"]+"`).ReplaceAllString(dump, `"password":"not-a-password"`)
	manifest, err := os.ReadFile(filepath.Join(s.dir, archive, "manifest.json"))
	must(t, err)
	keep(t, fmt.Sprintf("../store/testdata/version%d.sql", formats.State), fmt.Sprintf(
		"-- A dump of a state file after real use. Only its passwords and secret were replaced. Never update it.\n%s\nPRAGMA user_version = %d;", dump, formats.State))
	keep(t, fmt.Sprintf("../../hypervisor/testdata/stamp%d.xml", formats.Metadata), stamp)
	keep(t, fmt.Sprintf("../archive/testdata/manifest%d.json", formats.Archive), string(manifest))
}

// keep never replaces a fixture: it stands for what users have stored.
func keep(t *testing.T, path, text string) {
	t.Helper()
	if _, err := os.Stat(path); *keepFixtures && errors.Is(err, fs.ErrNotExist) {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(strings.TrimSpace(text)+"\n"), 0o644))
	}
}
