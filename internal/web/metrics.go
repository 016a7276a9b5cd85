package web

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"vclab/internal/portal"
	"vclab/internal/reconcile"
	"vclab/inventory"
)

// meters measure requests by their route's pattern, since a path would name a seat.
type meters struct {
	once     sync.Once
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	sockets  *prometheus.GaugeVec
}

func (m *meters) ready() *meters {
	m.once.Do(func() {
		m.requests = prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "vclab_http_requests_total", Help: "Requests that have ended.",
		}, []string{"route", "code"})
		m.seconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "vclab_http_request_duration_seconds", Help: "How long requests took, websockets apart.",
			Buckets: []float64{.001, .0025, .01, .025, .1, .25, 1, 2.5, 10},
		}, []string{"route"})
		m.sockets = prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "vclab_websockets", Help: "Websockets that are open."}, []string{"route"})
	})
	return m
}

// measured goes outside the guard, so that refusals are counted.
func (s *Server) measured(pattern string, next http.Handler) http.Handler {
	m, route := s.meters.ready(), prometheus.Labels{"route": pattern}
	counted := promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(route), next)
	timed := promhttp.InstrumentHandlerDuration(m.seconds.MustCurryWith(route), counted)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			timed.ServeHTTP(w, r)
			return
		}
		promhttp.InstrumentHandlerInFlight(m.sockets.With(route), counted).ServeHTTP(w, r)
	})
}

// metrics is at the path that Prometheus expects, which has no "admin" for the guard to go by.
func (s *Server) metrics() http.HandlerFunc {
	m, registry := s.meters.ready(), prometheus.NewRegistry()
	registry.MustRegister(m.requests, m.seconds, m.sockets, siteCollector{s},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return func(w http.ResponseWriter, r *http.Request) {
		if c := callerOf(r.Context()); c.Board.Role(c.Person, "", "") != portal.Admin {
			http.Error(w, "Only an admin may read the metrics.", http.StatusForbidden)
			return
		}
		scrape.ServeHTTP(w, r)
	}
}

// siteCollector reads the Board, so a scrape asks no host.
type siteCollector struct{ server *Server }

// Describe sends nothing, since which series there are depends on the Board.
func (siteCollector) Describe(chan<- *prometheus.Desc) {}

func (c siteCollector) Collect(out chan<- prometheus.Metric) {
	b, stats := c.server.Portal.Board(), c.server.Portal.Stats()
	series(out).ofLabs(b)
	series(out).ofHosts(b)
	series(out).ofPortal(b, stats)
}

type series chan<- prometheus.Metric

// family returns what sends one value of a metric, with its labels' values.
func (out series) family(kind prometheus.ValueType, name, help string, labels ...string) func(float64, ...string) {
	desc := prometheus.NewDesc("vclab_"+name, help, labels, nil)
	return func(value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
	}
}

func (out series) gauge(name, help string, labels ...string) func(float64, ...string) {
	return out.family(prometheus.GaugeValue, name, help, labels...)
}

func (out series) ofLabs(b *portal.Board) {
	machines := out.gauge("machines", "Machines in each state.", "lab", "state")
	seats, ready := out.gauge("seats", "Seats in lab.toml.", "lab"), out.gauge("seats_ready", "Seats all of whose machines are ready.", "lab")
	queued := out.gauge("seats_queued", "Seats that are waiting for room.", "lab")
	open := out.gauge("session_open", "1 from a session's warm-up until its linger ends.", "lab")
	for _, l := range b.Labs {
		// A state that an alert may watch has a series even at 0.
		states := map[reconcile.State]float64{
			reconcile.StateReady: 0, reconcile.StateStuck: 0, reconcile.StateMissing: 0, reconcile.StatePaused: 0, reconcile.StateUnknown: 0,
		}
		waiting := 0.0
		for _, pod := range l.Pods {
			waiting += oneIf(pod.Place != nil)
			for _, m := range pod.Machines {
				states[m.State]++
			}
		}
		for state, n := range states {
			machines(n, l.Name, string(state))
		}
		seats(float64(len(l.Pods)), l.Name)
		ready(float64(l.Ready), l.Name)
		queued(waiting, l.Name)
		open(oneIf(l.Session != nil && l.Session.Open), l.Name)
	}
}

func (out series) ofHosts(b *portal.Board) {
	state := out.gauge("host_state", "1 for the state that a host is in.", "host", "state")
	running := out.gauge("host_running_machines", "Our machines that run on a host.", "host")
	for _, h := range b.Hosts {
		state(1, h.Name, h.State)
		running(float64(h.Running), h.Name)
	}
	for unit, resource := range map[string]inventory.Resource{"cpus": inventory.CPUs, "memory_bytes": inventory.Memory, "disk_bytes": inventory.Disk} {
		capacity := out.gauge("host_capacity_"+unit, "What a host may promise.", "host")
		promised := out.gauge("host_promised_"+unit, "What a host has promised at its peak.", "host")
		for _, h := range b.Hosts {
			capacity(float64(h.Capacity.Of(resource)), h.Name)
			promised(float64(h.Promised.Of(resource)), h.Name)
		}
	}
}

func (out series) ofPortal(b *portal.Board, s portal.Stats) {
	longest := 0.0
	for _, place := range b.Queue {
		longest = max(longest, b.At.Sub(place.Since).Seconds())
	}
	out.gauge("queue_longest_wait_seconds", "How long the oldest pod in the queue has waited.")(longest)
	out.gauge("problems", "Problems of hosts, labs and pods.")(float64(len(everyProblem(b))))
	out.gauge("config_faults", "Errors in lab.toml and the files that it names.")(float64(len(b.Faults)))
	out.gauge("reconciler_heartbeat_timestamp_seconds", "The reconciler's latest sign of life.")(float64(s.Beat.Unix()))
	out.family(prometheus.CounterValue, "reconciler_runs_total", "Runs of the reconciler.")(float64(s.Runs))
	out.family(prometheus.CounterValue, "reconciler_failures_total", "Runs that ended in an error.")(float64(s.Failures))
	out.family(prometheus.CounterValue, "host_observations_total", "Observations of hosts made for the pages.")(float64(s.Looks))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
