// Package hypervisortest has a host that lives in memory, for tests of crashes
// and of scale. One conformance suite holds it and libvirt to the same behaviour.
package hypervisortest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"vclab/hypervisor"
	"vclab/inventory"
)

// Host is an idle host whose guests are ready at once.
type Host struct {
	// Before and After, if set, run around every call, with the method's name,
	// and may run concurrently. An error from Before is returned in place of
	// the call; one from After, although the call took effect. A Boot's Wait
	// counts as a call. Set them only while no call is under way.
	Before, After func(call string) error

	name, site string
	facts      inventory.Facts
	capacity   inventory.Bytes
	born       time.Time

	mu       *sync.Mutex
	silent   bool
	backlog  []func() error
	serial   *int
	lastRun  int32
	domains  map[string]*Domain // by UUID
	volumes  map[string]Volume
	networks map[string]hypervisor.Network
	fixed    map[string]hypervisor.NIC // the cards with a fixed address, by MAC
	filters  map[string]hypervisor.NIC
	guests   map[string]Guest // by domain name or UUID
	boots    map[string]int   // by UUID; it outlasts the domain
}

// New returns an empty host with a pool of the given size.
func New(name, site string, facts inventory.Facts, pool inventory.Bytes) *Host {
	return &Host{
		name: name, site: site, facts: facts, capacity: pool, born: time.Now(), mu: &sync.Mutex{}, serial: new(int),
		domains: map[string]*Domain{}, volumes: map[string]Volume{}, networks: map[string]hypervisor.Network{},
		fixed: map[string]hypervisor.NIC{}, filters: map[string]hypervisor.NIC{}, guests: map[string]Guest{}, boots: map[string]int{},
	}
}

// SetSilent makes every call fail at once with hypervisor.ErrSilent, and do nothing.
func (h *Host) SetSilent(silent bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.silent = silent
}

// Close does nothing: a host outlives its controllers.
func (h *Host) Close() {}

// call runs op atomically, between the hooks.
func (h *Host) call(ctx context.Context, name string, op func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if h.Before != nil {
		if err := h.Before(name); err != nil {
			if errors.Is(err, ErrFrozen) {
				h.queue(op)
			}
			return err
		}
	}
	err := h.answer(op)
	if h.After != nil {
		return cmp.Or(h.After(name), err)
	}
	return err
}

// ErrFrozen, from Before, times a call out and leaves it waiting for Thaw.
var ErrFrozen = fmt.Errorf("%w: it is frozen", hypervisor.ErrSilent)

func (h *Host) queue(op func() error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.backlog = append(h.backlog, op)
}

// Thaw carries out the calls that ErrFrozen timed out, whose callers must have returned. Nobody hears how they end.
func (h *Host) Thaw() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, op := range h.backlog {
		_ = op()
	}
	h.backlog = nil
}

func (h *Host) answer(op func() error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.silent {
		return fmt.Errorf("%w: it was made silent", hypervisor.ErrSilent)
	}
	return op()
}

// Observe tells no more than a real host would for that query.
func (h *Host) Observe(ctx context.Context, q hypervisor.Query) (inventory.Host, error) {
	seen := inventory.Host{Name: h.name, Answered: true, Hostname: h.name}
	err := h.call(ctx, "Observe", func() error {
		seen.Pool = inventory.Pool{UUID: uuid.NewSHA1(uuid.NameSpaceDNS, []byte(h.name)).String(), Capacity: h.capacity, Available: h.available()}
		for _, v := range sorted(h.volumes) {
			if !q.Facts {
				v.Capacity, v.Allocation = 0, 0
			}
			seen.Pool.Volumes = append(seen.Pool.Volumes, v.Volume)
		}
		for _, d := range h.listDomains() {
			seen.Domains = append(seen.Domains, d.Domain)
		}
		return nil
	})
	if err != nil {
		return inventory.Host{Name: h.name, Problem: err.Error()}, err
	}
	if q.Facts {
		f := h.facts
		f.Accels, f.MachineTypes, f.CPUModels = slices.Clone(f.Accels), slices.Clone(f.MachineTypes), slices.Clone(f.CPUModels)
		seen.Facts = &f
		return seen, nil
	}
	for i := range seen.Domains {
		d := &seen.Domains[i]
		d.CPUs, d.Memory, d.Use = 0, 0, inventory.Use{}
		if q.Known != nil && q.Known(d.UUID) {
			d.Stamp = nil
		}
	}
	return seen, nil
}

// Load reports processors that have always been idle.
func (h *Host) Load(ctx context.Context) (inventory.Load, error) {
	spent := time.Since(h.born) * time.Duration(h.facts.CPUs)
	return inventory.Load{Idle: spent, Total: spent}, h.call(ctx, "Load", func() error { return nil })
}

// Addresses returns one address, from a documentation range.
func (h *Host) Addresses(ctx context.Context) ([]netip.Addr, error) {
	if err := h.call(ctx, "Addresses", func() error { return nil }); err != nil {
		return nil, err
	}
	return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
}

func sorted[V Volume | hypervisor.Network | hypervisor.NIC](byName map[string]V) []V {
	var list []V
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list = append(list, byName[name])
	}
	return list
}
