package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vclab/internal/testbed"
)

// site is a testbed with a lab.toml of its own.
type site struct {
	// cutShort is set once a copy of an image may have been interrupted for good.
	cutShort bool
	t        *testing.T
	bed      *testbed.Bed
	hosts    []int
	// dir holds lab.toml and the state folder, and is where vclab runs.
	dir    string
	tables map[string][]string
	// top is what lab.toml says before its first table.
	top string
	// taps are in front of the hosts, if the site has any.
	taps *taps
}

// newSite starts hosts h1 and up, each labelled with its name, and describes them and
// the image tiny. It has no labs.
func newSite(t *testing.T, hosts int, options ...string) *site {
	t.Helper()
	s := &site{t: t, bed: testbed.Up(t, hosts, options...), dir: t.TempDir(), tables: map[string][]string{}}
	for i := 1; i <= hosts; i++ {
		s.hosts = append(s.hosts, i)
		s.setHost(i)
	}
	s.setImage(source(filepath.Join(guest, "base.qcow2")))
	return s
}

// step runs a subtest on the site as the steps before left it. A failure ends the test.
func (s *site) step(name string, f func(t *testing.T)) {
	parent := s.t
	parent.Helper()
	passed := parent.Run(name, func(t *testing.T) {
		s.t = t
		f(t)
	})
	if s.t = parent; !passed {
		parent.FailNow()
	}
}

// set replaces one table of lab.toml. The lines may go on into its subtables.
func (s *site) set(table string, lines ...string) {
	s.t.Helper()
	s.tables[table] = lines
	s.write()
}

func (s *site) unset(table string) {
	s.t.Helper()
	delete(s.tables, table)
	s.write()
}

func (s *site) write() {
	s.t.Helper()
	var text strings.Builder
	text.WriteString(s.top)
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		fmt.Fprintf(&text, "[%s]\n%s\n\n", name, strings.Join(s.tables[name], "\n"))
	}
	must(s.t, os.WriteFile(filepath.Join(s.dir, "lab.toml"), []byte(text.String()), 0o600))
}

func (s *site) setHost(i int, lines ...string) {
	s.t.Helper()
	uri := s.bed.URI(i)
	if s.taps != nil {
		uri = socketURI + s.taps.socket(i)
	}
	s.set(fmt.Sprintf("hosts.h%d", i), append(lines,
		fmt.Sprintf("uri = %q", uri), `accel = "tcg"`, fmt.Sprintf(`labels = { name = "h%d" }`, i))...)
}

// setImage describes the image tiny: a disk, with the tiny guest's kernel.
func (s *site) setImage(lines ...string) {
	s.t.Helper()
	s.set("images.tiny", append(lines,
		fmt.Sprintf("kernel = %q", filepath.Join(guest, "vmlinuz")), fmt.Sprintf("initrd = %q", filepath.Join(guest, "initrd.gz")),
		`cmdline = "console=ttyS0 quiet panic=-1"`, `ready = "console:READY"`, `ready_timeout = "3m"`)...)
}

// useBootSector makes the image tiny a disk that only prints READY and halts. Such a
// guest has no shell, but costs a tenth as much to boot.
func (s *site) useBootSector() {
	s.t.Helper()
	code := []byte{0xba, 0xf8, 0x03} // mov dx, COM1
	for _, c := range []byte("READY\n") {
		code = append(code, 0xb0, c, 0xee) // mov al, c; out dx, al
	}
	code = append(code, 0xfa, 0xf4, 0xeb, 0xfd) // cli; hlt for ever
	disk := make([]byte, 1<<20)
	copy(disk, code)
	copy(disk[510:], []byte{0x55, 0xaa})
	must(s.t, os.WriteFile(filepath.Join(s.dir, "sector.raw"), disk, 0o600))
	s.set("images.tiny", source("sector.raw"), `ready = "console:READY"`, `ready_timeout = "3m"`)
}

// setLab describes a lab of tiny guests.
func (s *site) setLab(name string, lines ...string) {
	s.t.Helper()
	s.set("labs."+name, append([]string{`image = "tiny"`, `memory = "128MiB"`}, lines...)...)
}

func source(path string) string { return fmt.Sprintf("source = %q", path) }

func onHost(i int) string { return fmt.Sprintf(`require = { name = "h%d" }`, i) }

// twoMachines ends the table of a lab named net. Only the router, whose eth0 is the uplink, has a way out.
const twoMachines = `[labs.net.networks.lan]
subnet = "192.168.50.0/24"
[labs.net.machines.router]
networks  = ["uplink", "lan"]
addresses = { lan = "192.168.50.10" }
[labs.net.machines.client]
networks  = ["lan"]
addresses = { lan = "192.168.50.20" }`

// command gives a host long enough to answer on a busy machine.
func (s *site) command(args ...string) *exec.Cmd {
	return s.plainCommand(append(slices.Clip(args), "--deadline=1m")...)
}

func (s *site) plainCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "VCLAB_CONFIG=")
	return cmd
}

func (s *site) start(args ...string) *process {
	s.t.Helper()
	return launch(s.t, s.command(args...))
}

// vclab runs a verb that must succeed.
func (s *site) vclab(args ...string) *process {
	s.t.Helper()
	return s.start(args...).exits(0)
}

var purge = []string{"purge", "--older-than", "0", "--yes"}

// purgeAll empties the trash.
func (s *site) purgeAll() {
	s.t.Helper()
	s.vclab(purge...)
}

// status is the part of status --json that outside checks rely on.
type status struct {
	Machines []struct {
		Lab, Seat, Machine, Host, Domain, State string
		Loan                                    bool
	}
}

// states maps LAB/SEAT/MACHINE to its state.
func (st status) states() map[string]string {
	states := map[string]string{}
	for _, m := range st.Machines {
		states[m.Lab+"/"+m.Seat+"/"+m.Machine] = m.State
	}
	return states
}

func (s *site) states() map[string]string {
	s.t.Helper()
	return decode[status](s.vclab("status", "--json")).states()
}
