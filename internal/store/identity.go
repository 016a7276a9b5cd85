package store

import (
	"database/sql"
	"fmt"

	"golang.org/x/sys/unix"
)

// identify tells a file from its copies, wherever it is renamed to. An inode's number is used again, but not with its time of birth.
func identify(path string) string {
	var s unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &s); err != nil {
		return "unknown"
	}
	return fmt.Sprintf("%d %d.%09d", s.Ino, s.Btime.Sec, s.Btime.Nsec)
}

// noFile is the identity of none, so a ledger that has it is unproven wherever it is.
const noFile = "none"

// SetUnproven stores Records.Unproven.
func (s *Store) SetUnproven(unproven bool) error {
	file := s.identity
	if unproven {
		file = noFile
	}
	return s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE controller SET file = ?", file)
		return err
	})
}
