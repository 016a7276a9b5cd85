package report

import (
	"time"

	"vclab/sched"
)

// Times sums up some starts of pods.
type Times struct {
	Pods int `json:"pods"`
	// NeverReady are in none of the figures. Running were ready, and have no turnaround yet.
	NeverReady int      `json:"never_ready"`
	Running    int      `json:"running"`
	Waiting    *Figures `json:"waiting"`
	Response   *Figures `json:"response"`
	Turnaround *Figures `json:"turnaround"`
}

// Figures sums up lengths of time, in seconds. It is nil where there were none, since 0 would flatter.
type Figures struct {
	Count    int     `json:"count"`
	Mean     float64 `json:"mean_s"`
	Weighted float64 `json:"weighted_mean_s"`
	P50      float64 `json:"p50_s"`
	P95      float64 `json:"p95_s"`
	Worst    float64 `json:"max_s"`
}

type sample struct {
	lengths []time.Duration
	weights []float64
}

func (s *sample) add(nanos int64, weight float64) {
	// A clock that was set back must not make a time negative.
	s.lengths, s.weights = append(s.lengths, time.Duration(max(nanos, 0))), append(s.weights, weight)
}

func (s *sample) figures() *Figures {
	if len(s.lengths) == 0 {
		return nil
	}
	seconds := func(d time.Duration) float64 { return float64(d.Round(time.Millisecond).Milliseconds()) / 1000 }
	st := sched.Summarise(s.lengths)
	return &Figures{st.Count, seconds(st.Mean), seconds(sched.WeightedMean(s.lengths, s.weights)), seconds(st.P50), seconds(st.P95), seconds(st.Max)}
}

// samples gathers runs. Nil has none.
type samples struct {
	pods                          int
	waiting, response, turnaround sample
}

func (s *samples) with(r run) *samples {
	if s == nil {
		s = &samples{}
	}
	s.pods++
	if r.ready == never {
		return s
	}
	if r.dispatched != never {
		s.waiting.add(r.dispatched-r.arrived, r.weight)
	}
	s.response.add(r.ready-r.arrived, r.weight)
	if r.released != never {
		s.turnaround.add(r.released-r.arrived, r.weight)
	}
	return s
}

func (s *samples) times() Times {
	if s == nil {
		return Times{}
	}
	ready := len(s.response.lengths)
	return Times{s.pods, s.pods - ready, ready - len(s.turnaround.lengths), s.waiting.figures(), s.response.figures(), s.turnaround.figures()}
}

type measure struct {
	name string
	*Figures
}

func (t Times) measures() []measure {
	return []measure{{"waiting", t.Waiting}, {"response", t.Response}, {"turnaround", t.Turnaround}}
}
