package control_test

import (
	"testing"

	"vclab/internal/control"
	"vclab/internal/reconcile"
)

func TestMachineFromBeforeScreensGainsOneOnlyOnceItIsOff(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.labs(class("intro", "1GiB", "1"))
		w.settle()
		wantScreen := func(when string, want bool) {
			if got := w.records().Pods[0].Machines[0].Hardware.Screen; got != want {
				w.Errorf("%s, it has a screen: %t", when, got)
			}
		}
		wantScreen("when new", true)
		records := w.records()
		pod := &records.Pods[0]
		pod.Machines[0].Hardware.Screen = false
		pod.Done(records.Site.Name, reconcile.Step{Action: reconcile.Define, Machine: "main"})
		w.with(func(c *control.Controller) { w.must(c.Store.PutPods(records.Pods, nil)) })
		w.idle()
		for _, wish := range []reconcile.Wish{reconcile.WishSave, reconcile.WishStart} {
			w.ask(wish, "intro/1")
			if notes := w.settle().Notes; len(notes) > 0 {
				w.Errorf("after %s, the notes are %v", wish, notes)
			}
			wantScreen("after "+string(wish), false)
		}
		w.ask(reconcile.WishShutdown, "intro/1")
		w.settle()
		w.ask(reconcile.WishStart, "intro/1")
		w.settle()
		wantScreen("after a cold boot", true)
	})
}
