package hypervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// flushFor is how long a guest has to write out its caches.
const flushFor = 10 * time.Second

// Flush has a running guest write all that it has cached to its disks, and says whether it did.
// A guest without an agent is no error, and costs no wait. It runs sync: a guest that had been
// frozen instead would stay so if vclab died.
func (h *Host) Flush(ctx context.Context, uuid string) (flushed bool, err error) {
	err = h.await(ctx, func(c *conn) error {
		d, err := h.ours(c, uuid)
		if err != nil {
			return err
		}
		if listening, err := c.agentListens(d); err != nil || !listening {
			return err
		}
		// The agent is the student's to break.
		flushed = c.sync(ctx, d)
		return c.wire.err()
	})
	return flushed, err
}

func (c *conn) sync(ctx context.Context, d libvirt.Domain) bool {
	var reply struct {
		Return struct {
			PID      int  `json:"pid"`
			Exited   bool `json:"exited"`
			ExitCode *int `json:"exitcode"`
		} `json:"return"`
	}
	ask := func(command string) bool {
		text, err := c.QEMUDomainAgentCommand(d, command, 3, 0)
		return err == nil && len(text) == 1 && json.Unmarshal([]byte(text[0]), &reply) == nil
	}
	ctx, cancel := context.WithTimeout(ctx, flushFor)
	defer cancel()
	for ok := ask(`{"execute":"guest-exec","arguments":{"path":"sync"}}`); ok && !reply.Return.Exited; {
		ok = sleep(ctx, 10*time.Millisecond) && ask(fmt.Sprintf(`{"execute":"guest-exec-status","arguments":{"pid":%d}}`, reply.Return.PID))
	}
	return reply.Return.ExitCode != nil && *reply.Return.ExitCode == 0
}
