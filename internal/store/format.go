package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Format returns the version of the state file that this release writes.
var Format = sync.OnceValue(func() int {
	files, _ := migrations.ReadDir("migrations") // it is embedded
	return len(files)
})

// formatOf returns the version of a file, and refuses one that a later release wrote.
func formatOf(header *sql.Row) (version int, err error) {
	if err = header.Scan(&version); err == nil && version > Format() {
		err = fmt.Errorf("its format is version %d, and this vclab knows %d at most: upgrade vclab", version, Format())
	}
	return version, err
}

const askFormat = "PRAGMA user_version"

// checkLogged refuses a later release's file that has a write-ahead log, as after a crash.
// A connection that may write would fold the log into the file as it closed.
func checkLogged(path string) error {
	if _, err := os.Stat(path + "-wal"); err != nil {
		return nil
	}
	db, err := sql.Open("sqlite", fileDSN(path, "mode=ro&_pragma=busy_timeout(30000)"))
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = formatOf(db.QueryRow(askFormat))
	return err
}

func (s *Store) migrate() error {
	if have, err := formatOf(s.db.QueryRow(askFormat)); err != nil || have == Format() {
		return err
	}
	if s.path != "" {
		// Two commands may find the same old file at the same moment, and the other may be a later release.
		lock := flock.New(s.path + ".upgrade")
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
		if have, err := formatOf(s.db.QueryRow(askFormat)); err != nil || have == Format() {
			return err
		}
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
	if err != nil {
		return err
	}
	if _, err := s.db.Exec("PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	if _, err := provider.Up(context.Background()); err != nil {
		return err
	}
	if _, err := s.db.Exec("UPDATE controller SET secret = ? WHERE secret = ''", rand.Text()); err != nil {
		return err
	}
	if _, err := s.db.Exec("UPDATE controller SET file = ? WHERE file = ''", s.identity); err != nil {
		return err
	}
	_, err = s.db.Exec(fmt.Sprintf("%s = %d", askFormat, Format()))
	return err
}
