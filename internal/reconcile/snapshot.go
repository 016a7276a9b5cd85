package reconcile

import (
	"slices"
	"time"
)

// MaxSnapshots bounds a pod's snapshots, each of which is in its machines' metadata.
const MaxSnapshots = 20

// SnapshotInfo describes one of a pod's snapshots.
type SnapshotInfo struct {
	Target
	Name     string    `json:"name"`
	Taken    time.Time `json:"taken"`
	Host     string    `json:"host"`
	Machines []string  `json:"machines"`
}

// Snapshots returns the pod's, oldest first.
func (p *Pod) Snapshots() (all []SnapshotInfo) {
	for i := range p.Machines {
		m := &p.Machines[i]
		for _, r := range m.left(func(r Remnant) bool { return !r.Trashed() && r.Data == "" }) {
			at := slices.IndexFunc(all, func(s SnapshotInfo) bool { return s.Name == r.Snapshot })
			if at < 0 {
				at, all = len(all), append(all, SnapshotInfo{Target: p.Target(), Name: r.Snapshot, Taken: r.Retired, Host: r.Host})
			}
			all[at].Machines = append(all[at].Machines, m.Name)
		}
	}
	slices.SortStableFunc(all, func(a, b SnapshotInfo) int { return a.Taken.Compare(b.Taken) })
	return all
}

// Snapshot returns the disks of the machine's snapshot of that name.
func (m *Machine) Snapshot(name string) []Remnant {
	return m.left(func(r Remnant) bool { return r.Snapshot == name && !r.Trashed() })
}

// snapshot copies a machine's disks, if its pod is to have a snapshot.
func (pl *planner) snapshot(t *Task, m *Machine) {
	p := &t.Pod
	wish := pl.intents.oldest(p.Target(), func(i Intent) bool {
		return i.Wish == WishSnapshot && !i.Settled && !pl.countermanded(p, i) && !slices.ContainsFunc(p.Machines, func(m Machine) bool { return len(m.Snapshot(i.Name)) > 0 })
	})
	if wish.ID != 0 && m.Live() && m.Built {
		pl.copy(t, m, wish, onHosts(m.Present(p.Host, pl.Now)), func(r *Remnant) { r.Snapshot = wish.Name })
	}
}

// countermanded is whether a request to take or delete a snapshot has been followed by the opposite. Both
// stand for as long as anything else about the pod is held, and would undo each other without end.
func (v *view) countermanded(p *Pod, i Intent) bool {
	return v.intents.latest(p.Target(), func(o Intent) bool {
		return (o.Wish == WishSnapshot || o.Wish == WishForget) && o.Wish != i.Wish && o.Name == i.Name
	}).ID > i.ID
}

// fetchSnapshots brings one of the snapshots that a move has left on another host.
func (pl *planner) fetchSnapshots(t *Task, m *Machine) {
	p := &t.Pod
	away := slices.DeleteFunc(m.snapshotsAway(p), func(r Remnant) bool {
		reason := pl.unreadable(r)
		if reason != "" {
			pl.plan.Notes = append(pl.plan.Notes, Hold{Target: p.TargetOf(m), Reason: "snapshot " + r.Snapshot + " has not followed it: " + reason})
		}
		return reason != ""
	})
	if len(away) > 0 {
		first := away[0]
		away = slices.DeleteFunc(away, func(r Remnant) bool { return r.Snapshot != first.Snapshot })
		pl.copy(t, m, Intent{}, onHosts(away), func(*Remnant) {})
	}
}

func (m *Machine) snapshotsAway(p *Pod) []Remnant {
	return m.left(func(r Remnant) bool { return !r.Trashed() && r.Host != p.Host && m.owns(r) })
}
