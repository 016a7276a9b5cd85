package store

import (
	"database/sql"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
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

func readSleeps(tx *sql.Tx, p report.Period) ([]report.Sleep, error) {
	rows, err := tx.Query("SELECT host, asleep, awake FROM sleeps WHERE asleep < ? AND (awake = 0 OR awake > ?)", nanos(p.Until), nanos(p.Since))
	return collect(rows, err, func(s *report.Sleep) error {
		var from, until int64
		err := rows.Scan(&s.Host, &from, &until)
		s.From, s.Until = instant(from), instant(until)
		return err
	})
}
