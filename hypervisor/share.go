package hypervisor

import (
	"context"

	"github.com/digitalocean/go-libvirt"
)

// minShares is the least that every kind of cgroup takes.
const minShares = 2

// Share gives an active domain one of so many equal parts of the processor weight that a
// domain has by default. It leaves alone one that has been weighed in this run, or saved so.
// A host that cannot weigh domains is no error.
func (h *Host) Share(ctx context.Context, uuid string, parts int) error {
	return h.change(ctx, uuid, func(c *conn, d libvirt.Domain) error { return h.driver().share(c, d, parts) })
}

func (c *conn) share(d libvirt.Domain, parts int) error {
	def, err := c.definition(d, 0)
	if err != nil || def.CPUTune != nil && def.CPUTune.Shares != nil {
		return err
	}
	// The default is 1024 or 100, by the kind of cgroup. Put in the definition, it would keep a host with neither from starting the domain.
	params, err := c.DomainGetSchedulerParametersFlags(d, 1, uint32(libvirt.DomainAffectLive))
	if err == nil && len(params) > 0 && params[0].Field == libvirt.DomainSchedulerCPUShares {
		whole, _ := params[0].Value.I.(uint64)
		params[0].Value = *libvirt.NewTypedParamValueUllong(max(whole/unsigned(int64(parts)), minShares))
		err = c.DomainSetSchedulerParametersFlags(d, params[:1], uint32(libvirt.DomainAffectLive))
	}
	return ignore(err, libvirt.ErrOperationInvalid, libvirt.ErrOperationUnsupported, libvirt.ErrNoSupport, libvirt.ErrConfigUnsupported)
}
