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
	r.in.Intents = intents
	fresh := slices.DeleteFunc(slices.Clone(intents), func(i reconcile.Intent) bool { return i.ID <= latest })
	if len(fresh) == 0 {
		return nil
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
	return i.Target.Overlaps(t.Pod.Target()) && (t.Prime || !i.Wish.Run() && i.Wish != reconcile.WishExtend)
}
