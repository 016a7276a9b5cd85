package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// Where a host keeps its volumes and its guests' saved memory, for HostFile.
const (
	PoolDir   = "lib/images/"
	MemoryDir = "lib/qemu/save/"
)

// Survey is all that is on one host.
type Survey struct {
	Host    int
	Domains []Domain
	// Volumes are the pool's files. Unlike vol-list, they miss none.
	Volumes, Memories []string
	// Filters leaves out libvirt's stock ones.
	Networks, Filters []string
	// Marks describes the host so closely that even rewriting a thing as it was shows.
	Marks map[string]string
}

// Survey looks at host i, which should be at rest.
func (b *Bed) Survey(i int) (Survey, error) {
	s := Survey{Host: i, Marks: map[string]string{}}
	const between = "==="
	out, err := b.TryVirsh(i, strings.Join([]string{"list --all --name", "net-list --all --name", "nwfilter-list", "list --all; net-list --all; nwfilter-binding-list"}, "; echo "+between+"; "))
	if err != nil {
		return s, err
	}
	lists := strings.Split(out, between)
	domains := strings.Fields(lists[0])
	s.Networks, s.Marks["states"] = strings.Fields(lists[1]), lists[3]
	s.Filters = slices.DeleteFunc(strings.Fields(lists[2]), func(name string) bool { return !strings.HasPrefix(name, "vclab") })

	dump := slices.Concat(each("dumpxml", domains), []string{"echo " + between}, each("net-dumpxml", s.Networks), each("nwfilter-dumpxml", s.Filters))
	if out, err = b.TryVirsh(i, strings.Join(dump, "; ")); err != nil {
		return s, err
	}
	cut := strings.LastIndex(out, between)
	s.Marks["domains"], s.Marks["networks"] = out[:cut], out[cut+len(between):]
	if s.Domains, err = decodeDomains(i, s.Marks["domains"]); err != nil {
		return s, err
	}

	s.Volumes, s.Memories = b.Files(i, PoolDir+"*"), b.Files(i, MemoryDir+"*")
	for _, pattern := range []string{PoolDir + "*", MemoryDir + "*", "etc/qemu/*.xml", "etc/qemu/networks/*.xml", "etc/nwfilter/vclab*"} {
		for _, name := range b.Files(i, pattern) {
			name = filepath.Join(filepath.Dir(pattern), name)
			if s.Marks[name], err = b.Version(i, name); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

func each(command string, names []string) (commands []string) {
	for _, name := range names {
		commands = append(commands, command+" "+name)
	}
	return commands
}

// Files returns the names that match a pattern on a host.
func (b *Bed) Files(i int, pattern string) []string {
	paths, _ := filepath.Glob(b.HostFile(i, pattern)) // fails only on a bad pattern
	for j, path := range paths {
		paths[j] = filepath.Base(path)
	}
	return paths
}

// Version changes whenever a host's file is written or replaced.
func (b *Bed) Version(i int, name string) (string, error) {
	info, err := os.Stat(b.HostFile(i, name))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("inode %d, %d bytes, written %s", info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime()), nil
}

var (
	// lasting matches the volumes that outlive every machine: images, and the pool's markers.
	lasting      = regexp.MustCompile(`^vclab\.default\.(image\.[0-9a-f]{64}(\.verified)?|controller\.[0-9a-f]+|host\.[^ ]+)$`)
	fixedAddress = regexp.MustCompile(`<host mac='([0-9a-f:]+)'`)
)

// Strays returns each volume, saved memory, network, fixed address and filter that belongs to no domain.
// The former domains have moved away, and may have left their disk and their place on the uplink.
// With cutShort, an image may lack its mark: a copy that was interrupted stays for the next one to finish.
func (s Survey) Strays(former []Domain, cutShort bool) []string {
	used := map[string]bool{}
	for _, d := range former {
		if d.Host != s.Host {
			continue
		}
		used[d.Disk()] = true
		for _, c := range d.Cards {
			if strings.Contains(c.Source.Network, "-uplink-") {
				used[c.MAC.Address], used[c.Source.Network] = true, true
			}
		}
	}
	for _, d := range s.Domains {
		used[d.Name+".save"] = true
		for _, disk := range d.Disks {
			used[filepath.Base(disk.File)] = true
		}
		for _, c := range d.Cards {
			used[c.MAC.Address], used[c.Source.Network], used[c.Filter.Name] = true, true, true
		}
	}
	for _, name := range s.Volumes {
		if lasting.MatchString(name) {
			image := strings.TrimSuffix(name, ".verified")
			used[name] = !strings.Contains(name, ".image.") || slices.Contains(s.Volumes, image) && (cutShort || slices.Contains(s.Volumes, image+".verified"))
		}
	}
	things := slices.Concat(s.Volumes, s.Memories, s.Networks, s.Filters)
	for _, match := range fixedAddress.FindAllStringSubmatch(s.Marks["networks"], -1) {
		things = append(things, match[1])
	}
	return slices.DeleteFunc(things, func(name string) bool { return used[name] })
}

// Lacks returns the volumes that the host's domains name and its pool does not have.
func (s Survey) Lacks() (missing []string) {
	for _, d := range s.Domains {
		for _, disk := range d.Disks {
			if name := filepath.Base(disk.File); !slices.Contains(s.Volumes, name) {
				missing = append(missing, name)
			}
		}
	}
	return missing
}
