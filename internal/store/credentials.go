package store

import (
	"database/sql"
	"errors"
	"time"

	"vclab/internal/reconcile"
)

// The kinds of event that concern credentials.
const (
	Issued    Kind = "issued"
	Revoked   Kind = "revoked"
	SignedIn  Kind = "signed-in"
	SignedOut Kind = "signed-out"
)

// Credential is what is kept of a link, an API token or a browser's cookie.
type Credential struct {
	ID   int64
	Hash []byte
	Kind string
	// Person's id holds in every lab, unless there is an OnlyLab.
	Person, OnlyLab string
	Admin           bool
	// For is the seat or the lab that it was issued for, if any.
	For reconcile.Target
	// Link is the id of the one that a cookie was got with.
	Link            int64
	Issued, Expires time.Time
}

// ErrRevoked means that a cookie's link is no more.
var ErrRevoked = errors.New("the link has been revoked")

// keptCookies is how many browsers may be signed in with one link, or as one person without a link.
const keptCookies = 20

// AddCredentials records them and gives them their ids. It forgets those that have expired.
func (s *Store) AddCredentials(all []Credential, now time.Time, events []Event) error {
	return s.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec("DELETE FROM credentials WHERE expires <= ?", nanos(now)); err != nil {
			return err
		}
		for i := range all {
			c := &all[i]
			err := tx.QueryRow(`INSERT INTO credentials (hash, kind, person, only_lab, admin, lab, seat, link, issued, expires)
				SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10 WHERE ?8 = 0 OR EXISTS (SELECT 1 FROM credentials WHERE id = ?8) RETURNING id`,
				c.Hash, c.Kind, c.Person, c.OnlyLab, c.Admin, c.For.Lab, c.For.Seat, c.Link, nanos(c.Issued), nanos(c.Expires)).Scan(&c.ID)
			if errors.Is(err, sql.ErrNoRows) {
				return ErrRevoked
			}
			if err == nil {
				err = revoke(tx, "id IN (SELECT id FROM credentials WHERE kind = 'cookie' AND person = ? AND link = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
					c.Person, c.Link, keptCookies)
			}
			if err != nil {
				return err
			}
		}
		return addEvents(tx, events)
	})
}

// RemoveCredentials removes them, with the cookies that were got with them.
func (s *Store) RemoveCredentials(ids []int64, events []Event) error {
	return s.write(func(tx *sql.Tx) error {
		for _, id := range ids {
			if err := revoke(tx, "id = ?1 OR link = ?1", id); err != nil {
				return err
			}
		}
		return addEvents(tx, events)
	})
}

func revoke(tx *sql.Tx, where string, args ...any) error {
	result, err := tx.Exec("DELETE FROM credentials WHERE "+where, args...)
	if err != nil {
		return err
	}
	n, err := result.RowsAffected()
	if n > 0 {
		_, err = tx.Exec("UPDATE revocations SET count = count + 1")
	}
	return err
}

// Revocations returns a number that grows whenever a credential is removed before its time.
func (s *Store) Revocations() (n int64, err error) {
	err = s.db.QueryRow("SELECT count FROM revocations").Scan(&n)
	return n, s.wrap("read", err)
}

// Credentials returns those that have not expired, oldest first.
func (s *Store) Credentials(now time.Time) ([]Credential, error) {
	return s.credentials("expires > ? ORDER BY id", nanos(now))
}

// Credential returns the one with that hash, or one whose ID is 0.
func (s *Store) Credential(hash []byte) (Credential, error) {
	found, err := s.credentials("hash = ?", hash)
	if len(found) == 0 {
		return Credential{}, err
	}
	return found[0], err
}

func (s *Store) credentials(where string, args ...any) ([]Credential, error) {
	rows, err := s.db.Query("SELECT id, hash, kind, person, only_lab, admin, lab, seat, link, issued, expires FROM credentials WHERE "+where, args...)
	all, err := collect(rows, err, func(c *Credential) error {
		var issued, expires int64
		err := rows.Scan(&c.ID, &c.Hash, &c.Kind, &c.Person, &c.OnlyLab, &c.Admin, &c.For.Lab, &c.For.Seat, &c.Link, &issued, &expires)
		c.Issued, c.Expires = instant(issued), instant(expires)
		return err
	})
	return all, s.wrap("read", err)
}
