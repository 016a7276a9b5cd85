package control_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (w *world) recover() (found reconcile.Recovery, err error) {
	w.with(func(c *control.Controller) {
		err = c.Recover(w.Context(), func(r reconcile.Recovery, _ control.Faults) error {
			found = r
			return nil
		})
	})
	return found, err
}

// summary is what a ledger says of each machine that a recovery must bring back.
func (w *world) summary() string {
	var b strings.Builder
	for _, p := range w.records().Pods {
		for _, name := range []string{"main", "x", "y"} {
			if m := p.Machine(name); m != nil {
				b.WriteString(p.Stamp("default", m).Record + p.Password + "\n")
			}
		}
	}
	return b.String()
}

func TestRecoverRebuildsALostLedgerAndTakesTheSiteOver(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		const pair = "user_data = '''\n#cloud-config\nusers: [{\"name\":\"é\",\"plain_text_passwd\":\"aaaa-bbbb-cccc\"}]\n'''\n" +
			"[labs.b.networks.lan]\n[labs.b.machines.x]\nnetworks = [\"uplink\", \"lan\"]\n[labs.b.machines.y]\nnetworks = [\"lan\"]\n"
		w.labs(class("a", "1GiB", "3") + class("b", "1GiB", "2") + pair)
		w.settle()
		w.labs(class("a", "1GiB", "2") + class("b", "1GiB", "2") + pair)
		w.settle()
		before, domains, laptop := w.summary(), w.domains(""), filepath.Join(w.dir, "laptop")
		w.must(os.Rename(w.stateDir(), laptop))
		w.held("vclab recover")

		w.hosts["h2"].SetSilent(true)
		if _, err := w.recover(); err == nil || !strings.Contains(err.Error(), "must read every host") || w.summary() != "" {
			w.Fatalf("with a silent host, got %v", err)
		}
		w.hosts["h2"].SetSilent(false)
		if r, err := w.recover(); err != nil || len(r.Machines) != 7 || w.summary() != before {
			w.Fatalf("got %+v, %v; the ledger was\n%s\nand is\n%s", r.Machines, err, before, w.summary())
		}
		w.settle()
		w.idle()
		w.checkNoStrays()
		for i, d := range w.domains("") {
			if was := domains[i]; d.UUID != was.UUID || d.Power != was.Power || d.Run != was.Run || d.serial() != was.serial() {
				w.Errorf("%s was %+v, and is %+v", d.target, was, d)
			}
		}
		w.labs(class("a", "1GiB", "3") + class("b", "1GiB", "2") + pair)
		w.settle()
		w.expect("a/3", 1, inventory.Running)

		w.must(os.RemoveAll(w.stateDir()))
		w.must(os.Rename(laptop, w.stateDir()))
		w.held("another state folder")
		w.idle()
	})
}

func TestRecoverBringsAnOldBackupUpToDate(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "3"))
		w.settle()
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		backup := filepath.Join(w.dir, "backup")
		w.must(os.CopyFS(backup, os.DirFS(w.stateDir())))
		// Since then seat 3 has come back, seat 2 has been purged and made again, and 4 and 5 are new.
		w.labs(class("a", "1GiB", "[1, 3]"))
		w.settle()
		w.ask(reconcile.WishPurge, "a/2/main")
		w.settle()
		w.labs(class("a", "1GiB", "5"))
		w.settle()
		lost := w.domain("a/5")
		lost.host.RemoveDomain(lost.UUID)
		w.labs(class("a", "1GiB", "4"))
		want, _, _ := strings.Cut(w.summary(), `{"id":"`+w.records().Pods[4].ID)

		w.must(os.RemoveAll(w.stateDir()))
		w.must(os.Rename(backup, w.stateDir()))
		r, err := w.recover()
		if err != nil || len(r.Machines) != 3 || len(r.Superseded) != 1 || len(r.Orphans) != 1 || len(r.Fittings) != 1 || w.summary() != want {
			w.Fatalf("got %+v, %v; the ledger was\n%s\nand is\n%s", r, err, want, w.summary())
		}
		w.settle()
		w.expect("a", 4, inventory.Running)
		if _, kept := lost.host.Volume(lost.Machine.Disk.Volume); !kept {
			w.Error("the disk without a domain was destroyed")
		}
		w.labs(class("a", "1GiB", "5"))
		w.held("seems to be its own")
	})
}

