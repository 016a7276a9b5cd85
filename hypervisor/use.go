package hypervisor

import (
	"context"
	"slices"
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
		return c.usesOneByOne(domains)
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

// usesOneByOne serves the drivers that have no bulk call.
func (c *conn) usesOneByOne(domains []libvirt.Domain) (_ map[libvirt.UUID]inventory.Use, err error) {
	if len(domains) == 0 {
		if domains, _, err = c.ConnectListAllDomains(1, libvirt.ConnectListDomainsActive); err != nil {
			return nil, err
		}
	}
	domains = slices.DeleteFunc(slices.Clone(domains), func(d libvirt.Domain) bool { return d.ID <= controlDomain })
	each := make([]inventory.Use, len(domains))
	// A domain that stops meanwhile fails in many ways, and its figures are no reason to doubt the host.
	_ = pipeline(len(domains), func(i int) error { return c.measure(domains[i], &each[i]) })
	uses := make(map[libvirt.UUID]inventory.Use, len(domains))
	for i, d := range domains {
		uses[d.UUID] = each[i]
	}
	return uses, c.wire.err()
}

func (c *conn) measure(d libvirt.Domain, use *inventory.Use) error {
	def, err := c.definition(d, 0)
	if err != nil {
		return err
	}
	use.Memory = size(uint64(def.CurrentMemory.Value)) * inventory.KiB
	for _, card := range def.Devices.Interfaces {
		if card.Target == nil {
			continue
		}
		_, _, _, _, sent, _, _, _, err := c.DomainInterfaceStats(d, card.Target.Dev)
		if err != nil {
			return err
		}
		use.Sent += size(unsigned(sent))
	}
	return nil
}
