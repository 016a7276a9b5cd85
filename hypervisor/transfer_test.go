package hypervisor_test

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/inventory"
)

func readAll(t *testing.T, h control.Host, name string) []byte {
	t.Helper()
	r, length, err := h.Read(t.Context(), name)
	must(t, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	must(t, err)
	if inventory.Bytes(len(data)) != length {
		t.Fatalf("read %d of the %d bytes of %s", len(data), length, name)
	}
	return data
}

func putDisk(t *testing.T, h control.Host, o hypervisor.Overlay, data []byte) error {
	return h.PutDisk(t.Context(), o, bytes.NewReader(data), inventory.Bytes(len(data)))
}

func (s subject) verify(t *testing.T) {
	f := content("verified", []byte("the right content"))
	must(t, s.Stage(t.Context(), f, nil))
	must(t, s.Verify(t.Context(), f))
	for _, other := range []string{"the wrong content", "short"} {
		wantIs(t, "Verify of "+other, s.Verify(t.Context(), content(f.Volume, []byte(other))), hypervisor.ErrDiffers)
	}
	must(t, s.DeleteVolume(t.Context(), f.Mark))
	must(t, s.DeleteVolume(t.Context(), f.Volume))
	wantError(t, "Verify of nothing", s.Verify(t.Context(), f), f.Volume)
}

func (s subject) transfer(t *testing.T) {
	original, copied := tiny("original").Disk, tiny("copied").Disk
	_, _, err := s.Read(t.Context(), original.Volume)
	wantError(t, "Read of nothing", err, original.Volume)
	must(t, s.CreateDisk(t.Context(), original))
	data := readAll(t, s, original.Volume)
	must(t, putDisk(t, s, copied, data))
	wantError(t, "a second PutDisk", putDisk(t, s, copied, data), copied.Volume)
	must(t, s.CreateDisk(t.Context(), copied)) // it adopts only a sound overlay
	copied.Size *= 2
	must(t, s.GrowDisk(t.Context(), copied))
	if v, _ := volume(t, s, copied.Volume); v.Capacity != copied.Size {
		t.Errorf("after growing: %+v", v)
	}
	must(t, s.DeleteVolume(t.Context(), original.Volume))
	must(t, s.DeleteVolume(t.Context(), copied.Volume))
}

func (s subject) release(t *testing.T) {
	m := tiny("released")
	_, err := s.Release(t.Context(), m.UUID)
	wantIs(t, "Release of nothing", err, hypervisor.ErrNoDomain)
	want := func(power inventory.Power) {
		t.Helper()
		run, err := s.Release(t.Context(), m.UUID)
		must(t, err)
		if d := domain(t, s, m.Domain); d.Power != power || d.Run != run {
			t.Errorf("Release gave run %d and left %+v, want it %v", run, d, power)
		}
	}
	create(t, s, m)
	want(inventory.Off)
	b, err := s.Start(t.Context(), m.UUID, readyText)
	must(t, err)
	b.Close()
	want(inventory.Running)
	must(t, s.Save(t.Context(), m.UUID))
	want(inventory.Saved)
	must(t, s.Undefine(t.Context(), m.UUID))
	must(t, s.DeleteVolume(t.Context(), m.Disk.Volume))
}

func TestDiskFiles(t *testing.T) {
	t.Parallel()
	bed, h := realHost(t)
	pool := filepath.Join(bed.Dir, "h1/lib/images")
	shell := func(script string) string { return bed.Do("exec", "1", "sh", "-ec", "cd "+pool+"; "+script) }
	shell(`qemu-img create -qf qcow2 here 64M; cp here there; qemu-img create -qf qcow2 -b there -F qcow2 work
		qemu-io -c 'write -P 7 0 1M' -c 'write -P 0 1M 32M' work
		qemu-img create -qf qcow2 -b there -F qcow2 -o data_file=data split`)
	bed.Virsh(1, "pool-refresh", "default")
	o := hypervisor.Overlay{Volume: "new", Size: 64 * inventory.MiB, Base: "here", BaseFormat: "qcow2"}
	work := readAll(t, h, "work")

	t.Run("OnlyAWholeOverlayIsTaken", func(t *testing.T) {
		wantError(t, "text", putDisk(t, h, o, bytes.Repeat([]byte("text"), 1<<16)), "not a qcow2 overlay")
		wantError(t, "a base", putDisk(t, h, o, readAll(t, h, "here")), "not a qcow2 overlay")
		wantError(t, "a data file", putDisk(t, h, o, readAll(t, h, "split")), "another file")
		wantError(t, "a short file", h.PutDisk(t.Context(), o, bytes.NewReader(work[:1<<20]), 2<<20), "bytes long")
		if _, left := volume(t, h, o.Volume); left {
			t.Error("a volume was left")
		}
	})

	t.Run("CopyIsThinAndOnThisHostsBase", func(t *testing.T) {
		must(t, putDisk(t, h, o, work))
		info := shell("qemu-img compare work new; qemu-img check new; qemu-img info new")
		if !strings.Contains(info, "backing file: /var/lib/libvirt/images/here\nbacking file format: qcow2") {
			t.Error(info)
		}
		if v, _ := volume(t, h, o.Volume); v.Capacity != o.Size || v.Allocation > 8*inventory.MiB {
			t.Errorf("the copy is %+v", v)
		}
	})

	t.Run("ReaderMayDawdleOrLeave", func(t *testing.T) {
		const deadline = 500 * time.Millisecond
		r, _, err := open(t, bed.URI(1), deadline).Read(t.Context(), "work")
		must(t, err)
		time.Sleep(2 * deadline)
		_, err = io.CopyN(io.Discard, r, 16<<20)
		must(t, err)
		must(t, r.Close())
	})

	t.Run("ReaderFailsWithItsHost", func(t *testing.T) {
		r, _, err := h.Read(t.Context(), "work")
		must(t, err)
		defer r.Close()
		bed.Do("kill", "1")
		_, err = io.Copy(io.Discard, r)
		wantIs(t, "reading", err, hypervisor.ErrSilent)
	})
}
