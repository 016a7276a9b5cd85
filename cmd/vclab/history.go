package main

import (
	"fmt"
	"time"

	"vclab/internal/control"
	"vclab/internal/report"
	"vclab/internal/sim"
	"vclab/internal/store"
)

// recordedJobs returns the batch jobs that arrived within since or, if there are none, the
// requests. It also returns the slots and the costs that were measured.
func (a *app) recordedJobs(since time.Duration) (jobs []sim.Job, w report.Workload, err error) {
	since = min(since, store.History)
	err = a.withLedger(func(s *site, _ control.Ledger) error {
		now := s.Now()
		period := report.Period{Since: now.Add(-since), Until: now}
		history, err := s.Store.History(period)
		w = history.Workload(period)
		return err
	})
	if err != nil {
		return nil, w, err
	}
	if len(w.Jobs) == 0 {
		return nil, w, fmt.Errorf("there is no history to simulate: no batch job or request has arrived and run in the last %s; look further back, or give --jobs", new(duration(since)))
	}
	for _, j := range w.Jobs {
		jobs = append(jobs, sim.Job{Arrival: j.Arrived.Sub(w.Jobs[0].Arrived), Burst: j.Burst, Lab: j.Lab})
	}
	return jobs, w, nil
}
