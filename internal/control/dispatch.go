package control

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// replan makes a new plan, and sets going all of it that can go.
func (r *run) replan(ctx context.Context) error {
	for name, st := range r.stations {
		if time.Since(st.surveyedAt) > surveyLife && len(r.plan.Survey) == 0 {
			delete(r.in.Surveys, name)
		}
	}
	r.in.Now, r.stale = r.Now(), false
	if r.plan = reconcile.Next(r.in); r.Planned != nil {
		r.Planned(&r.in, r.plan)
	}
	if r.plan.Unproven != r.in.Unproven {
		if err := r.Store.SetUnproven(r.plan.Unproven); err != nil {
			return err
		}
		r.in.Unproven = r.plan.Unproven
	}
	for _, name := range r.plan.Survey {
		st := r.stations[name]
		st.wantSurvey = !st.surveying
	}
	for _, id := range r.plan.Interrupt {
		if j := r.stations[r.in.Pods[r.podAt[id]].Host].jobs[id]; j != nil {
			j.interrupt(errInterrupted)
		}
	}
	if done, err := r.chores(ctx); err != nil || !done {
		return err
	}
	if err := r.dispatch(ctx); err != nil {
		return err
	}
	if err := r.naps(ctx); err != nil {
		return err
	}
	if len(r.plan.Settled) == 0 {
		return nil
	}
	for i := range r.in.Intents {
		intent := &r.in.Intents[i]
		if _, found := slices.BinarySearch(r.plan.Settled, intent.ID); found {
			intent.Settled = true
		}
	}
	return r.Store.Settle(r.plan.Settled)
}

// chores does the plan's work on hosts. A host on which that fails is left out
// of the next plan, and no task of this one may go.
func (r *run) chores(ctx context.Context) (done bool, err error) {
	errs := make([]error, len(r.plan.Chores))
	var wg sync.WaitGroup
	for i := range r.plan.Chores {
		wg.Go(func() { errs[i] = r.chore(ctx, &r.plan.Chores[i]) })
	}
	wg.Wait()
	for i, c := range r.plan.Chores {
		name := c.Host.Name
		if errs[i] != nil {
			r.stations[name].broken, r.stale = errs[i], true
			r.in.See(r.stations[name].sighting(r.in.Seen[name]))
			continue
		}
		if err := r.Store.PutHost(c.Host); err != nil {
			return false, err
		}
		r.in.Hosts = append(slices.DeleteFunc(r.in.Hosts, func(h reconcile.HostRecord) bool { return h.Name == name }), c.Host)
		if c.Claim {
			r.stations[name].claimed = reconcile.Marker(r.site, r.in.Controller)
			r.in.See(r.stations[name].sighting(r.in.Seen[name]))
		}
	}
	// Which hosts share a store decides how much of it each may promise.
	if slices.ContainsFunc(r.plan.Chores, func(c reconcile.Chore) bool { return c.Sign }) {
		for name, st := range r.stations {
			if seen := r.in.Seen[name]; seen.Answered && seen.Sleep == "" {
				st.wantLook, st.wantSurvey = true, true
			}
		}
		r.stale = true
	}
	r.stale = r.stale || slices.ContainsFunc(r.plan.Chores, func(c reconcile.Chore) bool { return len(c.Prove) > 0 })
	return !r.stale, ctx.Err()
}

func (r *run) chore(ctx context.Context, c *reconcile.Chore) error {
	st := r.stations[c.Host.Name]
	if c.Claim {
		if err := st.Mark(ctx, reconcile.Marker(r.site, r.in.Controller)); err != nil {
			return fmt.Errorf("mark its pool: %w", err)
		}
	}
	if c.Sign {
		if err := st.Mark(ctx, reconcile.HostMarker(r.site, st.name)); err != nil {
			return fmt.Errorf("mark its pool: %w", err)
		}
	}
	if len(c.Prove) > 0 {
		if err := r.prove(ctx, c); err != nil {
			return fmt.Errorf("test whether its pool is shared: %w", err)
		}
	}
	for _, subnet := range c.Remove {
		if err := st.RemoveNetwork(ctx, uplink(r.site, subnet)); err != nil {
			return fmt.Errorf("remove its unused uplink: %w", err)
		}
	}
	return nil
}

// dispatch writes the records of the tasks that are due, and only then begins them.
func (r *run) dispatch(ctx context.Context) error {
	var tasks []reconcile.Task
	var pods []reconcile.Pod
	var events []store.Event
	for _, t := range r.plan.Tasks {
		if r.trials[t.Pod.ID].due() {
			tasks, pods, events = append(tasks, t), append(pods, t.Pod), append(events, r.announce(&t)...)
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	if err := r.Store.PutPods(pods, events); err != nil {
		return err
	}
	for _, h := range r.in.Hosts {
		if st := r.stations[h.Name]; st != nil && len(h.Sharers) > 0 {
			st.store.Store(new(min(h.Name, slices.Min(h.Sharers))))
		}
	}
	expected := uplinkCards(append(pods, r.bound()...))
	for _, t := range tasks {
		r.put(t.Pod)
		r.start(ctx, t, expected)
	}
	return nil
}

// bound returns the pods that are to move, as if they had.
func (r *run) bound() (pods []reconcile.Pod) {
	to := map[reconcile.Target]string{}
	for _, m := range r.plan.Moves {
		to[m.Target] = m.To
	}
	for i := 0; len(to) > 0 && i < len(r.in.Pods); i++ {
		if p := r.in.Pods[i]; to[p.Target()] != "" {
			p.Host = to[p.Target()]
			pods = append(pods, p)
		}
	}
	return pods
}

func (r *run) announce(t *reconcile.Task) []store.Event {
	var events []store.Event
	for _, change := range t.Changes {
		if change.Action.Notable() {
			events = append(events, r.event(&t.Pod, store.Kind(change.Action), change.Machine, ""))
		}
	}
	for _, s := range t.Steps {
		if (s.Action == reconcile.Start || s.Action == reconcile.Resume) && r.trials[t.Pod.ID] == nil {
			events = append(events, r.event(&t.Pod, store.Requested, s.Machine, ""))
		}
	}
	return events
}

func (r *run) start(ctx context.Context, t reconcile.Task, expected expectations) {
	st := r.stations[t.Pod.Host]
	r.turns++
	j := &job{shared: r.shared, task: t, host: st, turn: r.turns, expected: expected, pod: t.Pod.Clone()}
	j.task.Copies = slices.Clone(t.Copies) // it notes their versions
	if t.Prime || t.Spare {
		j.turn += math.MaxInt32 / 2
	}
	calls, abort := context.WithCancelCause(ctx)
	j.abort = abort
	j.waits, j.interrupt = context.WithCancelCause(calls)
	for _, name := range t.Hosts() {
		r.stations[name].jobs[t.Pod.ID], j.stations = j, append(j.stations, r.stations[name])
	}
	r.in.Busy[t.Pod.ID], j.unseen = true, len(j.stations)
	if facts := r.in.Surveys[st.name].Facts; facts != nil && st.stopPacing == nil && len(t.Steps) > 0 && len(t.Others) == 0 {
		pacing, stop := context.WithCancel(ctx)
		st.stopPacing = stop
		r.wg.Go(func() { st.pacer.pace(pacing, st, int(facts.CPUs)) })
	}
	r.wg.Go(func() {
		defer abort(nil)
		if j.err = j.run(calls); j.err != nil && errors.Is(context.Cause(calls), errInterrupted) {
			j.err = errInterrupted
		}
		send(ctx, r.ended, j)
	})
}
