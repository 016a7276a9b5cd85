package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// This file holds what the tests of moves have in common.

// setRoutedHost describes a host that pods can move to and from.
func (s *site) setRoutedHost(i int, lines ...string) {
	s.t.Helper()
	s.setHost(i, append(lines, fmt.Sprintf(`migration_address = "10.77.0.%d"`, i), "cpu_overcommit = 10")...)
}

// fillFirstHost starts every lab on h1, and then opens h2. Both get the lines.
func (s *site) fillFirstHost(lines ...string) {
	s.t.Helper()
	s.setRoutedHost(1, lines...)
	s.setRoutedHost(2, append(slices.Clip(lines), "draining = true")...)
	s.vclab("apply")
	s.setRoutedHost(2, lines...)
	s.vclab("apply")
}

func hostName(i int) string { return fmt.Sprint("h", i) }

// other is the other one of two hosts.
func other(i int) int { return 3 - i }

// wantAllOn requires that no other host has a machine.
func (s *site) wantAllOn(i int) {
	s.t.Helper()
	for _, d := range s.machines() {
		if d.Host != i {
			s.t.Fatalf("%s is on h%d, want h%d", d.Target(), d.Host, i)
		}
	}
}

func (s *site) bootID(d domain) string {
	s.t.Helper()
	return s.sh(d, "cat /proc/sys/kernel/random/boot_id")
}

// diskNote is what is left of a scribble on a domain's disk, which may have outlived the domain.
// It fails if the disk's base is missing.
func (s *site) diskNote(d domain) string {
	s.t.Helper()
	return s.onHost(d.Host, "qemu-img dd -U bs=512 count=1 of=/run/sector if="+d.Disks[0].File+"; head -n1 /run/sector | tr -d '\\0'")
}

// qemus lists the domains for which a host has a QEMU, whether or not its daemon knows of it.
func (s *site) qemus(i int) []string {
	s.t.Helper()
	var names []string
	for _, match := range guestName.FindAllStringSubmatch(s.onHost(i, "pgrep -a qemu-system || :"), -1) {
		names = append(names, match[1])
	}
	return slices.Sorted(slices.Values(names))
}

// wantSettled requires that every domain would outlast a reboot without starting by itself,
// and that no QEMU runs but theirs.
func (s *site) wantSettled() {
	s.t.Helper()
	for _, i := range s.hosts {
		equal(s.t, hostName(i)+"'s transient or autostarting domains", s.virsh(i, "list --transient --name; list --all --autostart --name"), "")
		equal(s.t, hostName(i)+"'s QEMUs", s.qemus(i), slices.Sorted(strings.FieldsSeq(s.virsh(i, "list", "--name"))))
	}
}

// trashID returns the id of the disk that a domain has left behind.
func (s *site) trashID(d domain) string {
	s.t.Helper()
	p := s.vclab("trash", "list", "--json")
	for _, entry := range decode[struct{ Trash []struct{ ID, Volume string } }](p).Trash {
		if entry.Volume == d.Disk() {
			return entry.ID
		}
	}
	s.t.Fatalf("%s is not in the trash: %s", d.Disk(), p)
	return ""
}
