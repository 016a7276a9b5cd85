package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Lock lets one reconciler run at a time. The kernel frees it when its holder dies.
type Lock struct {
	file *flock.Flock
	beat time.Time
}

// Holder is whoever has the Lock.
type Holder struct {
	Who string
	// Silent is how long ago it last showed a sign of life.
	Silent time.Duration
}

// stallAfter is far longer than any pause of a reconciler that is working.
const stallAfter = 5 * time.Minute

// Stalled is whether the holder seems to be stopped or hung.
func (h Holder) Stalled() bool { return h.Silent > stallAfter }

// ErrLocked means that Acquire gave up waiting.
var ErrLocked = errors.New("another vclab is at work")

// Acquire takes the lock of a state folder. While somebody else has it, it calls
// wait several times a second, and gives up when that returns false.
func Acquire(ctx context.Context, dir, command string, wait func(Holder) bool) (*Lock, error) {
	l := &Lock{file: flock.New(filepath.Join(dir, "lock"))}
	for {
		locked, err := l.file.TryLock()
		if err != nil {
			return nil, fmt.Errorf("lock the state folder: %w", err)
		}
		if locked {
			who := fmt.Sprintf("%s (pid %d, since %s)\n", command, os.Getpid(), time.Now().Format(time.DateTime))
			if err := os.WriteFile(l.file.Path(), []byte(who), 0o600); err != nil {
				return nil, errors.Join(err, l.Release())
			}
			return l, nil
		}
		if !wait(l.holder()) {
			return nil, ErrLocked
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(tickEvery / 2):
		}
	}
}

func (l *Lock) holder() Holder {
	h := Holder{Who: "another vclab"}
	// The file is empty for a moment after the lock is taken, and its time is then an old one.
	if who, err := os.ReadFile(l.file.Path()); err == nil && len(who) > 0 {
		h.Who = strings.TrimSpace(string(who))
		if info, err := os.Stat(l.file.Path()); err == nil {
			h.Silent = time.Since(info.ModTime())
		}
	}
	return h
}

// Beat shows that the holder is alive.
func (l *Lock) Beat() {
	if now := time.Now(); now.Sub(l.beat) > time.Second {
		l.beat = now
		_ = os.Chtimes(l.file.Path(), now, now) // at worst somebody is told that we have stalled
	}
}

// Release frees the lock.
func (l *Lock) Release() error {
	return errors.Join(os.Truncate(l.file.Path(), 0), l.file.Close())
}
