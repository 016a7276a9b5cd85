package store

import (
	"database/sql"

	"vclab/internal/reconcile"
)

// Audits returns them by host.
func (s *Store) Audits() (map[string]reconcile.Audit, error) {
	audits := map[string]reconcile.Audit{}
	return audits, s.read(func(tx *sql.Tx) error {
		rows, err := tx.Query("SELECT host, at, spec FROM audits")
		_, err = collect(rows, err, func(a *reconcile.Audit) error {
			var host string
			var at int64
			err := rows.Scan(&host, &at, &a.Spec)
			a.At = instant(at)
			audits[host] = *a
			return err
		})
		return err
	})
}

// PutAudits replaces them all.
func (s *Store) PutAudits(audits map[string]reconcile.Audit) error {
	return s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec("DELETE FROM audits")
		for host, a := range audits {
			if err == nil {
				_, err = tx.Exec("INSERT INTO audits VALUES (?, ?, ?)", host, nanos(a.At), a.Spec)
			}
		}
		return err
	})
}
