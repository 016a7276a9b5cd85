package store_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"vclab/internal/reconcile"
	"vclab/internal/store"
)

func TestFileThatIsUpgradedWhileOpenIsNeitherReadNorWritten(t *testing.T) {
	dir := t.TempDir()
	s := create(t, dir)
	later, err := sql.Open("sqlite", filepath.Join(dir, "state.db"))
	must(t, err)
	defer later.Close()
	_, err = later.Exec(fmt.Sprint("PRAGMA user_version = ", store.Format()+1))
	must(t, err)

	errs := map[string]error{}
	_, errs["Open"] = store.Open(dir)
	_, errs["Records"] = s.Records()
	_, errs["Ask"] = s.Ask([]reconcile.Intent{{Wish: reconcile.WishDrain, Host: "h1", At: time.Now()}})
	for call, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "upgrade vclab") {
			t.Errorf("%s returned %v", call, err)
		}
	}
	var intents int
	must(t, later.QueryRow("SELECT count(*) FROM intents").Scan(&intents))
	if intents != 0 {
		t.Error("an intent was written")
	}
}

// Without its lock, another process would take itself for the last, and delete the log that is in use.
func TestSecondStoreInAProcessLeavesTheFirstItsLock(t *testing.T) {
	dir := t.TempDir()
	_, err := create(t, dir).Records()
	must(t, err)
	must(t, create(t, dir).Close())

	f, err := os.Open(filepath.Join(dir, "state.db"))
	must(t, err)
	defer f.Close()
	// This kind of query sees the locks of its own process too.
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	must(t, unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &lock))
	if lock.Type == unix.F_UNLCK {
		t.Error("the state file is open, and has no lock")
	}
}
