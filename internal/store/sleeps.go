package store

import (
	"database/sql"
	"time"

	"vclab/internal/reconcile"
)

// PutSleep stores a host's record, some events and, unless from is zero, the
// sleep that began then, all or none. Until is zero while the sleep lasts.
func (s *Store) PutSleep(h reconcile.HostRecord, from, until time.Time, events ...Event) error {
	return s.write(func(tx *sql.Tx) error {
		if err := putDoc(tx, "hosts", h.Name, h); err != nil {
			return err
		}
		if !from.IsZero() {
			_, err := tx.Exec("INSERT INTO sleeps VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET awake = ?3", h.Name, nanos(from), nanos(until))
			if err != nil {
				return err
			}
		}
		return addEvents(tx, events)
	})
}
