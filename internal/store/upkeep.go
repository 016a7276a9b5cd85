package store

import (
	"database/sql"
	"slices"
	"time"

	"vclab/internal/reconcile"
	"vclab/sched"
)

const (
	// History is how long boots, turns, sessions, sleeps and events are kept.
	History = 400 * 24 * time.Hour
	// keptRuns is enough for a median that one outage cannot move.
	keptRuns = 12
)

// Upkeep notes the bells of labs that have rung since it was last called, and
// forgets what is too old. An unattended run is counted towards cron's interval.
func (s *Store) Upkeep(labs []reconcile.Lab, now time.Time, unattended bool) error {
	return s.write(func(tx *sql.Tx) error {
		var tolled, pruned int64
		if err := tx.QueryRow("SELECT tolled, pruned FROM controller").Scan(&tolled, &pruned); err != nil {
			return err
		}
		for i := range labs {
			if err := toll(tx, &labs[i], instant(tolled), now); err != nil {
				return err
			}
		}
		if now.Sub(instant(pruned)).Abs() > 24*time.Hour {
			if err := prune(tx, now); err != nil {
				return err
			}
			pruned = nanos(now)
		}
		if unattended {
			_, err := tx.Exec(`DELETE FROM runs WHERE at >= ?1; INSERT INTO runs VALUES (?1);
				DELETE FROM runs WHERE at NOT IN (SELECT at FROM runs ORDER BY at DESC LIMIT ?2)`, nanos(now), keptRuns)
			if err != nil {
				return err
			}
		}
		_, err := tx.Exec("UPDATE controller SET tolled = ?, pruned = ?", nanos(now), pruned)
		return err
	})
}

// untolled returns the lab's sessions whose bells come after the last Upkeep. Before the first, none count.
func untolled(l *reconcile.Lab, tolled time.Time) []sched.Session {
	if l.Timetable == nil || len(l.Seats) == 0 || tolled.IsZero() {
		return nil
	}
	sessions := l.Timetable.Sessions
	if i := slices.IndexFunc(sessions, func(s sched.Session) bool { return s.Start.After(tolled) }); i >= 0 {
		return sessions[i:]
	}
	return nil
}

func toll(tx *sql.Tx, l *reconcile.Lab, since, now time.Time) error {
	for _, s := range untolled(l, since) {
		if !s.Start.After(now) {
			if _, err := tx.Exec("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?)", l.Name, nanos(s.Start), nanos(s.End), len(l.Seats)); err != nil {
				return err
			}
		}
	}
	return nil
}

func prune(tx *sql.Tx, now time.Time) error {
	_, err := tx.Exec(`DELETE FROM boots WHERE released BETWEEN 1 AND ?1; DELETE FROM sessions WHERE bell < ?1;
		DELETE FROM turns WHERE max(granted, ended) <= ?1 AND (ended != 0 OR pod NOT IN (SELECT id FROM pods));
		DELETE FROM sleeps WHERE awake BETWEEN 1 AND ?1; DELETE FROM events WHERE at < ?1`, nanos(now.Add(-History)))
	if err != nil {
		return err
	}
	return dropIntents(tx, func(i reconcile.Intent) bool { return i.Lapsed(now) })
}

func readRuns(tx *sql.Tx) ([]time.Time, error) {
	rows, err := tx.Query("SELECT at FROM runs ORDER BY at")
	return collect(rows, err, func(t *time.Time) error {
		var at int64
		err := rows.Scan(&at)
		*t = instant(at)
		return err
	})
}

// Unheard returns the problems that have not been reported before, and remembers
// them. If they are all that there are, any other is forgotten, and so is news if it comes back.
func (s *Store) Unheard(problems []string, all bool) (map[string]bool, error) {
	unheard := map[string]bool{}
	for _, p := range problems {
		unheard[p] = true
	}
	err := s.write(func(tx *sql.Tx) error {
		rows, err := tx.Query("SELECT problem FROM problems")
		heard, err := collect(rows, err, func(p *string) error { return rows.Scan(p) })
		for _, p := range heard {
			if err == nil && all && !unheard[p] {
				_, err = tx.Exec("DELETE FROM problems WHERE problem = ?", p)
			}
			delete(unheard, p)
		}
		for _, p := range slices.Compact(slices.Sorted(slices.Values(problems))) {
			if err == nil && unheard[p] {
				_, err = tx.Exec("INSERT INTO problems VALUES (?)", p)
			}
		}
		return err
	})
	return unheard, err
}
