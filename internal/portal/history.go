package portal

import (
	"time"

	"vclab/internal/reconcile"
	"vclab/internal/report"
	"vclab/internal/store"
)

// Events returns the latest about a target since a time, oldest first.
func (p *Portal) Events(about reconcile.Target, since time.Time, limit int) ([]store.Event, error) {
	// The state file cannot hold every time that a client can write.
	if now := p.Controller.Now(); since.After(now) {
		return nil, nil
	} else if since.Before(now.Add(-store.History)) {
		since = time.Time{}
	}
	return p.diary.Events(about, since, limit)
}

// Report returns how the site fared over a length of time that ends now.
func (p *Portal) Report(length time.Duration) (report.Report, error) {
	b, now := p.Board(), p.Controller.Now()
	period := report.Period{Since: now.Add(-min(length, store.History)), Until: now}
	scope := report.Scope{Site: b.Site.Name, Zone: b.Zone, Period: period, IdleWatts: map[string]float64{}}
	for _, h := range b.Site.Hosts {
		scope.Hosts, scope.IdleWatts[h.Name] = append(scope.Hosts, h.Name), h.IdleWatts
	}
	return p.annals.Report(scope)
}
