package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrBusy means that somebody else has a lock.
var ErrBusy = errors.New("it is in use")

// Locking is a way to take a lock.
type Locking int

const (
	// Alone waits until nobody else has it.
	Alone Locking = iota
	// AloneOrNot returns ErrBusy rather than wait.
	AloneOrNot
	// Shared waits only for somebody who has it alone.
	Shared
)

// Lock takes a named lock among all who share the Dir. The kernel frees it when its holder dies.
func (c Cache) Lock(ctx context.Context, name string, how Locking) (unlock func(), err error) {
	if c.Dir == "" {
		return func() {}, nil
	}
	dir := filepath.Join(c.Dir, "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	const retry = 100 * time.Millisecond
	lock, locked := flock.New(filepath.Join(dir, name)), false
	switch how {
	case Alone:
		locked, err = lock.TryLockContext(ctx, retry)
	case AloneOrNot:
		locked, err = lock.TryLock()
	case Shared:
		locked, err = lock.TryRLockContext(ctx, retry)
	}
	if err == nil && !locked {
		err = ErrBusy
	}
	return func() { _ = lock.Close() }, err
}
