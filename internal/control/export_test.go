package control_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vclab/internal/archive"
	"vclab/internal/control"
	"vclab/internal/reconcile"
)

// format makes the disk of a/1 a real qcow2 file, so that an archive takes it.
func (w *world) format() {
	path := filepath.Join(w.dir, "blank.qcow2")
	w.must(exec.Command("qemu-img", "create", "-f", "qcow2", path, "4M").Run())
	blank, err := os.ReadFile(path)
	w.must(err)
	p := w.seatPod()
	w.hosts[p.Host].Write(p.Machines[0].Disk, blank)
}

func (w *world) seatPod() (p reconcile.Pod) {
	w.with(func(c *control.Controller) {
		var err error
		p, err = c.Store.Pod(w.target("a/1"))
		w.must(err)
	})
	return p
}

// export archives a/1, and keeps only its latest archive.
func (w *world) export() (result archive.Result) {
	p := w.seatPod()
	w.with(func(c *control.Controller) {
		ledger, err := c.Ledger()
		w.must(err)
		e := archive.Exporter{
			Controller: c, Site: ledger.Site, Dir: filepath.Join(w.dir, "backup"), Keep: 1,
			Desk: c.OpenDesk(w.Context(), w.stateDir(), "export", "cron"),
		}
		defer e.Desk.Close()
		results, err := e.Export(w.Context(), []archive.Subject{{Target: p.Target(), Pod: &p}})
		w.must(err)
		result = results[0]
	})
	return result
}

func TestBackupOfALoanNeverPassesForTheStudentsWork(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.format()
		own := w.export()
		w.declareDead("h1")
		w.settle()
		w.format()
		if loan := w.export(); own.State != archive.Written || loan.State != archive.Written {
			w.Fatalf("the exports ended as %s %s and %s %s", own.State, own.Error, loan.State, loan.Error)
		}
		_, err := archive.Find(own.Path)
		w.must(err)
		if _, err := archive.Find(filepath.Join(w.dir, "backup")); err == nil || !strings.Contains(err.Error(), own.Path) {
			w.Fatalf("the error is %v, without %s", err, own.Path)
		}
	})
}

func TestExportWhoseCopyIsTakenAwayDoesNotLeaveOutTheVariables(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.modernise()
		w.labs(equipped(""))
		w.settle()
		w.format()
		host, nvram := w.hosts["h1"], w.domain("a/1").Machine.NVRAM
		host.Write(nvram, []byte("keys"))
		// As a second export would, once this one has read the disk.
		w.fail = func(string, string) error {
			if read, _ := filepath.Glob(filepath.Join(w.dir, "backup/a/1/.partial/main.qcow2")); len(read) == 0 {
				return nil
			}
			for _, v := range host.Volumes() {
				if strings.Contains(v.Name, ".g2.") {
					host.RemoveVolume(v.Name)
				}
			}
			return nil
		}
		if r := w.export(); r.State != archive.Failed || !strings.Contains(r.Error, ".copy") {
			w.Fatalf("it ended as %s %s", r.State, r.Error)
		}
	})
}

func TestPodMovesOnceAnExportHasClearedUpAfterOneThatWasKilled(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.format()
		w.atDesk(func(d *control.Desk) {
			_, err := d.Still(w.Context(), w.target("a/1"))
			w.must(err)
		})
		w.move("a/1", "h2")
		w.held("another command is using it")
		w.export()
		w.settle()
		if d := w.domain("a/1"); d.on != "h2" {
			w.Fatalf("it is on %s", d.on)
		}
	})
}
