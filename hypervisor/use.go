package hypervisor

import (
	"context"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"

	"vclab/inventory"
)

// Use reads what an active domain has used.
func (h *Host) Use(ctx context.Context, uuid string) (use inventory.Use, err error) {
	err = h.await(ctx, func(c *conn) error {
		d, err := h.ours(c, uuid)
		if err != nil {
			return err
		}
		uses, err := c.uses(d)
		if err != nil {
			return err
		}
		_, _, _, _, cpu, err := c.DomainGetInfo(d)
		use = uses[d.UUID]
		use.CPU = time.Duration(cpu)
		return err
	})
	return use, err
}

// uses reads the memory and traffic of some domains, or with none named of all.
// Their processor time is not here, because the bulk call has it only on hosts with cgroups.
func (c *conn) uses(domains ...libvirt.Domain) (map[libvirt.UUID]inventory.Use, error) {
	groups := libvirt.DomainStatsBalloon | libvirt.DomainStatsInterface
	records, err := c.ConnectGetAllDomainStats(domains, uint32(groups), uint32(libvirt.ConnectGetAllDomainsStatsNowait))
	if unsupported(err) {
		return nil, nil
	}
	uses := make(map[libvirt.UUID]inventory.Use, len(records))
	for _, r := range records {
		var use inventory.Use
		for _, p := range r.Params {
			switch value, _ := p.Value.I.(uint64); {
			case p.Field == "balloon.rss":
				use.Memory = size(value) * inventory.KiB
			case strings.HasPrefix(p.Field, "net.") && strings.HasSuffix(p.Field, ".tx.bytes"):
				use.Sent += size(value)
			}
		}
		uses[r.Dom.UUID] = use
	}
	return uses, err
}
