package store

import (
	"database/sql"

	"vclab/internal/reconcile"
)

// entry is one call of PutPods.
type entry struct {
	pods    []reconcile.Pod
	events  []Event
	written chan error
}

// PutPods stores pods, the times of their latest boots and turns, and some events, all or
// none. A pod of which nothing is left is forgotten. Calls that overlap share a transaction,
// so that a class's steps do not each wait their turn for the disk; if one fails, they all do.
func (s *Store) PutPods(pods []reconcile.Pod, events []Event) error {
	e := entry{pods, events, make(chan error, 1)}
	s.mu.Lock()
	s.entries = append(s.entries, e)
	s.mu.Unlock()
	select {
	case err := <-e.written:
		return err
	case s.committing <- struct{}{}:
		s.commit()
		<-s.committing
		return <-e.written
	}
}

func (s *Store) commit() {
	s.mu.Lock()
	entries := s.entries
	s.entries = nil
	s.mu.Unlock()
	if len(entries) == 0 {
		return
	}
	err := s.write(func(tx *sql.Tx) error {
		var events []Event
		for _, e := range entries {
			for i := range e.pods {
				if err := putPod(tx, &e.pods[i]); err != nil {
					return err
				}
			}
			events = append(events, e.events...)
		}
		return addEvents(tx, events)
	})
	for _, e := range entries {
		e.written <- err
	}
}
