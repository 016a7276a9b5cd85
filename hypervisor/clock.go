package hypervisor

import (
	"context"
	"time"

	"github.com/digitalocean/go-libvirt"
)

const agentChannel = "org.qemu.guest_agent.0"

// SetClock sets a running guest's clock through its agent. A guest without one
// is no error, and costs no wait.
func (h *Host) SetClock(ctx context.Context, uuid string, now func() time.Time) error {
	return h.await(ctx, func(c *conn) error {
		d, err := h.ours(c, uuid)
		if err != nil {
			return err
		}
		if listening, err := c.agentListens(d); err != nil || !listening {
			return err
		}
		// The time is read once the agent is known to be awake, so that it is not stale on arrival.
		if _, err = c.QEMUDomainAgentCommand(d, `{"execute":"guest-ping"}`, wakeSeconds, 0); err == nil {
			t := now()
			_ = c.DomainSetTime(d, t.Unix(), uint32(t.Nanosecond()), 0)
		}
		// The agent is the student's to break, and the machine is no less usable for that.
		return c.wire.err()
	})
}

// wakeSeconds is how long the agent of a guest that has just resumed gets to answer.
const wakeSeconds = 10

func (c *conn) agentListens(d libvirt.Domain) (bool, error) {
	def, err := c.definition(d, 0)
	if err != nil {
		return false, err
	}
	for _, channel := range def.Devices.Channels {
		if t := channel.Target; t != nil && t.VirtIO != nil && t.VirtIO.Name == agentChannel {
			return t.VirtIO.State == "connected", nil
		}
	}
	return false, nil
}
