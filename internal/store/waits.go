package store

import (
	"database/sql"
	"errors"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
)

// readWaits finds who is waiting now. They have no row in the history until their wait is over.
func (s *Store) readWaits(tx *sql.Tx, p report.Period) (waits []report.Wait, err error) {
	pods, errPods := s.readPods(tx)
	labs, errLabs := readDocs[reconcile.Lab](tx, "SELECT doc FROM labs")
	intents, errIntents := readIntents(tx)
	if err := errors.Join(errPods, errLabs, errIntents); err != nil {
		return nil, err
	}
	specs := map[string]*reconcile.Lab{}
	for i := range labs {
		specs[labs[i].Name] = &labs[i]
	}
	wishes := powerWishes{}
	for _, i := range intents {
		if i.Wish.Power() && !i.Lapsed(p.Until) && i.ID > wishes[i.Target].ID {
			wishes[i.Target] = i
		}
	}
	for i := range pods {
		pod := &pods[i]
		if since, cause := wishes.wait(pod, specs[pod.Lab]); !since.IsZero() && since.Before(p.Until) {
			waits = append(waits, report.Wait{Pod: pod.ID, Lab: pod.Lab, Cause: cause, Since: since, Arrived: pod.Stint.Arrived, Share: dominantShare(pod)})
		}
	}
	return waits, nil
}

// powerWishes has the latest for each target.
type powerWishes map[reconcile.Target]reconcile.Intent

func (w powerWishes) latest(t reconcile.Target) (found reconcile.Intent) {
	for _, scope := range [...]reconcile.Target{{}, {Lab: t.Lab}, {Lab: t.Lab, Seat: t.Seat}, t} {
		if w[scope].ID > found.ID {
			found = w[scope]
		}
	}
	return found
}

// wait is since when a pod has been waiting, or zero, and what for.
func (w powerWishes) wait(p *reconcile.Pod, l *reconcile.Lab) (time.Time, reconcile.Cause) {
	wanted := false
	for i := range p.Machines {
		m := &p.Machines[i]
		switch wish := w.latest(p.TargetOf(m)); {
		case !m.Live():
		case wish.Wish.Run() && wish.For > 0:
			if !wish.Settled && wish.ID > m.Obeyed {
				return wish.At, reconcile.OnRequest
			}
		case wish.ID == 0 || wish.Wish.Run() || wish.At.Before(m.Since):
			wanted = true
		}
	}
	s := p.Stint
	if !wanted || l == nil || !l.Batch || s.Halted || l.Work > 0 && s.Served >= l.Work || s.Turn.Open() {
		return time.Time{}, ""
	}
	if !s.Turn.Ended.IsZero() {
		s.Last = s.Turn
	}
	return queued(s), reconcile.Batch
}
