package control

import (
	"context"
	"fmt"
	"time"

	"vclab/internal/reconcile"
)

// A guest whose disks are to be swapped has this long to power off. By the longer time,
// a kernel that is alive has written out its caches unasked.
const (
	quitFlushed   = 10 * time.Second
	quitUnflushed = 40 * time.Second
)

// save first has the guest write out its caches, so that its disks are whole without its memory. A slice must be cheap, and does not.
func (j *job) save(ctx context.Context, m *reconcile.Machine) (err error) {
	if !j.task.Spare {
		if m.Boot.Flushed, err = j.host.Flush(ctx, m.UUID); err != nil {
			return err
		}
	}
	return j.host.Save(ctx, m.UUID)
}

// shutdown saves a guest that does not power off in time: forcing it off is for a person to ask.
func (j *job) shutdown(ctx context.Context, m *reconcile.Machine) (detail string, err error) {
	if off, err := j.askOff(m, j.task.ShutdownTimeout); off || err != nil {
		return "", err
	}
	return fmt.Sprintf("it did not power off within %s, and was saved", j.task.ShutdownTimeout), j.save(ctx, m)
}

// quit gets a guest off its disks. A reset is what mends one that hangs, so in the end it pulls the plug.
func (j *job) quit(ctx context.Context, m *reconcile.Machine) error {
	flushed, err := j.host.Flush(ctx, m.UUID)
	if err != nil {
		return err
	}
	patience := quitUnflushed
	if flushed {
		patience = quitFlushed
	}
	if off, err := j.askOff(m, min(patience, j.task.ShutdownTimeout)); off || err != nil {
		return err
	}
	return j.host.PowerOff(ctx, m.UUID)
}

func (j *job) askOff(m *reconcile.Machine, limit time.Duration) (off bool, err error) {
	patience, cancel := context.WithTimeout(j.waits, limit)
	defer cancel()
	switch err := j.host.Shutdown(patience, m.UUID); {
	case err == nil:
		return true, nil
	case j.waits.Err() != nil:
		return false, context.Cause(j.waits)
	case patience.Err() == nil:
		return false, err
	}
	return false, nil
}
