package control_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"vclab/hypervisor"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// audited is a host that tells when it is surveyed.
type audited struct {
	control.Host
	surveyed func()
}

func (h audited) Observe(ctx context.Context, q hypervisor.Query) (inventory.Host, error) {
	if q.Facts {
		h.surveyed()
	}
	return h.Host.Observe(ctx, q)
}

// applyThriftily has a budget of one host. It returns those that were surveyed, and what was held.
func (w *world) applyThriftily(scope ...reconcile.Target) (surveyed, holds string) {
	var mu sync.Mutex
	var names []string
	w.with(func(c *control.Controller) {
		dial := c.Dial
		c.AuditBudget, c.Scope = 1, scope
		c.Dial = func(config hypervisor.Config) control.Host {
			return audited{dial(config), func() {
				mu.Lock()
				defer mu.Unlock()
				names = append(names, config.Name)
			}}
		}
		outcome, err := c.Apply(w.Context())
		w.must(err)
		holds = fmt.Sprintf("%+v", outcome.Holds)
	})
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " "), holds
}

func (w *world) expectSurveys(want ...string) {
	w.Helper()
	for i, hosts := range want {
		if got, _ := w.applyThriftily(); got != hosts {
			w.Fatalf("run %d surveyed %q, not %q", i+1, got, hosts)
		}
	}
}

func TestLargeSiteIsSurveyedInTurnsUntilItsSpecChanges(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.labs(class("a", "1GiB", "6"))
		w.settle()
		w.expectSurveys("h1", "h2", "h3", "h1")
		w.labs(class("a", "1GiB", "6") + "shutdown_timeout = \"9s\"\n")
		w.expectSurveys("h1 h2 h3", "h1")

		w.hosts["h3"].SetSilent(true)
		w.expectSurveys("h2")
		w.hosts["h3"].SetSilent(false)
		w.expectSurveys("h1 h3")

		w.ask(reconcile.WishSave, "a/1")
		if got, _ := w.applyThriftily(w.target("a/1")); got != w.domain("a/1").on {
			w.Errorf("a verb on one pod surveyed %s", got)
		}
	})
}

func TestHostThatCannotKeepItsPromisesIsSurveyedUntilItCan(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.labs(class("a", "1GiB", "6"))
		w.settle()
		w.hosts["h2"].SetFacts(func(f *inventory.Facts) { f.Memory = inventory.GiB })
		w.expectSurveys("h1")
		for range 4 {
			if _, holds := w.applyThriftily(); !strings.Contains(holds, "h2 Reason:it cannot hold all of a") {
				w.Fatalf("held %s", holds)
			}
		}
	})
}

func TestOldBackupPurgesNothingOnAHostWhoseTurnItIsNot(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.labs(class("a", "1GiB", "6"))
		w.settle()
		w.labs(class("a", "1GiB", "5"))
		w.settle()
		if on := w.domain("a/6").on; on == "h1" {
			w.Fatal("the retired pod is on the host whose turn is next")
		}
		rollBack := w.checkpoint()
		w.ask(reconcile.WishRestore, "a/6/main")
		w.settle()
		w.ask(reconcile.WishSave, "a/6")
		w.settle()
		rollBack()
		w.ask(reconcile.WishPurge, "a/6/main")
		if _, holds := w.applyThriftily(); !strings.Contains(holds, "has changed since the state file was written") {
			w.Errorf("held %s", holds)
		}
		w.expect("a/6", 1, inventory.Saved)
		w.expectSurveys("h1 h2 h3")
	})
}

func TestMachineAddedByAVerbGetsAProcessorThatAllHostsHave(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		const lab = "[labs.a]\nseats = 1\n[labs.a.machines.one]\nimage = \"tiny\"\nmemory = \"1GiB\"\n"
		w.labs(lab)
		w.settle()
		w.domain("a/1").host.SetFacts(func(f *inventory.Facts) { f.CPUModels = []string{"Skylake-Client", "Nehalem"} })
		w.labs(lab + "[labs.a.machines.two]\nimage = \"tiny\"\nmemory = \"1GiB\"\n")
		w.ask(reconcile.WishStart, "a/1")
		w.applyThriftily(w.target("a/1"))
		if got := w.domain("a/1/two").Machine.CPUModel; got != "Nehalem" {
			w.Errorf("its processor is %s, which the other host lacks", got)
		}
	})
}
