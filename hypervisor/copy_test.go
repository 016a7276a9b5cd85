package hypervisor_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

func noProgress(_, _ inventory.Bytes) {}

func (s subject) copies(t *testing.T) {
	ctx, m := t.Context(), tiny("copied")
	flat, thin := hypervisor.Overlay{Volume: "flat", Size: m.Disk.Size}, tiny("thin").Disk
	must(t, s.EndMirrors(ctx, m.UUID))
	_, err := s.Version(ctx, m.Disk.Volume)
	wantIs(t, "Version of nothing", err, hypervisor.ErrNoVolume)
	create(t, s, m)
	wantUsers(t, s, m.Disk.Base, m.Disk.Volume, m.Domain)
	before, err := s.Version(ctx, m.Disk.Volume)
	must(t, err)
	must(t, s.Flatten(ctx, m.Disk.Volume, flat))
	wantError(t, "a second Flatten", s.Flatten(ctx, m.Disk.Volume, flat), flat.Volume)
	must(t, s.CreateDisk(ctx, flat)) // it adopts only a disk with no base
	if after, err := s.Version(ctx, m.Disk.Volume); err != nil || after != before {
		t.Errorf("reading it changed its version from %s to %s: %v", before, after, err)
	}
	if s.offers.Can(inventory.MigrateDisks) {
		start(t, s, m, hypervisor.Probe{}).Close()
		if flushed, err := s.Flush(ctx, m.UUID); flushed || err != nil {
			t.Errorf("Flush without an agent gave %t, %v", flushed, err)
		}
		versions, err := s.Mirror(ctx, []hypervisor.Mirror{{UUID: m.UUID, From: m.Disk.Volume, To: thin}}, noProgress)
		must(t, err)
		if now, err := s.Version(ctx, m.Disk.Volume); err != nil || now != versions[0] {
			t.Errorf("it was copied at version %s, and is now at %s: %v", versions[0], now, err)
		}
		must(t, s.CreateDisk(ctx, thin))
		s.pause(m.Domain)
		must(t, s.EndMirrors(ctx, m.UUID))
		if d := domain(t, s, m.Domain); d.Power != inventory.Running {
			t.Errorf("it is left %+v", d)
		}
	}
	must(t, s.Undefine(ctx, m.UUID))
	for _, o := range []hypervisor.Overlay{m.Disk, flat, thin} {
		must(t, s.DeleteVolume(ctx, o.Volume))
	}
}

// mirrors needs a running guest with an agent.
func mirrors(t *testing.T, h *hypervisor.Host, m hypervisor.Machine, inGuest, inPool func(string) string) {
	ctx := t.Context()
	before, err := h.Version(ctx, m.Disk.Volume)
	must(t, err)
	// While the device is open, what is written to it stays in the guest's cache.
	inGuest("sleep 600 </dev/vda & sleep 0.3; echo unwritten >/dev/vda")
	if flushed, err := h.Flush(ctx, m.UUID); !flushed || err != nil {
		t.Fatalf("Flush gave %t, %v", flushed, err)
	}
	if after, err := h.Version(ctx, m.Disk.Volume); err != nil || after == before {
		t.Errorf("a write left its version at %s: %v", after, err)
	}

	// The first copy is cut short, as if vclab had died.
	broken, cancel := context.WithCancel(ctx)
	_, err = h.Mirror(broken, []hypervisor.Mirror{{UUID: m.UUID, From: m.Disk.Volume, To: tiny("broken").Disk}}, func(_, _ inventory.Bytes) {
		cancel()
		<-within(t, 200*time.Millisecond).Done()
	})
	wantIs(t, "a Mirror that was cut short", err, context.Canceled)
	must(t, h.EndMirrors(ctx, m.UUID))

	for to, based := range map[hypervisor.Overlay]bool{tiny("thin").Disk: true, {Volume: "flat", Size: m.Disk.Size}: false} {
		_, err := h.Mirror(ctx, []hypervisor.Mirror{{UUID: m.UUID, From: m.Disk.Volume, To: to}}, noProgress)
		must(t, err)
		got := inPool("f=" + to.Volume + "; qemu-img check -q $f && qemu-img info $f && qemu-img dd bs=512 count=1 if=$f of=head && head -1 head")
		if !strings.HasSuffix(got, "unwritten") || strings.Contains(got, "backing file") != based {
			t.Errorf("%s is:\n%s", to.Volume, got)
		}
	}
}
