package hypervisor

import (
	"context"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"vclab/inventory"
)

// driver has the steps in which libvirt's drivers differ. What one cannot do at all, its probe puts in Facts.Lacks.
type driver struct {
	// probe completes the facts that all drivers give alike.
	probe func(h *Host, c *conn, f *inventory.Facts, caps libvirtxml.Caps) error
	// describe returns m's definition, with its volumes in dir.
	describe       func(h *Host, c *conn, m Machine, dir string) (string, error)
	start          func(c *conn, d libvirt.Domain, flags uint32) (libvirt.Domain, error)
	save, undefine func(c *conn, d libvirt.Domain) error
	share          func(c *conn, d libvirt.Domain, parts int) error
	grow           func(c *conn, v libvirt.StorageVol, bytes uint64, flags libvirt.StorageVolResizeFlags) error
	courier        func(*leg) courier
	// release ends what a migration has left undone, on the host where the domain is to stay.
	release func(ctx context.Context, c *conn, d libvirt.Domain) error
	// evict powers off a domain that is to be removed, at whatever point a migration left it.
	evict func(c *conn, d libvirt.Domain) error
}

// drivers are keyed by the scheme of their URIs.
var drivers = map[string]driver{
	"qemu": {
		probe: probeQEMU, describe: describeQEMU, start: (*conn).DomainCreateWithFlags, save: (*conn).save,
		undefine: (*conn).undefine, share: (*conn).share, grow: (*conn).StorageVolResize,
		courier: func(l *leg) courier { return l }, release: endMigration, evict: (*conn).destroy,
	},
	"xen": {
		probe: probeXen, describe: describeXen, start: startXen, save: saveXen,
		undefine: undefineXen, share: shareXen, grow: growXen,
		courier: newXenLeg, release: releaseXen, evict: evictXen,
	},
}

// driver takes any other, such as libvirt's test driver, for QEMU.
func (h *Host) driver() driver {
	if d, ok := drivers[h.endpoint.driver]; ok {
		return d
	}
	return drivers["qemu"]
}

func describeQEMU(h *Host, c *conn, m Machine, dir string) (string, error) {
	features, err := h.nestingFor(c, m)
	if err != nil {
		return "", err
	}
	return domainXML(m, h.accel(), dir, features...)
}
