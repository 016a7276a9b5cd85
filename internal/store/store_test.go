package store_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t *testing.T, dir string) *store.Store {
	t.Helper()
	s, err := store.Create(dir)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func TestReadingMakesNoState(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	s, err := store.Open(dir)
	must(t, err)
	defer s.Close()
	r, err := s.Records()
	must(t, err)
	if _, err := os.Stat(dir); err == nil || len(r.Pods) > 0 {
		t.Errorf("the folder was made, or has pods: %+v", r)
	}
}

func TestStateIsPrivateWhateverItsPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "what? 100% #1")
	must(t, create(t, dir).PutHost(reconcile.HostRecord{Name: "h1"}))
	for _, name := range []string{"", "state.db", "state.db-wal"} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%q has mode %v", name, info.Mode())
		}
	}
}

func TestSimultaneousFirstRunsShareOneIdentity(t *testing.T) {
	dir := t.TempDir()
	var identities [6]string
	var wg sync.WaitGroup
	for i := range identities {
		wg.Go(func() {
			s, err := store.Create(dir)
			if err != nil {
				t.Error(err)
				return
			}
			defer s.Close()
			r, _ := s.Records()
			identities[i] = r.Controller + " " + r.Secret
		})
	}
	wg.Wait()
	for _, id := range identities {
		if id != identities[0] || len(id) < 40 {
			t.Fatalf("the identities are %q", identities)
		}
	}
}

func TestWishAboutPowerReplacesThoseItCovers(t *testing.T) {
	s := create(t, t.TempDir())
	ask := func(wish reconcile.Wish, lab, seat string) int64 {
		ids, err := s.Ask([]reconcile.Intent{{Wish: wish, Target: reconcile.Target{Lab: lab, Seat: seat}, At: time.Now()}})
		must(t, err)
		return ids[0]
	}
	ask(reconcile.WishShutdown, "a", "1")
	ask(reconcile.WishShutdown, "b", "1")
	must(t, s.Settle([]int64{ask(reconcile.WishPurge, "a", "2"), ask(reconcile.WishStart, "a", "")}))
	got, err := s.Intents()
	must(t, err)
	if len(got) != 2 || got[0].Target.Lab != "b" || got[0].Settled || got[1].Wish != reconcile.WishStart || !got[1].Settled {
		t.Errorf("the intents are %+v", got)
	}
	events, err := s.Events(reconcile.Target{Lab: "a", Seat: "1"}, time.Time{}, 0)
	must(t, err)
	if len(events) != 2 || events[0].Detail != "shutdown" || events[1].Detail != "start" {
		t.Errorf("the events of a/1 are %+v", events)
	}
}

func TestWishAboutAHostReplacesOnlyThatHosts(t *testing.T) {
	s := create(t, t.TempDir())
	for _, i := range []reconcile.Intent{
		{Wish: reconcile.WishDrain, Host: "h1"},
		{Wish: reconcile.WishDrain, Host: "h2"},
		{Wish: reconcile.WishDrain, Host: "h1"},
		{Wish: reconcile.WishPurgeDisk, Host: "h2", Name: "d1"},
	} {
		_, err := s.Ask([]reconcile.Intent{i})
		must(t, err)
	}
	got, err := s.Intents()
	must(t, err)
	if len(got) != 3 || got[0].Host != "h2" || got[1].Host != "h1" || got[2].Name != "d1" {
		t.Errorf("the intents are %+v", got)
	}
	events, err := s.Events(reconcile.Target{}, time.Time{}, 1)
	must(t, err)
	if e := events[0]; e.Host != "h2" || e.Detail != "purge-disk d1" {
		t.Errorf("the last event is %+v", e)
	}
}
