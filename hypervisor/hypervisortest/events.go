package hypervisortest

import (
	"context"
	"slices"
	"time"
)

// Events tells of a change in any domain's power within a moment of it.
func (h *Host) Events(ctx context.Context, stirred func()) error {
	var last []Domain
	for first := true; ; first = false {
		var now []Domain
		if err := h.answer(func() error { now = h.listDomains(); return nil }); err != nil {
			return err
		}
		if first || !slices.EqualFunc(last, now, func(a, b Domain) bool { return a.UUID == b.UUID && a.Power == b.Power && a.Run == b.Run }) {
			stirred()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
			last = now
		}
	}
}
