package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"vclab/internal/image"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// Pulled is a version of an image that a host now has.
type Pulled struct {
	Image   string `json:"image"`
	Version int    `json:"version"`
	Host    string `json:"host"`
	// Sent is 0 if the host had it already.
	Sent inventory.Bytes `json:"sent_bytes"`
}

// Pulling is what Pull did, and could not do.
type Pulling struct {
	Pulled []Pulled
	Holds  []reconcile.Hold
	Faults Faults
}

// Pull stages the current versions of the named images, or of all that labs use, on the named hosts, or on
// all where those labs may run. It does not take the reconciler's lock, so that a long copy delays no class.
func (c *Controller) Pull(ctx context.Context, names, hosts []string) (Pulling, error) {
	unlock, err := c.Cache.Lock(ctx, imagesLock, image.Shared)
	if err != nil {
		return Pulling{}, err
	}
	defer unlock()
	cat, err := c.catalogue(ctx, true)
	if err != nil {
		return Pulling{}, err
	}
	histories, err := cat.named(names...)
	for _, name := range hosts {
		if _, known := cat.in.Site.Host(name); !known {
			err = errors.Join(err, fmt.Errorf("there is no host %q", name))
		}
	}
	if err != nil {
		return Pulling{}, err
	}
	out := Pulling{Faults: cat.faults}
	if holds, blocked := reconcile.Obstacles(cat.in); blocked {
		out.Holds = holds
		return out, nil
	}
	// purge removes only what the ledger knows.
	if err := cat.intake.record(c.Store); err != nil {
		return out, err
	}
	s, done := c.outsideRun(ctx, &cat.in)
	defer done()
	usages := reconcile.Usages(cat.in)
	each := make([]Pulling, len(cat.in.Site.Hosts))
	var wg sync.WaitGroup
	for i, h := range cat.in.Site.Hosts {
		wanted := slices.DeleteFunc(slices.Clone(histories), func(of image.History) bool {
			if len(hosts) > 0 {
				return !slices.Contains(hosts, h.Name) || len(names) == 0 && !slices.ContainsFunc(cat.in.Labs, func(l reconcile.Lab) bool { return uses(l.Lab, of.Name) })
			}
			return !slices.ContainsFunc(cat.in.Labs, func(l reconcile.Lab) bool { return uses(l.Lab, of.Name) && mayRun(&cat.in, l.Lab, h) })
		})
		wg.Go(func() { each[i] = s.pull(ctx, &cat.in, s.hosts[h.Name], usages[h.Name], wanted) })
	}
	wg.Wait()
	for _, p := range each {
		out.Pulled, out.Holds = append(out.Pulled, p.Pulled...), append(out.Holds, p.Holds...)
	}
	return out, ctx.Err()
}

// outsideRun gives a verb what jobs have for copying images, and reports its progress until done is called.
func (c *Controller) outsideRun(ctx context.Context, in *reconcile.Input) (s *shared, done func()) {
	s = &shared{Controller: c, site: in.Site.Name, meter: meter{copies: map[[2]string]Copy{}}, hosts: map[string]*station{}}
	f := c.dial(in.Site)
	for _, h := range in.Site.Hosts {
		s.hosts[h.Name] = newStation(h, f[h.Name])
		if store := storeOf(in, h.Name); len(store) > 1 {
			s.hosts[h.Name].store.Store(new(slices.Min(store)))
		}
	}
	ctx, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for c.Report != nil {
			select {
			case <-ctx.Done():
				return
			case <-time.After(tickEvery):
				c.Report(s.meter.read())
			}
		}
	})
	return s, func() { stop(); wg.Wait(); f.close() }
}

// storeOf returns a host and all that may have the same store.
func storeOf(in *reconcile.Input, host string) (store []string) {
	for _, h := range in.Site.Hosts {
		proven := slices.ContainsFunc(in.Hosts, func(r reconcile.HostRecord) bool { return r.Name == host && slices.Contains(r.Sharers, h.Name) })
		if h.Name == host || proven || in.Seen[host].Pool.Has(reconcile.HostMarker(in.Site.Name, h.Name)) {
			store = append(store, h.Name)
		}
	}
	return store
}

// mayRun is whether a host has one of a lab's pods, or could be given one if it had room.
func mayRun(in *reconcile.Input, l lab.Lab, h lab.Host) bool {
	if slices.ContainsFunc(in.Pods, func(p reconcile.Pod) bool { return p.Lab == l.Name && p.Host == h.Name && p.Live() }) {
		return true
	}
	return len(l.Seats) > 0 && reconcile.Admits(*in, l.Name, h.Name)
}

// pull copies images to one host, as far as what it has promised leaves room.
func (s *shared) pull(ctx context.Context, in *reconcile.Input, h *station, u reconcile.Usage, wanted []image.History) (out Pulling) {
	if len(wanted) > 0 && u.Problem != "" {
		return Pulling{Holds: []reconcile.Hold{{Host: h.name, Reason: u.Problem}}}
	}
	pool := in.Surveys[h.name].Pool
	room := min(u.Capacity.Disk-u.Promised.Disk-u.Foreign.Disk, pool.Available)
	for _, history := range wanted {
		img, size := history.Image(), inventory.Bytes(0)
		for _, f := range img.Files() {
			if !staged(s.site, pool, f) {
				size += f.Size
			}
		}
		if size > max(room, 0) {
			out.Holds = append(out.Holds, reconcile.Hold{
				Host: h.name, Reason: fmt.Sprintf("image %s needs %s, and %s is not yet promised", img.Name, size, max(room, 0)),
				Remedy: "vclab purge empties the trash, and removes old versions",
			})
			continue
		}
		room -= size
		if err := s.supply(ctx, h, img, img.Files()); err != nil {
			out.Holds = append(out.Holds, reconcile.Hold{Host: h.name, Reason: err.Error()})
			continue
		}
		out.Pulled = append(out.Pulled, Pulled{img.Name, history.Current, h.name, size})
	}
	return out
}