func TestRecoverRefusesToChooseBetweenTwoCopies(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.hosts["h2"].AddDomain(w.domain("a/1").Domain.Domain)
		w.must(os.RemoveAll(w.stateDir()))
		if _, err := w.recover(); err == nil || !strings.Contains(err.Error(), "a/1 is on both h1 and h2") {
			w.Fatalf("got %v", err)
		}
	})
}

// backUp copies the state folder, and returns a function that swaps the copy with it.
func (w *world) backUp() (swap func()) {
	copied, aside := filepath.Join(w.dir, "backup"), filepath.Join(w.dir, "aside")
	w.must(os.CopyFS(copied, os.DirFS(w.stateDir())))
	return func() {
		w.must(os.Rename(w.stateDir(), aside))
		w.must(os.Rename(copied, w.stateDir()))
		w.must(os.Rename(aside, copied))
	}
}

func (w *world) mustRecover() {
	w.Helper()
	_, err := w.recover()
	w.must(err)
}

func TestOldBackupDoesNoHarmBeforeOrAfterRecover(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.ask(reconcile.WishPowerOff, "a/1")
		swap := w.backUp()
		time.Sleep(40 * 24 * time.Hour)
		w.ask(reconcile.WishStart, "a/1")
		w.ask(reconcile.WishRestore, "a/2/main")
		w.settle()

		swap()
		w.mustRecover()
		w.settle()
		w.expect("a", 2, inventory.Running)
		// The folder that it was a copy of is locked out.
		swap()
		w.held("another state folder")
	})
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "2"))
		w.settle()
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		swap := w.backUp()
		w.ask(reconcile.WishRestore, "a/2/main")
		w.settle()
		w.ask(reconcile.WishSave, "a/2")
		w.settle()
		swap()
		w.ask(reconcile.WishPurge, "a/2/main")
		w.held("has changed since the state file was written")
		w.expect("a/2", 1, inventory.Saved)
	})
}

func TestRecoveredLabThatCannotBeReadIsLeftAlone(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "3"))
		w.settle()
		w.must(os.RemoveAll(w.stateDir()))
		w.must(os.Remove(filepath.Join(w.dir, "disk.raw")))
		w.mustRecover()
		w.idle()
		w.expect("a", 3, inventory.Running)
	})
}

func TestRecoverFollowsNamesThatWereUsedAgain(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		const x, y = "[labs.a.machines.x]\n", "[labs.a.machines.y]\n"
		w.labs(class("a", "1GiB", "1") + x + y + class("b", "512MiB", "4"))
		w.settle()
		swap := w.backUp()
		renamed := class("c", "512MiB", "4")
		w.labs(class("a", "1GiB", "1") + x + renamed + "renamed_from = \"b\"\n")
		w.settle()
		w.ask(reconcile.WishPurge, "a/1/y")
		w.settle()
		w.labs(class("a", "1GiB", "1") + x + y + renamed + class("b", "512MiB", "4"))
		w.settle()
		want := w.summary()
		swap()
		w.mustRecover()
		if w.settle(); w.summary() != want {
			w.Fatalf("the ledger was\n%s\nand is\n%s", want, w.summary())
		}
	})
}

func TestRecoveredDisposableMachineKeepsThisSessionsWork(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1") + "disposable = true\n" + weekly("a", "Tue 09:00-11:00"))
		w.after(4, "09:30", "a", 1, inventory.Running)
		before := w.domain("a")
		w.must(before.host.Save(w.Context(), before.UUID))
		w.must(os.RemoveAll(w.stateDir()))
		w.mustRecover()
		w.after(4, "09:35", "a", 1, inventory.Running)
		if after := w.domain("a"); after.serial() != before.serial() || after.ColdBoots != before.ColdBoots {
			w.Fatalf("it was %+v, and is %+v", before, after)
		}
	})
}
