package store_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
	"vclab/internal/store"
)

func TestVersion1FileOpensWhole(t *testing.T) {
	dir := t.TempDir()
	dump, err := os.ReadFile("testdata/version1.sql")
	must(t, err)
	db, err := sql.Open("sqlite", filepath.Join(dir, "state.db"))
	must(t, err)
	_, err = db.Exec(string(dump))
	must(t, err)
	must(t, db.Close())

	s, err := store.Open(dir)
	must(t, err)
	defer s.Close()
	r, err := s.Records()
	must(t, err)
	if r.Controller != "c25823f0e882c0ff" || r.Secret != "NOTASECRET" || len(r.Site.Hosts) != 2 {
		t.Errorf("the controller is %s, with the secret %s, of %+v", r.Controller, r.Secret, r.Site)
	}
	events, err := s.Events(reconcile.Target{}, time.Time{}, 0)
	must(t, err)
	day := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	h, err := s.History(report.Period{Since: day, Until: day.AddDate(0, 0, 1)})
	must(t, err)
	got := [...]int{len(r.Labs), len(r.Hosts), len(r.Pods), len(r.Intents), len(r.Runs), len(r.Use), len(events), len(h.Boots), len(h.Bells)}
	if want := [...]int{2, 2, 5, 2, 10, 2, 31, 7, 1}; got != want {
		t.Fatalf("labs, hosts, pods, intents, runs, uses, events, boots and bells number %v, not %v", got, want)
	}
	if p := r.Pods[1]; p.Host != "h2" || p.Password != "not-a-password" || !p.Machines[0].Live() ||
		p.Machines[0].Disk != "vclab.default.intro-2-main.e609d8025c77.65f8b33bf55d.g1.qcow2" {
		t.Errorf("intro/2 is %+v", p)
	}
	want := reconcile.Intent{ID: 1, Wish: reconcile.WishShutdown, Target: r.Pods[1].Target(), At: time.Unix(0, 946689613020000000).UTC(), Settled: true}
	if r.Intents[0] != want {
		t.Errorf("the first intent is %+v", r.Intents[0])
	}

	// Machines remember the ids of the intents that they obeyed, so none may be used again.
	ids, err := s.Ask([]reconcile.Intent{{Wish: reconcile.WishDrain, Host: "h1", At: day}})
	must(t, err)
	if ids[0] != 3 {
		t.Errorf("the next intent is number %d", ids[0])
	}
	must(t, s.PutSleep(r.Hosts[0], day, time.Time{}))
}
