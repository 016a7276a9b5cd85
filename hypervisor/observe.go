package hypervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/sync/errgroup"

	"vclab/inventory"
)

// Observe reports the host's domains and pool. With an error, the result has
// only its Name and Problem.
func (h *Host) Observe(ctx context.Context, q Query) (inventory.Host, error) {
	seen := inventory.Host{Name: h.config.Name, Answered: true}
	err := h.read(ctx, func(c *conn) error {
		return h.together(
			func() (err error) { seen.Hostname, err = h.ownName(c); return err },
			func() (err error) { seen.Pool, err = h.observePool(c, q); return err },
			func() (err error) { seen.Domains, err = c.observeDomains(q, h.depth()); return err },
		)
	})
	if err == nil && q.Facts {
		seen.Facts, err = h.facts(ctx)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w in time: check that it is up, and restart libvirt if it hangs", ErrSilent)
	}
	if err != nil {
		return inventory.Host{Name: h.config.Name, Problem: err.Error()}, err
	}
	return seen, nil
}

// ownName is cached because the daemon looks it up in DNS each time.
func (h *Host) ownName(c *conn) (string, error) {
	h.mu.Lock()
	name := h.hostname
	h.mu.Unlock()
	if name != "" {
		return name, nil
	}
	name, err := c.ConnectGetHostname()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hostname = name
	return name, err
}

// together overlaps the round trips of a few calls. The error is that of the first in the list to have one.
//
// They go one by one while our own jobs may be holding all the daemon's workers:
// a call that then arrives in a burst can wait for one of those to end.
func (h *Host) together(calls ...func() error) error {
	errs, depth := make([]error, len(calls)), len(calls)
	if h.depth() == safeDepth {
		depth = 1
	}
	_ = overlap(len(calls), depth, func(i int) error { errs[i] = calls[i](); return nil })
	return cmp.Or(errs...)
}

// depth is how many calls a survey keeps in flight. The daemon takes five at a
// time from a connection, and the rest wait in its socket. So would a ping, which
// must get through while our own jobs hold domains' locks.
func (h *Host) depth() int {
	if h.endpoint.transport == "unix" || len(h.jobs) > 0 {
		return safeDepth
	}
	return 256
}

// safeDepth makes four calls in flight with a ping; five would block the connection.
const safeDepth = 3

// pipeline overlaps the round trips of n independent calls.
func pipeline(n int, call func(i int) error) error { return overlap(n, safeDepth, call) }

func overlap(n, depth int, call func(i int) error) error {
	var g errgroup.Group
	g.SetLimit(depth)
	for i := range n {
		g.Go(func() error { return call(i) })
	}
	return g.Wait()
}

// status is a domain's state in libvirt's terms.
type status struct {
	domain        libvirt.Domain
	state, reason int32
}

func (c *conn) observeDomains(q Query, depth int) ([]inventory.Domain, error) {
	saved := map[libvirt.UUID]bool{}
	if err := c.listSaved(saved); err != nil {
		return nil, err
	}
	all, err := c.statuses(depth)
	if err != nil {
		return nil, err
	}
	// A save that ended between the two calls must not look like a power-off.
	if slices.ContainsFunc(all, func(s status) bool { return s.stoppedBySave() && !saved[s.domain.UUID] }) {
		if err := c.listSaved(saved); err != nil {
			return nil, err
		}
	}
	var uses map[libvirt.UUID]inventory.Use
	if q.Facts {
		if uses, err = c.uses(); err != nil {
			return nil, err
		}
	}
	domains := make([]inventory.Domain, len(all))
	err = overlap(len(all), depth, func(i int) error {
		d := all[i].describe(saved[all[i].domain.UUID])
		d.Use = uses[all[i].domain.UUID]
		if err := c.detail(&d, all[i].domain, q); err != nil {
			return ignore(err, libvirt.ErrNoDomain)
		}
		domains[i] = d
		return nil
	})
	domains = slices.DeleteFunc(domains, func(d inventory.Domain) bool { return d.UUID == "" })
	slices.SortFunc(domains, func(a, b inventory.Domain) int { return cmp.Compare(a.Name, b.Name) })
	return domains, err
}

func (c *conn) listSaved(into map[libvirt.UUID]bool) error {
	list, _, err := c.ConnectListAllDomains(1, libvirt.ConnectListDomainsManagedsave)
	for _, d := range list {
		into[d.UUID] = true
	}
	return err
}

