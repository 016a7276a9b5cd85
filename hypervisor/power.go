package hypervisor

import (
	"context"
	"fmt"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// explainStuck serves a daemon that died after it had noted a start, and before it had a QEMU.
// The next one holds the domain's lock for ever, against every call and through restarts.
func (c *conn) explainStuck(d libvirt.Domain, err error) error {
	if is(err, libvirt.ErrOperationTimeout) {
		if s, unknown := c.status(d); unknown == nil && s.starting() {
			return fmt.Errorf("%w: if /run/libvirt/qemu/%s.xml on the host has pid='0', remove that file and restart libvirt", ErrStuck, d.Name)
		}
	}
	return err
}

// Resume runs a saved or paused domain, and returns its inventory.Domain.Run.
// It never boots one afresh.
func (h *Host) Resume(ctx context.Context, uuid string) (int32, error) {
	var run int32
	err := h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error {
		s, err := c.status(d)
		if err != nil {
			return err
		}
		if s.off() {
			saved, err := c.DomainHasManagedSaveImage(d, 0)
			if err != nil {
				return err
			}
			if saved == 0 {
				return fmt.Errorf("domain %s is off, and has no saved memory", d.Name)
			}
			if d, err = h.driver().start(c, d, 0); err != nil {
				return err
			}
			if s, err = c.status(d); err != nil {
				return err
			}
		}
		run = d.ID
		if s.is(libvirt.DomainPaused) {
			return c.DomainResume(d)
		}
		return nil
	})
	return run, err
}

// Shutdown asks the guest to power off, again and again, until it has or ctx
// ends: one that is still booting misses the request. Saved memory is left alone.
func (h *Host) Shutdown(ctx context.Context, uuid string) error {
	const look, repeat = 100 * time.Millisecond, 2 * time.Second
	var asked time.Time
	for {
		off := false
		err := h.await(ctx, func(c *conn) error {
			d, err := h.ours(c, uuid)
			if err != nil {
				return err
			}
			s, err := c.status(d)
			if off = s.off(); err != nil || off || time.Since(asked) < repeat {
				return err
			}
			asked = time.Now()
			return c.askToStop(s)
		})
		if err != nil || off {
			return err
		}
		if !sleep(ctx, look) {
			return fmt.Errorf("the guest did not power off: %w", ctx.Err())
		}
	}
}

func (c *conn) askToStop(s status) error {
	var err error
	if s.suspended() {
		err = c.DomainResume(s.domain)
	}
	if err == nil {
		// libvirt tries the agent, if there is one, and then the power button.
		err = c.DomainShutdown(s.domain)
	}
	// The domain may stop under the call, which then fails in many ways. The next look tells.
	return ignore(err, libvirt.ErrOperationInvalid, libvirt.ErrOperationFailed, libvirt.ErrOperationTimeout,
		libvirt.ErrAgentUnresponsive, libvirt.ErrInternalError, libvirt.ErrSystemError)
}

// Save stops an active domain and keeps its memory on disk.
func (h *Host) Save(ctx context.Context, uuid string) error {
	return h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error {
		return c.unlessOff(d, h.driver().save(c, d))
	})
}

func (c *conn) save(d libvirt.Domain) error {
	return c.DomainManagedSave(d, uint32(libvirt.DomainSaveRunning))
}

// PowerOff pulls the plug and discards any saved memory.
func (h *Host) PowerOff(ctx context.Context, uuid string) error {
	return h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error {
		if err := c.destroy(d); err != nil {
			return err
		}
		saved, err := c.DomainHasManagedSaveImage(d, 0)
		if err != nil || saved == 0 {
			return err
		}
		return c.DomainManagedSaveRemove(d, 0)
	})
}

func (c *conn) destroy(d libvirt.Domain) error { return c.unlessOff(d, c.DomainDestroy(d)) }

// unlessOff forgives a call that failed because the domain had already stopped.
func (c *conn) unlessOff(d libvirt.Domain, err error) error {
	if is(err, libvirt.ErrOperationInvalid) {
		if s, unknown := c.status(d); unknown == nil && s.off() {
			return nil
		}
	}
	return err
}

// Pause stops an active domain's processors, and leaves its memory in place until Resume.
func (h *Host) Pause(ctx context.Context, uuid string) error {
	return h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error { return c.DomainSuspend(d) })
}
