package control

import (
	"context"
	"slices"
	"sync"
	"time"

	"vclab/hypervisor"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// startLooking observes each host that has news, or has not been asked for a while.
func (r *run) startLooking(ctx context.Context) {
	ordinary := sync.OnceValue(func() hypervisor.Query { return query(&r.in.Records, "") })
	for _, st := range r.stations {
		every := lookEvery
		if slices.Contains(r.plan.Awaited, st.name) {
			every = pollEvery
		}
		if st.looking || len(st.ended) == 0 && !st.wantSurvey && !st.wantLook && time.Since(st.lookedAt) < every {
			continue
		}
		st.wantSurvey = st.wantSurvey || slices.ContainsFunc(st.ended, (*job).frees)
		seen := r.in.Seen[st.name]
		q, answered := ordinary(), seen.Answered && seen.Sleep == ""
		q.Facts = st.wantSurvey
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
	r.in.Now = r.Now()
	r.in.See(st.sighting(h))
	r.saw(st, r.in.Seen[h.Name])
	for _, j := range st.shown {
		if j.unseen--; j.unseen == 0 {
			delete(r.in.Busy, j.pod.ID)
			delete(r.in.Ended, j.pod.ID)
			r.put(j.pod)
		}
	}
	st.looking, st.surveying, st.awaited, st.shown, r.stale = false, false, false, nil, true
}

// frees is whether a job leaves its hosts with more room than their last surveys show.
func (j *job) frees() bool {
	return len(j.task.Others) > 0 || slices.ContainsFunc(j.task.Steps, func(s reconcile.Step) bool { return s.Action == reconcile.Purge })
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
	if h.Sleep != "" {
		r.addresses[st.name], r.allAddresses = r.in.Record(st.name).Sleep.Addresses, nil
		return
	}
	r.answering[st.name] = st
}
