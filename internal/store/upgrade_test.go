package store_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
	"vclab/internal/store"
)

// loaded makes in dir the state file that an earlier release wrote.
func loaded(t *testing.T, name, dir string) *sql.DB {
	t.Helper()
	dump, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatalf("%v; docs/architecture.md says how to add a fixture", err)
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "state.db"))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(string(dump))
	must(t, err)
	return db
}

// released opens a state file that an earlier release wrote.
func released(t *testing.T, name string) *store.Store {
	dir := t.TempDir()
	must(t, loaded(t, name, dir).Close())
	s, err := store.Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestVersion3FileKeepsItsTrash(t *testing.T) {
	r, err := released(t, "version3.sql").Records()
	must(t, err)
	left := r.Pods[0].Machines[0].Left
	if len(left) != 3 || slices.ContainsFunc(left, func(d reconcile.Remnant) bool { return !d.Trashed() || d.Host != "h1" }) || left[2].Data != "work" {
		t.Errorf("the move left %+v", left)
	}
	if i := r.Intents[1]; i.Wish != reconcile.WishRestoreDisk || i.Name != left[0].ID || i.Force || i.Parcel != nil {
		t.Errorf("the request for a disk is %+v", i)
	}
}

func TestVersion1FileOpensWhole(t *testing.T) {
	s := released(t, "version1.sql")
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
