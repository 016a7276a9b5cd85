package store

import (
	"database/sql"
	"slices"
	"time"

	"vclab/internal/reconcile"
)

// Recover writes a recovery, all or none, and returns the ledger's new id. The
// old one may be shared with the folder that this is a backup of.
func (s *Store) Recover(r reconcile.Recovery, now time.Time) (controller string, err error) {
	err = s.write(func(tx *sql.Tx) error {
		// All go before any comes back, since they may have swapped names.
		for _, p := range slices.Concat(r.Superseded, r.Pods) {
			if _, err := tx.Exec("DELETE FROM pods WHERE id = ?", p.ID); err != nil {
				return err
			}
		}
		for i := range r.Pods {
			if err := putPod(tx, &r.Pods[i]); err != nil {
				return err
			}
		}
		// What was pending in a backup has long since been done, or thought better of. And every host has just answered.
		if err := dropIntents(tx, func(i reconcile.Intent) bool {
			return i.Wish == reconcile.WishDead || !i.Settled && i.Wish != reconcile.WishPause && i.Wish != reconcile.WishDrain
		}); err != nil {
			return err
		}
		var events []Event
		for _, t := range r.Machines {
			events = append(events, Event{At: now, Kind: Recovered, Target: t})
		}
		if err := addEvents(tx, events); err != nil {
			return err
		}
		return tx.QueryRow("UPDATE controller SET id = lower(hex(randomblob(8))), file = ? RETURNING id", noFile).Scan(&controller)
	})
	return controller, err
}
