package control

import (
	"context"
	"maps"
	"slices"
	"time"

	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// The methods in this file change nothing, and so take no lock.

// Ledger returns the records, with the site as lab.toml now has it. The labs are
// the last accepted ones; Spec has those of the file.
func (c *Controller) Ledger() (Ledger, error) {
	r, err := c.Store.Glimpse()
	if err != nil {
		return Ledger{}, err
	}
	l := Ledger{Records: r}
	spec, err := c.load(&r)
	switch {
	case err == nil:
		l.Site, l.Spec, l.Faults.Labs = spec.Site, spec, spec.Invalid
	case r.Site.Name == "":
		return l, err
	default:
		l.Faults.File = err
	}
	return l, nil
}

// Look asks every host at once what it holds, and with facts how big it is.
func (c *Controller) Look(ctx context.Context, r reconcile.Records, facts bool) reconcile.Input {
	f := c.dial(r.Site)
	defer f.close()
	in := c.input(r)
	c.look(ctx, f, &in, facts)
	return in
}

// Sight asks one host what it holds, as Look does.
func (c *Controller) Sight(ctx context.Context, h Host, name string, r *reconcile.Records) inventory.Host {
	return inventory.Collect(ctx, []string{name}, func(ctx context.Context, _ string) (inventory.Host, error) {
		return c.glance(ctx, h, query(r, name), dormant(r, name))
	})[0]
}

// Accepted returns the records with the spec as Apply would accept it, and no word from the hosts.
func (c *Controller) Accepted(ctx context.Context) (reconcile.Input, Faults, error) {
	in, _, faults, err := c.accepted(ctx)
	if err == nil && in.Site.Name == "" {
		err = faults.File
	}
	return in, faults, err
}

func (c *Controller) accepted(ctx context.Context) (reconcile.Input, lab.Spec, Faults, error) {
	r, err := c.Store.Glimpse()
	if err != nil {
		return reconcile.Input{}, lab.Spec{}, Faults{}, err
	}
	in := c.input(r)
	intake := c.read(ctx, &in)
	<-intake.done
	faults := intake.accept(&in)
	return in, intake.spec, faults, ctx.Err()
}

// Survey returns all that Apply would plan from.
func (c *Controller) Survey(ctx context.Context) (reconcile.Input, Faults, error) {
	in, faults, err := c.Accepted(ctx)
	if err != nil {
		return in, faults, err
	}
	f := c.dial(in.Site)
	defer f.close()
	c.look(ctx, f, &in, true)
	return in, faults, ctx.Err()
}

// Plan returns what Apply would set about doing now. It surveys the same hosts.
func (c *Controller) Plan(ctx context.Context) (reconcile.Plan, Faults, error) {
	in, faults, err := c.Accepted(ctx)
	if err != nil {
		return reconcile.Plan{}, faults, err
	}
	if _, err := c.spare(&in, in.SpecHash()); err != nil {
		return reconcile.Plan{}, faults, err
	}
	all := c.dial(in.Site)
	defer all.close()
	for f := all; ctx.Err() == nil; {
		c.look(ctx, f, &in, true)
		plan := reconcile.Next(in)
		f = fleet{}
		for _, name := range plan.Survey {
			if in.Spared[name] {
				f[name], in.Spared[name] = all[name], false
			}
		}
		if len(f) == 0 {
			return plan, faults, ctx.Err()
		}
	}
	return reconcile.Plan{}, faults, ctx.Err()
}

// Validate reads the spec and its images, without asking any host. A lab whose
// only fault is in an image's content is in both the spec and the faults.
func (c *Controller) Validate(ctx context.Context) (lab.Spec, Faults, error) {
	_, spec, faults, err := c.accepted(ctx)
	return spec, faults, err
}

// Ledger is the records beside the spec that lab.toml has now.
type Ledger struct {
	reconcile.Records
	Spec   lab.Spec
	Faults Faults
}

// Outlook returns a lab as lab.toml has it, or else as it was last accepted, and
// where it stands in its timetable.
func (l *Ledger) Outlook(name string, now time.Time) (lab.Lab, reconcile.Outlook) {
	in := reconcile.Input{Records: l.Records, Now: now, Scope: []reconcile.Target{{Lab: name}}}
	in.Labs = slices.Clone(in.Labs)
	at := slices.IndexFunc(in.Labs, func(o reconcile.Lab) bool { return o.Name == name })
	if at < 0 {
		at, in.Labs = len(in.Labs), append(in.Labs, reconcile.Lab{})
	}
	if i := slices.IndexFunc(l.Spec.Labs, func(o lab.Lab) bool { return o.Name == name }); i >= 0 {
		in.Labs[at].Lab = l.Spec.Labs[i]
	}
	return in.Labs[at].Lab, append(reconcile.NewProspects(in).Outlooks(), reconcile.Outlook{})[0]
}

// MayWant is whether lab.toml asks for a machine, or might if its lab were valid.
func (l *Ledger) MayWant(t reconcile.Target) bool {
	return slices.ContainsFunc(l.Faults.Labs, func(i lab.Invalid) bool { return i.Lab == t.Lab }) ||
		slices.ContainsFunc(l.Spec.Labs, func(o lab.Lab) bool {
			return o.Name == t.Lab && slices.Contains(o.Seats, t.Seat) &&
				slices.ContainsFunc(o.Machines, func(m lab.Machine) bool { return m.Name == t.Machine })
		})
}

func (c *Controller) input(r reconcile.Records) reconcile.Input {
	now := c.Now()
	return reconcile.Input{
		Records: r, Now: now, Began: now, Scope: c.Scope, Unattended: c.Unattended,
		Seen: map[string]inventory.Host{}, Surveys: map[string]inventory.Host{}, Busy: map[string]bool{},
	}
}

func (c *Controller) look(ctx context.Context, f fleet, in *reconcile.Input, facts bool) {
	q := query(&in.Records, "")
	for _, h := range inventory.Collect(ctx, f.names(), func(ctx context.Context, name string) (inventory.Host, error) {
		q := q
		q.Facts = facts && !in.Spared[name]
		return c.glance(ctx, f[name], q, dormant(&in.Records, name))
	}) {
		in.See(h)
	}
}

// fleet is a site's hosts, by name.
type fleet map[string]Host

func (c *Controller) dial(site lab.Site) fleet {
	f := fleet{}
	for _, h := range site.Hosts {
		f[h.Name] = c.Dial(c.Config(site, h))
	}
	return f
}

func (f fleet) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f fleet) close() {
	for _, h := range f {
		h.Close()
	}
}
