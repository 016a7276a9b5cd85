package hypervisor

import (
	"cmp"
	"context"
)

// Events calls stirred once it is listening, and then whenever any of the host's domains starts,
// stops or is redefined. It returns only when ctx ends or the host is lost.
func (h *Host) Events(ctx context.Context, stirred func()) error {
	return h.await(ctx, func(c *conn) error {
		// Only its end takes back the subscription.
		defer c.discard()
		events, err := c.LifecycleEvents(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		for stirred(); ; stirred() {
			if _, open := <-events; !open {
				return cmp.Or(c.wire.err(), silent(errHungUp))
			}
		}
	})
}
