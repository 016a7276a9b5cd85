package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"vclab/internal/jobs"
)

// farm is workers on a virtual clock.
type farm struct {
	jobs    []jobs.Job
	lengths map[string]time.Duration
	workers []jobs.Worker
	// room limits how many are open, unless it is nil.
	room chan struct{}
	boot time.Duration
	// dies says whether a try ends with its worker.
	dies func(worker, job string) bool

	mu sync.Mutex
	// tries has the workers that each job was started on, and shared counts the jobs that found another's disk.
	tries        map[string][]string
	ended        map[string]int
	open, shared int
}

func newFarm() *farm {
	return &farm{lengths: map[string]time.Duration{}, tries: map[string][]string{}, ended: map[string]int{}, dies: func(string, string) bool { return false }}
}

func (f *farm) addJob(length, estimate time.Duration) {
	name := fmt.Sprint("j", len(f.jobs))
	f.jobs, f.lengths[name] = append(f.jobs, jobs.Job{Name: name, Estimate: estimate}), length
}

func (f *farm) addWorker(speed, claimed float64) *fake {
	w := &fake{farm: f, name: fmt.Sprint("w", len(f.workers)), speed: speed, claimed: claimed}
	f.workers = append(f.workers, w)
	return w
}

// evenFarm has jobs of a minute and equal workers.
func evenFarm(jobs, workers int) *farm {
	f := newFarm()
	f.boot = 10 * time.Second
	for range jobs {
		f.addJob(time.Minute, time.Minute)
	}
	for range workers {
		f.addWorker(1, 1)
	}
	return f
}

type fake struct {
	*farm
	name           string
	speed, claimed float64
	broken, used   bool
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *fake) Name() string   { return w.name }
func (w *fake) Speed() float64 { return w.claimed }

func (w *fake) Open(ctx context.Context) error {
	if w.broken {
		return errors.New("its host is silent")
	}
	if w.room != nil {
		select {
		case w.room <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.mu.Lock()
	w.open++
	w.mu.Unlock()
	if err := sleep(ctx, w.boot); err != nil {
		return errors.Join(err, w.Close())
	}
	return nil
}

func (w *fake) Run(ctx context.Context, j jobs.Job) (jobs.Result, error) {
	w.mu.Lock()
	if w.used {
		w.shared++
	}
	w.tries[j.Name], w.used = append(w.tries[j.Name], w.name), true
	dies := w.dies(w.name, j.Name)
	w.mu.Unlock()
	err := sleep(ctx, time.Duration(float64(w.lengths[j.Name])/w.speed))
	if dies {
		err = errors.New("its agent is gone")
	}
	if j.Command == "false" {
		return jobs.Result{Status: jobs.Failed}, err
	}
	return jobs.Result{Status: jobs.OK}, err
}

func (w *fake) Close() error {
	w.mu.Lock()
	w.open, w.used = w.open-1, false
	w.mu.Unlock()
	if w.room != nil {
		<-w.room
	}
	return nil
}

// dispatch checks what must hold of every run.
func (f *farm) dispatch(ctx context.Context, t *testing.T, reuse bool) (jobs.Report, error) {
	t.Helper()
	report, err := jobs.Dispatch(ctx, f.jobs, f.workers, jobs.Options{Reuse: reuse, Ended: func(j jobs.Job, _ jobs.Result) error {
		f.ended[j.Name]++
		return nil
	}})
	if f.open != 0 || f.shared > 0 && !reuse || report.LowerBound > report.Makespan+time.Millisecond {
		t.Fatalf("%d workers are left open, %d jobs shared a disk, and it took %v against a bound of %v", f.open, f.shared, report.Makespan, report.LowerBound)
	}
	for _, r := range report.Results {
		tries, ends := len(r.Deaths), 1
		if r.Status.Final() {
			tries++
		} else if r.Status == jobs.NotRun {
			ends = 0
		}
		if r.Tries != tries || tries > jobs.MaxTries || f.ended[r.Name] != ends || err == nil && len(f.tries[r.Name]) != tries {
			t.Fatalf("%+v ran on %v and ended %d times", r, f.tries[r.Name], f.ended[r.Name])
		}
	}
	return report, err
}

func statuses(r jobs.Report) string {
	var all []string
	for _, result := range r.Results {
		all = append(all, string(result.Status))
	}
	return strings.Join(all, " ")
}

func TestWhatBecomesOfJobs(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*farm)
		want    string
		dropped int
	}{
		"a failure is a result":     {func(f *farm) { f.jobs[1].Command = "false" }, "ok failed ok ok", 0},
		"a killer is named":         {func(f *farm) { f.dies = func(_, j string) bool { return j == "j2" } }, "ok ok lost ok", 0},
		"killers drop nobody":       {func(f *farm) { f.dies = func(_, j string) bool { return j != "j3" } }, "lost lost lost ok", 0},
		"a bad worker loses no job": {func(f *farm) { f.dies = func(w, _ string) bool { return w == "w0" }; f.workers[0].(*fake).speed = 50 }, "ok ok ok ok", 1},
		"a silent one is dropped":   {func(f *farm) { f.workers[0].(*fake).broken = true }, "ok ok ok ok", 1},
		"one has no room":           {func(f *farm) { f.room = make(chan struct{}, 1) }, "ok ok ok ok", 0},
		"none can start":            {func(f *farm) { f.workers[0].(*fake).broken, f.workers[1].(*fake).broken = true, true }, "not-run not-run not-run not-run", 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := evenFarm(4, 2)
				c.arrange(f)
				report, err := f.dispatch(t.Context(), t, false)
				dropped := 0
				for _, w := range report.Workers {
					if w.Dropped {
						dropped++
					}
				}
				if err != nil || statuses(report) != c.want || dropped != c.dropped {
					t.Errorf("got %s, %+v, %v", statuses(report), report.Workers, err)
				}
			})
		})
	}
}

