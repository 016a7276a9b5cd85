package control

import (
	"context"
	"slices"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
)

// startLooking observes each host that has news, or has not been asked for a while.
func (r *run) startLooking(ctx context.Context) {
	for _, st := range r.stations {
		if st.looking || len(st.ended) == 0 && !st.wantSurvey && !st.wantLook && time.Since(st.lookedAt) < lookEvery {
			continue
		}
		q, answered := query(&r.in.Records, st.wantSurvey), r.in.Seen[st.name].Answered
		st.looking, st.surveying, st.wantSurvey, st.shown, st.ended = true, st.wantSurvey, false, st.ended, nil
		st.claimed, st.awaited, st.wantLook = "", st.wantLook, false
		r.wg.Go(func() {
			h, err := r.observe(ctx, st, q)
			if err != nil && answered && ctx.Err() == nil {
				// A host in the thick of booting a class is not given up for one slow answer.
				h, err = r.observe(ctx, st, q)
			}
			if err != nil {
				h = inventory.Host{Problem: err.Error()}
			}
			h.Name = st.name
			send(ctx, r.seen, h)
		})
	}
}

func send[T *job | inventory.Host](ctx context.Context, to chan<- T, v T) {
	select {
	case to <- v:
	case <-ctx.Done():
	}
}

// sighted takes in an observation, and with it the records of the jobs that it has seen the end of.
func (r *run) sighted(h inventory.Host) {
	st := r.stations[h.Name]
	h = st.sighting(h)
	r.in.See(h)
	r.saw(st, h)
	for _, j := range st.shown {
		delete(r.in.Busy, j.pod.ID)
		r.put(j.pod)
		if slices.ContainsFunc(j.task.Steps, func(s reconcile.Step) bool { return s.Action == reconcile.Purge }) {
			delete(r.in.Surveys, h.Name)
		}
	}
	st.looking, st.surveying, st.awaited, st.shown, r.stale = false, false, false, nil, true
}

func (r *run) saw(st *station, h inventory.Host) {
	st.lookedAt = time.Now()
	if h.Facts != nil {
		st.surveyedAt = st.lookedAt
	}
	if !h.Answered {
		for _, j := range st.jobs {
			j.abort(errInterrupted)
		}
		return
	}
	r.addressesMu.Lock()
	defer r.addressesMu.Unlock()
	r.answering[st.name] = st
}
