package testbed

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Cgroup returns the folder of the cgroup of a host that was given --cpu-cgroup.
func (b *Bed) Cgroup(i int) string {
	b.t.Helper()
	path, err := os.ReadFile(b.HostFile(i, "cgroup"))
	if err != nil {
		b.t.Fatal(err)
	}
	return strings.TrimSpace(string(path))
}

// Weight returns the processor weight that the kernel gives a running domain, where 1 is the default.
func (b *Bed) Weight(i int, domain string) float64 {
	b.t.Helper()
	group := filepath.Join(b.Cgroup(i), "machine", "qemu-"+b.Virsh(i, "domid", domain)+"-*")
	for file, usual := range map[string]float64{"cpu.shares": 1024, "cpu.weight": 100} {
		if found, _ := filepath.Glob(filepath.Join(group, file)); len(found) == 1 {
			text, _ := os.ReadFile(found[0])
			if weight, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err == nil {
				return weight / usual
			}
		}
	}
	b.t.Fatalf("%s has no weight in %s", domain, group)
	return 0
}
