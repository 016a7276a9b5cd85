package hypervisor

import (
	"context"
	"errors"
	"time"

	"vclab/internal/guest"
)

// flushFor is how long a guest has to write out its caches.
const flushFor = 10 * time.Second

// Flush has a running guest write all that it has cached to its disks, and says whether it did.
// A guest without an agent is no error, and costs no wait. It runs sync: a guest that had been
// frozen instead would stay so if vclab died.
func (h *Host) Flush(ctx context.Context, uuid string) (bool, error) {
	flushed, err := guest.New(h, uuid).Sync(ctx, flushFor)
	if _, theirs := errors.AsType[guest.Fault](err); theirs {
		return false, nil // the agent is the student's to break
	}
	return flushed, err
}
