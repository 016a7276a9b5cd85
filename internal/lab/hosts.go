package lab

import (
	"cmp"
	"net/url"
	"strings"

	"vclab/internal/libvirtconf"
	"vclab/inventory"
)

const defaultOvercommit = 4

var hostKeys = []string{
	"uri", "pool", "accel", "labels", "bridges", "capacity", "reserve",
	"cpu_overcommit", "memory_overcommit", "ignore_stopped", "draining", "watts",
	"migration_address", "migration_tls", "ssh", "max_moves", "sleep", "wake",
}

var accels = []string{"kvm", "tcg", "xen"}

func readHosts(v value) []Host {
	if t := v.anyTable(); len(t.fields) == 0 && !t.doubtful {
		v.fail(`no hosts; add a table such as [hosts.local] with uri = "qemu:///system"`)
	}
	var hosts []Host
	byURI := map[string]string{}
	for _, e := range namedTables(v, maxHosts) {
		t := e.table(hostKeys...)
		h := readHost(t)
		// Counting one host twice would promise it twice over.
		if other, taken := byURI[h.URI]; taken && h.URI != "" {
			t.get("uri").failf("host %s has the same uri", other)
		}
		byURI[h.URI] = h.Name
		hosts = append(hosts, h)
	}
	return hosts
}

func readHost(t table) Host {
	h := Host{
		Name:     longName.ofKey(t.value),
		URI:      readURI(t.get("uri").required(`"qemu:///system"`)),
		Pool:     cmp.Or(longName.read(t.get("pool")), "default"),
		Accel:    t.get("accel").choice("", accels),
		Labels:   readLabels(t.get("labels")),
		Limits:   readLimits(t),
		Draining: t.get("draining").boolean(),
	}
	if xen := strings.HasPrefix(h.URI, "xen"); xen && h.Accel == "" {
		h.Accel = "xen"
	} else if h.Accel = cmp.Or(h.Accel, "kvm"); xen != (h.Accel == "xen") && h.URI != "" {
		t.get("accel").fail(`"xen" goes with a xen URI, and no other accel does`)
	}
	if v := t.get("watts"); v.present() {
		watts := v.table("idle", "peak")
		h.IdleWatts = float64(watts.get("idle").required("120").integer(0, maxWatts))
		h.PeakWatts = float64(watts.get("peak").required("400").integer(max(int64(h.IdleWatts), 1), maxWatts))
	}
	readMoving(t, &h)
	bridges, _ := t.get("bridges").list(maxBridges)
	for _, b := range bridges {
		h.Bridges = append(h.Bridges, bridgeName.read(b))
	}
	return h
}

func readURI(v value) string {
	s, ok := v.text()
	if !ok {
		return ""
	}
	s = libvirtconf.Read().Expand(s)
	if u, err := url.Parse(s); err != nil || u.Scheme == "" || !strings.Contains(s, "://") {
		v.fail(`not a libvirt URI; write it like "qemu:///system" or "qemu+ssh://USER@HOST/system"`)
		return ""
	}
	return s
}

func readLimits(host table) inventory.Limits {
	l := inventory.Limits{CPUOvercommit: defaultOvercommit, IgnoreStopped: host.get("ignore_stopped").boolean()}
	overcommit := host.get("cpu_overcommit")
	if n, ok := overcommit.number(); ok {
		l.CPUOvercommit = n
		if inRange := n > 0 && n <= maxOvercommit; !inRange {
			overcommit.failf("must be above 0 and at most %d, not %v", maxOvercommit, n)
		}
	}

	if n, ok := host.get("memory_overcommit").number(); ok {
		if l.MemoryOvercommit = n; !(n >= 1 && n <= maxOvercommit) {
			host.get("memory_overcommit").failf("must be from 1 to %d, not %v", maxOvercommit, n)
		}
	}

	// A capacity of zero is refused, because in Limits it means no cap.
	capacity := host.get("capacity").table("cpus", "memory", "disk", "bandwidth")
	l.Capacity.CPUs = capacity.get("cpus").integer(1, maxHostCPUs)
	l.Capacity.Memory, _ = measure(capacity.get("memory"), ParseSize, inventory.MiB, maxHostBytes)
	l.Capacity.Disk, _ = measure(capacity.get("disk"), ParseSize, inventory.MiB, maxHostBytes)
	l.Capacity.Bandwidth, _ = measure(capacity.get("bandwidth"), parseRate, minBandwidth, maxBandwidth)

	reserve := host.get("reserve").table("cpus", "memory", "disk", "bandwidth")
	l.Reserve.CPUs = reserve.get("cpus").integer(0, maxHostCPUs)
	l.Reserve.Bandwidth, _ = measure(reserve.get("bandwidth"), parseRate, 0, maxBandwidth)
	if size, ok := measure(reserve.get("memory"), ParseSize, 0, maxHostBytes); ok {
		l.Reserve.Memory = &size
	}
	if size, ok := measure(reserve.get("disk"), ParseSize, 0, maxHostBytes); ok {
		l.Reserve.Disk = &size
	}
	return l
}
