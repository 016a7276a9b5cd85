package e2e

import (
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"vclab/internal/testbed"
)

// This file finds out what is on the hosts without asking vclab.

// domain is what virsh dumpxml says.
type domain struct {
	Host  int    `xml:"-"`
	ID    int    `xml:"id,attr"` // 0 unless it is active
	Name  string `xml:"name"`
	UUID  string `xml:"uuid"`
	KiB   int    `xml:"memory"`
	CPUs  int    `xml:"vcpu"`
	Model string `xml:"cpu>model"`
	Stamp struct {
		UUID    string `xml:"uuid,attr"`
		Lab     string `xml:"lab,attr"`
		Seat    string `xml:"seat,attr"`
		Machine string `xml:"machine,attr"`
		Retired string `xml:"retired,attr"`
	} `xml:"metadata>stamp"`
	Disks []struct {
		File string `xml:"file,attr"`
	} `xml:"devices>disk>source"`
	Cards []struct {
		MAC struct {
			Address string `xml:"address,attr"`
		} `xml:"mac"`
		Source struct {
			Network string `xml:"network,attr"`
			Bridge  string `xml:"bridge,attr"`
		} `xml:"source"`
		Target struct {
			Device string `xml:"dev,attr"`
		} `xml:"target"`
		Filter struct {
			Name string `xml:"filter,attr"`
		} `xml:"filterref"`
	} `xml:"devices>interface"`
}

func (d domain) target() string { return d.Stamp.Lab + "/" + d.Stamp.Seat + "/" + d.Stamp.Machine }
func (d domain) disk() string   { return filepath.Base(d.Disks[0].File) }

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

// column returns the nth field of each line of a listing.
func column(listing string, n int) []string {
	var fields []string
	for line := range strings.Lines(listing) {
		fields = append(fields, strings.Fields(line)[n])
	}
	return fields
}

func (s *site) domainNames(i int) []string {
	return strings.Fields(s.virsh(i, "list", "--all", "--name"))
}

func (s *site) networks(i int) []string {
	return strings.Fields(s.virsh(i, "net-list", "--all", "--name"))
}

// filters leaves out libvirt's stock ones.
func (s *site) filters(i int) []string {
	return slices.DeleteFunc(column(s.virsh(i, "nwfilter-list"), 1), func(name string) bool { return !strings.HasPrefix(name, "vclab") })
}

// path is where a host keeps a file, as seen from outside it.
func (s *site) path(i int, name string) string {
	return filepath.Join(s.bed.Dir, "h"+strconv.Itoa(i), name)
}

const (
	poolDir   = "lib/images/"
	memoryDir = "lib/qemu/save/"
)

// files returns the names that match a pattern on a host. Unlike vol-list, it misses none.
func (s *site) files(i int, pattern string) []string {
	paths, err := filepath.Glob(s.path(i, pattern))
	must(s.t, err)
	for j, path := range paths {
		paths[j] = filepath.Base(path)
	}
	return paths
}

// domains returns every domain on the hosts given, or on all.
func (s *site) domains(hosts ...int) []domain {
	s.t.Helper()
	if len(hosts) == 0 {
		hosts = s.hosts
	}
	var all []domain
	for _, i := range hosts {
		names := s.domainNames(i)
		decoder := xml.NewDecoder(strings.NewReader(s.virshEach(i, "dumpxml", names)))
		for range names {
			d := domain{Host: i}
			must(s.t, decoder.Decode(&d))
			all = append(all, d)
		}
	}
	return all
}

// machines returns the domains that vclab made.
func (s *site) machines(hosts ...int) []domain {
	s.t.Helper()
	return slices.DeleteFunc(s.domains(hosts...), func(d domain) bool { return d.Stamp.UUID != d.UUID })
}

// machine returns the one domain of LAB/SEAT/MACHINE.
func (s *site) machine(target string) domain {
	s.t.Helper()
	found := slices.DeleteFunc(s.machines(), func(d domain) bool { return d.target() != target })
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
		line := d.target() + " " + s.power(d)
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
	equal(s.t, d.target()+"'s disk", disk, onDisk)
	equal(s.t, d.target()+"'s memory", memory, inMemory)
}

