package hypervisor_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"vclab/hypervisor"
	"vclab/internal/testbed"
	"vclab/inventory"
)

func inPool(bed *testbed.Bed, command string) string {
	return bed.Do("exec", "1", "sh", "-c", "cd /var/lib/libvirt/images && "+command)
}

func TestPool(t *testing.T) {
	bed, h := realHost(t)
	ctx := t.Context()

	t.Run("CopyIsThinExactAndPrivate", func(t *testing.T) {
		data := make([]byte, 41<<20+7)
		copy(data[9<<20:], "middle")
		copy(data[len(data)-3:], "end")
		f := content("holes", data)
		must(t, h.Stage(ctx, f, nil))
		if v, _ := volume(t, h, f.Volume); v.Allocation > 8*inventory.MiB {
			t.Errorf("got %+v", v)
		}
		// A leftover's holes are not known to be empty.
		before := inPool(bed, "rm holes.ok; echo junk | dd of=holes conv=notrunc status=none; stat -c '%i %a' holes")
		must(t, h.Stage(ctx, f, nil))
		if got := inPool(bed, "test -e holes.ok && stat -c '%i %a' holes && sha256sum <holes"); got != before+"\n"+f.SHA256+"  -" || !strings.HasSuffix(before, " 600") {
			t.Errorf("got %q, want the file %q with digest %s", got, before, f.SHA256)
		}
	})

	t.Run("KernelCanBeReadWhoeverOwnsIt", func(t *testing.T) {
		f := content("kernel", []byte("kernel"))
		f.Public = true
		must(t, h.Stage(ctx, f, nil))
		if got := inPool(bed, "stat -c %a kernel"); got != "644" {
			t.Errorf("its mode is %s", got)
		}
	})

	t.Run("FileThatLibvirtHasNotSeenIsKept", func(t *testing.T) {
		inPool(bed, "echo precious >unseen")
		err := h.CreateDisk(ctx, hypervisor.Overlay{Volume: "unseen", Size: inventory.GiB, Base: "holes", BaseFormat: "raw"})
		wantError(t, "CreateDisk", err, "not an overlay")
		if got := inPool(bed, "cat unseen"); got != "precious" {
			t.Errorf("it now holds %q", got)
		}
	})

	t.Run("RefreshingBreaksNoCreation", func(t *testing.T) {
		var g errgroup.Group
		for i := range 24 {
			name := fmt.Sprint("disk", i)
			g.Go(func() error {
				return h.CreateDisk(ctx, hypervisor.Overlay{Volume: name, Size: inventory.GiB, Base: "holes", BaseFormat: "raw"})
			})
			g.Go(func() error { return h.PutSeed(ctx, name+".seed", bytes.Repeat([]byte("s"), 1000)) })
			g.Go(func() error { _, err := h.Observe(ctx, hypervisor.Query{Facts: true}); return err })
		}
		must(t, g.Wait())
		if got := inPool(bed, "ls disk* | wc -l"); got != "48" {
			t.Errorf("%s files, want 48", got)
		}
	})

	t.Run("MarkerIsListedOnlyIfItsFileIsThere", func(t *testing.T) {
		must(t, h.Mark(ctx, "marker"))
		inPool(bed, "rm marker")
		if slices.Contains(observe(t, h, hypervisor.Query{Marker: "marker"}).Pool.Volumes, inventory.Volume{Name: "marker"}) {
			t.Error("it is listed")
		}
		must(t, h.Mark(ctx, "marker"))
		inPool(bed, "test -e marker")
	})

	t.Run("FullPoolIsAnErrorAndLeavesNoMark", func(t *testing.T) {
		bed.Do("exec", "1", "sh", "-c", "mkdir /run/small && mount -t tmpfs -o size=1m small /run/small")
		bed.Virsh(1, "pool-create-as", "small", "dir", "--target", "/run/small")
		small := hypervisor.New(hypervisor.Config{URI: bed.URI(1), Pool: "small", Deadline: 30 * time.Second})
		defer small.Close()
		f := content("big", bytes.Repeat([]byte("x"), 16<<20))
		wantError(t, "Stage", small.Stage(within(t, 20*time.Second), f, nil), "No space left")
		if _, marked := volume(t, small, f.Mark); marked {
			t.Error("it was marked")
		}
	})

	t.Run("MissingPoolGivesTheFix", func(t *testing.T) {
		bed.Virsh(1, "pool-destroy", "default")
		_, err := h.Observe(ctx, hypervisor.Query{})
		wantError(t, "an inactive pool", err, "virsh pool-start default")
		bed.Virsh(1, "pool-undefine", "default")
		_, err = h.Observe(ctx, hypervisor.Query{})
		wantError(t, "a missing pool", err, "no storage pool", "pool-define-as")
		if pools, err := h.Pools(ctx); err != nil || !slices.Equal(pools, []string{"small"}) {
			t.Errorf("pools: %v, %v", pools, err)
		}
	})
}
