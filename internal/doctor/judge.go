package doctor

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

const (
	maxSkew = 5 * time.Second
	// oldestLibvirt is the first that can migrate through a socket; testedLibvirt is what the tests run.
	oldestLibvirt, testedLibvirt = "6.8", "9.0"
	leastFree                    = 2 * inventory.GiB
	giveLogin                    = `give the host ssh = "USER@HOST" in lab.toml`
)

// Judge says what is wrong, in the order of the hosts.
func Judge(e Evidence) Report {
	r := Report{Findings: []Finding{}, Unchecked: []Finding{}}
	for _, fault := range e.Faults {
		r.find("config", "lab.toml", fault, "correct it, and check with vclab validate")
	}
	var up []Host
	for _, h := range e.Hosts {
		switch {
		case h.Away != "":
			r.skip("reach", h.Name, h.Away, "run vclab doctor again when it is back")
		case !h.up():
			r.find("reach", h.Name, cmp.Or(h.Seen.Problem, "it did not say how big it is"),
				fmt.Sprintf("make this work without a prompt: virsh -c '%s' pool-info %s", h.URI, h.Pool))
		default:
			up = append(up, h)
			r.software(h)
			r.space(h)
			r.networks(h)
			r.inside(h)
			r.subnets(e, h)
		}
	}
	r.hardware(up)
	r.paths(e, up)
	r.labs(e.Holds)
	return r
}

func (r *Report) software(h Host) {
	f := h.Seen.Facts
	switch {
	case older(f.Libvirt, oldestLibvirt):
		r.find("version", h.Name, "libvirt "+f.Libvirt+" is too old", "upgrade to "+testedLibvirt+" or later")
	case older(f.Libvirt, testedLibvirt):
		r.skip("version", h.Name, "vclab is not tested with libvirt "+f.Libvirt, "try it with vclab doctor --boot")
	}
	switch {
	case slices.Contains(f.Accels, h.Accel):
	case h.Accel == "kvm" && slices.Contains(f.Accels, "tcg"):
		r.find("accel", h.Name, "KVM is not available", "turn on virtualization in the firmware, and load kvm_intel or kvm_amd; virt-host-validate says which is missing")
	case len(f.Accels) > 0:
		r.find("accel", h.Name, fmt.Sprintf("its %s driver cannot run %s guests", f.Hypervisor, h.Accel), fmt.Sprintf("set accel = %q, or correct its uri", f.Accels[0]))
	default:
		r.find("accel", h.Name, "it cannot run x86-64 guests", "install QEMU for x86 on it (Debian: qemu-system-x86)")
	}
}

func older(version, than string) bool {
	numbers := func(s string) (parts []int) {
		for part := range strings.SplitSeq(s, ".") {
			n, _ := strconv.Atoi(part)
			parts = append(parts, n)
		}
		return parts
	}
	return slices.Compare(numbers(version), numbers(than)) < 0
}

func (r *Report) space(h Host) {
	const fix = "grow the pool, move pods away, or empty the trash with vclab purge"
	switch u := h.Usage; {
	case h.Seen.Pool.Available < leastFree:
		r.find("space", h.Name, fmt.Sprintf("pool %s has only %s free, and guests pause when it is full", h.Pool, h.Seen.Pool.Available), fix)
	case u.Problem == "" && u.Promised.Disk+u.Foreign.Disk > u.Capacity.Disk:
		r.find("space", h.Name, fmt.Sprintf("the disks in pool %s may grow to %s, and it has room for %s", h.Pool, u.Promised.Disk+u.Foreign.Disk, u.Capacity.Disk), fix)
	}
}

func (r *Report) networks(h Host) {
	if h.NoNetworks != "" {
		problem, fix, told := strings.Cut(h.NoNetworks, ": start it")
		if fix = "start it" + fix; !told {
			fix = "install libvirt's network and nwfilter drivers, and restart the daemon"
		}
		r.find("network", h.Name, "it cannot make networks, so it takes no pod that has one: "+problem, fix)
	}
	for _, bridge := range h.Bridges {
		if h.Inside != nil && h.Inside.Devices != nil && !slices.Contains(h.Inside.Devices, bridge) {
			r.find("network", h.Name, fmt.Sprintf("it has no bridge %s, which lab.toml says it has", bridge),
				"make the bridge in the host's network configuration, or take it out of the host's bridges")
		}
	}
}

