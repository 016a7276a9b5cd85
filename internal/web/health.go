package web

import (
	"fmt"
	"net/http"
	"time"

	"vclab/internal/control"
	"vclab/internal/portal"
)

// failingRuns is how many of the reconciler's runs in a row must fail for it to be unhealthy.
const failingRuns = 3

// health needs no sign-in, so it tells nothing of the site.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	word := condition(s.Portal.Stats(), s.Portal.Controller.Now())
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	if word != "ok" {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintln(w, word)
}

// condition takes no notice of a silent host or a bad lab.toml, which no restart would mend.
func condition(s portal.Stats, now time.Time) string {
	switch {
	case control.Holder{Silent: now.Sub(s.Beat)}.Stalled():
		return "stalled"
	case s.Failing >= failingRuns:
		return "failing"
	}
	return "ok"
}
