package control

import (
	"context"
	"time"

	"vclab/internal/reconcile"
	"vclab/inventory"
	"vclab/sched"
)

const (
	// A guest has finished setting itself up when it has used under calmShare of
	// a processor for calmSamples in a row.
	calmShare   = 0.1
	calmSamples = 3
	calmEvery   = time.Second
)

// calm waits until a guest's first-boot set-up seems to be over, since a guest
// answers long before cloud-init has finished. Whatever is left runs on at the next resume.
func (j *job) calm(ctx context.Context, m *reconcile.Machine) error {
	patience, cancel := context.WithTimeout(j.waits, m.Ready.Timeout)
	defer cancel()
	last, err := j.host.Use(ctx, m.UUID)
	for calm := 0; err == nil && calm < calmSamples; {
		select {
		case <-patience.Done():
			return context.Cause(j.waits)
		case <-time.After(calmEvery):
		}
		before := last
		if last, err = j.host.Use(ctx, m.UUID); float64(last.CPU-before.CPU) < calmShare*float64(calmEvery) {
			calm++
		} else {
			calm = 0
		}
	}
	return err
}

// batch is the machines whose times say what one host takes over one lab.
type batch struct {
	host, lab string
	resumed   bool
}

// measure notes how long a job's machines took.
func (r *run) measure(j *job) {
	for _, s := range j.task.Steps {
		if s.Action != reconcile.Start && s.Action != reconcile.Resume {
			continue
		}
		if b := j.pod.Machine(s.Machine).Boot; b.Ready.After(b.Dispatched) {
			key := batch{j.pod.Host, j.pod.Lab, b.Resumed}
			r.spans[key] = append(r.spans[key], sched.Span{From: b.Dispatched, To: b.Ready})
		}
	}
}

// learn stores the run's measurements, from which later warm-ups are timed.
func (r *run) learn() error {
	var changed []reconcile.HostRecord
	for i := range r.in.Hosts {
		h, learnt := &r.in.Hosts[i], false
		if rate := r.stations[h.Name].copyRate.Load(); rate > 0 {
			h.CopyRate, learnt = inventory.Bytes(rate), true
		}
		for key, spans := range r.spans {
			if key.host == h.Name {
				h.Learn(key.lab, key.resumed, spans)
				learnt = true
			}
		}
		if learnt {
			changed = append(changed, *h)
		}
	}
	return r.Store.PutHost(changed...)
}
