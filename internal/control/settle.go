package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

// settle lands a move that an earlier job left open.
func (j *job) settle(ctx context.Context) error {
	move := j.current().Move
	if err := j.land(ctx, false); err != nil || move.Rescue {
		return err
	}
	kind, detail := store.Kind(reconcile.Carry), "its interrupted move from "+move.From+" was completed"
	if !move.Arrived {
		kind, detail = store.Failed, "its interrupted move to "+move.To+" was undone"
	}
	return j.record(kind, "", detail, func(p *reconcile.Pod) { j.notes = append(j.notes, reconcile.Hold{Target: p.Target(), Reason: detail}) })
}

// land leaves each machine on the pod's home as the move found it, and closes the journal.
// Unless it is prompt, an earlier try may have saved some of them already.
func (j *job) land(ctx context.Context, prompt bool) error {
	p := j.current()
	home, move := j.hosts[p.Host], *p.Move
	if err := j.clearAway(ctx, &p); err != nil {
		return &stepError{reconcile.Step{Action: "settle the move of"}, err}
	}
	if move.Arrived && move.Has(inventory.Off) && len(move.Cargo) > 1 {
		// Until the last is defined, the others' stamps must vouch for it. The next task restamps them.
		p = p.InFlight()
	} else {
		p.Move = nil
	}
	// Each machine's stamp is made from all of p, so the new runs go in a copy.
	landed := p.Clone()
	err := together(move.Cargo, func(c reconcile.Cargo) error {
		m := p.ByID(c.Machine)
		if move.Arrived {
			if err := home.Define(ctx, definition(j.site, &p, m)); err != nil {
				return err
			}
		}
		if c.Power == inventory.Off {
			return nil
		}
		run, err := home.Release(ctx, m.UUID)
		if run != 0 && err == nil && move.Arrived {
			err = j.weigh(ctx, home, m)
		}
		switch {
		case errors.Is(err, hypervisor.ErrNoDomain):
			return nil
		case err == nil && run == 0 && move.Arrived && (c.Power == inventory.Running || prompt):
			lost := "it stopped just after it arrived: its disk is whole, but what was in its memory is lost"
			return j.record(store.Failed, m.Name, lost, func(p *reconcile.Pod) {
				j.holds = append(j.holds, reconcile.Hold{Target: p.TargetOf(m), Host: p.Host, Reason: lost})
			})
		case err == nil && c.Power == inventory.Saved:
			return home.Save(ctx, m.UUID)
		case run != 0 && move.Arrived:
			landed.Machine(m.Name).Boot.Run = run
		}
		return err
	})
	if err != nil {
		return &stepError{reconcile.Step{Action: "settle the move of"}, err}
	}
	// After a rescue the next task defines it in full, since its host may have died in the middle of a change.
	for i := 0; move.Arrived && !move.Rescue && i < len(move.Cargo); i++ {
		landed.Done(j.site, reconcile.Step{Action: reconcile.Define, Machine: p.ByID(move.Cargo[i].Machine).Name})
	}
	return j.record("", "", "", func(stored *reconcile.Pod) {
		*stored, stored.Move = landed, &move
		stored.Land()
	})
}

// slowestCopy bounds the wait for a copy that has outlived its controller, in bytes a second.
const slowestCopy = 4 * inventory.MiB

// clearAway ends the other host's domains, if the move is exclusive and that host is not dead. After the
// commit they have the disks open. Before it they may be receiving a copy, which will yet stop the guests.
func (j *job) clearAway(ctx context.Context, p *reconcile.Pod) error {
	if !p.Move.Exclusive || len(j.task.Others) == 0 {
		return nil
	}
	patience := time.Minute
	for _, c := range p.Move.Cargo {
		patience += time.Duration(p.ByID(c.Machine).Hardware.Size.Memory/slowestCopy) * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := together(p.Move.Cargo, func(c reconcile.Cargo) error { return j.hosts[p.Away()].Undefine(ctx, p.ByID(c.Machine).UUID) })
	if err != nil {
		return fmt.Errorf("clear %s: %w", p.Away(), err)
	}
	return nil
}

// sweep clears the pod's strays from the task's other hosts.
func (j *job) sweep(ctx context.Context) error {
	p := j.current()
	for _, name := range j.task.Others {
		for _, s := range p.Strays {
			if s.Host != name {
				continue
			}
			h := j.hosts[name]
			err := together(s.Domains, func(uuid string) error { return h.Undefine(ctx, uuid) })
			if err == nil {
				err = cmp.Or(j.destroy(ctx, h, s.Volumes...), j.unplug(ctx, h, &p, s.NICs, nil))
			}
			if err != nil {
				return &stepError{reconcile.Step{Action: "clear " + reconcile.Action(name) + " of"}, err}
			}
		}
		if err := j.record("", "", "", func(p *reconcile.Pod) { p.Swept(name) }); err != nil {
			return err
		}
	}
	return nil
}
