package control_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

func (w *world) allLack(abilities ...inventory.Ability) {
	for _, h := range w.hosts {
		h.SetFacts(func(f *inventory.Facts) { f.Lacks = abilities })
	}
}

func TestExclusiveMoveClearsTheOtherHostFirstThroughCrashes(t *testing.T) {
	t.Parallel()
	for _, power := range []inventory.Power{inventory.Running, inventory.Saved} {
		for moment, crashed := 1, true; crashed; moment += *stride {
			inWorld(t, 2, func(w *world) {
				w.share()
				w.allLack(inventory.MigrateDisks, inventory.ShareOpenDisks)
				w.bringUp(power)
				w.fail = func(host, call string) error {
					if left := w.hosts[map[string]string{"h1": "h2", "h2": "h1"}[host]].Domains(); call == "Release" && len(left) > 0 {
						w.Errorf("after a crash at %d, %s ran the pod while the other host had %s", moment, host, left[0].Name)
					}
					return nil
				}
				w.move("a/1", "h2")
				_, crashed = w.applyCrashing(moment)
				w.settle()
				w.expectOn("a", "h2", 2, power)
				w.idle()
			})
		}
	}
}

func TestExclusiveMoveWaitsForItsSourceUnlessThatIsDead(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.share()
		w.allLack(inventory.ShareOpenDisks)
		w.bringUp(inventory.Running)
		w.fail = func(_, call string) error {
			if call == "Run" || call == "Undefine" {
				return errors.New("it broke")
			}
			return nil
		}
		w.move("a/1", "h2")
		w.apply()
		w.fail = nil
		w.hosts["h1"].Crash()
		w.hosts["h1"].SetSilent(true)
		if w.held("vclab host dead h1"); slices.Contains(w.calls, "h2 Release") {
			w.Fatal("it ran on h2 while h1 might have had its disks open")
		}
		w.wish(reconcile.Intent{Wish: reconcile.WishDead, Host: "h1"})
		w.apply()
		for _, d := range w.hosts["h2"].Domains() {
			if d.Power != inventory.Running {
				w.Errorf("%s is %s on h2", d.Name, d.Power)
			}
		}
		if p := w.records().Pods[0]; p.Host != "h2" || p.Move != nil {
			w.Fatalf("its move is not settled: %+v", p)
		}
	})
}

func TestMoveThatADriverCannotMakeIsRefused(t *testing.T) {
	for _, lack := range []inventory.Ability{inventory.MigrateLive, inventory.MigrateDisks, inventory.MigrateEmulated, inventory.MigrateTLS} {
		inWorld(t, 2, func(w *world) {
			w.header = strings.ReplaceAll(w.header, "+ssh", "+tls")
			w.allLack(lack)
			w.bringUp(inventory.Running)
			w.move("a/1", "h2")
			if w.held("h1 cannot " + string(lack)); len(w.calls) > 0 {
				w.Fatalf("it cannot %s, but it made the calls %v", lack, w.calls)
			}
		})
	}
}
