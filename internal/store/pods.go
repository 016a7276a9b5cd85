package store

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"vclab/internal/reconcile"
)

// decoded has the pods of the last read, by their documents' hashes.
type decoded map[[sha256.Size]byte]*reconcile.Pod

// decodeBatch is how many pods are worth a goroutine.
const decodeBatch = 128

// readPods decodes only the pods that have changed, and those on all processors: it is most of what a verb costs on a campus.
func (s *Store) readPods(tx *sql.Tx) ([]reconcile.Pod, error) {
	type job struct {
		doc []byte
		pod *reconcile.Pod
	}
	var batch []job
	var decoders errgroup.Group
	decoders.SetLimit(runtime.GOMAXPROCS(0))
	flush := func() {
		jobs := batch
		batch = nil
		decoders.Go(func() error {
			for _, j := range jobs {
				if err := json.Unmarshal(j.doc, j.pod); err != nil {
					return err
				}
			}
			return nil
		})
	}
	last := *s.pods.Load()
	now := make(decoded, len(last))
	rows, err := tx.Query("SELECT CAST(doc AS BLOB) FROM pods")
	found, err := collect(rows, err, func(p **reconcile.Pod) error {
		var doc sql.RawBytes
		if err := rows.Scan(&doc); err != nil {
			return err
		}
		sum := sha256.Sum256(doc)
		if *p = last[sum]; *p == nil {
			*p = &reconcile.Pod{}
			if batch = append(batch, job{slices.Clone(doc), *p}); len(batch) == decodeBatch {
				flush()
			}
		}
		now[sum] = *p
		return nil
	})
	flush()
	if failed := decoders.Wait(); err != nil || failed != nil {
		return nil, errors.Join(err, failed)
	}
	s.pods.Store(&now)
	slices.SortFunc(found, func(a, b *reconcile.Pod) int { return a.Target().Compare(b.Target()) })
	pods := make([]reconcile.Pod, len(found))
	for i, p := range found {
		pods[i] = *p
	}
	return pods, nil
}
