package control

import (
	"errors"
	"slices"
	"time"

	"vclab/hypervisor"
	"vclab/internal/lab"
	"vclab/internal/reconcile"
	"vclab/internal/store"
)

// Outcome is what came of a run.
type Outcome struct {
	Faults Faults
	// ByAnother is set, and all else empty, if the reconciler that had the Lock did the work.
	ByAnother bool
	// Tasks counts the tasks that ended, well or not.
	Tasks int
	// Done lists what was done to which machine.
	Done []Deed
	// Boots has the times of each pod that became ready.
	Boots []Timing
	// Moves has the pods that moved, and Naps the hosts that went to sleep or woke.
	Moves []Journey
	Naps  []reconcile.Nap
	// Images are the files that purge destroyed.
	Images []Litter
	// Holds are what is left undone; Notes need nobody's attention.
	Holds, Notes []reconcile.Hold
}

// Deed is a step that was taken.
type Deed struct {
	Action reconcile.Action `json:"action"`
	reconcile.Target
	Host string `json:"host"`
}

// Timing is one pod's way from arrival to ready.
type Timing struct {
	reconcile.Target
	Host       string    `json:"host"`
	Requested  time.Time `json:"requested"`
	Dispatched time.Time `json:"dispatched"`
	Ready      time.Time `json:"ready"`
}

const (
	// maxFailures is how often a pod's task may fail in one run.
	maxFailures = 3
	// maxTasks stops a run whose tasks succeed without ever having their effect.
	maxTasks = 12
)

// trial is a pod's history within a run. A nil one has none.
type trial struct {
	tasks, failures int
	served          time.Duration
	err             error
	notBefore       time.Time
}

func (t *trial) givenUp() bool { return t != nil && (t.failures >= maxFailures || t.tasks >= maxTasks) }
func (t *trial) due() bool     { return t == nil || !t.givenUp() && !time.Now().Before(t.notBefore) }

// tally notes how a job ended.
func (r *run) tally(j *job) error {
	t := r.trials[j.pod.ID]
	if t == nil {
		t = &trial{}
		r.trials[j.pod.ID] = t
	}
	t.tasks++
	r.outcome.Tasks++
	for _, s := range slices.Concat(j.task.Changes, j.done) {
		if s.Action.Notable() {
			target := j.pod.Target()
			target.Machine = s.Machine
			r.outcome.Done = append(r.outcome.Done, Deed{s.Action, target, j.pod.Host})
		}
	}
	r.outcome.Notes, r.outcome.Moves = append(r.outcome.Notes, j.notes...), append(r.outcome.Moves, j.journeys...)
	r.mishaps = append(r.mishaps, j.holds...)
	if served := j.pod.Stint.Served + j.pod.Stint.Turn.Length; j.err == nil && j.task.Spare && served > t.served {
		// It has got on with its work, and may take any number of turns.
		t.tasks, t.failures, t.served = 0, 0, served
	}
	if j.err == nil && len(j.task.Copies) > 0 && j.task.Copies[0].For.Wish == "" {
		// One more of its snapshots has followed it, and it may have many.
		t.tasks = 0
	}
	if j.err == nil {
		r.time(j)
		r.measure(j)
		return nil
	}
	if errors.Is(j.err, errInterrupted) {
		return nil
	}
	t.failures++
	t.err, t.notBefore = j.err, time.Now().Add(time.Duration(t.failures)*r.RetryAfter)
	return r.Store.PutPods(nil, []store.Event{r.event(&j.pod, store.Failed, "", j.err.Error())})
}

// time records a pod's times, once all the machines that it set going are ready.
func (r *run) time(j *job) {
	t := Timing{Target: j.pod.Target(), Host: j.pod.Host}
	for _, s := range j.task.Steps {
		if !boots(s.Action) {
			continue
		}
		b := j.pod.Machine(s.Machine).Boot
		if b.Dispatched.IsZero() || b.Ready.Before(r.in.Began) {
			return
		}
		if b.Ready.After(t.Ready) {
			t.Requested, t.Dispatched, t.Ready = b.Requested, b.Dispatched, b.Ready
		}
	}
	if !t.Ready.IsZero() && !j.task.Spare {
		r.outcome.Boots = append(r.outcome.Boots, t)
	}
}

// holds lists what the run can take no further.
func (r *run) holds() (holds []reconcile.Hold) {
	for _, h := range r.plan.Holds {
		if st := r.stations[h.Host]; st != nil && h.Target.Lab == "" && !st.rousedAt.IsZero() {
			h.Detail = st.commandProblem()
		}
		holds = append(holds, h)
	}
	for _, task := range r.plan.Tasks {
		t := r.trials[task.Pod.ID]
		if !t.givenUp() {
			continue
		}
		h := reconcile.Hold{Target: task.Pod.Target(), Host: task.Pod.Host, Reason: "it keeps changing", Remedy: "see vclab events"}
		if t.err != nil {
			h.Reason, h.Remedy = t.err.Error(), "put that right, then apply again"
		}
		var failed *stepError
		if errors.As(t.err, &failed) && failed.step.Action == reconcile.Resume && !errors.Is(t.err, hypervisor.ErrSilent) && !errors.Is(t.err, hypervisor.ErrStuck) {
			h.Remedy += "; or give up its saved memory with vclab start --cold"
		}
		holds = append(holds, h)
	}
	return holds
}

// conclude lists what is left undone.
func (r *run) conclude() {
	o := &r.outcome
	o.Holds, o.Notes = r.holds(), append(o.Notes, r.plan.Notes...)
	r.confine()
	o.Holds = append(o.Holds, r.mishaps...)
	slices.SortStableFunc(o.Holds, func(a, b reconcile.Hold) int { return a.Target.Compare(b.Target) })
	slices.SortStableFunc(o.Done, func(a, b Deed) int { return a.Compare(b.Target) })
	slices.SortStableFunc(o.Moves, func(a, b Journey) int { return a.Compare(b.Target) })
	slices.SortFunc(o.Boots, func(a, b Timing) int { return a.Compare(b.Target) })
}

// confine leaves out of the outcome the troubles that have no bearing on the targets asked for.
func (r *run) confine() {
	if len(r.Scope) == 0 {
		return
	}
	o := &r.outcome
	o.Faults.Labs = slices.DeleteFunc(o.Faults.Labs, func(i lab.Invalid) bool { return !reconcile.Target{Lab: i.Lab}.In(r.Scope) })
	o.Holds = slices.DeleteFunc(o.Holds, func(h reconcile.Hold) bool { return h.Target.Lab != "" && !h.Target.In(r.Scope) })
	if !slices.ContainsFunc(r.in.Intents, func(i reconcile.Intent) bool {
		return !i.Settled && slices.ContainsFunc(r.in.Concerned(i), func(t reconcile.Target) bool { return t.In(r.Scope) })
	}) {
		o.Holds = nil
	}
}
