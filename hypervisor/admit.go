package hypervisor

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"libvirt.org/go/libvirtxml"
)

const (
	// GuestSSHPort is the one port of a guest that its host can connect to.
	GuestSSHPort = 22
	// FirstOutgoingPort and LastOutgoingPort bound those that Linux connects from, by default.
	FirstOutgoingPort = 32768
	LastOutgoingPort  = 60999
)

// sshRules let a guest's sshd answer the gateway. ebtables cannot tell an answer from a call,
// so iptables drops the calls. That takes br_netfilter, which the kernel loads for it.
func sshRules(nic NIC) []libvirtxml.NWFilterEntry {
	answers := packet{
		frame: macs{SrcMACAddr: literal(nic.MAC), DstMACAddr: literal(nic.Network.MAC)}, from: nic.Address, to: only(nic.Network.Gateway),
		protocol: "tcp", port: FirstOutgoingPort, until: LastOutgoingPort,
	}.rule(accept)
	answers.IP.SrcPortStart, answers.Priority = literal(strconv.Itoa(GuestSSHPort)), 1
	calls := &libvirtxml.NWFilterRuleTCP{}
	calls.DstIPAddr, calls.SrcPortStart, calls.State = answers.IP.DstIPAddr, answers.IP.SrcPortStart, field{Str: "NEW,INVALID"}
	return []libvirtxml.NWFilterEntry{{Rule: &answers}, {Rule: &rule{Action: drop, Direction: fromGuest, Priority: 1, TCP: calls}}}
}

// AdmitSSH lets the host log in to the guest behind an uplink card, until the next Connect.
// No card has these rules from the first: they would slow every start by a sixth.
func (h *Host) AdmitSSH(ctx context.Context, nic NIC) error {
	// The login may print things of its own.
	out, err := h.Run(ctx, `echo "filtering=$(cat /proc/sys/net/bridge/bridge-nf-call-iptables 2>/dev/null)"`)
	if err != nil {
		return err
	}
	if strings.Contains(out, "filtering=0") {
		return errors.New("br_netfilter is turned off there, so a guest that could answer the host could also call it: sysctl -w net.bridge.bridge-nf-call-iptables=1")
	}
	return h.work(ctx, func(c *conn) error {
		ref, err := c.findFilter(nic.Filter)
		if err != nil {
			return err
		}
		text, err := c.NwfilterGetXMLDesc(ref, 0)
		if err != nil {
			return err
		}
		var def libvirtxml.NWFilter
		err = def.Unmarshal(text)
		if err != nil || slices.ContainsFunc(def.Entries, func(e libvirtxml.NWFilterEntry) bool { return e.Rule != nil && e.Rule.TCP != nil }) {
			return err
		}
		def.Entries = append(sshRules(nic), def.Entries...)
		if text, err = def.Marshal(); err == nil {
			_, err = c.NwfilterDefineXML(text)
		}
		return err
	})
}
