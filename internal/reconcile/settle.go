package reconcile

import "slices"

// land settles a move that was interrupted: forwards if it had arrived, and otherwise back.
func (pl *planner) land(p *Pod) {
	t := Task{Pod: p.Clone()}
	away := pl.hosts[p.Away()]
	if !pl.surveyed(pl.hosts[p.Host].Host, away.Host) {
		pl.leaveOpen(p.Target())
		return
	}
	vanished := func(c Cargo) bool { _, defined := pl.domain(p, p.ByID(c.Machine)); return !defined }
	if !p.Move.Arrived && slices.ContainsFunc(p.Move.Cargo, vanished) {
		// This ledger may be a backup from before the move ended, and the copies the real disks.
		if away.doubt != nil && away.dead.Wish == "" {
			pl.hold(Hold{Target: p.Target(), Host: p.Host, Reason: "its move cannot be settled until " + away.Name + " answers"})
			return
		}
		pl.keepCopies(&t.Pod)
	}
	switch {
	case !p.Move.Exclusive || away.doubt != nil && away.dead.Wish != "":
	case away.doubt != nil:
		pl.hold(Hold{
			Target: p.Target(), Host: p.Host, Reason: "its move cannot be settled until " + away.Name + " answers",
			Remedy: "if you have seen that it is off: vclab host dead " + away.Name,
		})
		return
	default:
		t.Others = []string{away.Name}
	}
	t.step(Land, "")
	pl.add(&t)
}

// keepCopies puts the disks that an unfinished move has made in the trash, where they would have been removed.
func (pl *planner) keepCopies(p *Pod) {
	move, away := *p.Move, pl.hosts[p.Away()]
	move.Cargo, p.Move = slices.Clone(move.Cargo), &move
	for i, c := range move.Cargo {
		m := p.ByID(c.Machine)
		copied := *m
		copied.Disk, copied.Seed = c.Disk, c.Seed
		copied.renameData()
		for _, r := range copied.Present(away.Name, pl.Now) {
			if c.Disk != "" && (away.pool.Has(r.Disk) || away.doubt != nil) {
				m.leave(r)
				move.Cargo[i].Disk = ""
			}
		}
	}
}

// abandon closes the move of a pod whose home is dead. The other host may have the only disks that are left.
func (pl *planner) abandon(t *Task) {
	pl.keepCopies(&t.Pod)
	t.Pod.Land()
	t.change(Amend, "")
}

// sweep clears what a pod has left on hosts that answer, and says whether that is all for now.
func (pl *planner) sweep(p *Pod) bool {
	t := Task{Pod: p.Clone()}
	for _, s := range p.Strays {
		switch h := pl.hosts[s.Host]; {
		case h == nil:
			t.Pod.Swept(s.Host)
			t.change(Amend, "")
		case h.doubt != nil:
			pl.plan.Notes = append(pl.plan.Notes, Hold{Target: p.Target(), Reason: "what it left on " + s.Host + " is cleared once that answers"})
		case !pl.awake(s.Host) || !pl.surveyed(h.Host):
			// Only a survey can show that this ledger is out of date.
			pl.leaveOpen(p.Target())
			return true
		case !slices.Contains(t.Others, s.Host):
			t.Others = append(t.Others, s.Host)
		}
	}
	if len(t.Others) > 0 {
		t.step(Sweep, "")
	}
	return pl.add(&t)
}
