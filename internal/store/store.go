// Package store keeps the ledger, the accepted spec, intents, events and
// timings in one SQLite file.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the database/sql driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open state file. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string
}

// Create opens the state file in dir, making both if need be. They hold the
// seats' passwords, so they are private.
func Create(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the state folder: %w", err)
	}
	path := filepath.Join(dir, "state.db")
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the state file: %w", err)
	}
	if err := f.Close(); err != nil {
		return nil, err
	}
	return open(path)
}

// Open opens the state file in dir. If there is none it makes none, and the store is empty.
func Open(dir string) (*Store, error) {
	path := filepath.Join(dir, "state.db")
	switch _, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return open("")
	case err != nil:
		return nil, fmt.Errorf("open the state file: %w", err)
	}
	return open(path)
}

// open opens the file at path, or with no path a database in memory.
func open(path string) (*Store, error) {
	// A pod's record must be on disk before its first disk is: hence synchronous=FULL.
	const options = "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)"
	dsn := "file::memory:?" + options
	if path != "" {
		dsn = (&url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: options}).String()
	}
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &Store{db, path}
	if err := s.migrate(); err != nil {
		return nil, errors.Join(s.wrap("open", err), db.Close())
	}
	return s, nil
}

func (s *Store) migrate() error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
	if err != nil {
		return err
	}
	var have int
	if err := s.db.QueryRow("PRAGMA user_version").Scan(&have); err != nil {
		return err
	}
	want := len(provider.ListSources())
	if have == want {
		return nil
	}
	if have > want {
		return fmt.Errorf("its format is version %d, and this vclab knows %d at most: upgrade vclab", have, want)
	}
	if s.path != "" {
		// Two commands may find the same old file at the same moment.
		lock := flock.New(s.path + ".upgrade")
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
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
	_, err = s.db.Exec(fmt.Sprintf("PRAGMA user_version = %d", want))
	return err
}

// Revision returns a number that changes whenever the file is written through another Store.
func (s *Store) Revision() (n int64, err error) {
	err = s.db.QueryRow("PRAGMA data_version").Scan(&n)
	return n, s.wrap("read", err)
}

// Close closes the file.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s state file %s: %w", action, s.path, err)
}

func (s *Store) write(do func(*sql.Tx) error) error {
	return s.wrap("write", s.transact(nil, do))
}

// read sees one moment of the file, and does not wait for a writer.
func (s *Store) read(do func(*sql.Tx) error) error {
	return s.wrap("read", s.transact(&sql.TxOptions{ReadOnly: true}, do))
}

func (s *Store) transact(options *sql.TxOptions, do func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(context.Background(), options)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit, and otherwise do's error is the one to report
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// collect scans each row of a query's result.
func collect[T any](rows *sql.Rows, err error, scan func(*T) error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := scan(&one); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func instant(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}