func (c *conn) statuses(depth int) ([]status, error) {
	records, err := c.ConnectGetAllDomainStats(nil, uint32(libvirt.DomainStatsState), uint32(libvirt.ConnectGetAllDomainsStatsNowait))
	if unsupported(err) {
		return c.statusesOneByOne(depth)
	}
	all := make([]status, len(records))
	for i, r := range records {
		all[i].domain = r.Dom
		for _, p := range r.Params {
			switch value, _ := p.Value.I.(int32); p.Field {
			case "state.state":
				all[i].state = value
			case "state.reason":
				all[i].reason = value
			}
		}
	}
	return all, err
}

// statusesOneByOne serves the drivers that have no bulk call.
func (c *conn) statusesOneByOne(depth int) ([]status, error) {
	list, _, err := c.ConnectListAllDomains(1, 0)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(d libvirt.Domain) bool { return d.ID == controlDomain })
	all := make([]status, len(list))
	err = overlap(len(list), depth, func(i int) error {
		s, err := c.status(list[i])
		if err == nil {
			all[i] = s
		}
		return ignore(err, libvirt.ErrNoDomain)
	})
	return slices.DeleteFunc(all, func(s status) bool { return s.domain.Name == "" }), err
}

func (c *conn) status(d libvirt.Domain) (status, error) {
	state, reason, err := c.DomainGetState(d, 0)
	if err == nil && d.ID > 0 && libvirt.DomainState(state) == libvirt.DomainShutoff {
		// libxl says so before it has closed the disks, and also in a reboot.
		var over bool
		if over, err = c.stopped(d); !over {
			state, reason = int32(libvirt.DomainShutdown), 0
		}
	}
	return status{d, state, reason}, err
}

func (c *conn) detail(d *inventory.Domain, ref libvirt.Domain, q Query) (err error) {
	if q.Facts {
		_, kib, _, cpus, used, err := c.DomainGetInfo(ref)
		if err != nil {
			return err
		}
		d.CPUs, d.Memory, d.Use.CPU = int64(cpus), size(kib)*inventory.KiB, time.Duration(used)
	}
	if q.Facts || q.Known == nil || !q.Known(d.UUID) {
		d.Stamp, err = c.stamp(ref)
	}
	return err
}

func (s status) is(state libvirt.DomainState) bool { return libvirt.DomainState(s.state) == state }

func (s status) off() bool { return s.is(libvirt.DomainShutoff) }

func (s status) stoppedBySave() bool {
	return s.off() && s.reason == int32(libvirt.DomainShutoffSaved)
}

func (s status) starting() bool {
	return s.is(libvirt.DomainPaused) && s.reason == int32(libvirt.DomainPausedStartingUp)
}

func (s status) suspended() bool {
	return s.is(libvirt.DomainPaused) && s.reason == int32(libvirt.DomainPausedUser)
}

var (
	offReasons = map[libvirt.DomainShutoffReason]inventory.Reason{
		libvirt.DomainShutoffShutdown:  inventory.ShutDown,
		libvirt.DomainShutoffDestroyed: inventory.Destroyed,
		libvirt.DomainShutoffCrashed:   inventory.Crashed,
	}
	pausedReasons = map[libvirt.DomainPausedReason]inventory.Reason{
		libvirt.DomainPausedUser:    inventory.Suspended,
		libvirt.DomainPausedIoerror: inventory.IOError,
		// A start goes on after its caller has died.
		libvirt.DomainPausedStartingUp: inventory.Suspended,
	}
	runningReasons = map[libvirt.DomainRunningReason]inventory.Reason{
		libvirt.DomainRunningRestored:          inventory.Continued,
		libvirt.DomainRunningMigrated:          inventory.Continued,
		libvirt.DomainRunningMigrationCanceled: inventory.Reverted,
	}
)

func (s status) describe(saved bool) inventory.Domain {
	d := inventory.Domain{Name: s.domain.Name, UUID: uuidString(s.domain.UUID), Power: inventory.Running}
	switch {
	case s.off() && saved:
		d.Power = inventory.Saved
	case s.off():
		d.Power, d.Reason = inventory.Off, offReasons[libvirt.DomainShutoffReason(s.reason)]
	case s.is(libvirt.DomainPaused):
		d.Power, d.Reason = inventory.Paused, pausedReasons[libvirt.DomainPausedReason(s.reason)]
	case s.is(libvirt.DomainPmsuspended), s.is(libvirt.DomainCrashed): // both still hold their memory
		d.Power = inventory.Paused
	case s.is(libvirt.DomainRunning):
		d.Reason = runningReasons[libvirt.DomainRunningReason(s.reason)]
	}
	if d.Power.Active() {
		d.Run = max(s.domain.ID, 0)
	}
	return d
}
