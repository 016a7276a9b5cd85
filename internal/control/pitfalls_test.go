package control_test

import (
	"strings"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

func TestStudentWhoReturnsGetsTheSamePod(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.scribble()
		before, password := w.domain("a/2"), w.records().Pods[1].Password
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.expect("a/2", 1, inventory.Saved)
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.expectOn("a/2", before.on, 1, inventory.Running)
		if after := w.domain("a/2"); after.UUID != before.UUID || after.serial() != before.serial() || w.records().Pods[1].Password != password {
			w.Fatalf("it was %+v, and is %+v", before, after)
		}
	})
}

func TestProcessorAndMachineTypeAreThoseThatAllHostsShareAndOutlastAnUpgrade(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		upgrade := func(f *inventory.Facts) {
			f.CPUModels, f.MachineTypes = []string{"Haswell-noTSX", "Nehalem"}, []string{"pc-i440fx-9.0", "pc-i440fx-7.2"}
		}
		expectOld := func() {
			w.Helper()
			if m := w.domain("a/1").Machine; m.CPUModel != "Nehalem" || m.MachineType != "pc-i440fx-7.2" {
				w.Fatalf("it has a %s in a %s", m.CPUModel, m.MachineType)
			}
		}
		w.hosts["h1"].SetFacts(upgrade)
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.scribble()
		w.expectOn("a", "h1", 1, inventory.Running)
		expectOld()
		w.bringTo(inventory.Saved)
		w.hosts["h2"].SetFacts(upgrade)
		w.ask(reconcile.WishStart, "a")
		w.settle()
		w.expectOn("a", "h1", 1, inventory.Running)
		expectOld()
	})
}

func TestPoolIsChargedForWholeDisksSavedMemoryAndItsReserve(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		// Of the pool's 1024 GiB, 20 may be promised. Four disks would fit, but not with their memory.
		w.header = strings.Replace(w.header, "memory = 0", `memory = 0, disk = "1004GiB"`, 1)
		w.labs(class("a", "2GiB", "4") + "disk = \"4GiB\"\n")
		w.held("a/4")
		w.expect("a", 3, inventory.Running)
	})
}

func TestFirstBootSetUpIsRepeatedOnlyAfterAReset(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		want := `"instance-id":"` + w.records().Pods[0].Machines[0].Instance + `"`
		same := func() bool {
			d := w.domain("b/1")
			seed, _ := d.host.Volume(d.Machine.Seed)
			return strings.Contains(string(seed.Data), want)
		}
		w.bringTo(inventory.Off)
		w.labs(class("b", "2GiB", "1") + "renamed_from = \"a\"\n")
		w.settle()
		w.move("b/1", "h2")
		if w.settle(); !same() || w.domain("b/1").on != "h2" {
			w.Fatal("with another name, size and host, it is a new instance")
		}
		if w.reset("b/1"); same() {
			w.Fatal("after a reset it is the same instance")
		}
	})
}

func TestPodStartsWholeOrNotAtAll(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "3GiB", "2") + bookable + "[labs.a.machines.x]\n[labs.a.machines.y]\nmemory = \"2GiB\"\n")
		w.settle()
		w.askFor(reconcile.WishStart, "a", time.Hour)
		w.held("a/2")
		w.expect("a/1", 2, inventory.Running)
		w.expect("a/2", 2, inventory.Saved)
	})
}

func TestClassIsSpreadUnlessItsLabSaysOtherwise(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.labs(class("a", "512MiB", "6"))
		w.settle()
		w.expectTally("a", 2, 2, 2)
	})
}
