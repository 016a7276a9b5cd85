package control

import (
	"context"
	"slices"

	"vclab/internal/reconcile"
)

// readIntents takes up what people have asked for since the run began.
func (r *run) readIntents(ctx context.Context) error {
	intents, err := r.Store.Intents()
	if err != nil {
		return err
	}
	var latest int64
	for _, i := range r.in.Intents {
		latest = max(latest, i.ID)
	}
	fresh := slices.DeleteFunc(slices.Clone(intents), func(i reconcile.Intent) bool { return i.ID <= latest })
	if len(fresh) > 0 && r.awaiting() {
		// Each request asks for a new look, so a stream of them would put off the plan for as long as it lasted.
		return nil
	}
	if r.in.Intents = intents; len(fresh) == 0 {
		return nil
	}
	// What failed for an earlier request is tried afresh for this one.
	for id, t := range r.trials {
		if at, ok := r.podAt[id]; ok && slices.ContainsFunc(fresh, func(i reconcile.Intent) bool { return i.Target.Overlaps(r.in.Pods[at].Target()) }) {
			t.tasks, t.failures, t.err = 0, 0, nil
		}
	}
	// One person's request must not wait for the end of another's.
	for _, i := range fresh {
		if len(r.in.Scope) > 0 {
			r.in.Scope = append(slices.Clip(r.in.Scope), r.in.Concerned(i)...)
		}
	}
	for _, st := range r.stations {
		for _, j := range st.jobs {
			if slices.ContainsFunc(fresh, func(i reconcile.Intent) bool { return overtakes(i, j.task) }) {
				j.interrupt(errInterrupted)
			}
		}
	}
	// The request was made of the hosts as they are now, not as they were last seen.
	for name, st := range r.stations {
		if r.in.Seen[name].Answered {
			st.wantLook = true
		}
	}
	return r.reread(ctx)
}

// overtakes is whether a new request makes it pointless for a task to go on waiting.
func overtakes(i reconcile.Intent, t reconcile.Task) bool {
	if len(t.Others) > 0 || i.OfHost() && (i.Host != t.Pod.Host || !t.Prime) {
		return false
	}
	patient := i.Wish.Run() || i.Wish.Borrows() || slices.Contains([]reconcile.Wish{reconcile.WishExtend, reconcile.WishBook, reconcile.WishSnapshot, reconcile.WishForget}, i.Wish)
	return i.Target.Overlaps(t.Pod.Target()) && (t.Prime || !patient)
}

// tell stores what is in the way of the requests for which nothing more is being done, since their authors may be in another process.
func (r *run) tell() error {
	if r.stale || len(r.plan.Survey) > 0 || !slices.ContainsFunc(r.in.Intents, func(i reconcile.Intent) bool { return !i.Settled }) {
		return nil
	}
	holds, working := r.holds(), []reconcile.Target{}
	for id := range r.in.Busy {
		working = append(working, r.in.Pods[r.podAt[id]].Target())
	}
	for _, t := range slices.Concat(r.plan.Tasks, r.plan.Deferred) {
		if !r.trials[t.Pod.ID].givenUp() {
			working = append(working, t.Pod.Target())
		}
	}
	news := map[int64][]reconcile.Hold{}
	for _, i := range r.in.Intents {
		if i.Settled || !i.Target.In(r.in.Scope) {
			continue
		}
		scope, reasons := r.in.Concerned(i), ""
		var own []reconcile.Hold
		if !r.in.Unread[i.Target.Lab] && len(r.plan.Awaited) == 0 && !slices.ContainsFunc(working, func(t reconcile.Target) bool { return t.In(scope) }) {
			own = bearing(holds, scope, len(working) == 0)
		}
		for _, h := range own {
			reasons += h.Target.String() + h.Reason
		}
		if told, ok := r.told[i.ID]; told != reasons || !ok {
			news[i.ID], r.told[i.ID] = own, reasons
		}
	}
	if len(news) == 0 {
		return nil
	}
	return r.Store.PutHolds(news)
}

// bearing returns the holds on some targets, after those of the hosts that they are about.
func bearing(holds []reconcile.Hold, scope []reconcile.Target, idle bool) []reconcile.Hold {
	own := slices.DeleteFunc(slices.Clone(holds), func(h reconcile.Hold) bool { return h.Target.Seat == "" || !h.Target.In(scope) })
	return append(slices.DeleteFunc(slices.Clone(holds), func(h reconcile.Hold) bool {
		if len(own) == 0 {
			// A seat that has no pod is kept waiting by what is wrong with its lab, or with any host. While
			// other work goes on, a pod with no hold may only be waiting for a slot.
			return !idle || h.Target.Seat != "" || !h.Target.In(scope)
		}
		return h.Target.Lab != "" || !slices.ContainsFunc(own, func(o reconcile.Hold) bool { return o.Host == h.Host && h.Host != "" })
	}), own...)
}
