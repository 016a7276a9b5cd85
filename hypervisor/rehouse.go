package hypervisor

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"
)

// rehouse gives a live definition the stamp, files and networks of m on another
// host, whose volumes are in dir. What the guest can see stays as it is.
func rehouse(live string, m Machine, dir string) (string, error) {
	var def libvirtxml.Domain
	if err := def.Unmarshal(live); err != nil {
		return "", fmt.Errorf("read the live definition: %w", err)
	}
	if err := rehouseDefinition(&def, m, dir, disks(m, dir)); err != nil {
		return "", err
	}
	return def.Marshal()
}

// rehouseDefinition is rehouse for any driver. wanted has m's disks as that driver names them.
func rehouseDefinition(def *libvirtxml.Domain, m Machine, dir string, wanted []libvirtxml.DomainDisk) error {
	stamp, err := stampXML(m.Stamp, true)
	if err != nil {
		return err
	}
	def.Metadata = &libvirtxml.DomainMetadata{XML: stamp}
	// The destination may be unable to weigh domains, or weigh them on another scale.
	if def.CPUTune != nil {
		def.CPUTune.Shares = nil
	}
	if def.OS == nil || def.Devices == nil || (def.OS.Kernel == "") != (m.Kernel == "") || (def.OS.Initrd == "") != (m.Initrd == "") {
		return unlike("way of booting")
	}
	if m.Kernel != "" {
		def.OS.Kernel = path.Join(dir, m.Kernel)
	}
	if m.Initrd != "" {
		def.OS.Initrd = path.Join(dir, m.Initrd)
	}
	if len(def.Devices.Graphics) > 0 { // the destination names its own socket
		def.Devices.Graphics = screenGraphics()
	}
	if (def.OS.NVRam == nil) != (m.NVRAM == "") {
		return unlike("firmware")
	}
	// libvirt fills a new file from the template, and QEMU overwrites it with the guest's variables.
	if nvram := def.OS.NVRam; nvram != nil && nvram.Source != nil {
		nvram.NVRam, nvram.Source = "", poolFile(dir, m.NVRAM)
	} else if nvram != nil {
		nvram.NVRam = path.Join(dir, m.NVRAM)
	}
	for i := range def.Devices.Disks {
		disk := &def.Devices.Disks[i]
		at := slices.IndexFunc(wanted, func(d libvirtxml.DomainDisk) bool { return disk.Target != nil && d.Target.Dev == disk.Target.Dev })
		if at < 0 {
			return unlike("disk")
		}
		if disk.Source == nil { // the guest has ejected its CD
			continue
		}
		disk.Source, disk.BackingStore = wanted[at].Source, wanted[at].BackingStore
	}
	for i := range def.Devices.Interfaces {
		has := &def.Devices.Interfaces[i]
		at := slices.IndexFunc(m.NICs, func(n NIC) bool { return has.MAC != nil && strings.EqualFold(n.MAC, has.MAC.Address) })
		if at < 0 {
			return unlike("network card")
		}
		want := card(m.NICs[at])
		has.Source, has.FilterRef, has.PortOptions = want.Source, want.FilterRef, want.PortOptions
	}
	return nil
}

func unlike(part string) error {
	return fmt.Errorf("it runs with a %s that the destination would lack: stop it, and move it while it is off", part)
}
