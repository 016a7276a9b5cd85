package store

import (
	"cmp"
	"database/sql"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

// putTurns keeps the history of turns in step with a pod's latest two.
func putTurns(tx *sql.Tx, p *reconcile.Pod) error {
	s := p.Stint
	if s.Arrived.IsZero() {
		return nil
	}
	// A turn whose end was lost, as in a recovery, must not run for ever.
	_, err := tx.Exec("UPDATE turns INDEXED BY open_turns SET ended = max(granted, began) WHERE pod = ? AND ended = 0 AND granted NOT IN (?, ?)",
		p.ID, nanos(s.Turn.Granted), nanos(s.Last.Granted))
	if err != nil {
		return err
	}
	if err := putTurn(tx, p, s.Last, s.Last.Granted, time.Time{}); err != nil {
		return err
	}
	s.Turn.Began = p.TurnBegan()
	return putTurn(tx, p, s.Turn, cmp.Or(queued(s), s.Turn.Granted), turnReady(p))
}

// putTurn never changes what was known when the turn was granted: the pod may since have moved, or begun another job.
func putTurn(tx *sql.Tx, p *reconcile.Pod, t reconcile.Turn, queued, ready time.Time) error {
	if t.Granted.IsZero() {
		return nil
	}
	if !t.Granted.Before(p.Stint.Arrived) {
		_, err := tx.Exec("INSERT OR IGNORE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, 0, 0, 0, 0)",
			p.ID, nanos(t.Granted), nanos(p.Stint.Arrived), nanos(queued), p.Lab, p.Host, dominantShare(p), p.Scarcity, t.Resumed)
		if err != nil {
			return err
		}
	}
	_, err := tx.Exec("UPDATE turns SET began = ?, ready = iif(ready, ready, ?), ended = ?, vacated = ?, yielded = ?, final = ? WHERE pod = ? AND granted = ?",
		nanos(t.Began), nanos(ready), nanos(t.Ended), nanos(t.Vacated), t.Yielded, t.Final, p.ID, nanos(t.Granted))
	return err
}

// queued is when the job began to wait for the turn after Last. It is zero if
// Last did not end for want of room: the job was done, or a person took the pod.
func queued(s reconcile.Stint) time.Time {
	switch last := s.Last; {
	case last.Granted.Before(s.Arrived):
		return s.Arrived
	case !last.Final && (last.Yielded || last.Began.IsZero()):
		return last.Ended
	}
	return time.Time{}
}

// turnReady is when the last of the pod's machines was ready in its turn, or zero if one is not.
func turnReady(p *reconcile.Pod) (ready time.Time) {
	ready = p.Stint.Turn.Granted
	for i := range p.Machines {
		switch m := &p.Machines[i]; {
		case !m.Live():
		case m.Boot.Ready.IsZero():
			return time.Time{}
		case m.Boot.Ready.After(ready):
			ready = m.Boot.Ready
		}
	}
	return ready
}

// dominantShare is 0 for a pod that has never been started.
func dominantShare(p *reconcile.Pod) float64 {
	var cpus, memory float64
	for i := range p.Machines {
		if m := &p.Machines[i]; m.Live() {
			cpus, memory = cpus+m.Boot.CPUShare, memory+m.Boot.MemoryShare
		}
	}
	return max(cpus, memory)
}

// readTurns gives a job that arrived in the period all its turns, even those that came after it.
func readTurns(tx *sql.Tx, p report.Period) ([]report.Turn, error) {
	rows, err := tx.Query(`SELECT pod, lab, host, share, scarcity, resumed, yielded, final, arrived, queued, granted, began, ready, ended, vacated
		FROM turns WHERE arrived < ?2 AND (max(ended, vacated) >= ?1 OR ended = 0 AND pod IN (SELECT id FROM pods))`, nanos(p.Since), nanos(p.Until))
	return collect(rows, err, func(t *report.Turn) error {
		var at [7]int64
		err := rows.Scan(&t.Pod, &t.Lab, &t.Host, &t.Share, &t.Scarcity, &t.Resumed, &t.Yielded, &t.Final,
			&at[0], &at[1], &at[2], &at[3], &at[4], &at[5], &at[6])
		for i, field := range [...]*time.Time{&t.Arrived, &t.Queued, &t.Granted, &t.Began, &t.Ready, &t.Ended, &t.Vacated} {
			*field = instant(at[i])
		}
		return err
	})
}
