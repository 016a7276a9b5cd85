// Package portal keeps the reconciler running, knows how the site stands, and takes people's
// requests within their labs' limits. It knows nothing of HTTP.
package portal

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"vclab/hypervisor"
	"vclab/internal/capacity"
	"vclab/internal/control"
	"vclab/internal/reconcile"
	"vclab/internal/store"
	"vclab/inventory"
)

// Hypervisor is a host that also tells of what happens on it.
type Hypervisor interface {
	control.Host
	// Events calls stirred once it is listening, and then whenever a domain starts, stops or is
	// redefined. It returns only when ctx ends or the host is lost.
	Events(ctx context.Context, stirred func()) error
}

// Portal is a site that is being served. Its methods may be called concurrently, once it is Open.
type Portal struct {
	// Controller's Dial is not used.
	Controller *control.Controller
	Dial       func(hypervisor.Config) Hypervisor
	// Dir is the state folder, and Config the path of lab.toml.
	Dir, Config string

	// reader sees the writes of the Controller's Store as another's.
	reader *store.Store
	// diary is for reading events, and annals for reports, which are slow and must hold up nothing else.
	diary, annals *store.Store
	board         atomic.Pointer[Board]
	// news asks for a new Board, and work for a run of the reconciler.
	news, work chan struct{}
	// asking is full while somebody is hearing pleas.
	asking chan struct{}
	// allowances belong to whoever is.
	allowances map[reconcile.Target]*rate.Limiter
	// drawing keeps Boards in order, and revision is that of the state file in the latest.
	drawing  sync.Mutex
	revision int64

	mu    sync.Mutex
	known knowledge
	stats Stats
	pleas []*plea
}

// knowledge is what Boards are drawn from. Its maps are replaced, never changed.
type knowledge struct {
	records       reconcile.Records
	seen, surveys map[string]inventory.Host
	// down has the hosts that were silent at the last two looks.
	down map[hypervisor.Config]bool
	// These come from the reconciler.
	holds  []reconcile.Hold
	queue  []reconcile.Waiting
	batch  bool
	faults []string
	// told has the keys of the holds that have been logged.
	told   map[string]bool
	usages map[string]reconcile.Usage
	week   capacity.Week
	// gists are of the hosts as the last plan had them, and stirred has those that changed while it was carried out.
	gists   map[string]uint64
	stirred map[string]bool
	// refused has why each pod's last request was given up.
	refused map[reconcile.Target]string
}

func (k *knowledge) input(now time.Time) reconcile.Input {
	in := reconcile.Input{Records: k.records, Now: now, Began: now, Seen: map[string]inventory.Host{}, Surveys: maps.Clone(k.surveys)}
	for _, h := range in.Site.Hosts {
		seen, asked := k.seen[h.Name]
		if !asked {
			seen = inventory.Host{Name: h.Name, Problem: "it has yet to answer"}
		}
		in.See(seen)
	}
	return in
}

// acquainted is whether a host's survey still has its domains. One that another vclab has moved or purged would count as a stranger's.
func (k knowledge) acquainted(host string) bool {
	survey, seen := k.surveys[host], k.seen[host]
	return survey.Facts != nil && (!seen.Answered || slices.Equal(uuids(survey), uuids(seen)))
}

func uuids(h inventory.Host) []string {
	ids := make([]string, len(h.Domains))
	for i, d := range h.Domains {
		ids[i] = d.UUID
	}
	slices.Sort(ids)
	return ids
}

// Stats say how the portal itself is doing.
type Stats struct {
	// Runs counts the reconciler's, Failures those that ended in an error, and Looks the observations made for Boards.
	Runs, Failures, Looks int64
	// Working is set while a run is under way here. Beat is its latest sign of life, or another vclab's that has the lock.
	Working bool
	Beat    time.Time
	// Problem is the error of the latest run, if it had one, and Failing how many in a row have had one.
	Problem string
	Failing int
}

// Stats returns them as they are now.
func (p *Portal) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats
}

// Board returns the latest. It asks no host, and reads no file.
func (p *Portal) Board() *Board { return p.board.Load() }

// Open reads lab.toml and the ledger, and draws the first Board. After it, call Run.
func (p *Portal) Open() (err error) {
	ledger, err := p.Controller.Ledger()
	if err != nil {
		return err
	}
	for _, st := range []**store.Store{&p.reader, &p.diary, &p.annals} {
		if *st, err = p.Controller.Store.Another(); err != nil {
			return err
		}
	}
	p.news, p.work, p.asking = make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{}, 1)
	p.known = knowledge{records: ledger.Records, surveys: map[string]inventory.Host{}}
	p.stats.Beat, p.allowances = p.Controller.Now(), map[reconcile.Target]*rate.Limiter{}
	p.board.Store(p.draw(&Board{}, p.known))
	p.revision, err = p.reader.Revision()
	return err
}

// Run keeps the hosts in line with lab.toml, and the Board up to date, until ctx ends. That disturbs no guest.
func (p *Portal) Run(ctx context.Context) {
	defer p.reader.Close()
	defer p.diary.Close()
	defer p.annals.Close()
	var wg sync.WaitGroup
	wg.Go(func() { p.reconcile(ctx) })
	p.watch(ctx, &wg)
	wg.Wait()
}

// Reload has lab.toml and the files that it names read again at once.
func (p *Portal) Reload() { signal(p.work) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (p *Portal) learn(change func(*knowledge)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.known)
	signal(p.news)
}

func (p *Portal) knowledge() knowledge {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known
}

func (p *Portal) count(change func(*Stats)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.stats)
}

// refresh draws a new Board if the state file has changed, or in any case if forced.
func (p *Portal) refresh(force bool) error {
	p.drawing.Lock()
	defer p.drawing.Unlock()
	revision, err := p.reader.Revision()
	if err != nil || revision == p.revision && !force {
		return err
	}
	if revision != p.revision {
		records, err := p.reader.Glimpse()
		if err != nil {
			return err
		}
		// Until the first run has accepted lab.toml, the site is as Open read it.
		if p.revision = revision; records.Site.Name != "" {
			p.mu.Lock()
			p.known.records = records
			p.mu.Unlock()
		}
	}
	last := p.board.Load()
	p.board.Store(p.draw(last, p.knowledge()))
	close(last.Stale)
	return nil
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
