package sim

import (
	"maps"
	"slices"
	"time"

	"vclab/sched"
)

// Result is what became of the jobs under one policy. Times are in seconds.
type Result struct {
	Policy sched.Policy `json:"policy"`
	Jobs   int          `json:"jobs"`
	Slots  int          `json:"slots"`
	// Quantum is 0 under a policy that does not slice.
	Quantum    float64 `json:"quantum_s"`
	SwitchCost float64 `json:"switch_cost_s"`

	Switches       int     `json:"switches"`
	MeanWaiting    float64 `json:"mean_waiting_s"`
	MeanResponse   float64 `json:"mean_response_s"`
	MeanTurnaround float64 `json:"mean_turnaround_s"`
	MaxWaiting     float64 `json:"max_waiting_s"`
	// Makespan runs from the first arrival to the last end.
	Makespan float64 `json:"makespan_s"`
	// Efficiency is by the formula, and MeasuredEfficiency by the switches that were made.
	Efficiency         float64 `json:"efficiency"`
	MeasuredEfficiency float64 `json:"measured_efficiency"`
	// Unfairness is the coefficient of variation of the part of its stay for which each job ran.
	Unfairness float64     `json:"fairness_cv"`
	Labs       []LabResult `json:"labs,omitempty"`

	// Trace has the stints of the first Config.Trace jobs to arrive.
	Trace [][]Stint `json:"-"`
	// delays are the response times in the order of arrival, for few enough jobs to plot.
	delays []time.Duration
	// present is how many jobs had arrived and not ended, at even steps over the makespan.
	present []int
}

// LabResult is what became of one lab's jobs.
type LabResult struct {
	Lab         string  `json:"lab"`
	Jobs        int     `json:"jobs"`
	MeanWaiting float64 `json:"mean_waiting_s"`
}

// Activity is what a job does with its slots.
type Activity int

// The activities.
const (
	Running Activity = iota
	Switching
	// Alternating stands for more turns than are worth recording.
	Alternating
)

// Stint is a stretch of one activity.
type Stint struct {
	From, To time.Duration
	Activity Activity
}

const (
	mostStints = 120
	mostDelays = 200
	samples    = 240
)

func (r *run) record(job int, s Stint) {
	if job >= len(r.trace) || s.From == s.To {
		return
	}
	switch stints := r.trace[job]; {
	case len(stints) > mostStints:
		stints[mostStints].To = s.To
	case len(stints) == mostStints:
		s.Activity = Alternating
		fallthrough
	default:
		r.trace[job] = append(stints, s)
	}
}

// mean divides once, so that a mean of whole nanoseconds prints as the decimal that it is.
func mean(nanoseconds float64, n int) float64 { return nanoseconds / (float64(n) * 1e9) }

func inSeconds(d time.Duration) float64 { return mean(float64(d), 1) }

func (r *run) result() Result {
	var waiting, response, turnaround, ran float64
	var longest, last time.Duration
	n := len(r.jobs)
	service := make([]float64, n)
	labs := map[string]*LabResult{}
	var delays []time.Duration
	for i, j := range r.jobs {
		p := r.progress[i]
		stay := p.end - j.Arrival
		waiting, response = waiting+float64(stay-p.ran), response+float64(p.start-j.Arrival)
		turnaround, ran = turnaround+float64(stay), ran+float64(p.ran)
		longest, last = max(longest, stay-p.ran), max(last, p.end)
		service[i] = float64(p.ran) / float64(stay)
		lab := labs[j.Lab]
		if lab == nil {
			lab = &LabResult{Lab: j.Lab}
			labs[j.Lab] = lab
		}
		lab.Jobs, lab.MeanWaiting = lab.Jobs+1, lab.MeanWaiting+float64(stay-p.ran)
		if i < mostDelays {
			delays = append(delays, p.start-j.Arrival)
		}
	}
	out := Result{
		Policy: r.Policy, Jobs: n, Slots: r.slots(), SwitchCost: inSeconds(r.SwitchCost), Switches: r.switches,
		MeanWaiting: mean(waiting, n), MeanResponse: mean(response, n), MeanTurnaround: mean(turnaround, n),
		MaxWaiting: inSeconds(longest), Makespan: inSeconds(last - r.jobs[0].Arrival),
		MeasuredEfficiency: r.worked / (r.worked + r.switching), Unfairness: sched.Variation(service),
		Trace: r.trace, delays: delays, present: r.present(last),
	}
	var quantum time.Duration
	if r.Policy.Slices() {
		quantum, out.Quantum = r.Quantum, inSeconds(r.Quantum)
	}
	if r.Policy == sched.RRDynamic {
		quantum = time.Duration(ran / float64(r.turns))
	}
	out.Efficiency = sched.Efficiency(time.Duration(ran/float64(n)), quantum, r.SwitchCost)
	for _, name := range slices.Sorted(maps.Keys(labs)) {
		if lab := labs[name]; name != "" || len(labs) > 1 {
			out.Labs = append(out.Labs, LabResult{name, lab.Jobs, mean(lab.MeanWaiting, lab.Jobs)})
		}
	}
	return out
}

func (r *run) present(last time.Duration) []int {
	first := r.jobs[0].Arrival
	step := (last-first)/samples + 1
	counts := make([]int, samples+1)
	for i, j := range r.jobs {
		counts[(j.Arrival-first+step-1)/step]++
		counts[(r.progress[i].end-first+step-1)/step]--
	}
	for i := range samples {
		counts[i+1] += counts[i]
	}
	return counts
}

// MeanBurst returns the mean length of the jobs.
func MeanBurst(jobs []Job) time.Duration {
	sum := 0.0
	for _, j := range jobs {
		sum += float64(j.Burst)
	}
	return time.Duration(sum / float64(max(len(jobs), 1)))
}
