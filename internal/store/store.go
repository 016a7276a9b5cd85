// Package store keeps the ledger, the accepted spec, intents, events and
// timings in one SQLite file.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	_ "modernc.org/sqlite" // the database/sql driver
)

// Store is an open state file. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string
	// identity is that of the file at path.
	identity string
	pods     *atomic.Pointer[decoded]

	// committing is full while somebody is writing entries.
	committing chan struct{}
	mu         sync.Mutex
	entries    []entry
}

// Create opens the state file in dir, making both if need be. They hold the
// seats' passwords, so they are private.
func Create(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the state folder: %w", err)
	}
	path := filepath.Join(dir, "state.db")
	// Only a new file is opened here: closing one drops every lock that SQLite holds on it in this process.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = f.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("open the state file: %w", err)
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
		if err := checkLogged(path); err != nil {
			return nil, fmt.Errorf("open state file %s: %w", path, err)
		}
		dsn = fileDSN(path, options)
	}
	db, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &Store{db: db, path: path, identity: identify(path), pods: &atomic.Pointer[decoded]{}, committing: make(chan struct{}, 1)}
	s.pods.Store(&decoded{})
	if err := s.migrate(); err != nil {
		return nil, errors.Join(s.wrap("open", err), db.Close())
	}
	return s, nil
}

func fileDSN(path, options string) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: options}).String()
}

// Another opens the file again, for reads that must not wait for this Store's, nor miss its writes in Revision.
func (s *Store) Another() (*Store, error) {
	other, err := open(s.path)
	if err == nil {
		other.pods = s.pods
	}
	return other, err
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
	// A later release may upgrade the file under a serve that is still running.
	if _, err := formatOf(tx.QueryRow(askFormat)); err != nil {
		return err
	}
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
