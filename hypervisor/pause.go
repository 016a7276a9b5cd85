package hypervisor

import (
	"context"

	"github.com/digitalocean/go-libvirt"
)

// Pause stops an active domain's processors, and leaves its memory in place until Resume.
func (h *Host) Pause(ctx context.Context, uuid string) error {
	return h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error { return c.DomainSuspend(d) })
}
