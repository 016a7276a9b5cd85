package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/internal/seed"
	"vclab/inventory"
)

// Recover rebuilds the ledger from the hosts, and makes it the only one that may
// change them. It writes nothing until agree has returned nil, and touches no
// machine. The caller holds the Lock. If it is interrupted, it can be run again.
func (c *Controller) Recover(ctx context.Context, agree func(reconcile.Recovery, Faults) error) error {
	c.Patient = true
	in, faults, err := c.Survey(ctx)
	if err = cmp.Or(err, faults.File); err != nil {
		return err
	}
	r, err := reconcile.Recover(in)
	if err != nil {
		return err
	}
	f := c.dial(in.Site)
	defer f.close()
	if err := readPasswords(ctx, f, r.Pods, in.Surveys); err != nil {
		return err
	}
	if err := agree(r, faults); err != nil {
		return err
	}
	// The records come first: until all the markers have followed, the ledger is on probation.
	if err := c.Store.Accept(&in.Records); err != nil {
		return err
	}
	if in.Controller, err = c.Store.Recover(r, c.Now()); err != nil {
		return err
	}
	err = together(f.names(), func(name string) error {
		if err := c.takeOver(ctx, f[name], name, &in.Records, r.Markers[name]); err != nil {
			return fmt.Errorf("host %s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.Store.SetUnproven(false)
}

// readPasswords fills in passwords from the seeds, which are the only other place that has them.
func readPasswords(ctx context.Context, f fleet, pods []reconcile.Pod, surveys map[string]inventory.Host) error {
	var g errgroup.Group
	g.SetLimit(4 * len(f))
	for i := range pods {
		p := &pods[i]
		at := slices.IndexFunc(p.Machines, func(m reconcile.Machine) bool { return surveys[p.Host].Pool.Has(m.Seed) })
		if p.Password != "" || at < 0 {
			continue
		}
		g.Go(func() error {
			iso, err := f[p.Host].Seed(ctx, p.Machines[at].Seed, seed.MaxSize)
			if err != nil && !errors.Is(err, hypervisor.ErrUnsupported) {
				return fmt.Errorf("host %s: read the seed of %s: %w", p.Host, p.Target(), err)
			}
			p.Password = seed.Password(iso)
			return nil
		})
	}
	return g.Wait()
}

func (c *Controller) takeOver(ctx context.Context, h Host, name string, r *reconcile.Records, markers []string) error {
	if err := h.Mark(ctx, reconcile.Marker(r.Site.Name, r.Controller)); err != nil {
		return err
	}
	if !slices.ContainsFunc(r.Hosts, func(o reconcile.HostRecord) bool { return o.Name == name }) {
		if err := c.Store.PutHost(reconcile.HostRecord{Name: name}); err != nil {
			return err
		}
	}
	for _, marker := range markers {
		if err := h.DeleteVolume(ctx, marker); err != nil {
			return err
		}
	}
	return nil
}
