package control_test

import (
	"sync"
	"testing"
	"time"

	"vclab/internal/archive"
	"vclab/internal/control"
)

func TestExportLeavesAnotherVerbsCopyOfThePodAlone(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("a", "1GiB", "1"))
		w.settle()
		w.format()
		w.atDesk(func(d *control.Desk) {
			loan, err := d.Still(w.Context(), w.target("a/1"))
			w.must(err)
			var result archive.Result
			var export sync.WaitGroup
			export.Go(func() { result = w.export() })
			time.Sleep(time.Minute)
			_, kept := w.hosts["h1"].Volume(loan.Pod.Machines[0].Still.Disks[0].Disk)
			w.must(loan.Return())
			if export.Wait(); !kept || result.State != archive.Written {
				w.Errorf("the first copy was kept: %t; the export ended as %s %s", kept, result.State, result.Error)
			}
		})
		w.checkNoStrays()
	})
}
