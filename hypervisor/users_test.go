package hypervisor_test

import (
	"slices"
	"testing"

	"vclab/hypervisor"
	"vclab/internal/control"
)

func wantUsers(t *testing.T, h control.Host, volume string, want ...string) {
	t.Helper()
	users, err := h.Users(t.Context(), []string{volume, "unused"})
	must(t, err)
	if len(users["unused"]) > 0 || slices.ContainsFunc(want, func(user string) bool { return !slices.Contains(users[volume], user) }) {
		t.Errorf("got %v, but %s is used by %v", users, volume, want)
	}
}

func TestUsersAreFoundInOtherPoolsAndInSavedMemory(t *testing.T) {
	bed, h := realHost(t)
	stageGuest(t, h, bed.Guest())
	m := tiny("saved")
	inPool(bed, "mkdir ../theirs && qemu-img create -q -f qcow2 -F qcow2 -b $PWD/"+m.Disk.Base+" ../theirs/overlay")
	bed.Virsh(1, "pool-create-as", "theirs", "dir", "--target", "/var/lib/libvirt/theirs")
	create(t, h, m)
	start(t, h, m, hypervisor.Probe{}).Close()
	must(t, h.Save(t.Context(), m.UUID))
	without := m
	without.Initrd = ""
	must(t, h.Define(t.Context(), without))
	wantUsers(t, h, m.Disk.Base, "overlay", m.Disk.Volume, m.Domain)
	wantUsers(t, h, m.Initrd, m.Domain)
}
