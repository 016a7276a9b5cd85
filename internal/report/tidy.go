package report

import (
	"strconv"
	"time"

	"vclab/internal/reconcile"
)

// Tidy is the whole report as one table, with one number in each row.
func (r Report) Tidy() Table {
	t := Table{{"lab", "session", "cause", "host", "measure", "statistic", "value"}}
	for _, l := range r.Labs {
		subject{table: &t, lab: l.Name}.readiness(l.Readiness)
		for _, s := range l.Starts {
			subject{table: &t, lab: l.Name, cause: s.Cause}.times(s.Times)
		}
		for _, s := range l.Sessions {
			of := subject{table: &t, lab: l.Name, session: s.Start.Format(time.RFC3339)}
			of.readiness(s.Readiness)
			of.cause = reconcile.ForClass
			of.times(s.Times)
		}
	}
	for _, h := range r.Hosts {
		of := subject{table: &t, host: h.Name}
		of.use("cpus", h.CPUs)
		of.use("memory", h.Memory)
	}
	if r.Sharing != nil {
		subject{table: &t}.sharing(*r.Sharing)
	}
	if r.Saved != nil {
		subject{table: &t}.saving(r.Saved.Saving)
		for _, h := range r.Saved.Hosts {
			subject{table: &t, host: h.Name}.saving(h.Saving)
		}
	}
	return t
}

// subject adds rows about one thing to a table.
type subject struct {
	table              *Table
	lab, session, host string
	cause              reconcile.Cause
}

func (s subject) add(measure, statistic string, value float64) {
	*s.table = append(*s.table, []string{s.lab, s.session, string(s.cause), s.host, measure, statistic, strconv.FormatFloat(value, 'f', -1, 64)})
}

func (s subject) count(measure string, n int) { s.add(measure, "count", float64(n)) }

func (s subject) use(measure string, u Use) {
	s.add(measure, "mean", u.Mean)
	s.add(measure, "peak", u.Peak)
}

func (s subject) sharing(sh Sharing) {
	s.count("still_waiting", sh.Waiting)
	s.add("satisfied_demand", "share", sh.Satisfied)
	if sh.Fairness != nil {
		s.add("fairness", "variation", *sh.Fairness)
	}
	if sh.Switching != nil {
		s.switching(*sh.Switching)
	}
	for _, h := range sh.Hosts {
		s.host = h.Name
		s.switching(h.Switching)
	}
}

func (s subject) switching(sw Switching) {
	s.count("switches", sw.Switches)
	s.figures(measure{"switch_cost", sw.Cost})
	s.add("work", "total_s", sw.Work)
	s.add("switching", "total_s", sw.Overhead)
	s.add("efficiency", "share", sw.Efficiency)
}

func (s subject) saving(saved Saving) {
	s.add("saved", "host_hours", saved.Hours)
	if saved.KWh > 0 {
		s.add("saved", "kwh", saved.KWh)
	}
}

func (s subject) readiness(r Readiness) {
	s.count("seats", r.Seats)
	s.count("ready", r.Ready)
	s.count("late", r.Late)
	s.count("missed", r.Missed)
	s.figures(measure{"lateness", r.Lateness})
}

func (s subject) times(t Times) {
	s.count("pods", t.Pods)
	s.count("never_ready", t.NeverReady)
	s.count("running", t.Running)
	for _, m := range t.measures() {
		s.figures(m)
	}
}

func (s subject) figures(m measure) {
	if m.Figures == nil {
		return
	}
	s.count(m.name, m.Count)
	s.add(m.name, "mean_s", m.Mean)
	s.add(m.name, "weighted_mean_s", m.Weighted)
	s.add(m.name, "p50_s", m.P50)
	s.add(m.name, "p95_s", m.P95)
	s.add(m.name, "max_s", m.Worst)
}
