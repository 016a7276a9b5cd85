package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/digitalocean/go-libvirt"

	"vclab/internal/guest"
)

// A call to a hung agent keeps one of the daemon's 20 workers until it times out. So only
// maxAgents calls run at once, and some of those places are kept for agents that have answered.
const (
	maxAgents  = 12
	maxUntried = 9
	// untriedSeconds is as long as libvirt waits to synchronise with an agent, whatever it is asked.
	untriedSeconds  = 5
	answeredSeconds = 15
	// errAgentTimeout is what libvirt says since 11.2, when it has sent the command.
	errAgentTimeout libvirt.ErrorNumber = 112
)

type agents struct {
	all, untried chan struct{}
	// answered has the UUIDs of the domains whose agent answered its latest call.
	answered sync.Map
}

// Agent sends one command, in JSON, to a domain's guest agent and returns the reply, which is
// not to be trusted. What is wrong with the guest rather than the host is a guest.Fault.
func (h *Host) Agent(ctx context.Context, uuid string, command []byte) (reply []byte, err error) {
	// libvirt would have a second call wait for the first, on a worker of its own.
	err = h.locks.with(ctx, "agent "+uuid, func() error {
		lanes, seconds := []chan struct{}{h.agents.untried, h.agents.all}, int32(untriedSeconds)
		if _, ok := h.agents.answered.LoadAndDelete(uuid); ok {
			lanes, seconds = lanes[1:], answeredSeconds
		}
		return h.queue(ctx, lanes, func(c *conn) error {
			d, err := h.ours(c, uuid)
			if err != nil {
				return err
			}
			if h.endpoint.driver == "xen" {
				return guest.ErrXen
			}
			text, err := c.QEMUDomainAgentCommand(d, string(command), seconds, 0)
			if err != nil || len(text) != 1 {
				return c.agentFault(d, err)
			}
			h.agents.answered.Store(uuid, true)
			reply = []byte(text[0])
			return nil
		})
	})
	return reply, err
}

func (c *conn) agentFault(d libvirt.Domain, err error) error {
	switch {
	case c.wire.err() != nil:
		return c.wire.err()
	case err == nil:
		return guest.ErrGarbled
	case is(err, libvirt.ErrOperationInvalid):
		return guest.ErrNotRunning
	case is(err, libvirt.ErrArgumentUnsupported), unsupported(err):
		return guest.ErrNoAgent
	case is(err, libvirt.ErrAgentUnresponsive, libvirt.ErrAgentUnsynced, libvirt.ErrOperationTimeout, errAgentTimeout):
		if listening, err := c.agentListens(d); err == nil && !listening {
			return guest.ErrNoAgent
		}
		return guest.ErrHung
	}
	return fmt.Errorf("%w: %s", guest.ErrRefused, export(err).Error())
}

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
