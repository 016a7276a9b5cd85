package store

import (
	"database/sql"
	"slices"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

// History returns the bells, sleeps, turns and waits of a period that is over, and the boots that bear on it or on them.
func (s *Store) History(p report.Period) (h report.History, err error) {
	err = s.read(func(tx *sql.Tx) error {
		if h.Bells, err = readBells(tx, p); err != nil {
			return err
		}
		if h.Sleeps, err = readSleeps(tx, p); err != nil {
			return err
		}
		if h.Turns, err = readTurns(tx, p); err != nil {
			return err
		}
		if h.Waits, err = readWaits(tx, p); err != nil {
			return err
		}
		// A pod may be late for the period's last session after the period's end.
		for _, b := range h.Bells {
			if b.End.After(p.Until) {
				p.Until = b.End
			}
		}
		h.Boots, err = readBoots(tx, p)
		return err
	})
	return h, err
}

func readBells(tx *sql.Tx, p report.Period) ([]report.Bell, error) {
	rows, err := tx.Query("SELECT lab, bell, ends, seats FROM sessions WHERE bell >= ? AND bell < ?", nanos(p.Since), nanos(p.Until))
	noted, err := collect(rows, err, func(b *report.Bell) error {
		var start, end int64
		err := rows.Scan(&b.Lab, &start, &end, &b.Seats)
		b.Start, b.End = instant(start), instant(end)
		return err
	})
	if err != nil {
		return nil, err
	}
	return withUntolled(tx, p, noted)
}

// withUntolled adds the bells that the next Upkeep will note. When cron has
// died, they are the ones that matter.
func withUntolled(tx *sql.Tx, p report.Period, bells []report.Bell) ([]report.Bell, error) {
	var tolled int64
	if err := tx.QueryRow("SELECT tolled FROM controller").Scan(&tolled); err != nil || tolled == 0 {
		return bells, err
	}
	labs, err := readDocs[reconcile.Lab](tx, "SELECT doc FROM labs")
	type key struct {
		lab  string
		bell time.Time
	}
	// One may be noted already, if the clock has been set back.
	have := map[key]bool{}
	for _, b := range bells {
		have[key{b.Lab, b.Start}] = true
	}
	for _, l := range labs {
		// Of sessions that share a bell, the longest counts.
		for _, s := range slices.Backward(untolled(&l, instant(tolled))) {
			if k := (key{l.Name, s.Start.UTC()}); p.Holds(s.Start) && !have[k] {
				have[k], bells = true, append(bells, report.Bell{Lab: l.Name, Start: s.Start, End: s.End, Seats: len(l.Seats)})
			}
		}
	}
	return bells, err
}

func readBoots(tx *sql.Tx, p report.Period) ([]report.Boot, error) {
	const wanted = "FROM boots WHERE requested < ?2 AND (released = 0 OR released >= ?1 OR bell >= ?1)"
	since, until := nanos(p.Since), nanos(p.Until)
	// Counting first is cheaper than growing a list of a year's boots.
	var n int
	if err := tx.QueryRow("SELECT count(*) "+wanted, since, until).Scan(&n); err != nil {
		return nil, err
	}
	rows, err := tx.Query(`SELECT machine, pod, lab, host, cause, bell, requested, dispatched, ready, released,
		machines, cpus, memory, scarcity `+wanted, since, until)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	boots := make([]report.Boot, 0, n)
	var b report.Boot
	var bell, requested, dispatched, ready, released int64
	for rows.Next() {
		err := rows.Scan(&b.Machine, &b.Pod, &b.Lab, &b.Host, (*string)(&b.Cause), &bell, &requested, &dispatched, &ready, &released,
			&b.Machines, &b.CPUs, &b.Memory, &b.Scarcity)
		if err != nil {
			return nil, err
		}
		b.Bell, b.Requested, b.Dispatched = instant(bell), instant(requested), instant(dispatched)
		b.Ready, b.Released = instant(ready), instant(released)
		boots = append(boots, b)
	}
	return boots, rows.Err()
}
