package hypervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/digitalocean/go-libvirt"
)

// Release ends any migration of a domain from this host, and lets it run if it is
// paused. It returns its inventory.Domain.Run, which is 0 if it is not active.
func (h *Host) Release(ctx context.Context, uuid string) (int32, error) {
	// A QEMU that is stuck on the network holds every call, while its daemon goes on answering pings.
	limit := stallDeadlines * h.config.Deadline
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var run int32
	err := h.change(bounded, uuid, func(c *conn, d libvirt.Domain) error {
		if err := c.unlessOff(d, h.driver().release(bounded, c, d)); err != nil {
			return err
		}
		s, err := c.status(d)
		if err != nil || s.off() {
			return err
		}
		if s.is(libvirt.DomainPaused) {
			if err := c.DomainResume(d); err != nil {
				return c.unlessOff(d, err)
			}
		}
		run = max(d.ID, 0)
		return nil
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("its migration has not ended after %s: mend the network between the hosts, or restart libvirt on %s", limit, h.config.Name)
	}
	return run, err
}

// dropMirrors has QEMU 6.0 or later shut the sockets of the disks' copies, which it knows by libvirt's names for them.
func (c *conn) dropMirrors(d libvirt.Domain) {
	var sockets struct {
		Return []struct {
			Node string `json:"node-name"`
		} `json:"return"`
	}
	answer, err := c.QEMUDomainMonitorCommand(d, `{"execute":"query-yank"}`, 0)
	if err != nil || json.Unmarshal([]byte(answer), &sockets) != nil {
		return
	}
	for _, s := range sockets.Return {
		if strings.HasPrefix(s.Node, "migration-") {
			const yank = `{"execute":"yank","arguments":{"instances":[{"type":"block-node","node-name":%q}]}}`
			_, _ = c.QEMUDomainMonitorCommand(d, fmt.Sprintf(yank, s.Node), 0)
		}
	}
}

// abortMigration reports nothing, since the job may just have ended. An abort alone flushes the
// disk's copy, and over a dead link that freezes the guest until TCP gives up.
func (c *conn) abortMigration(d libvirt.Domain) {
	c.dropMirrors(d)
	_ = c.DomainAbortJob(d)
}

// endMigration aborts again and again: a job between two phases ignores it, and
// ends only when the daemon sees that its client has gone.
func endMigration(ctx context.Context, c *conn, d libvirt.Domain) error {
	for {
		if j, err := c.job(d); err != nil || !j.outgoing {
			return err
		}
		c.abortMigration(d)
		if !sleep(ctx, paceEvery) {
			return ctx.Err()
		}
	}
}
