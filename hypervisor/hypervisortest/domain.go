package hypervisortest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

// Domain is all that the host knows of a domain.
type Domain struct {
	inventory.Domain
	// Machine is the stored definition. It is zero for a domain from AddDomain.
	Machine hypervisor.Machine
	// ColdBoots counts the boots of this UUID on this host. A resume is not one.
	ColdBoots int

	// Parts is what Share was told since its last cold boot or migration, if anything.
	Parts int
	// Mirroring is whether one of its disks is being copied.
	Mirroring bool
	// Clock is what its guest's clock was last set to.
	Clock time.Time

	transient bool               // it arrived by migration, and has not been defined
	began     time.Time          // its current run
	live      hypervisor.Machine // what it runs with, or was saved with
}

// Domains returns all domains, sorted by name.
func (h *Host) Domains() []Domain {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.listDomains()
}

// Domain returns the domain of that name or UUID, if there is one.
func (h *Host) Domain(domain string) (Domain, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if d := h.find(domain); d != nil {
		return h.snapshot(d), true
	}
	return Domain{}, false
}

// AddDomain defines a domain behind vclab's back. It is off unless d says otherwise.
func (h *Host) AddDomain(d inventory.Domain) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if d.Power = cmp.Or(d.Power, inventory.Off); d.Power.Active() {
		h.lastRun++
		d.Run = h.lastRun
	}
	h.domains[d.UUID] = &Domain{Domain: d}
}

// RemoveDomain undefines the domain of that name or UUID behind vclab's back.
func (h *Host) RemoveDomain(domain string) {
	h.behindBack(domain, func(d *Domain) { delete(h.domains, d.UUID) })
}

// behindBack panics if there is no such domain, which is a mistake in the test.
func (h *Host) behindBack(domain string, change func(*Domain)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	d := h.find(domain)
	if d == nil {
		panic(fmt.Sprintf("host %s has no domain %s", h.name, domain))
	}
	change(d)
}

func (h *Host) find(domain string) *Domain {
	if d := h.domains[domain]; d != nil {
		return d
	}
	return h.named(domain)
}

func (h *Host) named(name string) *Domain {
	for _, d := range h.domains {
		if d.Name == name {
			return d
		}
	}
	return nil
}

func (h *Host) snapshot(d *Domain) Domain {
	c := *d
	c.ColdBoots = h.boots[d.UUID]
	if d.Stamp != nil {
		c.Stamp = new(*d.Stamp)
	}
	if d.Power.Active() && d.live.UUID != "" {
		c.CPUs, c.Memory = d.live.CPUs, d.live.Memory
		c.Use = inventory.Use{CPU: time.Second + time.Duration(h.guest(d).Busy*float64(time.Since(d.began))), Memory: c.Memory / 2}
	}
	return c
}

func (h *Host) listDomains() []Domain {
	var list []Domain
	for _, d := range h.domains {
		list = append(list, h.snapshot(d))
	}
	slices.SortFunc(list, func(a, b Domain) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// checkOurs accepts nil, which is nobody's.
func (h *Host) checkOurs(d *Domain) error {
	if d == nil {
		return nil
	}
	if !d.Of(h.site) {
		return fmt.Errorf("domain %s was %w", d.Name, hypervisor.ErrNotOurs)
	}
	if err := d.Stamp.Check(); err != nil {
		return fmt.Errorf("domain %s: %w", d.Name, err)
	}
	return nil
}

// change is a call on one of our domains.
func (h *Host) change(ctx context.Context, call, uuid string, op func(*Domain) error) error {
	return h.call(ctx, call, func() error {
		d := h.domains[uuid]
		if d == nil {
			return fmt.Errorf("%w: %s", hypervisor.ErrNoDomain, uuid)
		}
		if err := h.checkOurs(d); err != nil {
			return err
		}
		return op(d)
	})
}

// kept returns a stamp as a host would give it back.
func (h *Host) kept(s inventory.Stamp, uuid string) (*inventory.Stamp, error) {
	if s.Site != h.site || s.UUID != uuid {
		return nil, fmt.Errorf("the stamp for domain %s of site %s names domain %s of site %s", uuid, h.site, s.UUID, s.Site)
	}
	s.Retired = s.Retired.UTC()
	return &s, nil
}

// Define creates or replaces a domain's stored definition.
func (h *Host) Define(ctx context.Context, m hypervisor.Machine) error {
	return h.call(ctx, "Define", func() error {
		d, namesake := h.domains[m.UUID], h.named(m.Domain)
		if err := cmp.Or(h.checkOurs(d), h.checkOurs(namesake)); err != nil {
			return err
		}
		if d != namesake {
			return fmt.Errorf("the name %s and the UUID %s are not of one domain", m.Domain, m.UUID)
		}
		stamp, err := h.kept(m.Stamp, m.UUID)
		if err != nil {
			return err
		}
		if d == nil {
			d = &Domain{Domain: inventory.Domain{Name: m.Domain, UUID: m.UUID, Power: inventory.Off}}
			h.domains[m.UUID] = d
		}
		m.NICs = slices.Clone(m.NICs)
		d.Machine, d.Stamp, d.CPUs, d.Memory, d.transient = m, stamp, m.CPUs, m.Memory, false
		return nil
	})
}

// Restamp replaces a domain's stamp.
func (h *Host) Restamp(ctx context.Context, s inventory.Stamp) error {
	return h.change(ctx, "Restamp", s.UUID, func(d *Domain) error {
		stamp, err := h.kept(s, d.UUID)
		if err == nil {
			d.Stamp, d.Machine.Stamp = stamp, s
		}
		return err
	})
}

// Undefine removes a domain, but none of its volumes.
func (h *Host) Undefine(ctx context.Context, uuid string) error {
	return h.call(ctx, "Undefine", func() error {
		err := h.checkOurs(h.domains[uuid])
		if err == nil {
			delete(h.domains, uuid)
		}
		return err
	})
}
