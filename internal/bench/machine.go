package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/host"

	"vclab/inventory"
)

// Machine is where the threads ran. What it does not tell is left empty.
type Machine struct {
	Model  string  `json:"model"`
	CPUs   int     `json:"cpus"`
	Caches []Cache `json:"caches"`
	Kernel string  `json:"kernel"`
	Arch   string  `json:"arch"`
	// Virtualisation is a phrase, such as "kvm host" or "virtual machine".
	Virtualisation string `json:"virtualisation"`
}

// Cache is one that holds data for the CPU that was used.
type Cache struct {
	Name string          `json:"name"`
	Size inventory.Bytes `json:"bytes"`
}

func describe(number int) Machine {
	m := Machine{Arch: runtime.GOARCH, Caches: caches(number)}
	m.Kernel, _ = host.KernelVersion()
	m.CPUs, _ = cpu.Counts(true)
	var info cpu.InfoStat
	if all, _ := cpu.Info(); len(all) > 0 {
		info = all[max(slices.IndexFunc(all, func(i cpu.InfoStat) bool { return int(i.CPU) == number }), 0)]
	}
	m.Model = cmp.Or(info.ModelName, info.VendorID)
	if len(m.Caches) == 0 && info.CacheSize > 0 {
		m.Caches = []Cache{{"cache", inventory.Bytes(info.CacheSize) * inventory.KiB}}
	}
	// gopsutil names one layer, and misses a hypervisor that shows only in the processor's flags.
	var layers []string
	if slices.Contains(info.Flags, "hypervisor") {
		layers = append(layers, "virtual machine")
	}
	if system, role, _ := host.Virtualization(); system != "" {
		layers = append(layers, strings.TrimSpace(system+" "+role))
	}
	m.Virtualisation = cmp.Or(strings.Join(layers, ", "), "none found")
	return m
}

// caches asks sysfs, because gopsutil knows only one size and not its level.
func caches(number int) []Cache {
	found := []Cache{}
	dirs, _ := filepath.Glob(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/cache/index*", number))
	for _, dir := range dirs {
		read := func(name string) string {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			return strings.TrimSpace(string(text))
		}
		if kib, err := strconv.Atoi(strings.TrimSuffix(read("size"), "K")); err == nil && read("type") != "Instruction" {
			found = append(found, Cache{"L" + read("level"), inventory.Bytes(kib) * inventory.KiB})
		}
	}
	return found
}
