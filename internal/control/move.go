package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

// Journey is a move that arrived, and what it cost.
type Journey struct {
	reconcile.Target
	From string        `json:"from"`
	To   string        `json:"to"`
	Way  inventory.Way `json:"way"`
	// Power is how its liveliest machine travelled: running, saved or off.
	Power   inventory.Power `json:"power"`
	Seconds float64         `json:"seconds"`
	Sent    inventory.Bytes `json:"sent_bytes"`
	// Downtime and Split are as in hypervisor.Handover, and 0 unless the pod was running.
	Downtime float64 `json:"downtime_s"`
	Split    float64 `json:"network_split_s"`
}

func (j Journey) String() string {
	text := fmt.Sprintf("from %s, %s, %s in %.1f s", j.From, j.Power, j.Sent, j.Seconds)
	if j.Downtime > 0 {
		text += fmt.Sprintf(", paused for %.0f ms", 1000*j.Downtime)
	}
	if j.Split > 0 {
		text += fmt.Sprintf(", network split for %.0f ms", 1000*j.Split)
	}
	return text
}

// landingGrace is how long an interrupted move gets to leave its guests running somewhere.
const landingGrace = 20 * time.Second

// move carries a pod over, or else puts it back. A move that fails and is put back is no failure of the job's.
func (j *job) move(ctx context.Context) error {
	p, began := j.current(), time.Now()
	trip := Journey{Target: p.Target(), From: p.Move.From, To: p.Move.To, Way: p.Move.Route.Way, Power: p.Move.Liveliest()}
	failure := j.carry(ctx, &p, &trip)
	j.meter.copying(Copy{What: p.Target().String(), Host: trip.To})
	if _, fatal := errors.AsType[*ledgerError](failure); fatal {
		return failure
	}
	arrived := j.current().Move.Arrived
	if !arrived {
		if ctx.Err() != nil {
			failure = fmt.Errorf("it was interrupted: %w", context.Cause(ctx))
		}
		reason := "to " + trip.To + ": " + failure.Error()
		if err := j.record(store.Failed, "", "could not move it "+reason, func(p *reconcile.Pod) { p.Moved.Failure = reason }); err != nil {
			return err
		}
	}
	grace, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(landingGrace, cancel) })()
	// The other host is cleared by a task of its own, which takes no move's slot.
	if err := j.land(grace, true); err != nil || !arrived {
		return err
	}
	trip.Seconds = time.Since(began).Seconds()
	return j.record(store.Kind(reconcile.Carry), "", trip.String(), func(*reconcile.Pod) { j.journeys = append(j.journeys, trip) })
}

// carry does all that comes before the commit, and the commit.
func (j *job) carry(ctx context.Context, p *reconcile.Pod, trip *Journey) error {
	from, to, next := j.hosts[p.Move.From], j.hosts[p.Move.To], p.Arrival()
	// Until the commit, their stamps must not be ahead of the ledger.
	next = next.InFlight()
	for i := range next.Machines {
		next.Machines[i].Revision = p.Machines[i].Revision
	}
	if err := j.check(ctx, from, to, p); err != nil {
		return err
	}
	migration := hypervisor.Migration{
		Route:    p.Move.Route,
		Shared:   p.Move.Shared,
		Commit:   func() error { return j.record("", "", "", func(p *reconcile.Pod) { *p = p.Arrival() }) },
		Progress: func(sent, total inventory.Bytes) { j.meter.copying(Copy{p.Target().String(), to.name, sent, total}) },
	}
	for _, c := range p.Move.Cargo {
		m := next.ByID(c.Machine)
		if !p.Move.Shared {
			sent, err := j.furnish(ctx, from, to, p.ByID(c.Machine), m, c.Power)
			if trip.Sent += sent; err != nil {
				return err
			}
		}
		if c.Power != inventory.Off {
			migration.Machines = append(migration.Machines, definition(j.site, &next, m))
		}
	}
	if p.Live() || len(migration.Machines) > 0 {
		if err := j.connect(ctx, to, &next); err != nil {
			return err
		}
	}
	if err := j.thaw(ctx, from, p); err != nil {
		return err
	}
	if len(migration.Machines) == 0 {
		return migration.Commit()
	}
	handover, err := from.Migrate(ctx, to.Host, migration)
	if trip.Sent += handover.Sent; trip.Power == inventory.Running {
		trip.Downtime, trip.Split = handover.Downtime.Seconds(), handover.Split.Seconds()
	}
	return err
}

// thaw loads saved memory, paused, since libvirt can send it in no other way. It
// also makes sure that nobody has started a machine whose disk was copied cold.
func (j *job) thaw(ctx context.Context, from *station, p *reconcile.Pod) error {
	if p.Move.Has(inventory.Off) {
		seen, err := j.observe(ctx, from, hypervisor.Query{Known: func(string) bool { return true }})
		if err != nil {
			return err
		}
		for _, c := range p.Move.Cargo {
			m := p.ByID(c.Machine)
			if c.Power == inventory.Off && slices.ContainsFunc(seen.Domains, func(d inventory.Domain) bool { return d.UUID == m.UUID && d.Power != inventory.Off }) {
				return fmt.Errorf("somebody started %s while its disk was being copied", m.Name)
			}
		}
	}
	if !p.Move.Has(inventory.Saved) {
		return nil
	}
	if err := j.connect(ctx, from, p); err != nil {
		return err
	}
	return together(p.Move.Cargo, func(c reconcile.Cargo) error {
		if c.Power != inventory.Saved {
			return nil
		}
		boot, err := from.Start(ctx, p.ByID(c.Machine).UUID, hypervisor.Probe{})
		if err == nil {
			boot.Close()
		}
		return err
	})
}
