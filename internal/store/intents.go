package store

import (
	"database/sql"

	"vclab/internal/reconcile"
)

// Ask records intents, and returns their ids. A wish about power replaces the
// earlier ones that it covers.
func (s *Store) Ask(intents []reconcile.Intent) ([]int64, error) {
	ids := make([]int64, len(intents))
	err := s.write(func(tx *sql.Tx) error {
		for n, i := range intents {
			t := i.Target
			if i.Wish.Power() {
				_, err := tx.Exec("DELETE FROM intents WHERE power AND ?1 IN ('', lab) AND ?2 IN ('', seat) AND ?3 IN ('', machine)",
					t.Lab, t.Seat, t.Machine)
				if err != nil {
					return err
				}
			}
			err := tx.QueryRow("INSERT INTO intents (wish, power, lab, seat, machine, at, until, who) VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
				i.Wish, i.Wish.Power(), t.Lab, t.Seat, t.Machine, nanos(i.At), nanos(i.Until), i.By).Scan(&ids[n])
			if err != nil {
				return err
			}
			if err := addEvents(tx, []Event{{At: i.At, Kind: Asked, Target: t, Who: i.By, Detail: string(i.Wish)}}); err != nil {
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
	rows, err := tx.Query("SELECT id, wish, lab, seat, machine, at, until, who, settled FROM intents ORDER BY id")
	return collect(rows, err, func(i *reconcile.Intent) error {
		var at, until int64
		err := rows.Scan(&i.ID, &i.Wish, &i.Target.Lab, &i.Target.Seat, &i.Target.Machine, &at, &until, &i.By, &i.Settled)
		i.At, i.Until = instant(at), instant(until)
		return err
	})
}

// Settle notes that intents have been carried out. Only those about power are kept.
func (s *Store) Settle(ids []int64) error {
	return s.write(func(tx *sql.Tx) error {
		for _, id := range ids {
			if _, err := tx.Exec("UPDATE intents SET settled = 1 WHERE id = ?1; DELETE FROM intents WHERE id = ?1 AND NOT power", id); err != nil {
				return err
			}
		}
		return nil
	})
}

// Withdraw takes back intents, whether or not they have been carried out.
func (s *Store) Withdraw(ids []int64) error {
	return s.write(func(tx *sql.Tx) error {
		for _, id := range ids {
			if _, err := tx.Exec("DELETE FROM intents WHERE id = ?", id); err != nil {
				return err
			}
		}
		return nil
	})
}
