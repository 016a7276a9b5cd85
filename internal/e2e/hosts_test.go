package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"vclab/internal/testbed"
)

// This file finds out what is on the hosts without asking vclab.

type domain = testbed.Domain

func (s *site) do(args ...string) string {
	s.t.Helper()
	out, err := s.bed.TryDo(args...)
	must(s.t, err)
	return out
}

func (s *site) onHost(i int, script string) string {
	s.t.Helper()
	return s.do("exec", strconv.Itoa(i), "sh", "-ec", script)
}

func (s *site) virsh(i int, args ...string) string {
	s.t.Helper()
	out, err := s.bed.TryVirsh(i, args...)
	must(s.t, err)
	return out
}

// virshEach runs a command for each name, in one virsh.
func (s *site) virshEach(i int, command string, names []string) string {
	s.t.Helper()
	if len(names) == 0 {
		return ""
	}
	return s.virsh(i, command+" "+strings.Join(names, "; "+command+" "))
}

func (s *site) domainNames(i int) []string {
	return strings.Fields(s.virsh(i, "list", "--all", "--name"))
}

func (s *site) survey(i int) testbed.Survey {
	s.t.Helper()
	survey, err := s.bed.Survey(i)
	must(s.t, err)
	return survey
}

func (s *site) path(i int, name string) string { return s.bed.HostFile(i, name) }

const poolDir, memoryDir = testbed.PoolDir, testbed.MemoryDir

func (s *site) files(i int, pattern string) []string { return s.bed.Files(i, pattern) }

// domains returns every domain on the hosts given, or on all.
func (s *site) domains(hosts ...int) []domain {
	s.t.Helper()
	if len(hosts) == 0 {
		hosts = s.hosts
	}
	var all []domain
	for _, i := range hosts {
		found, err := s.bed.Domains(i)
		must(s.t, err)
		all = append(all, found...)
	}
	return all
}

// machines returns the domains that vclab made.
func (s *site) machines(hosts ...int) []domain {
	s.t.Helper()
	return slices.DeleteFunc(s.domains(hosts...), func(d domain) bool { return !d.Ours() })
}

// machine returns the one domain of LAB/SEAT/MACHINE.
func (s *site) machine(target string) domain {
	s.t.Helper()
	found := slices.DeleteFunc(s.machines(), func(d domain) bool { return d.Target() != target })
	if len(found) != 1 {
		s.t.Fatalf("%s has %d domains, want 1", target, len(found))
	}
	return found[0]
}

// wantMachines requires exactly these machines, each as in "intro/1/main running".
// The other states are off and saved, and any may be followed by "retired".
func (s *site) wantMachines(want ...string) {
	s.t.Helper()
	var got []string
	for _, d := range s.machines() {
		line := d.Target() + " " + s.power(d)
		if d.Stamp.Retired != "" {
			line += " retired"
		}
		got = append(got, line)
	}
	equal(s.t, "machines on the hosts", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func (s *site) power(d domain) string {
	s.t.Helper()
	switch {
	case d.ID > 0:
		return s.virsh(d.Host, "domstate", d.Name)
	case len(s.files(d.Host, memoryDir+d.Name+".save")) > 0:
		return "saved"
	}
	return "off"
}

// sh runs a command in a guest. It must succeed.
func (s *site) sh(d domain, command string) string {
	s.t.Helper()
	out, err := s.bed.TryInGuest(d.Host, d.Name, command)
	must(s.t, err)
	return out
}

// succeeds runs a command in a guest, and says whether its exit status was 0.
func (s *site) succeeds(d domain, command string) bool {
	s.t.Helper()
	_, err := s.bed.TryInGuest(d.Host, d.Name, command)
	if !errors.Is(err, testbed.ErrCommandFailed) {
		must(s.t, err)
	}
	return err == nil
}

// scribble leaves the text both on a guest's disk and in its memory.
func (s *site) scribble(d domain, text string) {
	s.t.Helper()
	s.sh(d, fmt.Sprintf("echo %s | tee /tmp/note | dd of=/dev/vda conv=fsync", text))
}

// notes returns what is left of a scribble.
func (s *site) notes(d domain) (onDisk, inMemory string) {
	s.t.Helper()
	// Dropping the cache makes the answer come from the disk, not from restored memory.
	out := s.sh(d, `echo 3 >/proc/sys/vm/drop_caches; echo "$(head -c 64 /dev/vda | tr -d '\0\n')|$(cat /tmp/note 2>/dev/null)"`)
	onDisk, inMemory, _ = strings.Cut(out, "|")
	return onDisk, inMemory
}

func (s *site) wantNotes(d domain, onDisk, inMemory string) {
	s.t.Helper()
	disk, memory := s.notes(d)
	equal(s.t, d.Target()+"'s disk", disk, onDisk)
	equal(s.t, d.Target()+"'s memory", memory, inMemory)
}

func (s *site) snapshot() map[string]string {
	s.t.Helper()
	all := map[string]string{}
	for _, i := range s.hosts {
		for name, mark := range s.survey(i).Marks {
			all[hostName(i)+" "+name] = mark
		}
	}
	return all
}

// version is that of a file on h1.
func (s *site) version(name string) string {
	s.t.Helper()
	version, err := s.bed.Version(1, name)
	must(s.t, err)
	return version
}

// changesNothing requires that the hosts are the same after f as before.
func (s *site) changesNothing(f func()) {
	s.t.Helper()
	before := s.snapshot()
	f()
	equal(s.t, "the hosts changed", s.snapshot(), before)
}

// wantNoStrays requires that each volume, network, fixed address, filter and saved
// memory belongs to some domain, and that each domain has its volumes. The former
// domains are those that have moved away, and each must have left exactly its disk.
func (s *site) wantNoStrays(former ...domain) {
	s.t.Helper()
	for _, i := range s.hosts {
		survey := s.survey(i)
		for _, d := range former {
			if d.Host == i && !slices.Contains(survey.Volumes, d.Disk()) {
				s.t.Errorf("h%d lacks %s, which %s left there", i, d.Disk(), d.Target())
			}
		}
		for _, name := range survey.Lacks() {
			s.t.Errorf("h%d lacks %s", i, name)
		}
		for _, name := range survey.Strays(former, s.cutShort) {
			s.t.Errorf("h%d has a stray %s", i, name)
		}
	}
}

// wantBare requires that nothing is left on the hosts but images and markers.
func (s *site) wantBare() {
	s.t.Helper()
	for _, i := range s.hosts {
		if left := strings.Join(s.domainNames(i), " ") + s.onHost(i, "ip -br link | grep -E '^(vcl|vnet)' || :"); left != "" {
			s.t.Errorf("h%d still has %s", i, left)
		}
	}
	s.wantNoStrays()
}
