package store

import (
	"database/sql"
	"slices"
	"time"

	"vclab/internal/reconcile"
)

// Kind is a kind of event: one of these, or a reconcile.Action that was carried out.
type Kind string

// The kinds of event that are no step of a plan.
const (
	Asked      Kind = "asked"
	Requested  Kind = "requested"
	Dispatched Kind = "dispatched"
	Ready      Kind = "ready"
	Stuck      Kind = "stuck"
	Recovered  Kind = "recovered"
	Failed     Kind = "failed"
	Viewed     Kind = "viewed"
)

// Event is something that happened.
type Event struct {
	At   time.Time `json:"time"`
	Kind Kind      `json:"event"`
	reconcile.Target
	Host   string `json:"host,omitempty"`
	Who    string `json:"who,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// keptEvents bounds the history; it is a year's worth for a few thousand seats.
const keptEvents = 1_000_000

// Note records an event that goes with no other change.
func (s *Store) Note(e Event) error {
	return s.write(func(tx *sql.Tx) error { return addEvents(tx, []Event{e}) })
}

func addEvents(tx *sql.Tx, events []Event) error {
	for _, e := range events {
		_, err := tx.Exec("INSERT INTO events (at, kind, lab, seat, machine, host, who, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			nanos(e.At), e.Kind, e.Lab, e.Seat, e.Machine, e.Host, e.Who, e.Detail)
		if err != nil {
			return err
		}
	}
	_, err := tx.Exec("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", keptEvents)
	return err
}

// Events returns the latest events about a target since a time, oldest first.
// A limit of 0 means all.
func (s *Store) Events(about reconcile.Target, since time.Time, limit int) (events []Event, err error) {
	if limit == 0 {
		limit = -1
	}
	whose := "WHERE true"
	if about.Seat != "" {
		whose = "INDEXED BY events_by_seat WHERE lab = ?1 AND seat IN (?2, '')"
	} else if about.Lab != "" {
		whose = "INDEXED BY events_by_lab WHERE lab = ?1"
	}
	err = s.read(func(tx *sql.Tx) error {
		rows, err := tx.Query(`SELECT at, kind, lab, seat, machine, host, who, detail FROM events `+whose+`
			AND at >= ?4 AND (?3 IN ('', machine) OR machine = '')
			ORDER BY id DESC LIMIT ?5`, about.Lab, about.Seat, about.Machine, nanos(since), limit)
		events, err = collect(rows, err, func(e *Event) error {
			var at int64
			err := rows.Scan(&at, &e.Kind, &e.Lab, &e.Seat, &e.Machine, &e.Host, &e.Who, &e.Detail)
			e.At = instant(at)
			return err
		})
		return err
	})
	slices.Reverse(events)
	return events, err
}

// CountAsked returns how often somebody has made a wish since a time, whatever came of it.
func (s *Store) CountAsked(who string, wish reconcile.Wish, since time.Time) (n int, err error) {
	err = s.read(func(tx *sql.Tx) error {
		// Events have no index by time. Bounding the ids spares reading a year of them.
		return tx.QueryRow(`SELECT count(*) FROM events WHERE kind = ?1 AND who = ?2 AND detail = ?3 AND at > ?4
			AND id > coalesce((SELECT id FROM events WHERE kind = ?1 AND at <= ?4 ORDER BY id DESC LIMIT 1), 0)`,
			Asked, who, wish, nanos(since)).Scan(&n)
	})
	return n, err
}
