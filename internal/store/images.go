package store

import (
	"database/sql"

	"vclab/internal/image"
)

// Images returns the history of each image, in the order of their names.
func (s *Store) Images() (all []image.History, err error) {
	err = s.read(func(tx *sql.Tx) (err error) {
		all, err = readDocs[image.History](tx, "SELECT doc FROM images ORDER BY name")
		return err
	})
	return all, err
}

// ChangeImage reads, changes and stores an image's history in one step, since verbs do so beside the reconciler.
func (s *Store) ChangeImage(name string, change func(*image.History)) (image.History, error) {
	h := image.History{Name: name}
	err := s.write(func(tx *sql.Tx) error {
		found, err := scanDocs[image.History](tx.Query("SELECT doc FROM images WHERE name = ?", name))
		if err != nil {
			return err
		}
		if len(found) > 0 {
			h = found[0]
		}
		change(&h)
		return putDoc(tx, "images", name, h)
	})
	return h, err
}