func (r *Report) inside(h Host) {
	in := h.Inside
	switch {
	case h.LoginFailure != "":
		r.find("login", h.Name, h.LoginFailure, "make its ssh login work without a prompt; vclab ssh needs it")
		return
	case in == nil:
		r.skip("login", h.Name, "libvirt cannot tell its clock, routes or kernel settings, and there is no login", giveLogin)
		return
	}
	if in.Skew.Abs() > maxSkew {
		way := map[bool]string{true: "ahead of", false: "behind"}[in.Skew > 0]
		r.find("clock", h.Name, fmt.Sprintf("its clock is %s %s this machine's", in.Skew.Abs().Round(time.Second), way), "on both: timedatectl set-ntp true")
	}
	if h.NoForwarding != "" {
		r.find("login", h.Name, "its login cannot carry vclab ssh or a move: "+h.NoForwarding, "set AllowTcpForwarding to yes in its sshd_config")
	}
	if !h.Seen.Facts.Networks {
		return
	}
	first, last := hypervisor.FirstOutgoingPort, hypervisor.LastOutgoingPort
	if in.BridgesUnfiltered {
		r.find("login", h.Name, "br_netfilter is turned off, so vclab ssh is refused there",
			"sysctl -w net.bridge.bridge-nf-call-iptables=1, and keep it so in /etc/sysctl.d")
	}
	if in.Ports != [2]int{} && (in.Ports[0] < first || in.Ports[1] > last) {
		r.find("login", h.Name, fmt.Sprintf("it connects from ports %d to %d, some of which a guest may not answer, so vclab ssh will at times hang", in.Ports[0], in.Ports[1]),
			fmt.Sprintf("sysctl -w net.ipv4.ip_local_port_range='%d %d'", first, last))
	}
}

// subnets looks for anything but the site's own network within the uplink's range.
func (r *Report) subnets(e Evidence, h Host) {
	if !h.Seen.Facts.Networks {
		return
	}
	if h.Unlisted != "" {
		r.skip("subnet", h.Name, "its networks could not be listed: "+h.Unlisted, "see whether virsh net-list works there")
	}
	uplink := e.Site.Uplink.Subnet
	own := reconcile.UplinkSwitch(e.Site.Name, uplink)
	for _, s := range h.Subnets {
		if s.Network == own.Name {
			own.Bridge = s.Bridge // it may have had to take a spare name
		}
	}
	for _, c := range h.claims() {
		if c.prefix.Overlaps(uplink) && c.device != own.Bridge {
			r.find("subnet", h.Name, fmt.Sprintf("the uplink, %s, overlaps %s", uplink, c.what), "set uplink.subnet to a range that no host uses")
			return // one network shows as several routes and an address
		}
	}
}

// claim is a range that is in use on a host.
type claim struct {
	prefix       netip.Prefix
	device, what string
}

// claims returns the best described first.
func (h Host) claims() (all []claim) {
	for _, s := range h.Subnets {
		all = append(all, claim{s.Prefix, s.Bridge, fmt.Sprintf("libvirt's network %s, %s", s.Network, s.Prefix)})
	}
	if h.Inside != nil {
		for _, route := range h.Inside.Routes {
			// A VPN splits the default route into halves, which claim no more than it does.
			if route.Prefix.Bits() >= 8 {
				all = append(all, claim{route.Prefix, route.Device, strings.TrimSuffix(fmt.Sprintf("the route to %s on %s", route.Prefix, route.Device), " on ")})
			}
		}
	}
	addresses := slices.Clone(h.Addresses)
	if a, err := netip.ParseAddr(h.MigrationAddress); err == nil {
		addresses = append(addresses, a)
	}
	for _, a := range addresses {
		if !slices.ContainsFunc(h.Subnets, func(s hypervisor.Subnet) bool { return reconcile.Gateway(s.Prefix) == a }) {
			all = append(all, claim{netip.PrefixFrom(a, a.BitLen()), "", "the host's address " + a.String()})
		}
	}
	return all
}

func (r *Report) labs(holds []reconcile.Hold) {
	told := map[string]bool{}
	for _, h := range holds {
		if h.Queued || told[h.Target.Lab] || h.Target.Lab != "" && len(h.Refusal) == 0 {
			continue
		}
		if h.Target.Lab == "" {
			if h.Remedy != "" { // a silent host has none, and is a finding already
				r.find("site", cmp.Or(h.Host, "all labs"), h.Reason, h.Remedy)
			}
			continue
		}
		told[h.Target.Lab] = true
		problem := "a seat " + h.Reason
		for _, o := range h.Refusal {
			problem += fmt.Sprintf("\n%s  %s: %s", o.Host, o.Rule, o.Reason)
		}
		r.find("fit", h.Target.Lab, problem, cmp.Or(h.Remedy, "see vclab plan"))
	}
}
