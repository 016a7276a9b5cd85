package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

// History returns the bells, sleeps, turns and waits of a period that is over, and the boots that bear on it or on them.
func (s *Store) History(p report.Period) (h report.History, err error) {
	err = s.read(func(tx *sql.Tx) error {
		if h, err = s.readHistory(tx, p); err != nil {
			return err
		}
		return readBoots(tx, p, h.Bells, nil, func(_ string, boots []report.Boot) { h.Boots = append(h.Boots, boots...) })
	})
	return h, err
}

// Report says how such a period went.
func (s *Store) Report(scope report.Scope) (r report.Report, err error) {
	err = s.read(func(tx *sql.Tx) error {
		h, err := s.readHistory(tx, scope.Period)
		if err != nil {
			return err
		}
		draft := report.NewDraft(h, scope)
		if err := readBoots(tx, scope.Period, h.Bells, scope.Only, draft.Add); err != nil {
			return err
		}
		r = draft.Report()
		return nil
	})
	return r, err
}

// readHistory leaves out the boots.
func (s *Store) readHistory(tx *sql.Tx, p report.Period) (h report.History, err error) {
	var errs [4]error
	h.Bells, errs[0] = readBells(tx, p)
	h.Sleeps, errs[1] = readSleeps(tx, p)
	h.Turns, errs[2] = readTurns(tx, p)
	h.Waits, errs[3] = s.readWaits(tx, p)
	return h, cmp.Or(errs[:]...)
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

// readBoots hands over each lab's in turn, in a list that it then uses again. Unless only is empty, it has the labs wanted.
func readBoots(tx *sql.Tx, p report.Period, bells []report.Bell, only []string, take func(lab string, boots []report.Boot)) error {
	// A pod may be late for the period's last session after the period's end.
	for _, b := range bells {
		if b.End.After(p.Until) {
			p.Until = b.End
		}
	}
	labs, err := json.Marshal(only)
	if err != nil {
		return err
	}
	rows, err := tx.Query(`SELECT machine, pod, lab, host, cause, bell, requested, dispatched, ready, released, machines, cpus, memory, scarcity
		FROM boots WHERE requested < ?2 AND (released = 0 OR released >= ?1 OR bell >= ?1) AND (?3 OR lab IN (SELECT value FROM json_each(?4)))
		ORDER BY lab`, nanos(p.Since), nanos(p.Until), len(only) == 0, string(labs))
	if err != nil {
		return err
	}
	defer rows.Close()
	var boots []report.Boot
	var b report.Boot
	var bell, requested, dispatched, ready, released int64
	for rows.Next() {
		err := rows.Scan(&b.Machine, &b.Pod, &b.Lab, &b.Host, (*string)(&b.Cause), &bell, &requested, &dispatched, &ready, &released,
			&b.Machines, &b.CPUs, &b.Memory, &b.Scarcity)
		if err != nil {
			return err
		}
		if len(boots) > 0 && boots[0].Lab != b.Lab {
			take(boots[0].Lab, boots)
			boots = boots[:0]
		}
		b.Bell, b.Requested, b.Dispatched = instant(bell), instant(requested), instant(dispatched)
		b.Ready, b.Released = instant(ready), instant(released)
		boots = append(boots, b)
	}
	if len(boots) > 0 {
		take(boots[0].Lab, boots)
	}
	return rows.Err()
}
