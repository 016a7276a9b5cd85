package control_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// equipped is a lab of one UEFI machine with further keys.
func equipped(keys string) string {
	return class("a", "1GiB", "1") + "firmware = \"uefi\"\n" + keys + "\n"
}

const twoDisks = `data_disks = { work = "1GiB", scratch = "2GiB" }`

func (w *world) modernise() {
	for _, h := range w.hosts {
		h.SetFacts(func(f *inventory.Facts) { f.ModernTypes = []string{"pc-q35-7.2"} })
	}
}

// extras are the volumes of the machine's work disk and its UEFI variables.
func (p placed) extras() []string {
	i := slices.IndexFunc(p.Machine.Data, func(o hypervisor.Overlay) bool { return strings.HasSuffix(o.Volume, ".work.qcow2") })
	return []string{p.Machine.Data[i].Volume, p.Machine.NVRAM}
}

func (w *world) writeThesis() {
	d := w.domain("a/1")
	for _, volume := range d.extras() {
		d.host.Write(volume, []byte("thesis"))
	}
}

func (w *world) expectThesis() {
	w.Helper()
	d := w.domain("a/1")
	for _, volume := range d.extras() {
		if v, _ := d.host.Volume(volume); string(v.Data) != "thesis" {
			w.Fatalf("%s on %s holds %q", volume, d.on, v.Data)
		}
	}
}

func (w *world) equip(power inventory.Power) {
	w.modernise()
	w.labs(equipped(twoDisks))
	w.settle()
	w.scribble()
	w.writeThesis()
	w.bringTo(power)
}

func (w *world) restart() {
	w.bringTo(inventory.Off)
	w.ask(reconcile.WishStart, "a")
	w.settle()
}

func TestDataDisksAndVariablesMoveThroughCrashes(t *testing.T) {
	for _, power := range powers {
		t.Run(string(power), func(t *testing.T) {
			t.Parallel()
			for moment, crashed := 1, true; crashed; moment += *stride {
				inWorld(t, 2, func(w *world) {
					w.equip(power)
					w.move("a/1", "h2")
					_, crashed = w.applyCrashing(moment)
					w.settle()
					w.expectOn("a", "h2", 1, power)
					w.expectThesis()
					w.idle()
					w.checkNoStrays()
				})
			}
		})
	}
}

func TestDataDiskOffTheListIsKeptMovedAndGivenBack(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.equip(inventory.Running)
		w.labs(equipped(`data_disks = { scratch = "3GiB" }`))
		w.apply()
		w.restart()
		d := w.domain("a/1")
		if v, _ := d.host.Volume(d.Machine.Data[0].Volume); d.Machine.Data[1].Volume != "" || v.Capacity != 3*inventory.GiB {
			w.Fatalf("it has %+v, the first of %s", d.Machine.Data, v.Capacity)
		}
		w.move("a/1", "h2")
		w.settle()
		w.labs(equipped(twoDisks))
		w.apply()
		w.restart()
		w.expectThesis()
		w.idle()
	})
}

func TestLostDataDiskIsNotMadeAnew(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.equip(inventory.Off)
		d := w.domain("a/1")
		d.host.RemoveVolume(d.extras()[0])
		w.ask(reconcile.WishStart, "a")
		w.held(d.extras()[0])
		if _, made := d.host.Volume(d.extras()[0]); made {
			w.Fatal("a blank disk took its place")
		}
	})
}

func TestOnlyPurgeTakesADataDisk(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.equip(inventory.Running)
		w.labs(strings.Replace(equipped(twoDisks), "seats = 1", "seats = [2]", 1))
		w.settle()
		w.expectThesis()
		w.ask(reconcile.WishPurge, "a/1/main")
		w.settle()
		w.expect("a/1", 0, inventory.Off)
		w.checkNoStrays()
	})
}

func TestDataDiskThatAMoveLeftCanBeRestored(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.equip(inventory.Off)
		w.move("a/1", "h2")
		w.settle()
		d := w.domain("a/1")
		d.host.Write(d.extras()[0], []byte("ruined"))
		left := w.records().Pods[0].Machines[0].Left
		i := slices.IndexFunc(left, func(r reconcile.Remnant) bool { return r.Data == "work" })
		w.wish(reconcile.Intent{Wish: reconcile.WishRestoreDisk, Target: w.target("a/1/main"), Name: left[i].ID})
		w.settle()
		w.expectThesis()
		w.expectOn("a", "h2", 1, inventory.Off)
		w.checkNoStrays()
	})
}

func TestRecoverFindsDataDisksAndDevices(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.equip(inventory.Running)
		w.move("a/1", "h2")
		w.settle()
		w.must(os.RemoveAll(w.stateDir()))
		w.mustRecover()
		w.settle()
		w.restart()
		w.expectThesis()
		w.checkNoStrays()
	})
}

func TestSecureBootGetsVariablesOfItsOwn(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.equip(inventory.Running)
		w.labs(equipped(twoDisks + "\nsecure_boot = true"))
		w.apply()
		w.restart()
		d := w.domain("a/1")
		if v, _ := d.host.Volume(d.Machine.NVRAM); !d.Machine.SecureBoot || len(v.Data) > 0 {
			w.Fatalf("%+v boots with the variables %q", d.Machine.Devices, v.Data)
		}
		w.move("a/1", "h2")
		w.settle()
		w.labs(equipped(twoDisks))
		w.apply()
		w.restart()
		w.expectThesis()
		w.checkNoStrays()
	})
}

func TestDeadHostsTPMIsKeptAndItsSeatLentAPod(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.modernise()
		w.labs(equipped("tpm = true"))
		w.settle()
		w.hosts["h1"].SetSilent(true)
		w.wish(reconcile.Intent{Wish: reconcile.WishDead, Host: "h1"})
		w.settle()
		if m := w.status()[0]; !m.Loan || m.Host != "h2" {
			w.Fatalf("%+v", m)
		}
	})
}

func TestPodGoesOnlyWhereItsDevicesCanBeHad(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.modernise()
		w.hosts["h1"].SetFacts(func(f *inventory.Facts) { f.Lacks = []inventory.Ability{inventory.EmulateTPM} })
		w.labs(equipped("tpm = true"))
		w.settle()
		if d := w.domain("a/1"); d.on != "h2" || !d.Machine.TPM || d.Machine.MachineType != "pc-q35-7.2" {
			w.Fatalf("on %s it is %+v", d.on, d.Machine)
		}
		w.move("a/1", "h1")
		w.held("it cannot emulate a TPM")
		w.withdraw(reconcile.WishMove)
		w.bringTo(inventory.Off)
		w.move("a/1", "h1")
		w.held("only with its memory")
	})
}
