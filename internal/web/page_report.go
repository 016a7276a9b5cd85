package web

import (
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"vclab/internal/portal"
	"vclab/internal/report"
)

const (
	reportLife     = 5 * time.Minute
	reportsPerPage = 10
)

var reportDays = []int{7, 30, 90}

// drawnReport has its charts drawn when they are first seen, and once only.
type drawnReport struct {
	report.Page
	labs       []labReport
	HostCharts []template.HTML
}

type labReport struct {
	report.Lab
	charts func() template.HTML
}

// Charts is empty for a lab that had no session.
func (l labReport) Charts() template.HTML { return l.charts() }

// reportCache makes each period's report at most once in reportLife, however many ask for it.
type reportCache struct {
	mu     sync.Mutex
	byDays map[int]*drawnReport
}

func (rc *reportCache) get(p *portal.Portal, days int) (*drawnReport, error) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	if d := rc.byDays[days]; d != nil && p.Controller.Now().Sub(d.Until) < reportLife {
		return d, nil
	}
	r, err := p.Report(time.Duration(days) * 24 * time.Hour)
	if err != nil {
		return nil, err
	}
	rc.byDays[days] = drawReport(r)
	return rc.byDays[days], nil
}

func drawReport(r report.Report) *drawnReport {
	d := &drawnReport{Page: r.Page()}
	for _, l := range r.Labs {
		d.labs = append(d.labs, labReport{l, sync.OnceValue(func() template.HTML {
			if len(l.Sessions) == 0 {
				return ""
			}
			return d.ReadinessChart(l) + d.ResponseChart(l)
		})})
	}
	slices.SortStableFunc(d.labs, func(a, b labReport) int { return b.Late + b.Missed - a.Late - a.Missed })
	for _, h := range r.Hosts {
		if h.CPUs.Peak > 0 || h.Memory.Peak > 0 {
			d.HostCharts = append(d.HostCharts, d.HostChart(h))
		}
	}
	return d
}

type reportsPage struct {
	Report  *drawnReport
	Days    int
	Periods []link
	Labs    []labReport
	Listing listing
}

var reportsView = newView[reportsPage]("parts.html", "reports.html")

func (s *Server) reportsHandler() http.HandlerFunc {
	cache := &reportCache{byDays: map[int]*drawnReport{}}
	return func(w http.ResponseWriter, r *http.Request) {
		query, page := r.URL.Query(), reportsPage{Days: 30}
		if days, err := strconv.Atoi(query.Get("days")); err == nil && slices.Contains(reportDays, days) {
			page.Days = days
		}
		for _, days := range reportDays {
			page.Periods = append(page.Periods, link{strconv.Itoa(days) + " days", queryWith(query, "days", strconv.Itoa(days)), days == page.Days})
		}
		var err error
		if page.Report, err = cache.get(s.Portal, page.Days); err != nil {
			s.Log.Error().Err(err).Msg("the history could not be read")
			s.notice(w, r, http.StatusInternalServerError, "No report", "The history could not be read. The server's log says why.")
			return
		}
		page.Labs, page.Listing = listPage(page.Report.labs, query, reportsPerPage, func(l labReport) string { return l.Name })
		reportsView.render(s, w, r, http.StatusOK, frame{Title: "Reports", Styles: []string{"chart.css", "pages.css"}}, page)
	}
}
