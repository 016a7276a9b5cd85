package main

import (
	"strings"
	"testing"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func TestConsoleOnAHostThatHasLeftIsRefused(t *testing.T) {
	var ledger control.Ledger
	ledger.Pods = []reconcile.Pod{{Lab: "a", Seat: "1.original", Host: "gone", Lent: true, Machines: []reconcile.Machine{{Name: "main"}}}}
	err := new(app).console(t.Context(), &site{}, ledger, []string{"a/1.original"}, false)
	if err == nil || !strings.Contains(err.Error(), "lab.toml no longer has") {
		t.Errorf("got %v", err)
	}
}
