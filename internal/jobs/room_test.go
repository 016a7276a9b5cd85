package jobs_test

import (
	"context"
	"errors"
	"testing"

	"vclab/internal/guest"
	"vclab/internal/jobs"
)

// cramped runs jobs, but has nowhere to put what they fetch.
type cramped struct{ runs int }

func (*cramped) Name() string               { return "cramped" }
func (*cramped) Speed() float64             { return 1 }
func (*cramped) Open(context.Context) error { return nil }
func (*cramped) Close() error               { return nil }

func (c *cramped) Run(context.Context, jobs.Job) (jobs.Result, error) {
	c.runs++
	return jobs.Result{}, guest.ErrNoRoom
}

func TestFullDiskEndsTheRunAndBlamesNoJob(t *testing.T) {
	w := &cramped{}
	report, err := jobs.Dispatch(t.Context(), []jobs.Job{{Name: "a"}}, []jobs.Worker{w}, jobs.Options{})
	if !errors.Is(err, guest.ErrNoRoom) || w.runs != 1 || report.Results[0].Status != jobs.NotRun {
		t.Errorf("it ran %d times, and gave %+v and %v", w.runs, report, err)
	}
}
