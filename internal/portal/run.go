package portal

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"vclab/internal/capacity"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

const (
	// runEvery is how often the reconciler runs if nothing calls for it, as it would from cron.
	runEvery = time.Minute
	// breather is the least time between two runs, in which a verb that is waiting gets the lock.
	breather = 300 * time.Millisecond
	// connectionLife bounds how long what a connection has learnt of its host is relied on.
	connectionLife = 10 * time.Minute
)

// reconcile runs the very loop of apply, each time that something calls for it. Between runs it
// holds no lock, so every verb works beside it as it does beside cron.
func (p *Portal) reconcile(ctx context.Context) {
	c := *p.Controller
	hosts := &kept{portal: p}
	defer hosts.close()
	c.Dial, c.Unattended, c.Stay, c.Planned = hosts.get, true, runEvery, p.planned
	c.Acquainted = func(host string) bool { return p.knowledge().acquainted(host) }
	c.Report = func(control.Progress) { p.count(func(s *Stats) { s.Beat = c.Now() }) }
	for regular := c.Now(); ; {
		if c.Prompted = c.Now().Before(regular); !c.Prompted {
			regular = c.Now().Add(runEvery)
		}
		if c.Now().Sub(hosts.since) > connectionLife {
			hosts.close()
			hosts.since = c.Now()
		}
		written := p.written()
		due := p.once(ctx, &c)
		if due.IsZero() || due.After(regular) {
			due = regular
		}
		for waiting := pause(ctx, breather); waiting; {
			select {
			case <-p.work:
				waiting = false
			case <-ctx.Done():
				return
			case <-time.After(min(due.Sub(c.Now()), time.Second)):
				waiting = c.Now().Before(due) && p.written().Equal(written)
			}
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// written is when lab.toml last was. Its rosters and calendars are read again at each run.
func (p *Portal) written() time.Time {
	if info, err := os.Stat(p.Config); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// once runs the reconciler until it is idle, and returns when the clock next calls for it, or zero.
func (p *Portal) once(ctx context.Context, c *control.Controller) time.Time {
	lock, err := control.Acquire(ctx, p.Dir, "vclab serve", func(h control.Holder) bool {
		p.count(func(s *Stats) { s.Beat = c.Now().Add(-h.Silent) })
		return true
	})
	var outcome control.Outcome
	if err == nil {
		p.count(func(s *Stats) { s.Working = true })
		outcome, err = c.ApplyUnder(ctx, lock)
		if err == nil {
			err = p.giveUp()
		}
		err = errors.Join(err, lock.Release())
	}
	if ctx.Err() != nil {
		return time.Time{}
	}
	p.count(func(s *Stats) {
		if s.Runs, s.Working, s.Beat, s.Problem = s.Runs+1, false, c.Now(), ""; err != nil {
			s.Failures, s.Failing, s.Problem = s.Failures+1, s.Failing+1, err.Error()
		} else {
			s.Failing = 0
		}
	})
	p.catchUp()
	if err == nil {
		err = p.refresh(false)
	}
	if err != nil {
		c.Log.Error().Err(err).Msg("the reconciler failed")
		return time.Time{}
	}
	p.tell(outcome)
	k := p.knowledge()
	in := k.input(c.Now())
	usages, week := reconcile.Usages(in), capacity.NewWeek(in)
	p.learn(func(k *knowledge) {
		k.holds, k.faults, k.usages, k.week = outcome.Holds, outcome.Faults.Lines(), usages, week
	})
	if k.batch {
		return c.Now()
	}
	return reconcile.NewProspects(in).Due()
}

// tell logs the problems that the last run did not have.
func (p *Portal) tell(o control.Outcome) {
	k := p.knowledge()
	for _, fault := range o.Faults.Lines() {
		if !slices.Contains(k.faults, fault) {
			p.Controller.Log.Error().Msg(fault + "; going on with the last input that was accepted")
		}
	}
	told := map[string]bool{}
	for _, h := range o.Holds {
		if told[h.Key()] = true; !h.Queued && !k.told[h.Key()] {
			p.Controller.Log.Warn().Stringer("target", h.Target).Str("host", h.Host).Str("fix", h.Remedy).Msg(h.Reason)
		}
	}
	p.learn(func(k *knowledge) { k.told = told })
}

// planned shows the queue and the holds while a long run is still under way.
func (p *Portal) planned(in *reconcile.Input, plan reconcile.Plan) {
	if len(plan.Survey) > 0 {
		return
	}
	gists := make(map[string]uint64, len(in.Seen))
	for name, seen := range in.Seen {
		gists[name] = gist(seen)
	}
	p.learn(func(k *knowledge) {
		k.gists = gists
		surveys := maps.Clone(k.surveys)
		for name, survey := range in.Surveys {
			if survey.Facts == nil || survey.Facts != surveys[name].Facts {
				surveys[name] = withoutRecords(survey)
			}
		}
		k.surveys, k.holds, k.queue, k.batch = surveys, plan.Holds, plan.Queue, plan.Batch
	})
}

// withoutRecords leaves out of a survey what only recover reads, and is most of its size.
func withoutRecords(h inventory.Host) inventory.Host {
	h.Domains = slices.Clone(h.Domains)
	for i, d := range h.Domains {
		if d.Stamp != nil {
			h.Domains[i].Stamp = new(*d.Stamp)
			h.Domains[i].Stamp.Record = ""
		}
	}
	return h
}

// giveUp withdraws the portal's requests that act once and are held: such a reset must not strike an hour later.
func (p *Portal) giveUp() error {
	st := p.Controller.Store
	intents, err := st.Intents()
	if err != nil {
		return err
	}
	open, err := st.Unsettled()
	for _, i := range intents {
		if holds := open[i.ID]; err == nil && len(holds) > 0 && strings.HasPrefix(i.By, reconcile.PortalPrefix) && !i.Wish.Power() && !i.Stands() {
			seat, reason := reconcile.Target{Lab: i.Target.Lab, Seat: i.Target.Seat}, string(i.Wish)+": "+holds[len(holds)-1].Reason
			err = st.Withdraw([]int64{i.ID}, store.Event{At: p.Controller.Now(), Kind: store.Failed, Target: i.Target, Who: i.By, Detail: reason})
			p.learn(func(k *knowledge) { k.refused = with(k.refused, seat, reason) })
		}
	}
	return err
}
