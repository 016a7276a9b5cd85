package store

import (
	"database/sql"
	"encoding/json"
	"time"

	"vclab/internal/reconcile"
)

// useDays is how many days of measured use are kept, in one row for each lab and day.
const useDays = 28

// RecordUse adds to the history of measured use. sample is given the last
// readings, and returns the new ones with what they show.
func (s *Store) RecordUse(now time.Time, sample func(map[string]reconcile.Meter) (map[string]reconcile.Meter, map[string]reconcile.Tally)) error {
	day := now.Unix() / (24 * 60 * 60)
	return s.write(func(tx *sql.Tx) error {
		var data []byte
		var last map[string]reconcile.Meter
		if err := tx.QueryRow("SELECT doc FROM meters").Scan(&data); err != nil {
			return err
		}
		if err := json.Unmarshal(data, &last); err != nil {
			return err
		}
		meters, tallies := sample(last)
		for lab, t := range tallies {
			_, err := tx.Exec(`INSERT INTO use VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET samples = samples + ?3,
				cpus = cpus + ?4, cpus_squared = cpus_squared + ?5, memory = memory + ?6, memory_squared = memory_squared + ?7`,
				day, lab, t.Samples, t.CPUs, t.CPUsSquared, t.Memory, t.MemorySquared)
			if err != nil {
				return err
			}
		}
		data, err := json.Marshal(meters)
		if err == nil {
			_, err = tx.Exec("UPDATE meters SET doc = ?1 WHERE doc != ?1; DELETE FROM use WHERE day <= ?2", string(data), day-useDays)
		}
		return err
	})
}

func readUse(tx *sql.Tx) (map[string]reconcile.Tally, error) {
	use := map[string]reconcile.Tally{}
	rows, err := tx.Query("SELECT lab, sum(samples), sum(cpus), sum(cpus_squared), sum(memory), sum(memory_squared) FROM use GROUP BY lab")
	_, err = collect(rows, err, func(t *reconcile.Tally) error {
		var lab string
		err := rows.Scan(&lab, &t.Samples, &t.CPUs, &t.CPUsSquared, &t.Memory, &t.MemorySquared)
		use[lab] = *t
		return err
	})
	return use, err
}
