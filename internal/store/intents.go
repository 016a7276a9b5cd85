package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"vclab/internal/reconcile"
)

// Ask records intents, and returns their ids. One that stands replaces the
// earlier ones of its kind that it covers, if they name the same host.
func (s *Store) Ask(intents []reconcile.Intent) ([]int64, error) {
	ids := make([]int64, len(intents))
	err := s.write(func(tx *sql.Tx) error {
		err := dropIntents(tx, func(old reconcile.Intent) bool {
			return slices.ContainsFunc(intents, func(i reconcile.Intent) bool {
				return i.Stands() && !i.Wish.Borrows() && i.Wish != reconcile.WishBook && i.Host == old.Host && i.Target.Covers(old.Target) && (i.Wish == old.Wish || i.Wish.Power() && old.Wish.Power())
			})
		})
		if err != nil {
			return err
		}
		for n, i := range intents {
			t := i.Target
			parcel, err := json.Marshal(i.Parcel)
			if err == nil {
				err = tx.QueryRow(`INSERT INTO intents (wish, lab, seat, machine, host, name, force, parcel, at, begins, until, length, who)
					VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
					i.Wish, t.Lab, t.Seat, t.Machine, i.Host, i.Name, i.Force, string(parcel), nanos(i.At), nanos(i.From), nanos(i.Until), i.For, i.By).Scan(&ids[n])
			}
			if err != nil {
				return err
			}
			if i.Wish == reconcile.WishLeave {
				continue
			}
			detail := strings.TrimSpace(string(i.Wish) + " " + i.Name)
			if i.Wish == reconcile.WishBook {
				detail += fmt.Sprintf(" %s for %s", i.From.UTC().Format(time.RFC3339), i.Until.Sub(i.From))
			}
			if err := addEvents(tx, []Event{{At: i.At, Kind: Asked, Target: t, Host: i.Host, Who: i.By, Detail: detail}}); err != nil {
				return err
			}
		}
		return nil
	})
	return ids, err
}

// Intents returns the intents that stand, oldest first.
func (s *Store) Intents() (intents []reconcile.Intent, err error) {
	err = s.read(func(tx *sql.Tx) error {
		intents, err = readIntents(tx)
		return err
	})
	return intents, err
}

func readIntents(tx *sql.Tx) ([]reconcile.Intent, error) {
	rows, err := tx.Query("SELECT id, wish, lab, seat, machine, host, name, force, parcel, at, begins, until, length, who, settled FROM intents ORDER BY id")
	return collect(rows, err, func(i *reconcile.Intent) error {
		var at, from, until int64
		var parcel []byte
		err := rows.Scan(&i.ID, &i.Wish, &i.Target.Lab, &i.Target.Seat, &i.Target.Machine, &i.Host, &i.Name, &i.Force, &parcel, &at, &from, &until, &i.For, &i.By, &i.Settled)
		i.At, i.From, i.Until = instant(at), instant(from), instant(until)
		return cmp.Or(err, json.Unmarshal(parcel, &i.Parcel))
	})
}

func dropIntents(tx *sql.Tx, drop func(reconcile.Intent) bool) error {
	intents, err := readIntents(tx)
	for _, i := range intents {
		if err == nil && drop(i) {
			_, err = tx.Exec("DELETE FROM intents WHERE id = ?", i.ID)
		}
	}
	return err
}

// relabelIntents has what was asked of a lab, seat or machine follow it to its new name.
func relabelIntents(tx *sql.Tx, r *reconcile.Records) error {
	intents, err := readIntents(tx)
	for _, i := range intents {
		if t := r.Relabel(i.Target); err == nil && t != i.Target {
			_, err = tx.Exec("UPDATE intents SET lab = ?, seat = ?, machine = ? WHERE id = ?", t.Lab, t.Seat, t.Machine, i.ID)
		}
	}
	return err
}

// Settle notes that intents have been carried out, and forgets those that do not stand.
func (s *Store) Settle(ids []int64) error {
	return s.write(func(tx *sql.Tx) error {
		for _, id := range ids {
			if _, err := tx.Exec("UPDATE intents SET settled = 1 WHERE id = ?", id); err != nil {
				return err
			}
		}
		return dropIntents(tx, func(i reconcile.Intent) bool { return i.Settled && !i.Stands() })
	})
}

// Withdraw takes back intents, whether or not they have been carried out.
func (s *Store) Withdraw(ids []int64, events ...Event) error {
	return s.write(func(tx *sql.Tx) error {
		if err := dropIntents(tx, func(i reconcile.Intent) bool { return slices.Contains(ids, i.ID) }); err != nil {
			return err
		}
		return addEvents(tx, events)
	})
}

// Prolong changes when an intent lapses.
func (s *Store) Prolong(id int64, until time.Time) error {
	return s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE intents SET until = ? WHERE id = ?", nanos(until), id)
		return err
	})
}

// PutHolds notes what is in the way of intents, by their ids, for whoever is waiting for them.
func (s *Store) PutHolds(holds map[int64][]reconcile.Hold) error {
	return s.write(func(tx *sql.Tx) error {
		for id, some := range holds {
			doc, err := json.Marshal(some)
			if err == nil {
				_, err = tx.Exec("UPDATE intents SET held = ? WHERE id = ?", string(doc), id)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Unsettled returns the intents that have yet to be carried out, by their ids, with what is in the way of each if anything is.
func (s *Store) Unsettled() (map[int64][]reconcile.Hold, error) {
	open := map[int64][]reconcile.Hold{}
	return open, s.read(func(tx *sql.Tx) error {
		rows, err := tx.Query("SELECT id, held FROM intents WHERE NOT settled")
		_, err = collect(rows, err, func(id *int64) error {
			var doc []byte
			var holds []reconcile.Hold
			err := cmp.Or(rows.Scan(id, &doc), json.Unmarshal(doc, &holds))
			open[*id] = holds
			return err
		})
		return err
	})
}
