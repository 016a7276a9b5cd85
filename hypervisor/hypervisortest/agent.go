package hypervisortest

import (
	"context"

	"vclab/internal/guest"
	"vclab/inventory"
)

// Agent passes a command to the Guest's Answer.
func (h *Host) Agent(ctx context.Context, uuid string, command []byte) ([]byte, error) {
	var g Guest
	err := h.change(ctx, "Agent", uuid, func(d *Domain) error {
		switch g = h.guest(d); {
		case d.Power != inventory.Running:
			return guest.ErrNotRunning
		case g.Answer == nil:
			return guest.ErrNoAgent
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return g.Answer(command)
}