func TestOneJobWakesOneWorkerAndRunsAgainOnAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := evenFarm(1, 30)
		f.dies = func(string, string) bool { return len(f.tries["j0"]) == 1 && f.open == 1 }
		_, err := f.dispatch(t.Context(), t, false)
		if on := f.tries["j0"]; err != nil || len(on) != 2 || on[0] == on[1] {
			t.Errorf("it ran on %v: %v", on, err)
		}
	})
}

func TestInterruptClosesEveryWorkerAndKeepsWhatEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
		defer cancel()
		report, err := evenFarm(6, 2).dispatch(ctx, t, false)
		if got := statuses(report); err == nil || strings.Count(got, "ok") != 2 || strings.Count(got, "not-run") != 4 {
			t.Errorf("got %s, %v", got, err)
		}
	})
}

func TestResultThatCannotBeWrittenEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, full := evenFarm(5, 1), errors.New("disk full")
		_, err := jobs.Dispatch(t.Context(), f.jobs, f.workers, jobs.Options{Ended: func(jobs.Job, jobs.Result) error { return full }})
		if !errors.Is(err, full) || len(f.tries) != 1 || f.open != 0 {
			t.Errorf("got %v after %v", err, f.tries)
		}
	})
}

func TestSpeedsAreLearnt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := evenFarm(40, 1)
		f.addWorker(0.25, 1)
		report, _ := f.dispatch(t.Context(), t, true)
		if slow := report.Workers[1]; slow.Speed < 0.2 || slow.Speed > 0.3 || slow.Jobs > 8 {
			t.Errorf("got %+v", report.Workers)
		}
	})
}

func TestNoJobIsLostOrRunTwiceUnlessItsWorkerDied(t *testing.T) {
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			f := newFarm()
			for range 1 + r.IntN(25) {
				f.addJob(time.Duration(r.IntN(20))*time.Second, time.Duration(r.IntN(3)*r.IntN(20))*time.Second)
			}
			f.addWorker(1, 1)
			for range r.IntN(6) {
				f.addWorker(0.2+3*r.Float64(), 0.2+3*r.Float64()).broken = r.IntN(5) == 0
			}
			f.boot, f.room = time.Duration(r.IntN(10))*time.Second, make(chan struct{}, 1+r.IntN(6))
			risk, reuse := r.Float64()*r.Float64(), r.IntN(2) == 0
			f.dies = func(w, j string) bool {
				return w != "w0" && rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(w+j))))).Float64() < risk
			}
			if report, err := f.dispatch(t.Context(), t, reuse); err != nil || strings.Contains(statuses(report), "not-run") {
				t.Fatalf("seed %d: got %s, %v", seed, statuses(report), err)
			}
		})
	}
}
