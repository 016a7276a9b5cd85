package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

func (a *app) workload(f simulateFlags) (c sim.Comparison, err error) {
	c.Config = f.Config
	switch {
	case f.generate > 0:
		speed := 0.0
		for _, s := range f.Speeds {
			speed += s
		}
		c.Source = fmt.Sprintf("generated jobs, seed %d, load %v", f.seed, f.load)
		c.Jobs = sim.Generate(f.generate, cmp.Or(speed, float64(f.Slots)), f.load, f.seed)
	case f.history:
		c.Source = "the history of the last " + (*duration)(&f.since).String()
		var measured report.Workload
		c.Jobs, measured, err = a.recordedJobs(f.since)
		c.Config.Slots, c.Config.SwitchCost, c.Config.StartCost = measured.Slots, measured.SwitchCost, measured.StartCost
		if f.given("slots") {
			c.Config.Slots = f.Slots
		}
		if f.given("switch-cost") {
			c.Config.SwitchCost = f.SwitchCost
		}
	default:
		c.Source = filepath.Base(f.jobs)
		c.Jobs, err = readJobs(f.jobs)
	}
	c.Jobs = sim.Sorted(c.Jobs)
	return c, err
}

func readJobs(path string) (jobs []sim.Job, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	jobs, err = sim.Read(file)
	return jobs, inJobsFile(path, err)
}

func inJobsFile(path string, err error) error {
	fault, ok := errors.AsType[*sim.LineError](err)
	switch {
	case !ok:
		return err
	case path == "-":
		path = "stdin"
	}
	return errors.New(fault.In(path))
}