// snapshot describes the hosts so closely that even rewriting a thing as it was shows.
func (s *site) snapshot() map[string]string {
	s.t.Helper()
	all := map[string]string{}
	for _, i := range s.hosts {
		host := fmt.Sprintf("h%d ", i)
		all[host+"states"] = s.virsh(i, "list --all; net-list --all; nwfilter-binding-list")
		all[host+"domains"] = s.virshEach(i, "dumpxml", s.domainNames(i))
		all[host+"networks"] = s.virshEach(i, "net-dumpxml", s.networks(i))
		all[host+"filters"] = s.virshEach(i, "nwfilter-dumpxml", s.filters(i))
		for _, pattern := range []string{poolDir + "*", memoryDir + "*", "etc/qemu/*.xml", "etc/qemu/networks/*.xml", "etc/nwfilter/vclab*"} {
			for _, name := range s.files(i, pattern) {
				name = filepath.Join(filepath.Dir(pattern), name)
				all[host+name] = s.version(i, name)
			}
		}
	}
	return all
}

// version changes whenever a file is written or replaced.
func (s *site) version(i int, name string) string {
	s.t.Helper()
	info, err := os.Stat(s.path(i, name))
	must(s.t, err)
	return fmt.Sprintf("inode %d, %d bytes, written %s", info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime())
}

// changesNothing requires that the hosts are the same after f as before.
func (s *site) changesNothing(f func()) {
	s.t.Helper()
	before := s.snapshot()
	f()
	equal(s.t, "the hosts changed", s.snapshot(), before)
}

var (
	// lasting matches the volumes that outlive every machine: verified images, and the pool's markers.
	lasting      = regexp.MustCompile(`^vclab\.default\.(image\.[0-9a-f]{64}(\.verified)?|controller\.[0-9a-f]+|host\.[^ ]+)$`)
	fixedAddress = regexp.MustCompile(`<host mac='([0-9a-f:]+)'`)
)

// wantNoStrays requires that each volume, network, fixed address, filter and saved
// memory belongs to some domain, and that each domain has its volumes. The former
// domains are those that have moved away, and each must have left exactly its disk.
func (s *site) wantNoStrays(former ...domain) {
	s.t.Helper()
	for _, i := range s.hosts {
		volumes, used := s.files(i, poolDir+"*"), map[string]bool{}
		for _, d := range former {
			if d.Host != i {
				continue
			}
			// Its place on the uplink is kept for its return.
			for _, c := range d.Cards {
				if strings.Contains(c.Source.Network, "-uplink-") {
					used[c.MAC.Address], used[c.Source.Network] = true, true
				}
			}
			if used[d.disk()] = true; !slices.Contains(volumes, d.disk()) {
				s.t.Errorf("h%d lacks %s, which %s left there", i, d.disk(), d.target())
			}
		}
		for _, d := range s.domains(i) {
			used[d.Name+".save"] = true
			for _, disk := range d.Disks {
				if used[filepath.Base(disk.File)] = true; !slices.Contains(volumes, filepath.Base(disk.File)) {
					s.t.Errorf("h%d lacks %s of %s", i, disk.File, d.Name)
				}
			}
			for _, c := range d.Cards {
				used[c.MAC.Address], used[c.Source.Network], used[c.Filter.Name] = true, true, true
			}
		}
		for _, name := range volumes {
			if lasting.MatchString(name) {
				// An image whose copy was cut short stays without its mark, for the next copy to finish.
				image := strings.TrimSuffix(name, ".verified")
				used[name] = !strings.Contains(name, ".image.") || slices.Contains(volumes, image) && (s.cutShort || slices.Contains(volumes, image+".verified"))
			}
		}
		things := slices.Concat(volumes, s.files(i, memoryDir+"*"), s.networks(i), s.filters(i))
		for _, match := range fixedAddress.FindAllStringSubmatch(s.virshEach(i, "net-dumpxml", s.networks(i)), -1) {
			things = append(things, match[1])
		}
		for _, name := range things {
			if !used[name] {
				s.t.Errorf("h%d has a stray %s", i, name)
			}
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
