package control_test

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"vclab/internal/control"
	"vclab/internal/image"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (w *world) atDesk(do func(*control.Desk)) {
	w.with(func(c *control.Controller) {
		d := c.OpenDesk(w.Context(), w.stateDir(), "test", "teacher")
		defer d.Close()
		do(d)
	})
}

func TestVisitedPodIsPutBackAsItWasFound(t *testing.T) {
	for _, power := range powers {
		for _, paused := range []bool{false, true} {
			inWorld(t, 1, func(w *world) {
				w.bringUp(power)
				if paused {
					w.ask(reconcile.WishPause, "a")
				}
				w.atDesk(func(d *control.Desk) {
					loan, err := d.Visit(w.Context(), w.target("a/1"), time.Minute)
					w.must(err)
					w.expect("a", 2, inventory.Running)
					w.must(loan.Return())
				})
				w.expectOn("a", "h1", 2, power)
				w.idle()
			})
		}
	}
}

func TestClassIsVisitedInWavesWithinCapacity(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "2GiB", "9") + "start = \"on-request\"\n" + class("b", "2GiB", "1"))
		for range 3 {
			w.settle()
		}
		w.expect("a", 9, inventory.Saved)
		w.atDesk(func(d *control.Desk) {
			var wg sync.WaitGroup
			for seat := range 9 {
				wg.Go(func() {
					loan, err := d.Visit(w.Context(), w.target(fmt.Sprint("a/", seat+1)), time.Minute)
					if n := w.running(""); err != nil || n > 4 {
						w.Errorf("seat %d: %v, with %d running", seat+1, err, n)
						return
					}
					time.Sleep(10 * time.Second)
					if err := loan.Return(); err != nil {
						w.Error(err)
					}
				})
			}
			wg.Wait()
		})
		w.expect("a", 9, inventory.Saved)
		w.expect("b", 1, inventory.Running)
		w.idle()
	})
}

func TestVisitThatCannotBeMadeSaysWhy(t *testing.T) {
	for why, hinder := range map[string]func(*world){
		"no room": func(w *world) {
			w.hosts["h1"].AddDomain(inventory.Domain{Name: "hog", UUID: "hog", Power: inventory.Running, Memory: hostMemory})
		},
		"did not answer": func(w *world) { w.hosts["h1"].SetSilent(true) },
	} {
		inWorld(t, 1, func(w *world) {
			w.bringUp(inventory.Saved)
			hinder(w)
			w.atDesk(func(d *control.Desk) {
				if _, err := d.Visit(w.Context(), w.target("a/1"), time.Minute); err == nil || !strings.Contains(err.Error(), why) {
					w.Fatalf("the error is %v, without %q", err, why)
				}
			})
			w.expect("a", 2, inventory.Saved)
		})
	}
}

func TestVisitToASeatWithNoPodNamesTheSilentHost(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.hosts["h1"].SetSilent(true)
		w.atDesk(func(d *control.Desk) {
			if _, err := d.Visit(w.Context(), w.target("a/1"), time.Minute); err == nil || !strings.Contains(err.Error(), "host h1") {
				w.Fatalf("the error is %v", err)
			}
		})
	})
}

func TestVisitWhoseVerbWasKilledLapses(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Saved)
		w.atDesk(func(d *control.Desk) {
			_, err := d.Visit(w.Context(), w.target("a/1"), time.Minute)
			w.must(err)
		})
		w.idle()
		time.Sleep(3 * time.Minute)
		w.settle()
		w.expectOn("a", "h1", 2, inventory.Saved)
	})
}

func TestEachVisitToADisposablePodFindsAFreshDisk(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + "start = \"on-request\"\ndisposable = true\n")
		w.atDesk(func(d *control.Desk) {
			for range 15 {
				loan, err := d.Visit(w.Context(), w.target("a/1"), time.Minute)
				w.must(err)
				w.expectData("a", blank)
				w.scribble()
				w.must(loan.Return())
			}
		})
		w.expect("a", 1, inventory.Off)
		w.checkNoStrays()
	})
}

func TestStillHasNoBaseAndGoesWithItsLoan(t *testing.T) {
	for _, power := range powers {
		inWorld(t, 1, func(w *world) {
			w.equip(power)
			w.atDesk(func(d *control.Desk) {
				loan, err := d.Still(w.Context(), w.target("a/1"))
				w.must(err)
				m, held := loan.Pod.Machines[0], w.domain("a/1")
				own := m.Still.Disks[0]
				if v, _ := held.host.Volume(own.Disk); v.Base != "" || string(v.Data) != m.UUID || held.holds(m.NVRAMOf(own)) != "thesis" || len(m.Still.Disks) != 3 {
					w.Fatalf("its still is %+v, in %+v", m.Still, held.host.Volumes())
				}
				w.must(loan.Return())
			})
			w.expectOn("a", "h1", 1, power)
			w.idle()
			w.checkNoStrays()
		})
	}
}

// parcel is an archive of one disk with some content.
func (w *world) parcel(content string) *reconcile.Parcel {
	w.write("archive.qcow2", content)
	file := image.File{Path: filepath.Join(w.dir, "archive.qcow2"), Size: inventory.Bytes(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
	return &reconcile.Parcel{Disks: []reconcile.ParcelDisk{{Remnant: reconcile.Remnant{Size: inventory.GiB, Instance: "another-1", Image: image.Image{Name: "tiny"}}, File: file}}}
}

func TestImportReplacesADiskThroughCrashes(t *testing.T) {
	throughCrashes(t, 2, func(w *world, power inventory.Power) {
		w.bringUp(power)
		w.wish(reconcile.Intent{Wish: reconcile.WishImport, Target: w.target("a/1/x"), Parcel: w.parcel("archived")})
	}, func(w *world, _ inventory.Power) {
		w.move("a/1", "h2")
		w.settle()
		if x := w.domain("a/1/x"); x.data() != "archived" || x.Machine.Disk.Base != "" || x.Machine.Disk.Size != inventory.GiB {
			w.Fatalf("it has %+v, which holds %q", x.Machine.Disk, x.data())
		}
		w.swap(reconcile.WishUndo, "a/1", "")
		w.settle()
		w.expectData("a", scribbled)
	})
}

func TestImportIntoANewSeatBootsOnlyTheArchive(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.wish(reconcile.Intent{Wish: reconcile.WishImport, Target: w.target("a/1/main"), Parcel: w.parcel("archived")})
		w.settle()
		m := w.records().Pods[0].Machines[0]
		if d := w.domain("a/1"); d.data() != "archived" || d.ColdBoots != 1 || len(m.Left) > 0 || !strings.HasPrefix(m.Instance, m.ID) {
			w.Fatalf("it holds %q after %d boots: %+v", d.data(), d.ColdBoots, m)
		}
		w.checkNoStrays()
	})
}

func TestDamagedArchiveDisturbsNoGuest(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.bringUp(inventory.Running)
		w.wish(reconcile.Intent{Wish: reconcile.WishImport, Target: w.target("a/1/x"), Parcel: w.parcel("archived")})
		w.write("archive.qcow2", "archivex")
		w.held("checksum")
		w.expectOn("a", "h1", 2, inventory.Running)
	})
}
