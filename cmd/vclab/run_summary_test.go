package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"vclab/internal/guest"
	"vclab/internal/reconcile"
)

func TestSummaryPutsTheLargestGroupFirst(t *testing.T) {
	fine := guest.Result{Stdout: []byte("ok\n")}
	calls := []call[guest.Result]{{err: guest.ErrXen}, {result: fine}, {result: guest.Result{Exit: 2, Stderr: []byte("\x1b[2J")}}, {result: fine}}
	for i := range calls {
		calls[i].pod = &reconcile.Pod{Lab: "a", Seat: fmt.Sprint(i + 1), Host: fmt.Sprint("h", i/2)}
	}
	s := summarise(calls, runOptions{}.judge)
	var got strings.Builder
	s.print(&got)
	want := `2 machines: exit code 0
  a/2 a/4
  | ok

1 machine: its host runs Xen, which cannot reach a guest agent
  a/1

1 machine: exit code 2
  a/3
  ! \x1b[2J

2 succeeded, 1 failed, 1 gave no result.
`
	if diff := cmp.Diff(want, got.String()) + cmp.Diff([]hostTally{{"h0", 1, 0, 1}, {"h1", 1, 1, 0}}, s.Hosts); diff != "" {
		t.Error(diff)
	}
	for n, want := range map[int]error{1: exitFailed, 4: exitHeld} {
		if got := summarise(calls[:n], runOptions{}.judge).verdict(); !errors.Is(got, want) {
			t.Errorf("%d calls give %v, want %v", n, got, want)
		}
	}
}
