package archive_test

import (
	"testing"

	"vclab/internal/archive"
	"vclab/internal/reconcile"
)

func TestPodOnAHostThatHasLeftIsNotTakenForExported(t *testing.T) {
	p := reconcile.Pod{Lab: "a", Seat: "1", Host: "gone"}
	e := archive.Exporter{Dir: t.TempDir()}
	results, err := e.Export(t.Context(), []archive.Subject{{Target: p.Target(), Pod: &p}})
	if err != nil || results[0].State != archive.Failed || results[0].Target != p.Target() {
		t.Errorf("got %+v, %v", results, err)
	}
}
